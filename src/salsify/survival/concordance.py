"""Harrell's concordance and its jackknife standard error, in n log n time."""

import numpy as np

from salsify.core.arrays import Floats, Ints
from salsify.survival.risk_sets import RiskSets


def concordance(sets: RiskSets, risk: Floats) -> float:
    """Of the pairs in which one row has its event while the other is at risk, the share where the first is riskier.

    A tie in `risk` counts one half, and two events at one time are no pair. A pair weighs the product of its weights.
    """
    rows, position, sign = _points(sets)
    wins, pairs = _against_later(_ranks(risk)[rows], position, sets.weights[rows] * sign)[:, : len(risk)]
    total = pairs @ sets.event_weights
    return float(wins @ sets.event_weights / total) if total > 0 else np.nan


def concordance_influence(sets: RiskSets, risk: Floats) -> tuple[float, Floats]:
    """The concordance, and its derivative in each row's log weight. Their squares add up to its variance."""
    (rows, position, sign), n_rows = _points(sets), len(risk)
    rank = _ranks(risk)[rows]
    as_event = _against_later(rank, position, sets.weights[rows] * sign)[:, :n_rows] * sets.event
    events = np.where(sign > 0, sets.event_weights[rows], 0)
    against_earlier = _against_later(rank.max() - rank, position.max() - position, events) * sign
    wins, pairs = (as_event + [np.bincount(rows, each) for each in against_earlier]) * sets.weights
    if not pairs.sum() > 0:
        return np.nan, np.full(n_rows, np.nan)
    # Each pair was counted from both of its rows.
    value = float(wins.sum() / pairs.sum())
    return value, 2 * (wins - value * pairs) / pairs.sum()


def _ranks(values: Floats) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def _points(sets: RiskSets) -> tuple[Ints, Ints, Floats]:
    """Each point's row, position in time and sign. An event comes before a censoring in its slot.

    A row has a point at its exit. One that enters late, or in a later stratum, has a negative point at its entry, which
    cancels the first for the events before it.
    """
    rows, exits = np.arange(len(sets.exit)), 2 * sets.exit + ~sets.event
    entry = sets.openings[sets.stratum[sets.exit]] if sets.entry is None else sets.entry
    late = np.flatnonzero(entry)
    return np.append(rows, late), np.append(exits, 2 * entry[late] + 1), np.repeat([1.0, -1.0], [len(rows), len(late)])


def _against_later(rank: Ints, position: Ints, weights: Floats) -> Floats:
    """For each point, the weight of later points of lower rank, with ties as a half, and that of all later points."""
    by_position = np.bincount(position, weights)
    later = (by_position.sum() - np.cumsum(by_position))[position]
    key = rank * len(by_position) + position
    order = np.argsort(key)
    running = np.cumsum(weights[order])
    tied = running[_ends_of_runs(rank[order])] - running[_ends_of_runs(key[order])]
    wins = np.empty(len(order))
    wins[order] = _weight_of_greater_before(position[order], weights[order]) + tied / 2
    return np.array([wins, later])


def _ends_of_runs(ordered: Ints) -> Ints:
    """For each element, the place of the last one that equals it."""
    ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True))
    return np.repeat(ends, np.diff(ends, prepend=-1))


def _weight_of_greater_before(values: Ints, weights: Floats) -> Floats:
    """For each element of a sequence, the weight of the greater ones that come before it.

    It is a radix sort from the highest bit. Two values are compared at the first bit in which they differ: up to then
    they are in one group, in their first order, where a running sum compares all such pairs at once.
    """
    places, counts = np.arange(len(values)), np.zeros(len(values))
    for bit in reversed(range(int(values.max()).bit_length())):
        prefix = values >> (bit + 1)
        is_high = (values & (1 << bit)) > 0
        high = weights * is_high
        before = np.cumsum(high) - high
        starts = np.flatnonzero(np.append(True, prefix[1:] != prefix[:-1]))
        before -= np.repeat(before[starts], np.diff(starts, append=len(values)))
        counts += before * ~is_high
        split = np.concatenate([np.flatnonzero(~is_high), np.flatnonzero(is_high)])
        values, weights, places, counts = values[split], weights[split], places[split], counts[split]
    found = np.empty(len(values))
    found[places] = counts
    return found
