"""Splits made at random. With the same seed they have the rows that rsample's have."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve

from salsify.core.arguments import check_choice, check_count, check_flag, check_level, refuse, verb
from salsify.core.arrays import Ints
from salsify.core.errors import ArgumentError, DataError
from salsify.core.random import RStream, Seed, stream_of
from salsify.data.columns import Column
from salsify.data.frames import Frame, take_rows
from salsify.data.labels import numbered
from salsify.resampling.splits import Resamples, Split, ValidationSplit, check_size, complement, frame_to_split
from salsify.resampling.strata import column_of, members, stratum_codes

# Draws are made this many at a time, so that the stream's working arrays stay small beside the result.
DRAWS_AT_ONCE = 2**16


def _samples(
    n_rows: int, share: float, times: int, strata: Column | None, breaks: int, pool: float, stream: RStream
) -> Ints:
    """`times` samples of the rows, one in each row of the result. A share of 1 is with replacement."""
    check_count("times", times)
    check_size(times, n_rows)
    groups = [np.arange(n_rows)] if strata is None else members(stratum_codes(strata, breaks, pool, stream))
    sizes = [math.floor(len(rows) * share) for rows in groups]
    if not sum(sizes):
        raise DataError(f"prop={share:g} of {n_rows:,} rows leaves none to fit to.", "Raise it.")
    # check_size keeps row numbers below 2**31.
    samples: Any = np.empty((times, sum(sizes)), dtype=np.int32)
    for rows, of_stratum in zip(groups, np.split(samples, np.cumsum(sizes)[:-1], axis=1), strict=True):
        batch = max(DRAWS_AT_ONCE // len(rows), 1)
        for start in range(0, times, batch):
            out = of_stratum[start : start + batch]
            if share == 1:
                drawn = stream.integers(len(rows), out.size).reshape(out.shape)
            else:
                drawn = np.array([stream.sample(len(rows), out.shape[1]) for _ in out])
            out[:] = drawn if strata is None else rows[np.sort(drawn)]
    return np.asarray(samples)


@verb
def initial_split(
    data: Frame, prop: float = 3 / 4, strata: str | None = None, breaks: int = 4, pool: float = 0.1, seed: Seed = None
) -> Split:
    """Split the rows at random into `training()` and `testing()`.

    Args:
        data: A frame.
        prop: The share for training.
        strata: A column whose levels, or quantile bins, are each split in that share.
        breaks: The number of bins of a numeric `strata`.
        pool: Levels with less than this share of the rows are spread among the others.
        seed: As in `set.seed(seed)` just before the call in R, or an `r_stream`. It is random if not given.
    """
    check_level("prop", prop)
    data, column = frame_to_split(data), column_of(data, strata, "initial_split")
    return Split(data, _samples(len(data), prop, 1, column, breaks, pool, stream_of(seed))[0])


@verb
def initial_validation_split(
    data: Frame,
    prop: Sequence[float] = (0.6, 0.2),
    strata: str | None = None,
    breaks: int = 4,
    pool: float = 0.1,
    seed: Seed = None,
) -> ValidationSplit:
    """Split the rows into `training()`, `validation()` and `testing()`.

    `prop` has the shares of the first two. The other arguments are those of `initial_split`.
    """
    if not isinstance(prop, list | tuple) or len(prop) != 2:
        raise refuse("prop", prop, "the shares for training and for validation, such as [0.6, 0.2]")
    for share in (*prop, sum(prop)):
        check_level("each of prop, and its sum,", share)
    data, column, stream = frame_to_split(data), column_of(data, strata, "initial_validation_split"), stream_of(seed)
    (training,) = _samples(len(data), prop[0], 1, column, breaks, pool, stream)
    rest, left = complement(len(data), training), 1 - prop[0]
    column = None if column is None else column.take(rest)
    return ValidationSplit(
        data, training, rest[_samples(len(rest), prop[1] / left, 1, column, breaks, pool / left, stream)[0]]
    )


@verb
def validation_set(split: ValidationSplit) -> Resamples:
    """One resample that fits to the training rows and assesses on the validation rows. It has no testing row."""
    if not isinstance(split, ValidationSplit):
        raise refuse("split", split, "an initial_validation_split()")
    rows = np.concatenate([np.sort(split.training_rows), np.sort(split.validation_rows)])
    return Resamples(
        "A validation set", (Split(take_rows(split.data, rows), range(len(split.training_rows)), id="validation"),)
    )


@verb
def mc_cv(
    data: Frame,
    prop: float = 3 / 4,
    times: int = 25,
    strata: str | None = None,
    breaks: int = 4,
    pool: float = 0.1,
    seed: Seed = None,
) -> Resamples:
    """Monte Carlo cross-validation: `times` splits like `initial_split`'s, whose arguments it has."""
    check_level("prop", prop)
    data, column = frame_to_split(data), column_of(data, strata, "mc_cv")
    samples = _samples(len(data), prop, times, column, breaks, pool, stream_of(seed))
    return Resamples.numbered("Monte Carlo cross-validation", "Resample", (Split(data, rows) for rows in samples))


@verb
def bootstraps(
    data: Frame,
    times: int = 25,
    strata: str | None = None,
    breaks: int = 4,
    pool: float = 0.1,
    apparent: bool = False,
    seed: Seed = None,
) -> Resamples:
    """`times` samples with replacement, each assessed on the rows that it lacks.

    `apparent` adds one that fits to and assesses on all rows. The other arguments are those of `initial_split`.
    """
    check_flag("apparent", apparent)
    data, column = frame_to_split(data), column_of(data, strata, "bootstraps")
    samples = _samples(len(data), 1, times, column, breaks, pool, stream_of(seed))
    made = Resamples.numbered("Bootstrap sampling", "Bootstrap", (Split(data, rows) for rows in samples))
    return (
        evolve(made, splits=(*made, Split(data, range(len(data)), range(len(data)), "Apparent"))) if apparent else made
    )


def _folds(data: Frame, fold_of_row: Ints) -> list[Split]:
    return [Split(data, None, rows) for rows in members(fold_of_row)]


def _repeated(title: str, prefix: str, rounds: list[list[Split]]) -> Resamples:
    each = [Resamples.numbered(title, prefix, splits) for splits in rounds]
    if len(each) == 1:
        return each[0]
    names = numbered("Repeat", len(each))
    splits = (
        evolve(split, id=f"{name}/{split.id}", repeated=True)
        for name, folds in zip(names, each, strict=True)
        for split in folds
    )
    return Resamples(f"{title}, repeated {len(each)} times", tuple(splits))


def _check_folds(v: int, repeats: int, n_units: int, units: str, n_rows: int) -> None:
    check_count("v", v, 2)
    check_count("repeats", repeats)
    check_size(v * repeats, n_rows // v)
    if v > n_units:
        raise ArgumentError(f"There are {n_units:,} {units}, too few for v={v} folds.", "Lower v.")


@verb
def vfold_cv(
    data: Frame,
    v: int = 10,
    repeats: int = 1,
    strata: str | None = None,
    breaks: int = 4,
    pool: float = 0.1,
    seed: Seed = None,
) -> Resamples:
    """V-fold cross-validation, `repeats` times over. The other arguments are those of `initial_split`."""
    data, column, stream = frame_to_split(data), column_of(data, strata, "vfold_cv"), stream_of(seed)
    _check_folds(v, repeats, len(data), "rows", len(data))
    rounds = []
    for _ in range(repeats):
        folds = np.empty(len(data), dtype=np.intp)
        for rows in [np.arange(len(data))] if column is None else members(stratum_codes(column, breaks, pool, stream)):
            folds[rows] = stream.sample(len(rows)) % v
        rounds.append(_folds(data, folds))
    return _repeated(f"{v}-fold cross-validation", "Fold", rounds)


@verb
def loo_cv(data: Frame, seed: Seed = None) -> Resamples:
    """Leave-one-out cross-validation. As in R the splits come in a random order, which `seed` decides."""
    data = frame_to_split(data)
    check_size(len(data), 1)
    splits = _folds(data, stream_of(seed).sample(len(data)))
    return Resamples(
        "Leave-one-out cross-validation", tuple(evolve(s, id=f"Resample{k}") for k, s in enumerate(splits, 1))
    )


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
    groups, names = pd.factorize(column_of(data, str(group), "group_vfold_cv"), use_na_sentinel=False)  # type: ignore[arg-type]
    if v is None and column is not None:
        raise ArgumentError("With `strata`, group_vfold_cv() needs `v`.", "Give the number of folds.")
    v = len(names) if v is None else v
    _check_folds(v, repeats, len(names), f"groups in {group!r}", len(data))
    rounds = []
    for _ in range(repeats):
        of_group = None if column is None else _strata_of_groups(groups, column, pool, stream)
        if balance == "observations":
            folds = _balanced_by_rows(np.bincount(groups), of_group, v, stream)
        else:
            folds = stream.sample(len(names)) % v if of_group is None else _balanced_by_groups(of_group, v, stream)
        rounds.append(_folds(data, folds[groups]))
    return _repeated(f"Group {v}-fold cross-validation", "Resample", rounds)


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
