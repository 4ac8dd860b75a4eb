"""Kaplan-Meier curves with their errors and summaries, and the log-rank test."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit, ndtri

from salsify.core.arrays import Floats, Ints
from salsify.survival.risk_sets import TIED, RiskSets

# For each kind of interval, the limit at a margin, which is a multiple of the standard error of log(S).
INTERVALS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "log": lambda survival, margin: survival * np.exp(margin),
    "log-log": lambda survival, margin: np.where(survival < 1, survival ** np.exp(margin / np.log(survival)), np.nan),
    "plain": lambda survival, margin: survival * (1 + margin),
    "logit": lambda survival, margin: expit(logit(survival) + margin / (1 - survival)),
    "arcsin": lambda survival, margin: (
        np.sin(np.clip(np.arcsin(np.sqrt(survival)) + margin / 2 / np.sqrt(1 / survival - 1), 0, np.pi / 2)) ** 2
    ),
}


def _hazard(sets: RiskSets) -> Floats:
    hazard = np.divide(sets.n_event, sets.n_risk, out=np.zeros(sets.n_slots), where=sets.n_event > 0)
    # Sums of fractional weights leave a rounding error where every row at risk has its event.
    has_survivors = sets.at_risk(np.ones(len(sets.event))) > sets.leaving(sets.event.astype(np.float64))
    return np.where(has_survivors | sets.is_opening, hazard, 1)


def product_limit(sets: RiskSets) -> Floats:
    """The estimate of survival past each slot's time."""
    return sets.running_product(1 - _hazard(sets))


def survival_before(sets: RiskSets) -> Floats:
    """The estimate of survival up to each slot's time."""
    return np.where(sets.is_opening, 1, np.roll(product_limit(sets), 1))


def _per_survivor(sets: RiskSets) -> Floats:
    """One over the weight that outlives each event time, and zero where there is none."""
    hazard = _hazard(sets)
    return np.divide(1, sets.n_risk * (1 - hazard), out=np.zeros(sets.n_slots), where=(hazard > 0) & (hazard < 1))


def greenwood_terms(sets: RiskSets) -> Floats:
    """What each slot adds to the variance of log(S), by Greenwood's formula: d / (n (n - d))."""
    return _hazard(sets) * _per_survivor(sets)


def jackknife_variance(sets: RiskSets) -> Floats:
    """The infinitesimal jackknife's variance of log(S), which holds for sampling weights.

    With G the running sum of Greenwood's terms, a row's influence is w (G(t) - G(entry)) while it is at risk. From its
    exit on it stays as it was, less w / (n - d) for an event.
    """
    total, squares = sets.running_sum(greenwood_terms(sets)), sets.weights**2
    at_entry = np.zeros(len(squares)) if sets.entry is None else total[sets.entry]
    final = total[sets.exit] - at_entry - sets.event * _per_survivor(sets)[sets.exit]
    count, first, second = (
        sets.at_risk(v) - sets.leaving(v) for v in (squares * at_entry**power for power in range(3))
    )
    staying = total**2 * count - 2 * total * first + second
    return np.maximum(sets.running_sum(sets.leaving(squares * final**2)) + staying, 0)


def limits(survival: Floats, log_error: Floats, level: float, kind: str) -> tuple[Floats, Floats]:
    """The lower and upper confidence limits. A curve that has reached zero has none."""
    margin = np.where(survival > 0, ndtri((1 + level) / 2) * log_error, np.nan)
    with np.errstate(all="ignore"):
        low, high = (np.clip(INTERVALS[kind](survival, side), 0, 1) for side in (-margin, margin))
    return np.where(survival < 1, low, 1), np.where(survival < 1, high, 1)


def median_time(time: Floats, curve: Floats) -> float:
    """The first time at which the curve is at most one half, or the middle of a stretch at exactly one half."""
    reached = np.flatnonzero(curve < 0.5 + TIED)
    if not len(reached):
        return np.nan
    first, below = reached[0], reached[curve[reached] < curve[reached[0]]]
    return float((time[first] + time[below[0]]) / 2 if curve[first] > 0.5 - TIED and len(below) else time[first])


def restricted_mean(time: Floats, survival: Floats, terms: Floats, span: tuple[float, float]) -> tuple[float, float]:
    """The area under a curve over a span that holds its times, and its standard error from Greenwood's terms."""
    areas = np.diff(np.r_[span[0], time, span[1]]) * np.append(1, survival)
    still_to_come = np.cumsum(areas[::-1])[::-1]
    return float(still_to_come[0]), float(np.sqrt(terms @ still_to_come[1:] ** 2))


def log_rank(sets: RiskSets, groups: Ints, rho: float) -> tuple[Floats, Floats, Floats]:
    """Each group's observed and expected events, and the hypergeometric covariance of their differences.

    An event time counts with the weight S ** rho, for the pooled curve of its stratum (Harrington and Fleming).
    """
    is_event_time, n_groups = ~sets.is_opening, int(groups.max()) + 1
    weight = survival_before(sets) ** rho
    observed = np.bincount(groups, weight[sets.exit] * sets.event, n_groups).astype(np.float64)
    n_risk, n_event, weight = sets.n_risk[is_event_time], sets.n_event[is_event_time], weight[is_event_time]
    shares = np.array([sets.at_risk((groups == group) * 1.0)[is_event_time] for group in range(n_groups)]) / n_risk
    spread = weight**2 * n_event * (n_risk - n_event) / np.maximum(n_risk - 1, 1)
    return observed, shares @ (weight * n_event), np.diag(shares @ spread) - (shares * spread) @ shares.T
