"""Splits that keep each group's rows together. With the same seed they have the rows that rsample's have."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from salsify.core.arguments import check_choice, check_count, check_flag, check_level, verb
from salsify.core.arrays import Ints
from salsify.core.errors import ArgumentError, DataError
from salsify.core.random import RStream, Seed, stream_of
from salsify.data.columns import Column
from salsify.data.frames import Frame
from salsify.resampling.random import check_folds, check_two_shares, folds_of, repeated_folds
from salsify.resampling.splits import Resamples, Split, ValidationSplit, check_size, frame_to_split
from salsify.resampling.strata import column_of, members, stratum_codes

# For each bootstrap sample R draws as many groups as could ever be needed. Past this, we draw only enough.
MOST_DRAWS = 10_000_000


def _group_codes(data: Frame, group: str, caller: str) -> Ints:
    """Groups are numbered as the rows first meet them, and a missing value is a group."""
    column: Any = column_of(data, str(group), caller)
    return np.asarray(pd.factorize(column, use_na_sentinel=False)[0])


def _sampled_groups(sizes: Ints, share: float, stream: RStream) -> Ints:
    """Groups in a random order, until their rows are nearest to the share. A share of 1 is with replacement."""
    n_groups, n_rows = len(sizes), int(sizes.sum())
    if share < 1:
        drawn = stream.sample(n_groups)
    else:
        draws = max(math.ceil(n_groups * n_rows / sizes.min()), 2)
        drawn = stream.integers(n_groups, draws if draws <= MOST_DRAWS else n_rows + 1)
    shares = np.cumsum(sizes[drawn]) / n_rows
    past = int(np.searchsorted(shares, share, side="right"))
    is_before_nearer = past > 0 and share - shares[past - 1] < shares[past] - share
    return drawn[: past if is_before_nearer else past + 1]


def _group_samples(
    groups: Ints, share: float, times: int, strata: Column | None, pool: float, stream: RStream
) -> list[Ints]:
    """The rows of `times` samples of whole groups, each in the data's order."""
    check_count("times", times)
    check_size(times, len(groups))
    sizes = np.bincount(groups)
    by_stratum = [np.arange(len(sizes))] if strata is None else members(_strata_of_groups(groups, strata, pool, stream))
    drawn = [[own[_sampled_groups(sizes[own], share, stream)] for _ in range(times)] for own in by_stratum]
    samples = [np.concatenate(parts) for parts in zip(*drawn, strict=True)]
    # rsample then shuffles the samples, taken in the order in which the data's rows first meet them.
    as_met = np.argsort([sample.min() for sample in samples], kind="stable")
    counts = (np.bincount(samples[place], minlength=len(sizes)) for place in as_met[np.argsort(stream.sample(times))])
    rows = [np.repeat(np.arange(len(groups)), of_group[groups]) for of_group in counts]
    if share < 1 and any(len(each) == len(groups) for each in rows):
        raise DataError(f"prop={share:g} of the rows takes all {len(sizes):,} groups, and leaves none.", "Lower it.")
    return rows


@verb
def group_mc_cv(
    data: Frame,
    group: str,
    prop: float = 3 / 4,
    times: int = 25,
    strata: str | None = None,
    pool: float = 0.1,
    seed: Seed = None,
) -> Resamples:
    """Monte Carlo cross-validation: `times` splits like `group_initial_split`'s, whose arguments it has."""
    check_level("prop", prop)
    data, column = frame_to_split(data), column_of(data, strata, "group_mc_cv")
    samples = _group_samples(_group_codes(data, group, "group_mc_cv"), prop, times, column, pool, stream_of(seed))
    splits = (Split(data, rows, group=group) for rows in samples)
    return Resamples.numbered("Group Monte Carlo cross-validation", "Resample", splits)


@verb
def group_initial_split(
    data: Frame, group: str, prop: float = 3 / 4, strata: str | None = None, pool: float = 0.1, seed: Seed = None
) -> Split:
    """Split whole groups at random into `training()` and `testing()`.

    Args:
        data: A frame.
        group: The column of groups.
        prop: The share of the rows for training, which is met as nearly as the groups allow.
        strata: A column that is constant within each group, whose levels are each split in that share.
        pool: Strata with less than this share of the rows are spread among the others.
        seed: As in `initial_split`.
    """
    check_level("prop", prop)
    data, column = frame_to_split(data), column_of(data, strata, "group_initial_split")
    groups = _group_codes(data, group, "group_initial_split")
    return Split(data, _group_samples(groups, prop, 1, column, pool, stream_of(seed))[0], group=group)


@verb
def group_initial_validation_split(
    data: Frame,
    group: str,
    prop: Sequence[float] = (0.6, 0.2),
    strata: str | None = None,
    pool: float = 0.1,
    seed: Seed = None,
) -> ValidationSplit:
    """Split whole groups into `training()`, `validation()` and `testing()`. `prop` has the shares of the first two."""
    check_two_shares(prop)
    stream, left = stream_of(seed), 1 - prop[0]
    first = group_initial_split(data, group, prop[0], strata, pool, stream)
    second = group_initial_split(first.testing(), group, prop[1] / left, strata, pool / left, stream)
    return ValidationSplit(first.data, first.analysis_rows, first.assessment_rows[second.analysis_rows], group)


@verb
def group_bootstraps(
    data: Frame,
    group: str,
    times: int = 25,
    apparent: bool = False,
    strata: str | None = None,
    pool: float = 0.1,
    seed: Seed = None,
) -> Resamples:
    """`times` samples of whole groups with replacement, each with about as many rows as the data.

    `apparent` is as in `bootstraps`, and the other arguments are those of `group_initial_split`.
    """
    check_flag("apparent", apparent)
    data, column = frame_to_split(data), column_of(data, strata, "group_bootstraps")
    samples = _group_samples(_group_codes(data, group, "group_bootstraps"), 1, times, column, pool, stream_of(seed))
    made = Resamples.numbered(
        "Group bootstrap sampling", "Bootstrap", (Split(data, rows, group=group) for rows in samples)
    )
    return made.with_apparent() if apparent else made


@verb
def group_vfold_cv(
    data: Frame,
    group: str,
    v: int | None = None,
    repeats: int = 1,
    balance: str = "groups",
    strata: str | None = None,
    pool: float = 0.1,
    seed: Seed = None,
) -> Resamples:
    """Cross-validation that keeps each group's rows together.

    Args:
        data: A frame.
        group: The column of groups.
        v: The number of folds. By default, one for each group.
        repeats: How many times over.
        balance: Whether folds get equal numbers of "groups" or of "observations".
        strata: A column that is constant within each group, whose levels are each spread evenly over the folds.
        pool: Strata with less than this share of the rows are spread among the others.
        seed: As in `initial_split`.
    """
    check_choice("balance", balance, ("groups", "observations"))
    data, column, stream = frame_to_split(data), column_of(data, strata, "group_vfold_cv"), stream_of(seed)
    groups = _group_codes(data, group, "group_vfold_cv")
    n_groups = int(groups.max()) + 1
    if v is None and column is not None:
        raise ArgumentError("With `strata`, group_vfold_cv() needs `v`.", "Give the number of folds.")
    v = n_groups if v is None else v
    check_folds(v, repeats, n_groups, f"groups in {group!r}", len(data))
    rounds = []
    for _ in range(repeats):
        of_group = None if column is None else _strata_of_groups(groups, column, pool, stream)
        if balance == "observations":
            folds = _balanced_by_rows(np.bincount(groups), of_group, v, stream)
        else:
            folds = stream.sample(n_groups) % v if of_group is None else _balanced_by_groups(of_group, v, stream)
        rounds.append(folds_of(data, folds[groups], group))
    return repeated_folds(f"Group {v}-fold cross-validation", "Resample", rounds)


def _strata_of_groups(groups: Ints, column: Column, pool: float, stream: RStream) -> Ints:
    first_rows = np.unique(groups, return_index=True)[1]
    if not np.array_equal((levels := pd.factorize(column)[0])[first_rows][groups], levels):
        raise DataError(f"The strata {column.name!r} must be constant within each group.")
    # Pooling scatters a rare stratum's rows, and a group goes where its first row went.
    return stratum_codes(column, 4, pool, stream, as_levels=True)[first_rows]


def _balanced_by_groups(strata: Ints, v: int, stream: RStream) -> Ints:
    """Each group's fold. The groups are dealt out in turn, a stratum at a time, and shuffled within it."""
    seen = pd.unique(strata)
    by_stratum = [np.flatnonzero(strata == stratum) for stratum in seen[stream.sample(len(seen))]]
    folds = np.empty(len(strata), dtype=np.intp)
    folds[np.concatenate(by_stratum)] = np.arange(len(strata)) % v
    for rows in members(strata):
        folds[rows] = folds[rows][stream.sample(len(rows))]
    return folds


def _balanced_by_rows(counts: Ints, strata: Ints | None, v: int, stream: RStream) -> Ints:
    """Each group's fold. In a random order, a group joins the fold that it brings nearest to an even share."""
    folds, totals = np.empty(len(counts), dtype=np.intp), np.zeros(v)
    for groups in [np.arange(len(counts))] if strata is None else members(strata):
        sizes, n_rows = np.zeros(v), counts[groups].sum()
        # A stratum with too few groups for every fold fills the smallest, so that none stays empty.
        first_folds = np.arange(v) if len(groups) >= v else np.argsort(totals, kind="stable")
        for turn, group in enumerate(groups[stream.sample(len(groups))]):
            gains = np.abs((sizes + counts[group]) / n_rows - 1 / v) - np.abs(sizes / n_rows - 1 / v)
            folds[group] = first_folds[turn] if turn < v else gains.argmin()
            sizes[folds[group]] += counts[group]
        totals += sizes
    return stream.sample(v)[pd.factorize(folds)[0]]
