"""How far apart two sets of results are, in their own units and in significant digits."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.core.arrays import Floats
from salsify.reports.coefficients import REFERENCE, rounding
from salsify.scoring.observations import Observations

MOST_DIGITS = 15
DIGITS_TO_AGREE = 5
# R takes a GLM's standard errors from the step before the last, which moves them by some parts in 10,000.
DIGITS_OF_RS_ERRORS = 2
# A coefficient far smaller than the largest has no digits of its own to share, so it is held to this share of that.
SMALL = 0.01


class Gap(NamedTuple):
    """The largest absolute difference, and the fewest digits shared. A value on one side only shares none."""

    largest: float = math.nan
    digits: int | None = None

    @classmethod
    def of(cls, differences: Floats, relative: Floats) -> "Gap":
        worst = min(max(relative.max(initial=0), 10.0**-MOST_DIGITS), 1)
        return cls(float(np.nanmax(differences, initial=0)), math.floor(1e-9 - math.log10(worst)))


@frozen(eq=False)
class Pair:
    """Two engines, or an engine and the reference.

    Attributes:
        apart: Of the terms that both have, those whose estimates differ.
        unshared: The terms on one side only.
        splits_apart: The tasks whose predictions differ.
        typical_gap: The root mean square of the gaps in the first scored split's predictions.
        errors_count: Whether the standard errors are computed alike, and so must match for the two to agree.
        independent_estimates: Whether two libraries found the estimates, neither with salsify's help.
        independent_errors: Whether two libraries computed the standard errors.
    """

    first: str
    second: str
    coefficients: Gap = Gap()
    errors: Gap = Gap()
    predictions: Gap = Gap()
    same_class: float = math.nan
    n_shared: int = 0
    apart: tuple[str, ...] = ()
    errors_apart: bool = False
    unshared: tuple[str, ...] = ()
    splits_apart: frozenset[int] = frozenset()
    typical_gap: float = math.nan
    errors_count: bool = True
    independent_estimates: bool = True
    independent_errors: bool = False

    @property
    def digits(self) -> int | None:
        gaps = [self.coefficients, self.predictions]
        if self.second != REFERENCE and self.errors_count:
            gaps.append(self.errors)
        return min((gap.digits for gap in gaps if gap.digits is not None), default=None)

    @property
    def predictions_apart(self) -> bool:
        return self.predictions.digits is not None and self.predictions.digits < DIGITS_TO_AGREE

    @property
    def agree(self) -> bool:
        return self.digits is not None and not (
            self.apart or (self.errors_apart and self.errors_count) or self.unshared or self.predictions_apart
        )


def compare_coefficients(
    names: tuple[str, str], ours: pd.DataFrame, theirs: pd.DataFrame, spreads: Mapping[str, float]
) -> Pair:
    """The terms that are `apart` come with the widest gap first. A reference is allowed its rounding."""
    shared, is_reference = ours.index.intersection(theirs.index, sort=False), names[1] == REFERENCE
    unshared = tuple(ours.index.symmetric_difference(theirs.index, sort=False))
    if shared.empty:
        return Pair(*names, unshared=unshared)
    ours, theirs = ours.loc[shared], theirs.loc[shared]
    spread = np.asarray(ours["term"].map(spreads).fillna(1), dtype=np.float64)
    floor = SMALL * _effect_size(ours, spread) / spread

    def gaps(column: str, digits: int) -> tuple[Gap, "pd.Series[bool]"]:
        differences, relative = _differences(ours[column].to_numpy(), theirs[column].to_numpy(), floor)
        is_rounding = differences <= (1.001 * rounding(theirs[column]).to_numpy() if is_reference else 0)
        apart = pd.Series((relative > 10.0**-digits) & ~is_rounding, shared)
        return Gap.of(differences, relative), apart

    gap, apart = gaps("estimate", DIGITS_TO_AGREE)
    widths = ((ours["estimate"] - theirs["estimate"]).abs() * spread).fillna(np.inf)[apart]
    errors, errors_apart = Gap(), False
    if all("std.error" in table and table["std.error"].notna().any() for table in (ours, theirs)):
        errors, doubtful = gaps("std.error", DIGITS_OF_RS_ERRORS if is_reference else DIGITS_TO_AGREE)
        errors_apart = bool(doubtful.any())
    worst_first = tuple(widths.sort_values(ascending=False, kind="stable").index)
    pair = Pair(*names, gap, errors, n_shared=len(shared), apart=worst_first, unshared=unshared)
    return evolve(pair, errors_apart=errors_apart, independent_errors=is_reference and errors.digits is not None)


def _effect_size(table: pd.DataFrame, spread: Floats) -> float:
    """The largest effect of a predictor, kept above rounding noise where none has any."""
    sizes = np.abs(table["estimate"].to_numpy()) * spread * np.where(table["term"] == "(Intercept)", 1e-4, 1)
    errors = table["std.error"].to_numpy() * spread if "std.error" in table else np.zeros(0)
    every = np.append(sizes, 1e-4 * errors)
    return float(every[np.isfinite(every)].max(initial=0))


def _differences(first: Floats, second: Floats, floor: Floats | float) -> tuple[Floats, Floats]:
    with np.errstate(all="ignore"):
        differences = np.where((first == second) | (np.isnan(first) & np.isnan(second)), 0, np.abs(first - second))
        relative = differences / np.maximum(np.maximum(np.abs(first), np.abs(second)), floor)
    return differences, np.where(differences == 0, 0, np.nan_to_num(relative, nan=np.inf))


def compare_predictions(splits: Sequence[tuple[Observations, Observations]]) -> tuple[Gap, float]:
    """The gap over all splits, and the share of equal classes.

    Probabilities are held to a scale of one, and numbers to their range, so that a large mean hides nothing.
    """
    differences, relative, same, total = [], [], 0.0, 0.0
    for first, second in splits:
        if first.levels != second.levels or len(first.truth) != len(second.truth):
            return Gap(math.nan, 0), math.nan
        ours, theirs = (_predicted(first), _predicted(second))
        gaps, scale = _differences(ours, theirs, 1)[0], 1.0 if first.levels else _scale(ours)
        differences.append(np.nanmax(gaps, initial=0))
        relative.append(np.inf if np.isnan(gaps).any() else differences[-1] / scale)
        if first.levels:
            weights = first.case_weights * (np.maximum(first.estimate, second.estimate) >= 0)  # type: ignore[arg-type]
            same, total = same + weights[first.estimate == second.estimate].sum(), total + weights.sum()
    gap = Gap.of(np.array(differences), np.array(relative)) if splits else Gap()
    return gap, same / total if total else math.nan


def typical_gap(first: Observations, second: Observations) -> float:
    """The root mean square of the gaps between two sets of predictions."""
    ours, theirs = _predicted(first), _predicted(second)
    if ours.shape != theirs.shape or not (is_known := np.isfinite(ours) & np.isfinite(theirs)).any():
        return math.nan
    return float(np.sqrt(np.mean((ours[is_known] - theirs[is_known]) ** 2)))


def _predicted(rows: Observations) -> Floats:
    return np.asarray(rows.estimate if rows.probabilities is None else rows.probabilities)


def _scale(predictions: Floats) -> float:
    known = predictions[np.isfinite(predictions)]
    if not len(known) or not known.any():
        return 1.0
    size = float(np.abs(known).max())
    return max(float(np.ptp(known)), 1e-4 * size) if np.ptp(known) else size
