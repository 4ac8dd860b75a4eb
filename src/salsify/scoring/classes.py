"""Metrics for predicted classes."""

import numpy as np
from attrs import evolve

from salsify.core.arguments import check_choice, check_number, check_positive
from salsify.core.arrays import Floats
from salsify.scoring.kinds import Counts, class_metric

_POWERS = {"none": 0, "linear": 1, "quadratic": 2}


@class_metric(direction="maximize")
def accuracy(table: Floats) -> float:
    """The share of rows whose class is predicted correctly."""
    return float(table.trace() / table.sum())


@class_metric(direction="maximize", undefined="the truth and the estimate are all one class")
def kap(table: Floats, *, weighting: str = "none") -> float:
    """Cohen's kappa: agreement beyond chance. `weighting` is "none", or "linear" or "quadratic" for ordered classes."""
    check_choice("weighting", weighting, _POWERS)
    gaps = np.abs(np.subtract.outer(*[np.arange(len(table))] * 2))
    costs = np.where(gaps > 0, gaps ** _POWERS[weighting], 0)
    by_chance = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return float(1 - (costs * table).sum() / (costs * by_chance).sum())


@class_metric(direction="maximize", undefined="the truth or the estimate is all one class")
def mcc(table: Floats) -> float:
    """Matthews' correlation between the true and the predicted classes."""
    total, predicted, observed = table.sum(), table.sum(axis=1), table.sum(axis=0)
    spreads = [(margin * (margin.sum() - margin)).sum() or np.nan for margin in (predicted, observed)]
    return float((table.trace() * total - predicted @ observed) / np.sqrt(spreads[0] * spreads[1]))


@class_metric(direction="maximize", by_class=True, omits_undefined=True, undefined="the truth has no event")
def sensitivity(counts: Counts) -> Floats:
    """The share of events that are predicted as events."""
    return counts.tp / (counts.tp + counts.fn)


@class_metric(direction="maximize", by_class=True, omits_undefined=True, undefined="the truth has only events")
def specificity(counts: Counts) -> Floats:
    """The share of the other rows that are not predicted as events."""
    return counts.tn / (counts.tn + counts.fp)


@class_metric(direction="maximize", by_class=True)
def detection_prevalence(counts: Counts) -> Floats:
    """The share of all rows that are predicted as events."""
    return (counts.tp + counts.fp) / (counts.tp + counts.fp + counts.fn + counts.tn)


sens = evolve(sensitivity, name="sens")
recall = evolve(sensitivity, name="recall")
spec = evolve(specificity, name="spec")


@class_metric(direction="maximize", by_class=True, omits_undefined=True, undefined="no event is predicted")
def precision(counts: Counts) -> Floats:
    """The share of predicted events that are events."""
    return counts.tp / (counts.tp + counts.fp)


@class_metric(
    direction="maximize", by_class=True, omits_undefined=True, undefined="no event is predicted, or the truth has none"
)
def f_meas(counts: Counts, *, beta: float = 1) -> Floats:
    """The harmonic mean of precision and recall, in which recall counts `beta` times as much."""
    check_positive("beta", beta)
    predicted, observed = counts.tp + counts.fp, counts.tp + counts.fn
    return np.where(predicted * observed > 0, (1 + beta**2) * counts.tp / (beta**2 * observed + predicted), np.nan)


def _at_prevalence(counts: Counts, prevalence: float | None) -> Counts:
    """The shares that these rates would give where events are so common."""
    if prevalence is not None:
        check_number("prevalence", prevalence, 0, 1)
    events = (counts.tp + counts.fn) / sum(counts) if prevalence is None else prevalence
    hits, passes = sensitivity.kernel(counts), specificity.kernel(counts)
    return Counts(hits * events, (1 - passes) * (1 - events), (1 - hits) * events, passes * (1 - events))


@class_metric(direction="maximize", by_class=True, undefined="no event is predicted, or the truth is all one class")
def ppv(counts: Counts, *, prevalence: float | None = None) -> Floats:
    """The chance that a predicted event is one, at the data's own share of events or at `prevalence`."""
    shares = _at_prevalence(counts, prevalence)
    return shares.tp / (shares.tp + shares.fp)


@class_metric(direction="maximize", by_class=True, undefined="only events are predicted, or the truth is all one class")
def npv(counts: Counts, *, prevalence: float | None = None) -> Floats:
    """The chance that a row not predicted as an event is none, at the data's own share of events or at `prevalence`."""
    shares = _at_prevalence(counts, prevalence)
    return shares.tn / (shares.tn + shares.fn)


@class_metric(
    direction="maximize", by_class=True, omits_undefined=True, undefined="the truth has no event, or only events"
)
def j_index(counts: Counts) -> Floats:
    """Youden's J: sensitivity plus specificity, less one."""
    return np.asarray(sensitivity.kernel(counts) + specificity.kernel(counts) - 1)


@class_metric(direction="maximize", by_class=True, undefined="the truth has no event, or only events")
def bal_accuracy(counts: Counts) -> Floats:
    """The mean of sensitivity and specificity."""
    return np.asarray((sensitivity.kernel(counts) + specificity.kernel(counts)) / 2)
