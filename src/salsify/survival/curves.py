"""Step functions of time that a fit keeps: the baseline hazard, and the chance of not being censored."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Self

import numpy as np
from attrs import frozen
from numpy.polynomial import Chebyshev

from salsify.core.arrays import Floats, Ints
from salsify.survival.partial import Hazards
from salsify.survival.risk_sets import TIED, RiskSets, Times

# A mean time is interpolated in the linear predictor, with this many nodes and so many more for each unit of its range.
# The error falls by a factor of e with each pi / range nodes, so these leave only rounding error.
FEWEST_NODES, NODES_PER_UNIT = 16, 10
# Outside these logs of a cumulative hazard, survival is one or zero to double precision.
NO_HAZARD, CERTAIN_EVENT = -40.0, 4.0
LARGEST_EXPONENT = 700
BLOCK_SIZE = 2**15


@frozen(eq=False)
class BaselineHazard:
    """A row survives past t with probability `exp(-H(t) exp(eta))`, for the cumulative hazard H of its stratum.

    Attributes:
        time: The event times of each stratum in turn, after a time of minus infinity.
        log_hazard: The log of H at each. H itself could overflow, since the linear predictor is not centred.
        last_time: The last time in training, of any stratum.
    """

    time: Floats
    log_hazard: Floats
    last_time: float

    @classmethod
    def of(cls, hazards: Hazards, last_time: float) -> Self:
        sets = hazards.partial.sets
        with np.errstate(divide="ignore"):
            return cls(sets.time, np.log(sets.running_sum(hazards.baseline)) - hazards.shift, last_time)

    def _by_stratum(self, strata: Ints | None) -> Iterator[tuple[Ints | slice, Floats, Floats]]:
        """The rows of each stratum that has any, with its times and log hazards."""
        if strata is None:
            yield slice(None), self.time, self.log_hazard
            return
        bounds = np.append(np.flatnonzero(np.isneginf(self.time)), len(self.time))
        order = np.argsort(strata, kind="stable")
        firsts = np.searchsorted(strata[order], np.arange(len(bounds)))
        for (first, last), (low, high) in zip(pairwise(firsts), pairwise(bounds), strict=True):
            if last > first:
                yield order[first:last], self.time[low:high], self.log_hazard[low:high]

    def log_hazard_at(self, times: Floats, strata: Ints | None) -> Floats:
        """The log of H at each row's own time."""
        found = np.full(len(times), np.nan)
        for rows, time, log_hazard in self._by_stratum(strata):
            found[rows] = log_hazard[np.searchsorted(time, times[rows], "right") - 1]
        return np.where(np.isnan(times), np.nan, found)

    def survival(self, eta: Floats, strata: Ints | None, eval_time: Floats) -> Floats:
        """A row of probabilities for each time."""
        probabilities = np.full((len(eval_time), len(eta)), np.nan)
        for rows, time, log_hazard in self._by_stratum(strata):
            probabilities[:, rows] = _survival(log_hazard[np.searchsorted(time, eval_time, "right") - 1], eta[rows])
        return probabilities

    def mean_time(self, eta: Floats, strata: Ints | None) -> Floats:
        """The area under each row's curve, up to the last time in training."""
        means, origin = np.full(len(eta), np.nan), float(self.time[np.isfinite(self.time)].min(initial=0))
        for rows, time, log_hazard in self._by_stratum(strata):
            means[rows] = _area(np.diff(np.r_[origin, time[1:], self.last_time]), log_hazard, eta[rows])
        return means


def _survival(log_hazard: Floats, eta: Floats) -> Floats:
    shift = np.nan_to_num(log_hazard.max(), neginf=0)
    table = np.outer(-np.exp(log_hazard - shift), np.exp(np.minimum(eta + shift, LARGEST_EXPONENT)))
    return np.asarray(np.exp(table, out=table))


def _area(widths: Floats, log_hazard: Floats, eta: Floats) -> Floats:
    """The area is a smooth function of eta, so for many rows it is summed at a few Chebyshev nodes and interpolated."""

    def exact(points: Floats) -> Floats:
        # Each distinct value is worked out once, which also keeps tied rows tied.
        points, places = np.unique(points, return_inverse=True)
        blocks = np.array_split(points, min(len(points) * len(widths) // BLOCK_SIZE, len(points)) + 1)
        return np.asarray(np.concatenate([widths @ _survival(log_hazard, block) for block in blocks])[places])

    if len(widths) == 1 or np.isnan(eta).all():
        return exact(eta)
    eta = np.clip(eta, NO_HAZARD - log_hazard[-1], CERTAIN_EVENT - log_hazard[1])
    low, high = np.nanmin(eta), np.nanmax(eta) + 1
    n_nodes = FEWEST_NODES + int(NODES_PER_UNIT * (high - low))
    if min(len(eta), len(widths)) <= n_nodes:
        return exact(eta)
    return np.asarray(Chebyshev.interpolate(exact, n_nodes, domain=[low, high])(eta))


@frozen(eq=False)
class CensoringCurve:
    """G, the Kaplan-Meier estimate of the chance of not being censored, at the times at which it falls.

    It is unknown after `last_time`, the last time in training.
    """

    time: Floats
    uncensored: Floats
    last_time: float

    @classmethod
    def of(cls, times: Times) -> Self:
        """An event comes before a censoring at the same time, and so is no longer at risk of it."""
        sets = RiskSets.of(times, every_time=True)
        n_censored = sets.leaving(sets.weights - sets.event_weights)
        falls = (n_censored > 0) | sets.is_opening
        uncensored = np.cumprod(1 - n_censored[falls] / np.maximum(sets.n_risk - sets.n_event, 1)[falls])
        return cls(sets.time[falls], uncensored.astype(np.float64), float(sets.time[-1]))

    def weights(self, times: Times, eval_time: Floats) -> Floats:
        """For each evaluation time, 1 / G just before it or before the row's event. NaN for a row censored by then."""
        at_event = np.where(times.event, self._inverse_before(times.stop), np.nan)
        return np.where(times.stop > eval_time[:, None], self._inverse_before(eval_time)[:, None], at_event)

    def _inverse_before(self, time: Floats) -> Floats:
        earlier = time - TIED * np.maximum(np.abs(time), 1)
        uncensored = self.uncensored[np.searchsorted(self.time, earlier, side="right") - 1]
        return 1 / np.where(earlier < self.last_time, uncensored, np.nan)
