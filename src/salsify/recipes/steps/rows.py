"""Steps that drop or add rows. By default they act on the training rows alone."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np

from salsify.core.arguments import check_count, check_number, check_positive
from salsify.core.arrays import Ints, all_finite
from salsify.core.errors import DataError
from salsify.core.random import Seed, settled_seed
from salsify.data.columns import has_fractions
from salsify.data.selectors import Selection
from salsify.data.table import Table
from salsify.recipes.selectors import all_predictors
from salsify.recipes.step import StepOptions, step_with
from salsify.recipes.trained import Resampled
from salsify.recipes.training import Training

MAX_OVER_RATIO = 100


def complete(table: Table, names: Sequence[str]) -> Table:
    incomplete = np.zeros(len(table), dtype=bool)
    for name in names:
        if name in table or name not in table.excused:
            incomplete |= table.missing(name)
    return table.rows(np.flatnonzero(~incomplete)) if incomplete.any() else table


@step_with(skip=True, uses_levels=False)
def step_naomit(training: Training, *terms: Selection, **_: Unpack[StepOptions]) -> Resampled:
    """Drop the rows where any selected column is missing."""
    names = training.names(terms)
    return Resampled(complete, {"names": names}, names)


def _classes(training: Training, terms: Selection, ratio_name: str, ratio: float) -> str:
    check_positive(ratio_name, ratio)
    name = training.one(terms, "The column of classes")
    if training.table.kind(name) == "numeric" and has_fractions(training.table.numbers(name)):
        raise DataError(f"{name!r} must hold classes, and holds fractions.")
    return name


def _members(table: Table, name: str) -> dict[str, Ints]:
    """The rows of each class that occurs. Those with no class are in none."""
    factor = table.factor(name).without_unused()
    groups = np.split(np.argsort(factor.codes, kind="stable"), np.cumsum(np.bincount(factor.codes + 1))[:-1])
    return dict(zip(factor.labels, groups[1:], strict=True))


def downsampled(table: Table, name: str, ratio: float, seed: int) -> Table:
    members, rng = _members(table, name).values(), np.random.default_rng(seed)
    keep, target = np.ones(len(table), dtype=bool), int(min(map(len, members), default=0) * ratio)
    for rows in members:
        keep[rng.permutation(rows)[target:]] = False
    return table.rows(np.flatnonzero(keep))


@step_with(skip=True, across_rows=True)
def step_downsample(
    training: Training, *terms: Selection, under_ratio: float = 1, seed: Seed = None, **_: Unpack[StepOptions]
) -> Resampled:
    """Drop rows of the larger classes at random.

    Args:
        terms: The column of classes.
        under_ratio: The most rows that a class keeps, as a multiple of the smallest class's.
        seed: Decides the rows. It is random if not given.
    """
    name = _classes(training, terms, "under_ratio", under_ratio)
    return Resampled(downsampled, {"name": name, "ratio": under_ratio, "seed": settled_seed(seed)}, [name])


def _shortfalls(members: dict[str, Ints], ratio: float) -> dict[str, int]:
    target = int(max(map(len, members.values()), default=0) * ratio)
    return {label: target - len(rows) for label, rows in members.items() if len(rows) < target}


def upsampled(table: Table, name: str, ratio: float, seed: int) -> Table:
    members, rng = _members(table, name), np.random.default_rng(seed)
    extra = [rng.choice(members[label], count) for label, count in _shortfalls(members, ratio).items()]
    return table.rows(np.concatenate([np.arange(len(table)), *extra]))


@step_with(skip=True, across_rows=True)
def step_upsample(
    training: Training, *terms: Selection, over_ratio: float = 1, seed: Seed = None, **_: Unpack[StepOptions]
) -> Resampled:
    """Repeat rows of the smaller classes at random, after the original rows.

    Args:
        terms: The column of classes.
        over_ratio: The fewest rows that a class ends with, as a multiple of the largest class's.
        seed: Decides the rows. It is random if not given.
    """
    name = _classes(training, terms, "over_ratio", over_ratio)
    check_number("over_ratio", over_ratio, 0, MAX_OVER_RATIO)
    return Resampled(upsampled, {"name": name, "ratio": over_ratio, "seed": settled_seed(seed)}, [name])


def smoted(table: Table, name: str, predictors: Sequence[str], ratio: float, neighbors: int, seed: int) -> Table:
    from sklearn.neighbors import NearestNeighbors

    members, rng = _members(table, name), np.random.default_rng(seed)
    x = np.array([table.numbers(predictor) for predictor in predictors]).T
    parents, points = [np.arange(len(table))], [x]
    for label, count in _shortfalls(members, ratio).items():
        if len(rows := members[label]) <= neighbors:
            raise DataError(
                f"The class {label!r} has {len(rows)} rows, too few for {neighbors} neighbours.", "Lower `neighbors`."
            )
        near = NearestNeighbors(n_neighbors=neighbors).fit(x[rows]).kneighbors(return_distance=False)
        # Every row is a parent about equally often.
        chosen = np.resize(rng.permutation(len(rows)), count)
        start, end = x[rows[chosen]], x[rows[near[chosen, rng.integers(neighbors, size=count)]]]
        parents.append(rows[chosen])
        points.append(start + rng.random((count, 1)) * (end - start))
    columns = np.ascontiguousarray(np.concatenate(points).T)
    return table.rows(np.concatenate(parents)).replaced(dict(zip(predictors, columns, strict=True)))


@step_with(skip=True, across_rows=True)
def step_smote(
    training: Training,
    *terms: Selection,
    over_ratio: float = 1,
    neighbors: int = 5,
    seed: Seed = None,
    **_: Unpack[StepOptions],
) -> Resampled:
    """Add rows to the smaller classes, each on the line between a row and one of its nearest in that class.

    Every predictor must be numeric and complete. A new row has its parent's index and other columns.

    Args:
        terms: The column of classes.
        over_ratio: The fewest rows that a class ends with, as a multiple of the largest class's.
        neighbors: How many of the nearest rows to choose among.
        seed: Decides the rows. It is random if not given.
    """
    name = _classes(training, terms, "over_ratio", over_ratio)
    check_number("over_ratio", over_ratio, 0, MAX_OVER_RATIO)
    check_count("neighbors", neighbors)
    if not (predictors := training.names(all_predictors() - name, "numeric")):
        raise DataError("There is no predictor to make new rows of.")
    for predictor in predictors:
        if not all_finite(training.table.numbers(predictor)):
            raise DataError(f"{predictor!r} has missing or infinite values.", "Impute them first.")
    own = {
        "name": name,
        "predictors": predictors,
        "ratio": over_ratio,
        "neighbors": neighbors,
        "seed": settled_seed(seed),
    }
    return Resampled(smoted, own, [name])
