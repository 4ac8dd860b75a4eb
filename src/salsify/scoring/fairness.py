"""Fairness metrics: how far a metric of predicted classes differs between groups."""

from collections.abc import Sequence

import numpy as np
from attrs import field, frozen

from salsify.core.arguments import refuse, verb
from salsify.scoring.classes import detection_prevalence, sens, spec
from salsify.scoring.kinds import ClassMetric
from salsify.scoring.metric import Metric
from salsify.scoring.observations import Observations


@frozen(eq=False, repr=False, slots=False)
class GroupGap(ClassMetric):
    """The widest range that any of the `rates` has across the groups of `by`. A missing value is a group too."""

    rates: Sequence[Metric] = field(kw_only=True)

    def compute(self, observations: Observations, estimator: str) -> float:
        codes = observations.groups[str(self.by)]
        groups = [observations.rows(codes == code) for code in np.unique(codes)]
        return float(self.kernel([[rate.compute(group, estimator) for group in groups] for rate in self.rates]))


def widest_range(values: Sequence[Sequence[float]]) -> float:
    """The largest difference between two groups. It is zero where they are treated alike."""
    return float(np.ptp(values, axis=1).max())


def _gap(name: str, by: str, *rates: Metric) -> GroupGap:
    if not isinstance(by, str):
        raise refuse("by", by, "the name of the column of groups", f'Write {name}("group")(data, truth, estimate).')
    undefined = "some group has no event, or only events"
    return GroupGap(name, widest_range, "minimize", undefined, by_class=True, by=by, rates=rates)


@verb
def demographic_parity(by: str) -> GroupGap:
    """A metric: the range across the groups of `by` in the share of rows that are predicted as events."""
    return _gap("demographic_parity", by, detection_prevalence)


@verb
def equal_opportunity(by: str) -> GroupGap:
    """A metric: the range of the sensitivity across the groups of `by`."""
    return _gap("equal_opportunity", by, sens)


@verb
def equalized_odds(by: str) -> GroupGap:
    """A metric: the range of the sensitivity or of the specificity across the groups of `by`, whichever is wider."""
    return _gap("equalized_odds", by, sens, spec)
