"""Metrics for predicted probabilities."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve, frozen

from salsify.core.arguments import check_flag
from salsify.core.arrays import Floats, Ints, Mask
from salsify.core.errors import ArgumentError, listing
from salsify.data.columns import require_numbers
from salsify.data.factors import Factor
from salsify.data.frames import Frame, as_pandas, require_column
from salsify.data.labels import Level
from salsify.scoring.kinds import ProbabilityMetric, probability_metric
from salsify.scoring.numeric import mean
from salsify.scoring.observations import Observations
from salsify.scoring.thresholds import sweep

_EPSILON = np.finfo(np.float64).eps


@probability_metric(
    direction="maximize", by_class=True, pairwise=True, undefined="the truth has no event, or only events"
)
def roc_auc(is_event: Mask, score: Floats, weights: Floats) -> float:
    """The area under the ROC curve: the chance that an event scores higher than another row."""
    _, events, others = sweep(is_event, score, weights)
    return float(np.trapezoid(np.append(0, events), np.append(0, others)) / (events[-1] * others[-1]))


@frozen(eq=False, repr=False, slots=False)
class FixedAverageMetric(ProbabilityMetric):
    """It has one way of averaging over classes, which yardstick reports as "macro"."""

    averaging: str = "macro"

    def averages(self, observations: Observations) -> Sequence[str]:
        return ("macro",)

    def average(self, values: Floats, observations: Observations, estimator: str) -> float:
        return super().average(values, observations, self.averaging)


roc_aunu = FixedAverageMetric("roc_aunu", roc_auc.kernel, "maximize", roc_auc.undefined, by_class=True)
roc_aunp = evolve(roc_aunu, name="roc_aunp", averaging="macro_weighted")


@probability_metric(direction="maximize", by_class=True, undefined="the truth has no event, or only events")
def gain_capture(is_event: Mask, score: Floats, weights: Floats) -> float:
    """The area between the gain curve and chance, as a share of a perfect model's. It is twice `roc_auc`, less one."""
    return float(2 * roc_auc.kernel(is_event, score, weights) - 1)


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


@frozen(eq=False, repr=False, slots=False)
class CostMetric(ProbabilityMetric):
    """Its kernel gets the user's table of `costs` as a matrix, with predictions in rows and the truth in columns."""

    def compute(self, observations: Observations, estimator: str) -> float:
        matrix = _cost_matrix(self.options.get("costs"), observations.levels)
        return ProbabilityMetric.compute(evolve(self, options={"costs": matrix}), observations, estimator)


def _cost_matrix(costs: Frame, levels: tuple[Level, ...]) -> Floats:
    size = max(len(levels), 2)
    if costs is None:
        return 1 - np.eye(size)
    table, caller = as_pandas(costs, argument="costs"), "classification_cost"
    places = []
    for name in ("estimate", "truth"):
        classes = Factor.of(require_column(table, name, caller=caller))
        places.append(classes.recoded(list(levels)).codes)
        if (places[-1] < 0).any():
            found = listing(table[name][places[-1] < 0].drop_duplicates().tolist())
            raise ArgumentError(f"The {name} in `costs` has {found}.", f"Use the classes {listing(levels)}.")
    values = require_numbers(require_column(table, "cost", caller=caller), role="The cost")
    if table.duplicated(["truth", "estimate"]).any() or not np.isfinite(values).all():
        raise ArgumentError("`costs` repeats a pair of classes, or lacks a cost.", "Give each pair one finite cost.")
    matrix = np.zeros((size, size))
    matrix[tuple(places)] = values
    return matrix


def _expected_cost(truth: Ints, probabilities: Floats, weights: Floats, *, costs: Frame = None) -> Floats:
    """The mean cost of predicting each class with its probability.

    `costs` is a frame of `truth`, `estimate` and `cost`, and a pair that it lacks costs nothing. Without it, every
    mistake costs 1.
    """
    return mean(np.einsum("ki,ki->i", costs[:, truth], probabilities), weights)


classification_cost = CostMetric("classification_cost", _expected_cost, "minimize", "a cost is not finite")
