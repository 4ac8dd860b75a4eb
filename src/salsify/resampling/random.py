"""Splits made at random. With the same seed they have the rows that rsample's have."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import evolve

from salsify.core.arguments import check_count, check_flag, check_level, refuse, verb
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
    check_two_shares(prop)
    data, column, stream = frame_to_split(data), column_of(data, strata, "initial_validation_split"), stream_of(seed)
    (training,) = _samples(len(data), prop[0], 1, column, breaks, pool, stream)
    rest, left = complement(len(data), training), 1 - prop[0]
    column = None if column is None else column.take(rest)
    return ValidationSplit(
        data, training, rest[_samples(len(rest), prop[1] / left, 1, column, breaks, pool / left, stream)[0]]
    )


def check_two_shares(prop: Sequence[float]) -> None:
    if not isinstance(prop, list | tuple) or len(prop) != 2:
        raise refuse("prop", prop, "the shares for training and for validation, such as [0.6, 0.2]")
    for share in (*prop, sum(prop)):
        check_level("each of prop, and its sum,", share)


@verb
def validation_set(split: ValidationSplit) -> Resamples:
    """One resample that fits to the training rows and assesses on the validation rows. It has no testing row."""
    if not isinstance(split, ValidationSplit):
        raise refuse("split", split, "an initial_validation_split()")
    rows = np.concatenate([np.sort(split.training_rows), np.sort(split.validation_rows)])
    only = Split(take_rows(split.data, rows), range(len(split.training_rows)), id="validation", group=split.group)
    return Resamples("A validation set", (only,))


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
    return made.with_apparent() if apparent else made


def folds_of(data: Frame, fold_of_row: Ints, group: str | None = None) -> list[Split]:
    return [Split(data, None, rows, group=group) for rows in members(fold_of_row)]


def repeated_folds(title: str, prefix: str, rounds: list[list[Split]]) -> Resamples:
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


def check_folds(v: int, repeats: int, n_units: int, units: str, n_rows: int) -> None:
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
    check_folds(v, repeats, len(data), "rows", len(data))
    rounds = []
    for _ in range(repeats):
        folds = np.empty(len(data), dtype=np.intp)
        for rows in [np.arange(len(data))] if column is None else members(stratum_codes(column, breaks, pool, stream)):
            folds[rows] = stream.sample(len(rows)) % v
        rounds.append(folds_of(data, folds))
    return repeated_folds(f"{v}-fold cross-validation", "Fold", rounds)


@verb
def loo_cv(data: Frame, seed: Seed = None) -> Resamples:
    """Leave-one-out cross-validation. As in R the splits come in a random order, which `seed` decides."""
    data = frame_to_split(data)
    check_size(len(data), 1)
    splits = folds_of(data, stream_of(seed).sample(len(data)))
    return Resamples(
        "Leave-one-out cross-validation", tuple(evolve(s, id=f"Resample{k}") for k, s in enumerate(splits, 1))
    )
