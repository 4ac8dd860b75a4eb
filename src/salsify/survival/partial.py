"""Cox's partial likelihood as a function of the rows' linear predictors, with Efron's or Breslow's ties.

With r = exp(eta), let S be the sum of w r over a slot's risk set, and E that over its d events. Efron's method takes d
steps there, each of the events' mean weight, with the denominators D = S - f E for f = 0, 1/d, ..., (d - 1)/d.
Breslow's takes one step of their total weight, with D = S. The log-likelihood is the sum of w eta over the events, less
that of weight * log(D) over the steps.
"""

from functools import cached_property
from typing import Self, cast

import numpy as np
from attrs import frozen

from salsify.core.arrays import Floats, Ints
from salsify.design.design import Design
from salsify.survival.risk_sets import RiskSets, Times

TIES = ("efron", "breslow")
LARGEST_LOG_RISK = 300


@frozen(eq=False)
class PartialLikelihood:
    """The risk sets, and each step's slot, weight and fraction f. `fraction` is None where every f is zero."""

    sets: RiskSets
    slot: Ints
    weight: Floats
    fraction: Floats | None

    @classmethod
    def of(cls, sets: RiskSets, ties: str) -> Self:
        counts = np.bincount(sets.exit[sets.event], minlength=sets.n_slots)
        if ties == "breslow" or counts.max() < 2:
            slot = np.flatnonzero(counts)
            return cls(sets, slot, sets.n_event[slot], None)
        slot = np.repeat(np.arange(sets.n_slots), counts)
        earlier = np.arange(len(slot)) - (np.cumsum(counts) - counts)[slot]
        return cls(sets, slot, sets.n_event[slot] / counts[slot], earlier / counts[slot])

    @classmethod
    def of_design(cls, design: Design, ties: str) -> Self:
        """For a design whose outcome is `Times`."""
        return cls.of(RiskSets.of(cast("Times", design.outcome), design.weights), ties)

    @cached_property
    def saturated(self) -> float:
        """The log-likelihood of a model that tells each slot's events from all other rows at risk."""
        remaining = self.sets.n_event[self.slot] * (1 if self.fraction is None else 1 - self.fraction)
        return -float(self.weight @ np.log(remaining))

    def at(self, eta: Floats) -> "Hazards":
        # Adding a constant changes nothing, and this one keeps the risks and their squares within range.
        sets, shift = self.sets, max(float(eta.mean()), float(eta.max()) - LARGEST_LOG_RISK)
        centred = eta - shift
        risk = np.exp(centred)
        denominator = sets.at_risk(sets.weights * risk)[self.slot]
        if self.fraction is not None:
            denominator -= self.fraction * sets.leaving(sets.event_weights * risk)[self.slot]
        log_likelihood = float(sets.event_weights @ centred - self.weight @ np.log(denominator))
        return Hazards(self, shift, risk, denominator, log_likelihood)


@frozen(eq=False)
class Hazards:
    """The partial likelihood at some linear predictors. `risk` is `exp(eta - shift)`. Hazards are for a risk of 1."""

    partial: PartialLikelihood
    shift: float
    risk: Floats
    denominator: Floats
    log_likelihood: float

    def moment(self, of_fraction: int, of_denominator: int) -> Floats:
        """For each slot, the sum over its steps of `weight * f**of_fraction / D**of_denominator`."""
        partial = self.partial
        terms = partial.weight / self.denominator**of_denominator
        if of_fraction:
            terms *= 0 if partial.fraction is None else partial.fraction**of_fraction
        return np.asarray(np.bincount(partial.slot, terms, partial.sets.n_slots), dtype=np.float64)

    @cached_property
    def baseline(self) -> Floats:
        """The step of the cumulative baseline hazard in each slot."""
        return self.moment(0, 1)

    def expected(self, multiplier: Floats | float = 1.0) -> Floats:
        """Each row's cumulative hazard while at risk, with a multiplier for each slot."""
        sets = self.partial.sets
        cumulative = sets.while_at_risk(self.baseline * multiplier)
        if self.partial.fraction is not None:
            # A tied event may have left the risk set before some of its own slot's steps.
            cumulative -= (self.moment(1, 1) * multiplier)[sets.exit] * sets.event
        return cumulative * self.risk

    @cached_property
    def martingale(self) -> Floats:
        """Events less expected events. Times its weight, it is the derivative in a row's linear predictor."""
        return self.partial.sets.event - self.expected()

    def deviance_residuals(self) -> Floats:
        residual, event = self.martingale, self.partial.sets.event
        logs = np.log(1 - residual, out=np.zeros(len(residual)), where=event)
        return np.asarray(np.sign(residual) * np.sqrt(np.maximum(-2 * (residual + logs), 0)))
