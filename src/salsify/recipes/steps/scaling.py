"""Steps that shift and stretch numeric columns."""

import math
from typing import Unpack

import numpy as np

from salsify.core.arguments import check_number, check_positive
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, listing, warn
from salsify.data.selectors import Selection
from salsify.recipes.step import StepOptions, step
from salsify.recipes.trained import Mapped, report
from salsify.recipes.training import Training


def standardised(x: Floats, mean: float = 0.0, sd: float = 1.0) -> Floats:
    result = x - mean
    if sd != 1:
        result /= sd
    return result


def _moments(training: Training, name: str, na_rm: bool, with_sd: bool) -> tuple[float, float]:
    """The mean and the standard deviation, which is exactly zero for a constant."""
    x, counts, has_missing = training.tally(name)
    if not len(x) or (has_missing and not na_rm):
        return math.nan, math.nan
    n_rows = len(x) if counts is None else counts.sum()
    with np.errstate(all="ignore"):
        if not with_sd:
            return float(np.average(x, weights=counts)), 1.0
        deviations = x - x[0]
        shift = np.average(deviations, weights=counts)
        deviations -= shift
        squares = np.einsum("i,i", deviations, deviations if counts is None else deviations * counts)
    return float(x[0] + shift), math.sqrt(squares / max(n_rows - 1, 1))


def _learn(training: Training, terms: Selection, na_rm: bool, *, scales: bool) -> dict[str, tuple[float, float]]:
    moments = {name: _moments(training, name, na_rm, scales) for name in training.names(terms, "numeric")}
    if unusable := [name for name, (mean, _) in moments.items() if not math.isfinite(mean)]:
        warn(
            f"{training.caller}(): {listing(unusable)} has infinite or missing values, so all its results are missing."
        )
    if scales and (constant := [name for name, (_, sd) in moments.items() if sd == 0]):
        warn(f"{training.caller}(): {listing(constant)} has zero variance, so it is not scaled. step_zv() removes it.")
    return {name: (mean, sd or 1.0) for name, (mean, sd) in moments.items()}


@step
def step_center(training: Training, *terms: Selection, na_rm: bool = True, **_: Unpack[StepOptions]) -> Mapped:
    """Subtract from each selected column its mean in the training data.

    Args:
        terms: The numeric columns.
        na_rm: Whether to leave missing values out of the mean.
    """
    moments = _learn(training, terms, na_rm, scales=False)
    return Mapped(standardised, {name: {"mean": mean} for name, (mean, _) in moments.items()}).showing(value="mean")


@step
def step_scale(
    training: Training, *terms: Selection, factor: float = 1, na_rm: bool = True, **_: Unpack[StepOptions]
) -> Mapped:
    """Divide each selected column by its standard deviation in the training data.

    Args:
        terms: The numeric columns.
        factor: How many standard deviations to divide by.
        na_rm: Whether to leave missing values out of the standard deviation.
    """
    check_positive("factor", factor)
    moments = _learn(training, terms, na_rm, scales=True)
    return Mapped(standardised, {name: {"sd": sd * factor} for name, (_, sd) in moments.items()}).showing(value="sd")


@step
def step_normalize(training: Training, *terms: Selection, na_rm: bool = True, **_: Unpack[StepOptions]) -> Mapped:
    """Give each selected column a mean of zero and a standard deviation of one in the training data.

    Args:
        terms: The numeric columns.
        na_rm: Whether to leave missing values out of the mean and the standard deviation.
    """
    learnt = {name: {"mean": m, "sd": sd} for name, (m, sd) in _learn(training, terms, na_rm, scales=True).items()}
    rows = ((name, statistic, own[statistic]) for statistic in ("mean", "sd") for name, own in learnt.items())
    return Mapped(standardised, learnt, report(rows, "statistic", "value"))


def rescaled(x: Floats, low: float, high: float, onto: tuple[float, float], clipping: bool) -> Floats:
    result = standardised(x, low, ((high - low) or 1.0) / (onto[1] - onto[0]))
    result += onto[0]
    return np.clip(result, *onto, out=result) if clipping else result


@step
def step_range(
    training: Training,
    *terms: Selection,
    min: float = 0,
    max: float = 1,
    clipping: bool = True,
    **_: Unpack[StepOptions],
) -> Mapped:
    """Map each selected column's range in the training data onto `min` to `max`.

    Args:
        terms: The numeric columns.
        min: What the smallest value becomes.
        max: What the largest value becomes.
        clipping: Whether to hold new values within these.
    """
    check_number("min", min)
    check_number("max", max)
    if min >= max:
        raise ArgumentError(f"`min`, {min:g}, must be below `max`, {max:g}.")
    learnt = {}
    for name in training.names(terms, "numeric"):
        x = training.tally(name)[0]
        low, high = (float(x.min()), float(x.max())) if len(x) else (math.nan, math.nan)
        if not 0 < high - low < math.inf:
            warn(f"step_range(): {name!r} runs from {low:g} to {high:g}, so it has no range to map.")
        learnt[name] = {"low": low, "high": high, "onto": (min, max), "clipping": clipping}
    return Mapped(rescaled, learnt).showing(min="low", max="high")
