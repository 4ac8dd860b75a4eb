"""Steps that shift and stretch numeric columns."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd
from attrs import frozen

from salsify.core.arguments import check_choice, check_number, check_positive
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, DataError, listing, warn
from salsify.data.selectors import Selection
from salsify.data.table import Table
from salsify.formula.encoder import check_finite
from salsify.formula.functions.summaries import quantiles
from salsify.recipes.step import StepOptions, listed, read_options, step
from salsify.recipes.trained import Mapped, TableStep, report, tidy_frame
from salsify.recipes.training import Training


def standardised(x: Floats, mean: float = 0.0, sd: float = 1.0) -> Floats:
    result = x - mean
    if sd != 1:
        result /= sd
    return result


def _moments(training: Training, name: str, na_rm: bool, with_sd: bool) -> tuple[float, float]:
    """The mean and the standard deviation, which is exactly zero for a constant.

    With frequency weights w the variance is that of R's `cov.wt`, whose divisor is sum(w) - sum(w^2) / sum(w).
    """
    x, counts, has_missing = training.tally(name)
    if training.frequencies is not None:
        x, counts = training.weighted(name)
    if not len(x) or (has_missing and not na_rm):
        return math.nan, math.nan
    n_rows = len(x) if counts is None else counts.sum()
    lost = 1 if counts is None or training.frequencies is None else counts @ counts / n_rows
    with np.errstate(all="ignore"):
        if not with_sd:
            return float(np.average(x, weights=counts)), 1.0
        deviations = x - x[0]
        shift = np.average(deviations, weights=counts)
        deviations -= shift
        squares = np.einsum("i,i", deviations, deviations if counts is None else deviations * counts)
    return float(x[0] + shift), math.sqrt(squares / ((n_rows - lost) or 1))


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


def percentile_of(x: Floats, values: Floats, shares: Floats, outside: str) -> Floats:
    below = shares[0] if outside in ("lower", "both") else np.nan
    above = shares[-1] if outside in ("upper", "both") else np.nan
    return np.where(np.isnan(x), np.nan, np.interp(x, values, shares, below, above))


@step
def step_percentile(
    training: Training,
    *terms: Selection,
    options: Mapping[str, Any] | None = None,
    outside: str = "none",
    **_: Unpack[StepOptions],
) -> Mapped:
    """Replace each value with the share of the training values below it, interpolated between quantiles.

    Args:
        terms: The numeric columns.
        options: `probs` are the quantiles' probabilities. By default they are every hundredth.
        outside: On which side a value beyond the quantiles gets the nearest one's share, and is not made missing:
            "none", "lower", "upper" or "both".
    """
    check_choice("outside", outside, ("none", "lower", "upper", "both"))
    for share in (given := listed("probs", read_options(options, probs=np.arange(101) / 100)["probs"])):
        check_number("probs", share, 0, 1)
    probs, learnt, rows = np.unique(given).astype(np.float64), {}, []
    for name in training.names(terms, "numeric"):
        x, weights = training.weighted(name)
        if not len(x):
            raise DataError(f"Every training value of {name!r} is missing.", "Remove it.")
        check_finite(x, repr(name))
        is_weighted = training.frequencies is not None
        found = x[np.searchsorted(weights.cumsum() / weights.sum(), probs)] if is_weighted else quantiles(x, probs)
        values, first = np.unique(found, return_index=True)
        learnt[name] = {"values": values, "shares": probs[first], "outside": outside}
        rows += [
            (name, value, 100 * share) for value, share in zip(values.tolist(), probs[first].tolist(), strict=True)
        ]
    trained = Mapped(percentile_of, learnt, report(rows, "value", "percentile"))
    return trained.warning_of("step_percentile() has no value beyond the training quantiles unless `outside` is set")


@frozen(eq=False)
class SpatialSigns(TableStep):
    """`frequencies` is the column of frequency weights. A row counts once where new data lacks it."""

    makes_columns = False

    names: Sequence[str]
    na_rm: bool
    frequencies: str | None

    def apply(self, table: Table) -> Table:
        x = np.array([table.numbers(name) for name in self.names]).reshape(len(self.names), len(table))
        with np.errstate(all="ignore"):
            x /= np.sqrt((np.nansum if self.na_rm else np.sum)(x**2, axis=0))
        if self.frequencies is not None and self.frequencies in table:
            x *= np.sqrt(table.numbers(self.frequencies))
        return table.replaced(dict(zip(self.names, x, strict=True)))

    def tidy(self, type: str | None = None) -> pd.DataFrame:
        return tidy_frame({"terms": list(self.names)}, type)


@step
def step_spatialsign(
    training: Training, *terms: Selection, na_rm: bool = True, **_: Unpack[StepOptions]
) -> SpatialSigns:
    """Give each row of the selected columns a length of one, which tames outliers. Put `step_normalize` first.

    As in R, a row with a frequency weight gets that weight's square root as its length.

    Args:
        terms: The numeric columns.
        na_rm: Whether to leave missing values out of a row's length.
    """
    return SpatialSigns(training.names(terms, "numeric"), na_rm, training.frequency_column)
