"""Seeds, and R's random stream."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias

import numpy as np

from salsify.core.arguments import refuse, verb
from salsify.core.arrays import Floats, Ints

# Above this many rows, R samples up to half of them by rejecting repeats.
HASHED_ABOVE = 10_000_000

_TASK_SEED: ContextVar[int | None] = ContextVar("task_seed", default=None)


class RStream:
    """The numbers that R draws after `set.seed`, with its default generator and sampler. Each use advances it."""

    def __init__(self, seed: int) -> None:
        self.seed, state, words = seed, seed % 2**32, []
        for _ in range(50 + 625):
            state = (69069 * state + 1) % 2**32
            words.append(state)
        self._bits = np.random.MT19937(0)
        self._bits.state = {"bit_generator": "MT19937", "state": {"key": np.array(words[51:], np.uint32), "pos": 624}}

    def __repr__(self) -> str:
        return f"r_stream({self.seed})"

    def runif(self, count: int) -> Floats:
        return np.asarray(self._bits.random_raw(count) / 2**32)

    def _candidates(self, count: int, below: int) -> Ints:
        """Random integers of as many bits as `below` needs, from the top 16 of each word."""
        bits = (below - 1).bit_length()
        halves = (self._bits.random_raw(count * (bits // 16 + 1)) >> 16).view(np.int64).reshape(count, -1)
        values = halves[:, 0]
        for column in halves.T[1:]:
            values = values << 16 | column
        return np.asarray(values & (2**bits - 1))

    def integers(self, below: int, count: int) -> Ints:
        """`sample(below, count, replace = TRUE) - 1`."""
        parts = [np.zeros(0, np.intp)]
        # Never more candidates than are still wanted, so the stream stops where R's does.
        while count:
            drawn = self._candidates(count, below)
            parts.append(drawn[drawn < below])
            count -= len(parts[-1])
        return np.concatenate(parts)

    def sample(self, n: int, count: int | None = None) -> Ints:
        """`sample(n, count) - 1`."""
        count = n if count is None else count
        if n <= HASHED_ABOVE or count > n / 2:
            return _shuffled(self._shrinking(n, count), n)
        found = np.zeros(0, np.intp)
        seen = np.zeros(n, dtype=bool)
        while len(found) < count:
            drawn = self.integers(n, count - len(found))
            fresh = drawn[~seen[drawn] & (_previous(drawn) < 0)]
            seen[fresh], found = True, np.concatenate([found, fresh])
        return found

    def _shrinking(self, n: int, count: int) -> Ints:
        """One integer below each of n, n - 1, n - 2 and so on."""
        parts, stop = [np.zeros(0, np.intp)], n - count
        while n > stop:
            with_same_bits = n - (2 ** (n - 1).bit_length() >> 1)
            drawn = self._candidates(min(n - stop, with_same_bits, 16_384), n)
            # Whether a draw is kept depends on how many before it were. Each round settles more of them.
            kept, before = drawn < n, None
            while before is None or not np.array_equal(kept, before):
                before, kept = kept, drawn < n - (np.cumsum(kept) - kept)
            parts.append(drawn[kept])
            n -= len(parts[-1])
        return np.concatenate(parts)


def _previous(values: Ints) -> Ints:
    """For each place, the last earlier one with the same value, or -1."""
    bits = len(values).bit_length()
    keys = np.sort(values << bits | np.arange(len(values)))
    places, repeats = keys & (2**bits - 1), np.flatnonzero(keys[1:] >> bits == keys[:-1] >> bits)
    previous = np.full(len(values), -1)
    previous[places[repeats + 1]] = places[repeats]
    return previous


def _shuffled(picks: Ints, n: int) -> Ints:
    """What R's loop draws, without the loop: step i takes the item at `picks[i]` and moves the last one there."""
    steps, previous = np.arange(len(picks)), _previous(picks)
    last_writer = np.full(n, -1)
    last_writer[picks] = steps
    # The item that a step moves came to the end by an earlier step's move, or has always been there.
    source = last_writer[::-1][: len(picks)]
    source = np.where(source == steps, previous, source)
    origin = np.where(source < 0, steps, source)
    unsettled = np.flatnonzero(source >= 0)
    while len(unsettled):
        further = origin[origin[unsettled]]
        has_moved, origin[unsettled] = further != origin[unsettled], further
        unsettled = unsettled[has_moved]
    return np.where(previous < 0, picks, n - 1 - origin[previous])


Seed: TypeAlias = int | RStream | None


@verb
def r_stream(seed: int) -> RStream:
    """One `set.seed(seed)` for several calls: give it to each as `seed=`, in R's order."""
    if not isinstance(seed, int | np.integer) or isinstance(seed, bool):
        raise refuse("seed", seed, "a whole number")
    return RStream(int(seed))


def check_seed(seed: object) -> None:
    if not isinstance(seed, int | np.integer | RStream | None) or isinstance(seed, bool):
        raise refuse("seed", seed, "a whole number, or an r_stream()")


def settled_seed(seed: Seed) -> int:
    """A seed that any library takes. With none given it is the task's, or random. Global state is not touched."""
    check_seed(seed)
    if isinstance(seed, RStream) and (task := _TASK_SEED.get()) is not None:
        # Each worker has its own copy of the stream, so advancing it would tie the result to n_jobs.
        return (seed.seed + task) % 2**32
    if isinstance(seed, RStream):
        return int(seed.runif(1)[0] * 2**32)
    seed = _TASK_SEED.get() if seed is None else seed
    return int(np.random.default_rng().integers(2**32) if seed is None else int(seed) % 2**32)


def stream_of(seed: Seed) -> RStream:
    return seed if isinstance(seed, RStream) else RStream(settled_seed(seed))


@contextmanager
def task_seed(*keys: int) -> Iterator[None]:
    """Give the models and steps that have no seed of their own one that depends only on these numbers."""
    token = _TASK_SEED.set(int(np.random.SeedSequence(keys).generate_state(1)[0]))
    try:
        yield
    finally:
        _TASK_SEED.reset(token)
