"""Metrics for predicted probabilities."""

import numpy as np

from salsify.core.arguments import check_flag
from salsify.core.arrays import Floats, Ints, Mask
from salsify.scoring.kinds import probability_metric
from salsify.scoring.numeric import mean
from salsify.scoring.thresholds import sweep

_EPSILON = np.finfo(np.float64).eps


@probability_metric(
    direction="maximize", by_class=True, pairwise=True, undefined="the truth has no event, or only events"
)
def roc_auc(is_event: Mask, score: Floats, weights: Floats) -> float:
    """The area under the ROC curve: the chance that an event scores higher than another row."""
    _, events, others = sweep(is_event, score, weights)
    return float(np.trapezoid(np.append(0, events), np.append(0, others)) / (events[-1] * others[-1]))


@probability_metric(direction="minimize")
def mn_log_loss(truth: Ints, probabilities: Floats, weights: Floats, *, sum: bool = False) -> Floats:
    """The mean, or with `sum=True` the total, of minus the log of the probability given to the true class."""
    check_flag("sum", sum)
    given = np.take_along_axis(probabilities, truth[None], axis=0)[0]
    return mean(-np.log(np.clip(given, _EPSILON, 1 - _EPSILON)), weights) * (weights.sum() if sum else 1)


@probability_metric(direction="maximize", by_class=True, undefined="the truth has no event")
def pr_auc(is_event: Mask, score: Floats, weights: Floats) -> float:
    """The area under the precision-recall curve, by straight lines between its points."""
    recall, precision = sweep(is_event, score, weights).recall_and_precision()
    return float(np.trapezoid(precision, recall))


@probability_metric(direction="maximize", by_class=True, undefined="the truth has no event")
def average_precision(is_event: Mask, score: Floats, weights: Floats) -> float:
    """The mean over the events of the precision at each one's score."""
    recall, precision = sweep(is_event, score, weights).recall_and_precision()
    return float((np.diff(recall) * precision[1:]).sum())


@probability_metric(direction="minimize")
def brier_class(truth: Ints, probabilities: Floats, weights: Floats) -> Floats:
    """Half the mean squared distance between the probabilities and the true class."""
    errors = probabilities - (truth == np.arange(len(probabilities))[:, None])
    return mean(np.einsum("ki,ki->i", errors, errors), weights) / 2
