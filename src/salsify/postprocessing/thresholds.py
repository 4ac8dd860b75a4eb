"""Metrics of the predicted class at many thresholds on its probability."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from salsify.core.arguments import check_flag, refuse, verb
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, listing
from salsify.core.results import as_results
from salsify.data.frames import Frame
from salsify.models.outcomes.classes import ClassOutcome
from salsify.postprocessing.arguments import distinct_numbers
from salsify.scoring.classes import j_index, sensitivity, specificity
from salsify.scoring.groups import Groups
from salsify.scoring.kinds import Counts, class_metric
from salsify.scoring.metric import Metric, event_note, measure_columns, measured
from salsify.scoring.observations import Observations, read_classes
from salsify.scoring.sets import MetricSet

USUAL_THRESHOLDS = np.linspace(0.5, 1, 21)


@class_metric(direction="minimize", by_class=True, undefined="one of the classes does not occur")
def distance(counts: Counts) -> Floats:
    """The squared distance from the ROC curve's best corner."""
    return (counts.fn / (counts.tp + counts.fn)) ** 2 + (counts.fp / (counts.fp + counts.tn)) ** 2


@verb
def threshold_perf(
    data: Frame,
    truth: str,
    estimate: str,
    thresholds: float | Sequence[float] | None = None,
    metrics: MetricSet | Metric | None = None,
    na_rm: bool = True,
    event_level: str | None = None,
) -> pd.DataFrame:
    """Metrics of two classes, when the event is predicted from each threshold upwards.

    Args:
        data: A frame, or a grouped one.
        truth: The column of true classes.
        estimate: The column of the event's probability. One named `.pred_<level>` makes that level the event.
        thresholds: By default, 21 from 0.5 to 1.
        metrics: Metrics of predicted classes. By default sensitivity, specificity, j_index and `distance`, which is
            `(1 - sensitivity)² + (1 - specificity)²`.
        na_rm: Whether to leave out incomplete rows. Otherwise they make the metrics missing.
        event_level: Which of the two classes is the event: "first" or "second".
    """
    check_flag("na_rm", na_rm)
    chosen = (sensitivity, specificity, j_index, distance) if metrics is None else ClassOutcome.check_metrics(metrics)
    if others := [metric.name for metric in chosen if metric.kind != "class" or metric.by is not None]:
        raise ArgumentError(
            f"threshold_perf() takes metrics of the confusion matrix, and not {listing(others, last='or')}.",
            "Use metrics such as sens or f_meas.",
        )
    cuts, groups = (
        distinct_numbers("thresholds", USUAL_THRESHOLDS if thresholds is None else thresholds, 1),
        Groups.of(data, [truth, estimate]),
    )
    if not isinstance(estimate, str):
        raise refuse("estimate", estimate, "the name of one column, the event's probability")
    found = read_classes(groups.data, truth, None, [estimate], None, event_level, "threshold_perf")
    parts = [part for rows in groups.rows for part in _confusions(found.rows(rows), cuts)]
    places, measures = zip(*measured(chosen, parts, na_rm=na_rm), strict=True) if parts else ((), ())
    group, cut = np.divmod(np.array(places, dtype=np.intp), len(cuts))
    table = groups.table({".threshold": cuts[cut]} | measure_columns(measures), group)
    return as_results(table, event_note(chosen, parts[0]) if parts else "")


def _confusions(rows: Observations, thresholds: Floats) -> list[Observations]:
    """For each threshold, the four cells of the confusion matrix as weighted rows, and a fifth for incomplete rows."""
    event, score = rows.scored_event, np.asarray(rows.probabilities)[rows.scored_event]
    known, cells = ~np.isnan(score), []
    for level in (event, 1 - event):
        ordered = np.sort(score[known & (rows.truth == level)])
        below = np.searchsorted(ordered, thresholds)
        cells += [len(ordered) - below, below]
    truth, estimate = np.array([event, event, 1 - event, 1 - event]), np.array([event, 1 - event] * 2)
    if rows.incomplete() is not None:
        truth, estimate, cells = (
            np.append(truth, -1),
            np.append(estimate, -1),
            [*cells, np.ones(len(thresholds), np.intp)],
        )
    counts = np.array(cells, dtype=np.float64).T
    return [Observations(truth, estimate, None, each, rows.levels, event, event) for each in counts]
