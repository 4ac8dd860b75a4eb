"""Each model's partial dependence on the predictors that matter most, on one scale for all the models."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from salsify.core.arrays import Floats
from salsify.effects.columns import ColumnSummary, value_text
from salsify.models.prediction import Options
from salsify.reports.points import forecasts_of
from salsify.workflows.workflow import WorkflowFit

MAIN_PREDICTORS = 4
# Curves are worked out for this many predictors, on this many rows, at about this many values.
MOST_TRIED, MOST_ROWS, MOST_VALUES = 12, 200, 8
ROWS_TO_SCREEN = 2_000
MOST_LEVELS = 3
# An effect under this share of the largest is too slight to be a main one, or to have a direction.
FLAT = 0.05


def dependence_of(fits: Mapping[str, WorkflowFit], options: Options) -> pd.DataFrame:
    """For each `model`, `predictor`, `value` and `level`, the mean prediction with that value in every row.

    The predictors come in order of how far they move the predictions, on average over the models.
    """
    view = next(iter(fits.values())).effects_view()
    frame = view.training("A model's effects", "").frame
    columns = [view.column(name) for name in view.with_effects if name in frame]
    columns = [column for column in columns if column.is_factor or column.kind == "numeric"]
    grids = {column.name: _grid(column, frame[column.name]) for column in columns}
    columns = [column for column in columns if len(grids[column.name]) > 1]
    if len(columns) > MOST_TRIED:
        columns = _screened(columns, fits, _sample(frame, ROWS_TO_SCREEN), options)
    sample, parts = _sample(frame, MOST_ROWS), []
    for column in columns:
        values = grids[column.name]
        rows = sample.take(np.tile(np.arange(len(sample)), len(values))).reset_index(drop=True)
        rows[column.name] = column.array([value for value in values for _ in range(len(sample))])
        names = {"predictor": column.name, "value": [*map(value_text, values)], "is_factor": column.is_factor}
        for label, fitted in fits.items():
            for (level, what), predicted in _predicted(fitted, rows, options).items():
                means = np.nanmean(predicted.reshape(len(values), -1), axis=1)
                parts.append(pd.DataFrame({"model": label, **names, "level": level, "what": what, "estimate": means}))
    return _main_ones(pd.concat(parts, ignore_index=True).dropna()) if parts else pd.DataFrame()


def _main_ones(table: pd.DataFrame) -> pd.DataFrame:
    spans = table.groupby(["predictor", "model", "level"], sort=False)["estimate"].agg(np.ptp)
    largest = spans.groupby("predictor", sort=False).mean().nlargest(MAIN_PREDICTORS)
    main = largest.index[largest >= FLAT * largest.max()]
    parts: list[pd.DataFrame] = [table[table["predictor"] == name] for name in main]
    return pd.concat(parts, ignore_index=True)


def _sample(frame: pd.DataFrame, most: int) -> pd.DataFrame:
    """The same rows in every run. Evenly spaced ones could fall in step with a design's own period."""
    return frame.sample(min(most, len(frame)), random_state=0)


def _grid(column: ColumnSummary, values: "pd.Series[Any]") -> list[Any]:
    """A factor's commonest levels, a number's few values, or round and even steps through its middle 90%."""
    from matplotlib.ticker import MaxNLocator

    if column.is_factor:
        commonest = np.argsort(np.negative(column.counts), kind="stable")[:MOST_VALUES]
        return [column.levels[place] for place in sorted(commonest)]
    numbers = column.to_numbers(values)
    numbers = numbers[np.isfinite(numbers)]
    if len(distinct := np.unique(numbers)) <= MOST_VALUES:
        return list(distinct.tolist())
    low, high = np.quantile(numbers, [0.05, 0.95])
    low, high = (low, high) if low < high else distinct[[0, -1]]
    steps = MaxNLocator(MOST_VALUES, integer=column.is_whole, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)
    return [float(f"{step:.12g}") for step in steps if low <= step <= high]


def _predicted(fitted: WorkflowFit, frame: pd.DataFrame, options: Options) -> dict[tuple[str, str], Floats]:
    """By level and its words, a prediction for each row of the frame. It is missing where a recipe drops the row."""
    rows, found = fitted.read_rows(frame, with_outcome=True), {}
    for level, forecasts in list(forecasts_of(fitted.assess(rows, options).observations).items())[:MOST_LEVELS]:
        values = found[level, forecasts.what] = np.full(len(frame), np.nan)
        # Counts of successes and failures have each row twice.
        values[slice(None) if rows.places is None else rows.places] = forecasts.predicted[: len(rows.data)]
    return found


def _screened(
    columns: list[ColumnSummary], fits: Mapping[str, WorkflowFit], frame: pd.DataFrame, options: Options
) -> list[ColumnSummary]:
    """Those whose levels or bins account for most of the variance in the models' predictions."""
    parts = [each for fitted in fits.values() for each in _predicted(fitted, frame, options).values()]
    predicted = pd.DataFrame(dict(enumerate(parts)))

    def variance_between(column: ColumnSummary) -> float:
        values = frame[column.name]
        bins = values if column.is_factor else values.rank(pct=True) * MOST_VALUES // 1
        groups = predicted.groupby(pd.factorize(bins)[0])
        # So many groups would account for this much by chance.
        by_chance = predicted.var() * (groups.ngroups - 1) / len(frame)
        return float((groups.transform("mean").var() - by_chance).sum())

    return sorted(columns, key=variance_between, reverse=True)[:MOST_TRIED]


def largest_changes(table: pd.DataFrame) -> pd.DataFrame:
    """Each model's change between the two values of a predictor that the models' mean puts furthest apart."""
    changes = {}
    for (predictor, level), part in table.groupby(["predictor", "level"], sort=False):
        curves = part.pivot_table("estimate", "value", "model", sort=False)
        mean = curves.mean(axis=1).to_numpy()
        start, end = sorted([int(mean.argmin()), int(mean.argmax())]) if np.ptp(mean) else (0, -1)
        changes[predictor, level, curves.index[start], curves.index[end]] = curves.iloc[end] - curves.iloc[start]
    return pd.DataFrame(changes).T
