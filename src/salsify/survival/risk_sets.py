"""Who is at risk when: the sums over risk sets that every survival method is made of."""

import math
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from attrs import frozen
from scipy.linalg.lapack import dtbtrs

from salsify.core.arrays import Floats, Ints, Mask
from salsify.core.errors import DataError, counted

# As in R, times are tied when they differ by less than this, or by less than this share of a typical time.
TIED = math.sqrt(np.finfo(float).eps)


@frozen(eq=False)
class Times:
    """A row is at risk after `start`, or from the outset, up to and including `stop`. Strata are codes from zero."""

    stop: Floats
    event: Mask
    start: Floats | None = None
    strata: Ints | None = None

    def __getitem__(self, rows: Ints | slice) -> "Times":
        """Some of the rows, as a design asks its outcome for them."""
        start, strata = (None if values is None else values[rows] for values in (self.start, self.strata))
        return Times(self.stop[rows], self.event[rows], start, strata)  # type: ignore[arg-type]

    def ranked(self) -> tuple[Floats, Ints, Ints | None]:
        """The distinct times, and the rank among them of each row's stop and start."""
        both = self.stop if self.start is None else np.concatenate([self.stop, self.start])
        codes, distinct = pd.factorize(both, sort=True)
        is_new = np.diff(distinct, prepend=-np.inf) > TIED * max(1.0, float(np.abs(distinct).mean()))
        ranks = (np.cumsum(is_new) - 1)[codes]
        if self.start is None:
            return distinct[is_new], ranks, None
        stops, starts = np.split(ranks, 2)
        if empty := int((stops == starts).sum()):
            raise DataError(
                f"The stop time is only a rounding error after the start in {counted(empty, 'row')}.",
                "Remove those rows, which are never at risk.",
            )
        return distinct[is_new], stops, starts


@frozen(eq=False)
class RiskSets:
    """A slot for each event time of each stratum, in order. A stratum opens with a slot that precedes all times.

    A row is at risk in the slots after its `entry`, up to and including its `exit`. So a sum over every risk set takes
    one pass over the rows and one running sum over the slots, and the rows are never sorted. Arrays have their rows or
    slots along the last axis.

    Attributes:
        time: The time of each slot, and minus infinity for the one that opens a stratum.
        entry: None if every row is at risk from the outset.
    """

    time: Floats
    exit: Ints
    entry: Ints | None
    event: Mask
    weights: Floats

    @classmethod
    def of(cls, times: Times, weights: Floats | None = None, *, every_time: bool = False) -> Self:
        """With `every_time`, a time at which rows are only censored has a slot too."""
        distinct, stops, starts = times.ranked()
        stride = len(distinct) + 1
        openings = np.zeros(1, dtype=np.intp) if times.strata is None else times.strata * stride
        keys = openings + stops + 1
        wanted = keys if every_time else keys[times.event]
        slots = np.sort(pd.unique(np.concatenate([np.arange(0, openings.max() + 1, stride), wanted])))
        entry = None if starts is None else _latest(slots, openings + starts + 1)
        weights = np.ones(len(keys)) if weights is None else weights
        return cls(np.append(-np.inf, distinct)[slots % stride], _latest(slots, keys), entry, times.event, weights)

    @property
    def n_slots(self) -> int:
        return len(self.time)

    @cached_property
    def is_opening(self) -> Mask:
        return np.isneginf(self.time)

    @cached_property
    def openings(self) -> Ints:
        """The first slot of each stratum."""
        return np.flatnonzero(self.is_opening)

    @cached_property
    def stratum(self) -> Ints:
        """The stratum of each slot."""
        return np.cumsum(self.is_opening) - 1

    @property
    def has_sampling_weights(self) -> bool:
        """As in R, weights that are not whole numbers are taken for sampling weights, which call for robust errors."""
        return bool((self.weights != np.rint(self.weights)).any())

    @cached_property
    def event_weights(self) -> Floats:
        """Each row's weight, or zero if it is censored."""
        return self.weights * self.event

    @cached_property
    def n_event(self) -> Floats:
        return self.leaving(self.event_weights)

    @cached_property
    def n_risk(self) -> Floats:
        return self.at_risk(self.weights)

    def leaving(self, values: Floats) -> Floats:
        """For each slot, the sum of the values of the rows whose last slot it is."""
        return np.asarray(np.bincount(self.exit, values, self.n_slots), dtype=np.float64)

    def at_risk(self, values: Floats) -> Floats:
        """For each slot, the sum of the values of the rows at risk."""
        change = self.leaving(values)
        if self.entry is not None:
            change -= np.bincount(self.entry, values, self.n_slots)
        return self.running_sum(change, backwards=True)

    def while_at_risk(self, by_slot: Floats) -> Floats:
        """For each row, the sum of the values of the slots in which it is at risk."""
        totals = self.running_sum(by_slot)
        at_exit = totals.take(self.exit, axis=-1)
        return at_exit if self.entry is None else at_exit - totals.take(self.entry, axis=-1)

    def running_sum(self, by_slot: Floats, *, backwards: bool = False) -> Floats:
        """The cumulative sum within each stratum."""
        if len(self.openings) == 1 or not by_slot.size:
            return np.cumsum(by_slot[..., ::-1], axis=-1)[..., ::-1] if backwards else np.cumsum(by_slot, axis=-1)
        # Differences of one long sum would lose a small stratum's digits. This solves s[k] - s[k - 1] = x[k] instead.
        sums, _ = dtbtrs(self._differences, np.atleast_2d(by_slot).T, uplo="U", trans="N" if backwards else "T")
        return np.asarray(sums.T.reshape(by_slot.shape), dtype=np.float64)

    @cached_property
    def _differences(self) -> Floats:
        """The bidiagonal matrix that takes differences within strata, in LAPACK's band form."""
        return np.asfortranarray([np.where(self.is_opening, 0.0, -1.0), np.ones(self.n_slots)])

    def running_product(self, by_slot: Floats) -> Floats:
        """The cumulative product within each stratum, of factors from zero to one."""
        is_zero = by_slot <= 0
        products = np.exp(self.running_sum(np.log(np.where(is_zero, 1, by_slot))))
        return np.where(self.running_sum(is_zero.astype(np.float64)) > 0, 0, products)


def _latest(slots: Ints, keys: Ints) -> Ints:
    """The last slot that is not after each key. Each distinct key is looked up once, and in order."""
    codes, distinct = pd.factorize(keys, sort=True)
    return np.asarray(np.searchsorted(slots, distinct, side="right")[codes] - 1)
