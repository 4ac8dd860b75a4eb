"""Which of several models predicts best, and whether its lead is more than the luck of the rows."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from salsify.core.arrays import Floats, Ints, Mask
from salsify.data.frames import as_pandas
from salsify.reports.agreement import DIGITS_TO_AGREE
from salsify.reports.plan import Plan
from salsify.reports.trials import EngineRun
from salsify.resampling.splits import Split
from salsify.scoring.metric import Metric, measured
from salsify.scoring.observations import Observations
from salsify.tuning.selection import badness

ERROR_RATE = 0.05
# A single split's rows are left out in this many blocks. More would cost time and narrow the interval by under 7%.
JACKKNIFE_BLOCKS = 20


class Ranking(NamedTuple):
    """`table` is by model, the best first: `mean`, `diff` from the best, `conf.low`, `conf.high` and `is_worse`.

    `n_left_out` counts the held-out rows that some model could not predict, and so none was ranked on.
    """

    metric: str
    table: pd.DataFrame
    n_splits: int
    n_left_out: int


def ranking_of(runs: Mapping[str, Mapping[int, EngineRun]], metric: Metric, plan: Plan) -> Ranking | None:
    """Models are ranked on the splits and rows that they all predict. Training rows can rank none."""
    runs = {label: own for label, own in runs.items() if own}
    shared = [number for number in plan.scored if all(number in own for own in runs.values())]
    if plan.scored_on == "training" or len(runs) < 2 or not shared:
        return None
    rows = {number: [own[number].observations for own in runs.values()] for number in shared}
    kept = {number: _complete_in_all(each) for number, each in rows.items()}
    scores = pd.DataFrame([_scores(metric, rows[n], kept[n]) for n in shared], shared, list(runs))
    scores = scores.loc[:, scores.notna().any()].dropna()
    if scores.shape[1] < 2 or scores.empty:
        return None
    order = badness(scores.mean(), metric).sort_values(kind="stable").index
    if len(scores) > 1:
        varied, factor = scores, 1 / len(scores) + plan.overlap
    else:
        number = int(scores.index[0])
        blocks = np.resize(_blocks(plan.splits[number], runs[order[0]][number].places), len(kept[number]))
        without = [_scores(metric, rows[number], kept[number] & (blocks != block)) for block in np.unique(blocks)]
        varied = pd.DataFrame(without, columns=list(runs))[order].dropna()
        factor = (len(varied) - 1) ** 2 / max(len(varied), 1)
    table = _gaps(scores[order].mean(), varied[order], factor, metric)
    return Ranking(metric.name, table, len(scores), sum(int((~kept[number]).sum()) for number in scores.index))


def _gaps(means: "pd.Series[float]", varied: pd.DataFrame, factor: float, metric: Metric) -> pd.DataFrame:
    """A gap's variance is `factor` times that of its values in `varied`.

    Over J resamples the factor is Nadeau and Bengio's 1 / J + held-out rows / training rows, and for a jackknife of
    G blocks it is (G - 1)² / G. The best was picked for its luck too, so the error rate is shared among its rivals.
    """
    if metric.direction == "zero":
        means, varied = means.abs(), varied * np.sign(means)
    diff, variance = means - means.iloc[0], varied.sub(varied.iloc[:, 0], axis=0).var()
    margin = stdtrit(len(varied) - 1, 1 - ERROR_RATE / 2 / (len(means) - 1)) * np.sqrt(factor * variance)
    bounds = {"conf.low": diff - margin, "conf.high": diff + margin}
    is_worse = diff.abs() > np.maximum(margin, 10.0**-DIGITS_TO_AGREE * means.abs())
    return pd.DataFrame({"mean": means, "diff": diff, **bounds, "is_worse": is_worse})


def _complete_in_all(models: Sequence[Observations]) -> Mask:
    masks = [incomplete for rows in models if (incomplete := rows.incomplete()) is not None]
    return ~reduce(np.logical_or, masks, np.zeros(models[0].truth.shape[-1], dtype=bool))


def _scores(metric: Metric, models: Sequence[Observations], kept: Mask) -> Floats:
    """Each model's value. A metric with several evaluation times is averaged over them."""
    parts = [rows.rows(kept) for rows in models]
    places, values = zip(*((place, each.estimate) for place, each in measured([metric], parts)), strict=True)
    return np.bincount(places, values) / np.bincount(places)


def _blocks(split: Split, places: Ints) -> Ints:
    """Rows that may depend on each other go together: those of one group, or those that are near in time."""
    if split.group is not None:
        return pd.factorize(as_pandas(split.data)[split.group].take(places))[0] % JACKKNIFE_BLOCKS
    order = np.arange(len(places))
    return order * JACKKNIFE_BLOCKS // len(places) if split.is_ordered else order % JACKKNIFE_BLOCKS
