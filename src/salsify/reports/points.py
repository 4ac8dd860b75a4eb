"""An engine's predictions as numbers beside what was observed, and the few points that stand for them in a plot."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from salsify.core.arrays import Floats
from salsify.core.plots import thinned, thinned_path
from salsify.data.labels import level_text
from salsify.scoring.observations import Observations
from salsify.scoring.thresholds import sweep
from salsify.survival.observations import SurvivalObservations

MOST_CLASSES = 9
POINTS_ON_A_CURVE = 400
CALIBRATION_BINS = 10
# The level of an outcome that is a number, and not an event.
NUMBER = ""


class Forecasts(NamedTuple):
    """Numbers with their predictions, or whether an event happened with its probability."""

    observed: Floats
    predicted: Floats
    weights: Floats


def forecasts_of(rows: Observations) -> dict[str, Forecasts]:
    """By level: the event of two classes, each of more classes, each evaluation time, or `NUMBER`."""
    if isinstance(rows, SurvivalObservations):
        times = rows.eval_time[:MOST_CLASSES]
        return {
            f"by {time:g}": Forecasts(failed.astype(np.float64), 1 - survival, weights)
            for time, (failed, survival, weights) in zip(times, rows.at_each_time(), strict=False)
        }
    if rows.probabilities is None:
        return {NUMBER: Forecasts(np.asarray(rows.truth, np.float64), np.asarray(rows.estimate), rows.case_weights)}
    places = [rows.event] if len(rows.levels) == 2 else range(len(rows.levels))[:MOST_CLASSES]
    return {
        level_text(rows.levels[place]): Forecasts(
            (rows.truth == place).astype(np.float64), rows.probabilities[place], rows.case_weights
        )
        for place in places
    }


def predicted_name(levels: Sequence[str]) -> str:
    """What is predicted at these levels, in words."""
    if len(levels) > 1:
        return "probability"
    return "prediction" if levels[0] == NUMBER else f"probability of the event ({levels[0]})"


def pooled(splits: Sequence[Observations]) -> dict[str, Forecasts]:
    """The complete rows of all the splits."""
    parts: dict[str, list[Forecasts]] = {}
    for rows in splits:
        complete = rows if (incomplete := rows.incomplete()) is None else rows.rows(~incomplete)
        for level, forecasts in forecasts_of(complete).items():
            parts.setdefault(level, []).append(forecasts)
    return {level: Forecasts(*map(np.concatenate, zip(*each, strict=True))) for level, each in parts.items()}


def points_of(levels: Mapping[str, Forecasts]) -> pd.DataFrame:
    """Observed and predicted values as `x` and `y`, or a ROC curve for each `level`."""
    if NUMBER in levels:
        points = pd.DataFrame({"x": levels[NUMBER].observed, "y": levels[NUMBER].predicted})
        # In the order of the truth, evenly spaced rows are a fair sample and the same one for every engine.
        return thinned(points.sort_values("x", kind="stable"))
    curves = [_roc(forecasts).assign(level=level) for level, forecasts in levels.items()]
    return pd.concat(curves, ignore_index=True) if curves else pd.DataFrame()


def _roc(forecasts: Forecasts) -> pd.DataFrame:
    found = sweep(forecasts.observed == 1, forecasts.predicted, forecasts.weights)
    if not found.events.any() or not found.others.any():
        return pd.DataFrame({"x": np.zeros(0), "y": np.zeros(0)})
    x, y = (np.append(0, counts / counts[-1]) for counts in (found.others, found.events))
    return thinned_path(pd.DataFrame({"x": x, "y": y}), ["x", "y"], POINTS_ON_A_CURVE)


def calibration_bins(forecasts: Forecasts) -> pd.DataFrame:
    """The mean `predicted` and `observed` in each tenth of the predictions, and its `share` of the weight."""
    is_used = (forecasts.weights > 0) & np.isfinite(forecasts.predicted)
    observed, predicted, weights = (values[is_used] for values in forecasts)
    edges = np.quantile(predicted, np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS) if is_used.any() else []
    bins = np.unique(np.searchsorted(edges, predicted), return_inverse=True)[1]
    total = np.bincount(bins, weights)
    means = [np.bincount(bins, weights * values) / total for values in (predicted, observed)]
    return pd.DataFrame({"predicted": means[0], "observed": means[1], "share": total / total.sum()})
