"""Exact quantiles in four passes, each of which settles 16 more bits of the values that are wanted."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from salsify.core.arrays import Floats, Ints
from salsify.design.design import Design
from salsify.design.partwise import InParts

Keys: TypeAlias = NDArray[np.uint64]
Counts: TypeAlias = tuple[Keys, Ints]
Reduce: TypeAlias = Callable[[Callable[[list[Floats]], Counts], Callable[[Sequence[Counts]], Counts]], Counts]
"""Makes a pass: it merges what a function gives for some columns of each partition."""

BITS = 16
_SIGN = np.uint64(1 << 63)


def quantiles_by_row(design: Design, values: Callable[[Design], Floats], shares: Floats) -> Floats:
    """The quantiles of a number that each row of a design has, wherever the rows are."""
    if not isinstance(design, InParts):
        return np.asarray(np.quantile(values(design), shares), dtype=np.float64)
    return quantiles_of(lambda share, merge: design.reduce(lambda part: share([values(part)]), merge), shares)


def quantiles_of(reduce: Reduce, shares: Floats, change: Callable[[Floats], Floats] = np.asarray) -> Floats:
    """R's default quantiles of `change(x)`, without its missing values."""
    tally = reduce(partial(_count, change, 64 - BITS, None), _merge)
    places = 1 + (tally[1].sum() - 1) * shares
    ranks = np.concatenate([np.floor(places), np.ceil(places)]).astype(np.intp) - 1
    prefixes = np.zeros(len(ranks), dtype=np.uint64)
    for shift in range(64 - BITS, -1, -BITS):
        if shift < 64 - BITS:
            tally = reduce(partial(_count, change, shift, prefixes), _merge)
        # Each rank counts from the first value that has its prefix.
        before = np.append(0, np.cumsum(tally[1]))
        overall = before[np.searchsorted(tally[0], prefixes << BITS)] + ranks
        found = np.searchsorted(before, overall, side="right") - 1
        prefixes, ranks = tally[0][found], overall - before[found]
    (low, high), part = (
        np.where(prefixes & _SIGN, prefixes ^ _SIGN, ~prefixes).view(np.float64).reshape(2, -1),
        places % 1,
    )
    with np.errstate(invalid="ignore"):
        return np.where(low == high, low, (1 - part) * low + part * high)


def _count(change: Callable[[Floats], Floats], shift: int, prefixes: Keys | None, columns: list[Floats]) -> Counts:
    values = change(np.concatenate(columns))
    bits = values[~np.isnan(values)].view(np.uint64)
    # As whole numbers, these keys are in the order of the values.
    keys = np.where(bits & _SIGN, ~bits, bits | _SIGN) >> shift
    return np.unique(keys if prefixes is None else keys[np.isin(keys >> BITS, prefixes)], return_counts=True)


def _merge(shares: Sequence[Counts]) -> Counts:
    keys, places = np.unique(np.concatenate([keys for keys, _ in shares]), return_inverse=True)
    return keys, np.bincount(places, np.concatenate([counts for _, counts in shares])).astype(np.intp)
