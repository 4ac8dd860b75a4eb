"""The test of proportional hazards: Grambsch and Therneau's exact score test of coefficients b + c g(t)."""

from collections.abc import Callable, Sequence

import numpy as np
from attrs import evolve

from salsify.core.arrays import Floats
from salsify.core.errors import DataError
from salsify.survival.cox import CoxPoint
from salsify.survival.kaplan_meier import survival_before
from salsify.survival.risk_sets import RiskSets, Times


def _kaplan_meier_scale(pooled: RiskSets) -> Floats:
    return 1 - survival_before(pooled)


def _rank_scale(pooled: RiskSets) -> Floats:
    counts = pooled.leaving(pooled.weights)
    return np.cumsum(counts) - (counts - 1) / 2


def _log_scale(pooled: RiskSets) -> Floats:
    if (pooled.time[pooled.n_event > 0] <= 0).any():
        raise DataError('transform="log" needs every event time to be positive.', 'Use "km", "rank" or "identity".')
    return np.log(pooled.time, out=np.zeros(pooled.n_slots), where=pooled.time > 0)


# Each gives g at every time of all rows together, with no strata or weights.
TRANSFORMS: dict[str, Callable[[RiskSets], Floats]] = {
    "km": _kaplan_meier_scale,
    "rank": _rank_scale,
    "identity": lambda pooled: pooled.time,
    "log": _log_scale,
}


def time_scale(times: Times, sets: RiskSets, transform: str) -> Floats:
    """g in each slot."""
    pooled = RiskSets.of(evolve(times, strata=None), every_time=True)
    return np.where(sets.is_opening, 0, TRANSFORMS[transform](pooled)[np.searchsorted(pooled.time, sets.time)])


def score_tests(point: CoxPoint, scale: Floats, hypotheses: Sequence[Floats]) -> Floats:
    """For each matrix L, the chi-squared for adding the columns g(t) L x. It is missing if time does not vary."""
    sets = point.sets
    at_events = scale[sets.exit[sets.event]]
    if not np.ptp(at_events):
        return np.full(len(hypotheses), np.nan)
    scale = (scale - at_events.mean()) / at_events.std()
    score = point.schoenfeld_residuals() @ (sets.weights * scale[sets.exit])[sets.event]
    plain, cross, square = (point.information(scale**power) for power in range(3))
    variance = square - cross @ np.linalg.solve(plain, cross)
    return np.array([quadratic_form(rows @ score, rows @ variance @ rows.T) for rows in hypotheses])


def quadratic_form(score: Floats, variance: Floats) -> float:
    """`score' variance⁻¹ score`, leaving out any direction that has no variance."""
    return float(score @ np.linalg.lstsq(variance, score, rcond=None)[0])
