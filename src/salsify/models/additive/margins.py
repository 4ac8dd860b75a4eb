"""Building one margin of a smooth from its settings: mgcv's defaults, and what each basis needs of the data."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from salsify.additive.bases import Margin
from salsify.additive.smooths import with_shrinkage
from salsify.additive.splines import cubic_spline, even_knots, p_spline, quantile_knots
from salsify.additive.thin_plate import MOST_KNOTS, sampled_knots, thin_plate_spline
from salsify.core.arrays import Floats
from salsify.core.errors import counted, listing
from salsify.formula.values import Unusable
from salsify.models.additive.calls import THIN_PLATES, MarginSettings

DEFAULT_K = 10
# A thin plate spline's default number of penalised functions in one variable, in two, and in more.
THIN_PLATE_CURVES = (8, 27, 100)


def basis_size(settings: MarginSettings) -> int:
    if settings.k is not None:
        return settings.k
    if settings.basis not in THIN_PLATES:
        return DEFAULT_K
    return _n_monomials(settings) + THIN_PLATE_CURVES[min(len(settings.variables), len(THIN_PLATE_CURVES)) - 1]


def build_margin(settings: MarginSettings, x: Floats, names: Sequence[str], knots: Mapping[str, Floats]) -> Margin:
    """`x` has a row for each of the margin's variables, which have these `names`. `knots` are the user's."""
    basis, k, given = settings.basis, basis_size(settings), [knots[name] for name in names if name in knots]
    if len(settings.m) > {"ps": 2, "tp": 1, "ts": 1}.get(basis, 0) and (basis in THIN_PLATES or settings.m != (2,)):
        raise Unusable("`m` takes one number for a thin plate spline, up to two for a P-spline, and otherwise none")
    if basis in THIN_PLATES:
        margin = _thin_plate(settings, k, x, names, given)
    elif len(x) > 1:
        raise Unusable(f"the basis {basis!r} is for one variable", "Use te() for several, or bs = 'tp'.")
    elif basis == "ps":
        margin = _p_spline(settings, k, x, names, given[0] if given else None)
    else:
        margin = _cubic(k, x, names, given[0] if given else None, cyclic=basis == "cc")
    return with_shrinkage(margin) if basis in ("cs", "ts") else margin


def _order(settings: MarginSettings) -> int:
    """The derivative that a thin plate spline penalises. The default is the lowest that gives a smooth surface."""
    size = len(settings.variables)
    if settings.m and 2 * settings.m[0] <= size:
        raise Unusable(f"`m` must be at least {size // 2 + 1} for a thin plate spline of {counted(size, 'variable')}")
    return settings.m[0] if settings.m else (size + 3) // 2


def _n_monomials(settings: MarginSettings) -> int:
    return math.comb(_order(settings) + len(settings.variables) - 1, len(settings.variables))


def _check_size(k: int, least: int, n_distinct: int, names: Sequence[str]) -> None:
    if k < least:
        raise Unusable(f"`k` must be at least {least} for this basis, not {k}")
    if k > n_distinct:
        verb, noun = ("has", "distinct value") if len(names) == 1 else ("have", "distinct combination")
        raise Unusable(
            f"k is {k}, and {listing(names, quote=False)} {verb} only {counted(n_distinct, noun)}",
            f"Set k = {n_distinct} or less." if n_distinct >= least else "Enter it as a plain term, or as a factor.",
        )


def _distinct(x: Floats) -> Floats:
    """The distinct columns, sorted."""
    x = np.sort(x) if len(x) == 1 else x[:, np.lexsort(x[::-1])]
    return x[:, np.append(True, (x[:, 1:] != x[:, :-1]).any(axis=0))]


def _thin_plate(settings: MarginSettings, k: int, x: Floats, names: Sequence[str], given: list[Floats]) -> Margin:
    if given and (len(given) < len(x) or len({len(each) for each in given}) > 1):
        raise Unusable(f"`knots` must give as many values for each of {listing(names, quote=False)}")
    knots = _distinct(np.array(given)) if given else _distinct(x)
    least = max(_n_monomials(settings) + 1, 3)
    _check_size(k, least, knots.shape[1], [f"`knots` for {name}" for name in names] if given else names)
    if k > MOST_KNOTS and not given:
        raise Unusable(f"k is {k:,}, past the limit of {MOST_KNOTS:,} for a thin plate spline")
    if constant := [name for name, values in zip(names, x, strict=True) if values.min() == values.max()]:
        raise Unusable(f"{constant[0]} has only one distinct value", "Take it out of the smooth.")
    return thin_plate_spline(x, knots if given else sampled_knots(knots), k, _order(settings))


def _cubic(k: int, x: Floats, names: Sequence[str], given: Floats | None, *, cyclic: bool) -> Margin:
    distinct = _distinct(x)[0]
    if given is not None and cyclic and len(given) == 2:
        _check_covers(given, distinct, names)
        distinct, given = np.union1d(distinct, given), None
    _check_size(k, 4 if cyclic else 3, len(distinct), names)
    knots = quantile_knots(distinct, k) if given is None else _checked_knots(given, k, names, has_ends=cyclic)
    return cubic_spline(x, knots, cyclic=cyclic)


def _p_spline(settings: MarginSettings, k: int, x: Floats, names: Sequence[str], given: Floats | None) -> Margin:
    orders = [2 if order < 0 else order for order in settings.m or (2,)]
    degree, differences, distinct = orders[0] + 1, orders[-1], _distinct(x)[0]
    _check_size(k, max(degree, differences) + 1, len(distinct), names)
    if given is None or len(given) == 2:
        ends = distinct if given is None else given
        _check_covers(ends, distinct, names)
        return p_spline(x, even_knots(ends.min(), ends.max(), k, degree), degree, differences)
    knots = _checked_knots(given, k + degree + 1, names, has_ends=True)
    _check_covers(knots[degree:-degree], distinct, names)
    return p_spline(x, knots, degree, differences)


def _checked_knots(given: Floats, count: int, names: Sequence[str], *, has_ends: bool) -> Floats:
    if len(knots := np.unique(given)) != count or len(given) != count:
        wanted = f"{count} different values" + (", or just the two ends" if has_ends else "")
        raise Unusable(f"`knots` for {names[0]} must be {wanted}, and has {len(knots)}", "Change them, or change k.")
    return knots


def _check_covers(ends: Floats, distinct: Floats, names: Sequence[str]) -> None:
    if distinct[0] < ends.min() or distinct[-1] > ends.max():
        raise Unusable(
            f"`knots` for {names[0]} run from {ends.min():g} to {ends.max():g}, and its values from {distinct[0]:g} to "
            f"{distinct[-1]:g}",
            "Give ends that cover the data.",
        )
