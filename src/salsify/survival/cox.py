"""The Cox model on a design: the score and information of its coefficients, and the residuals of each column."""

from functools import cached_property

import numpy as np
from attrs import frozen

from salsify.core.arrays import Floats
from salsify.design.design import Design
from salsify.survival.partial import Hazards, PartialLikelihood
from salsify.survival.risk_sets import RiskSets


@frozen(eq=False)
class CoxPoint:
    """The partial likelihood at some coefficients. Matrices have a row for each column of the design.

    Let A be the sum of w r x over a slot's risk set, and B that over its events. The mean of x at one of its steps is
    (A - f B) / D, so any sum over the steps needs only A, B and five of `Hazards.moment`.
    """

    design: Design
    hazards: Hazards

    @classmethod
    def at(cls, design: Design, partial: PartialLikelihood, coef: Floats) -> "CoxPoint":
        eta = design.dot(coef[None])[0]
        return cls(design, partial.at(eta if design.offset is None else eta + design.offset))

    @property
    def sets(self) -> RiskSets:
        return self.hazards.partial.sets

    def score(self) -> Floats:
        return np.asarray(self.design.t_dot((self.hazards.martingale * self.sets.weights)[None])[0])

    @cached_property
    def _sums(self) -> tuple[Floats, Floats]:
        """A and B."""
        sets = self.sets
        weights = sets.weights * self.hazards.risk
        by_status = self.design.sums_by(sets.exit + sets.n_slots * sets.event, 2 * sets.n_slots, weights)
        change, of_events = np.split(by_status, 2, axis=1)
        change += of_events
        if sets.entry is not None:
            change -= self.design.sums_by(sets.entry, sets.n_slots, weights)
        return sets.running_sum(change, backwards=True), of_events

    def information(self, multiplier: Floats | float = 1.0) -> Floats:
        """The sum over the steps of the risk set's covariance of x, with a multiplier for each slot."""
        hazards, (at_risk, of_events) = self.hazards, self._sums
        second_moments = self.design.gram(hazards.expected(multiplier) * self.sets.weights)
        means = (at_risk * (hazards.moment(0, 2) * multiplier)) @ at_risk.T
        if hazards.partial.fraction is not None:
            cross, square = (hazards.moment(power, 2) * multiplier for power in (1, 2))
            tied = np.flatnonzero(square)
            half = (of_events[:, tied] * (square[tied] / 2) - at_risk[:, tied] * cross[tied]) @ of_events[:, tied].T
            means += half + half.T
        return np.asarray(second_moments - means)

    def _mean_at_events(self) -> Floats:
        """For each slot, the mean of x over the risk set, averaged over the steps."""
        hazards, (at_risk, of_events) = self.hazards, self._sums
        sets = self.sets
        return (hazards.baseline * at_risk - hazards.moment(1, 1) * of_events) / np.where(
            sets.is_opening, 1, sets.n_event
        )

    def schoenfeld_residuals(self) -> Floats:
        """For each event, in the order of the rows, its x less the mean of those at risk."""
        sets = self.sets
        events = np.flatnonzero(sets.event)
        return self.design.rows(events).dense().T - self._mean_at_events()[:, sets.exit[events]]

    def score_residuals(self) -> Floats:
        """Each row's share of the score, before its weight: the integral of x - mean(x) over its martingale."""
        hazards, (at_risk, of_events) = self.hazards, self._sums
        sets, (plain, cross, square) = self.sets, (hazards.moment(power, 2) for power in range(3))
        expected_means = sets.while_at_risk(plain * at_risk - cross * of_events)
        expected_means -= (cross * at_risk - square * of_events)[:, sets.exit] * sets.event
        observed_means = self._mean_at_events()[:, sets.exit] * sets.event
        return self.design.dense().T * hazards.martingale - observed_means + expected_means * hazards.risk
