"""emmeans' families of contrasts among the means of one group."""

import math
import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from salsify.core.arguments import check_choice, is_number, refuse
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, did_you_mean, listing

MAX_WEIGHTS = 100_000_000
MOST_DEGREES = 6

_DEGREES = ("linear", "quadratic", "cubic", "quartic")
_ADJUSTMENTS = {
    "pairwise": "tukey",
    "revpairwise": "tukey",
    "trt.vs.ctrl": "dunnettx",
    "trt.vs.ctrl1": "dunnettx",
    "trt.vs.ctrlk": "dunnettx",
    "consec": "mvt",
    "mean_chg": "mvt",
    "poly": "none",
    "eff": "fdr",
    "del.eff": "fdr",
}


class Contrasts(NamedTuple):
    """Each contrast's label and weights, and the adjustment that suits them."""

    labels: list[tuple[str, ...]]
    weights: Floats
    adjust: str


def contrasts_of(method: str | Mapping[str, Sequence[float]], names: Sequence[str], ref: Any) -> Contrasts:
    """A label is one name, or the two whose difference the contrast is."""
    if ref is not None and method != "trt.vs.ctrl":
        raise ArgumentError('`ref` is for method="trt.vs.ctrl".', "Leave it out.")
    if isinstance(method, Mapping):
        return _custom(method, len(names))
    check_choice("method", method, _ADJUSTMENTS)
    count = len(names)
    if count < 2:
        raise ArgumentError("There is only one mean to compare.", "Name a factor before the |, or give values in `at`.")
    n_contrasts = count * (count - 1) // 2 if method.endswith("pairwise") else count
    if n_contrasts * count > MAX_WEIGHTS:
        raise ArgumentError(
            f"{count:,} means make {n_contrasts:,} contrasts with {n_contrasts * count:,} weights, past the limit of "
            f"{MAX_WEIGHTS:,}.",
            "Compare them within groups, with a | in the formula, or choose some levels with `at`.",
        )
    names = [f"({name})" if re.search(r"[-+*/]", name) else name for name in names]
    identity = np.eye(count)
    match method:
        case "poly":
            weights = _polynomials(count)
            labels = [*_DEGREES, *(f"degree {degree}" for degree in range(5, MOST_DEGREES + 1))][: len(weights)]
        case "eff" | "del.eff":
            weights = (identity - 1 / count) * (1 if method == "eff" else count / (count - 1))
            labels = [f"{name} effect" for name in names]
        case "mean_chg":
            n_before = np.arange(1, count)[:, None]
            weights = np.where(np.arange(count) < n_before, -1 / n_before, 1 / (count - n_before))
            labels = [f"{before}|{after}" for before, after in pairwise(names)]
        case _:
            first, second = _pairs(method, count, _place_of(ref, names))
            pairs = [(names[one], names[other]) for one, other in zip(first.tolist(), second.tolist(), strict=True)]
            return Contrasts(list(pairs), identity[first] - identity[second], _ADJUSTMENTS[method])
    return Contrasts([(label,) for label in labels], weights, _ADJUSTMENTS[method])


def _pairs(method: str, count: int, control: int) -> Any:
    """The places of the two means of each difference."""
    if method.endswith("pairwise"):
        return np.triu_indices(count, 1) if method == "pairwise" else np.tril_indices(count, -1)
    if method == "consec":
        return np.arange(1, count), np.arange(count - 1)
    control = count - 1 if method == "trt.vs.ctrlk" else control
    return np.delete(np.arange(count), control), np.full(count - 1, control)


def _place_of(ref: Any, names: Sequence[str]) -> int:
    """As in R, the control is named by its label, or by its place counted from 1."""
    if ref is None:
        return 0
    if isinstance(ref, int | np.integer) and not isinstance(ref, bool) and 1 <= ref <= len(names):
        return int(ref) - 1
    for label in (ref, f"({ref})"):
        if label in names:
            return names.index(label)
    wanted = f"a place from 1 to {len(names)}, or {listing(names, last='or', most=12)}"
    raise refuse("ref", ref, wanted, did_you_mean(ref, names))


def _polynomials(count: int) -> Floats:
    """The orthogonal polynomials on equally spaced points, as the smallest whole numbers, by their recurrence."""
    points = [Fraction(2 * place - count + 1, 2) for place in range(count)]
    before, current, rows = [Fraction(1)] * count, points, []
    for degree in range(1, min(count - 1, MOST_DEGREES) + 1):
        denominator = math.lcm(*(value.denominator for value in current))
        whole = [int(value * denominator) for value in current]
        divisor = math.gcd(*whole)
        rows.append([float(value // divisor) for value in whole])
        step = Fraction(degree**2 * (count**2 - degree**2), 4 * (4 * degree**2 - 1))
        before, current = current, [x * c - step * b for x, c, b in zip(points, current, before, strict=True)]
    return np.array(rows)


def _custom(method: Mapping[str, Sequence[float]], count: int) -> Contrasts:
    if not method:
        raise refuse("method", method, "a dict with at least one contrast")
    for label, weights in method.items():
        is_listed = isinstance(weights, list | tuple | np.ndarray) and len(weights) == count
        if not (is_listed and all(map(is_number, weights))):
            raise refuse(f"method[{label!r}]", weights, f"a list of {count} numbers, one for each mean")
    return Contrasts([(str(label),) for label in method], np.array(list(method.values()), dtype=float), "none")
