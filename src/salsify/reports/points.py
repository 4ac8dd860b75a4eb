"""The few points that stand for an engine's predictions in a plot, however many rows were scored."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from salsify.core.arrays import Floats, Mask
from salsify.core.plots import thinned, thinned_path
from salsify.data.labels import Level, level_text
from salsify.scoring.observations import Observations
from salsify.scoring.thresholds import sweep
from salsify.survival.observations import SurvivalObservations

MOST_CLASSES = 9
POINTS_ON_A_CURVE = 400


def points_of(splits: Sequence[Observations]) -> pd.DataFrame:
    """Observed and predicted values as `x` and `y`, or a ROC curve for each `level`, with the splits pooled."""
    splits = [each if (incomplete := each.incomplete()) is None else each.rows(~incomplete) for each in splits]
    if timed := [each for each in splits if isinstance(each, SurvivalObservations)]:
        return _survival_rocs(timed)
    if not (levels := splits[0].levels):
        x, y = (np.concatenate([getattr(each, name) for each in splits], axis=-1) for name in ("truth", "estimate"))
        # Of several quantiles, the middle one is drawn.
        y = y if y.ndim == 1 else y[len(y) // 2]
        # In the order of the truth, evenly spaced rows are a fair sample and the same one for every engine.
        return thinned(pd.DataFrame({"x": x, "y": y}).sort_values("x", kind="stable"))
    events = [levels[splits[0].event]] if len(levels) == 2 else levels[:MOST_CLASSES]
    return pd.concat([_roc(splits, level).assign(level=level_text(level)) for level in events], ignore_index=True)


def _roc(splits: Sequence[Observations], level: Level) -> pd.DataFrame:
    parts = [
        (each.truth == (place := each.levels.index(level)), each.probabilities[place], each.case_weights)
        for each in splits
        if level in each.levels and each.probabilities is not None
    ]
    return _pooled_roc(parts)


def _survival_rocs(splits: Sequence[SurvivalObservations]) -> pd.DataFrame:
    """A curve for each evaluation time, of which there may be none."""
    if not len(times := splits[0].eval_time[:MOST_CLASSES]):
        return pd.DataFrame()
    by_time = zip(times, *(each.at_each_time() for each in splits), strict=False)
    return pd.concat(
        _pooled_roc([(failed, -survival, weights) for failed, survival, weights in parts]).assign(level=f"by {time:g}")
        for time, *parts in by_time
    )


def _pooled_roc(parts: Sequence[tuple[Mask, Floats, Floats]]) -> pd.DataFrame:
    found = sweep(*map(np.concatenate, zip(*parts, strict=True)))
    if not found.events.any() or not found.others.any():
        return pd.DataFrame({"x": np.zeros(0), "y": np.zeros(0)})
    x, y = (np.append(0, counts / counts[-1]) for counts in (found.others, found.events))
    return thinned_path(pd.DataFrame({"x": x, "y": y}), ["x", "y"], POINTS_ON_A_CURVE)
