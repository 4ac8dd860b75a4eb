"""An engine's predictions as numbers beside what was observed, and the few points that stand for them in a plot."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from salsify.core.arrays import Floats
from salsify.core.plots import thinned, thinned_path
from salsify.data.labels import level_text
from salsify.quantile.metrics import QuantileObservations
from salsify.scoring.observations import Observations
from salsify.scoring.thresholds import sweep
from salsify.survival.observations import SurvivalObservations

MOST_CLASSES = 9
POINTS_ON_A_CURVE = 400
CALIBRATION_BINS = 10


class Forecasts(NamedTuple):
    """Numbers with their predictions, or whether an event happened with its probability. `what` is for an axis."""

    observed: Floats
    predicted: Floats
    weights: Floats
    what: str
    is_event: bool = False


def forecasts_of(rows: Observations) -> dict[str, Forecasts]:
    """By level: the event of two classes, each of more classes, each evaluation time, or one with no name."""
    truth, weights = np.asarray(rows.truth, np.float64), rows.case_weights
    if isinstance(rows, SurvivalObservations):
        times = rows.eval_time[:MOST_CLASSES]
        what = f"risk by {times[0]:g}" if len(times) == 1 else "risk"
        return {
            f"by {time:g}": Forecasts(failed.astype(np.float64), 1 - survival, known, what, is_event=True)
            for time, (failed, survival, known) in zip(times, rows.at_each_time(), strict=False)
        }
    if isinstance(rows, QuantileObservations):
        middle = np.abs(rows.quantile_levels - 0.5).argmin()
        what = f"{rows.quantile_levels[middle]:g} quantile"
        return {"": Forecasts(truth, np.asarray(rows.estimate)[middle], weights, what)}
    if rows.probabilities is None:
        return {"": Forecasts(truth, np.asarray(rows.estimate), weights, "prediction")}
    places = [rows.event] if len(rows.levels) == 2 else range(len(rows.levels))[:MOST_CLASSES]
    what = f"probability of '{level_text(rows.levels[rows.event])}'" if len(places) == 1 else "probability"
    return {
        level_text(rows.levels[place]): Forecasts(
            1.0 * (truth == place), rows.probabilities[place], weights, what, True
        )
        for place in places
    }


def claims_of(rows: Observations) -> dict[str, Forecasts]:
    """What calibration checks. A quantile claims that the outcome is no greater with the probability of its level."""
    if not isinstance(rows, QuantileObservations):
        return forecasts_of(rows)
    below, levels = (rows.truth <= np.asarray(rows.estimate)).astype(np.float64), rows.quantile_levels
    claimed, weights = np.repeat(levels, len(rows.truth)), np.tile(rows.case_weights, len(levels))
    return {"": Forecasts(below.ravel(), claimed, weights, "share below the quantile", is_event=True)}


def pooled(
    splits: Sequence[Observations], read: Callable[[Observations], dict[str, Forecasts]]
) -> dict[str, Forecasts]:
    """What `read` makes of the complete rows of all the splits."""
    parts: dict[str, list[Forecasts]] = {}
    for rows in splits:
        complete = rows if (incomplete := rows.incomplete()) is None else rows.rows(~incomplete)
        for level, forecasts in read(complete).items():
            parts.setdefault(level, []).append(forecasts)
    return {level: _joined(own) for level, own in parts.items()}


def _joined(parts: Sequence[Forecasts]) -> Forecasts:
    observed, predicted, weights, *_ = zip(*parts, strict=True)
    return parts[0]._replace(
        observed=np.concatenate(observed), predicted=np.concatenate(predicted), weights=np.concatenate(weights)
    )


def points_of(splits: Sequence[Observations]) -> pd.DataFrame:
    """Observed and predicted values as `x` and `y`, or a ROC curve for each `level`, with the splits pooled."""
    if not (levels := pooled(splits, forecasts_of)):
        return pd.DataFrame()
    if (first := next(iter(levels.values()))).is_event:
        return pd.concat([_roc(each).assign(level=level) for level, each in levels.items()], ignore_index=True)
    # In the order of the truth, evenly spaced rows are a fair sample and the same one for every engine.
    return thinned(pd.DataFrame({"x": first.observed, "y": first.predicted}).sort_values("x", kind="stable"))


def _roc(forecasts: Forecasts) -> pd.DataFrame:
    found = sweep(forecasts.observed == 1, forecasts.predicted, forecasts.weights)
    if not found.events.any() or not found.others.any():
        return pd.DataFrame({"x": np.zeros(0), "y": np.zeros(0)})
    x, y = (np.append(0, counts / counts[-1]) for counts in (found.others, found.events))
    return thinned_path(pd.DataFrame({"x": x, "y": y}), ["x", "y"], POINTS_ON_A_CURVE)


def calibration_of(models: Mapping[str, Sequence[Observations]]) -> pd.DataFrame:
    """The bins of each `model` at each `level`, from its pooled splits."""
    parts = [
        _bins(claims).assign(model=label, level=level, what=claims.what)
        for label, splits in models.items()
        for level, claims in pooled(splits, claims_of).items()
    ]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def _bins(forecasts: Forecasts) -> pd.DataFrame:
    """The mean `predicted` and `observed` in each tenth of the predictions, and its `share` of the weight."""
    is_used = (forecasts.weights > 0) & np.isfinite(forecasts.predicted)
    observed, predicted, weights = (values[is_used] for values in forecasts[:3])
    edges = np.quantile(predicted, np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS) if is_used.any() else np.zeros(0)
    bins = np.unique(np.searchsorted(edges, predicted), return_inverse=True)[1]
    total = np.bincount(bins, weights)
    means = [np.bincount(bins, weights * values) / total for values in (predicted, observed)]
    return pd.DataFrame({"predicted": means[0], "observed": means[1], "share": total / total.sum()})
