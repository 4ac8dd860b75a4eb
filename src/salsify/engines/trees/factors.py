"""The columns that histogram boosting is grown on, which let it tell every level of a factor from every other.

scikit-learn splits a factor into subsets, but sends all levels of under 10 rows in a node the same way, and it takes
no more levels than it has bins. So a small level also gets an indicator, and a larger factor is cut into runs of codes.
"""

from typing import NamedTuple

import numpy as np
from attrs import evolve

from salsify.core.arrays import Floats, Ints
from salsify.design.design import Design
from salsify.engines.matrices import columns_of
from salsify.engines.problems import Learning
from salsify.engines.trees.arrays import NONE, TreeArrays

# A level with fewer rows than this falls under the library's 10 after a split or two on other columns.
SMALL_LEVEL = 40
# The columns added for one factor take at most this many numbers, but a few are always allowed.
ADDED_CELLS, ALWAYS_ADDED = 2**24, 8


class GrowingColumn(NamedTuple):
    """`source` is its predictor. `level` is the code that it indicates, if it is an indicator."""

    values: Floats
    source: int
    is_categorical: bool = False
    level: int = NONE


def growing_columns(design: Design, problem: Learning, n_bins: int) -> list[GrowingColumn]:
    """The categorical ones come first, where the library would move them without moving its constraints."""
    most, columns = max(ADDED_CELLS // design.n_rows, ALWAYS_ADDED), []
    unordered = set(problem.unordered)
    for place, (column, n_levels) in enumerate(zip(columns_of(design), problem.n_levels, strict=True)):
        if np.isnan(column[0]) and np.isnan(column).all():
            # The library cannot bin a column that has no value at all.
            columns.append(GrowingColumn(np.zeros(len(column)), place))
        elif place not in unordered:
            columns.append(GrowingColumn(column, place))
        elif n_levels > n_bins:
            run = max(n_bins - 1, n_levels // most)
            columns += [GrowingColumn(column.clip(low, low + run), place) for low in range(0, n_levels - 1, run)]
        else:
            columns.append(GrowingColumn(column, place, is_categorical=True))
            for level in _small_levels(column, design, problem, most):
                columns.append(GrowingColumn(np.where(np.isnan(column), np.nan, column == level), place, level=level))
    return sorted(columns, key=lambda column: not column.is_categorical)


def _small_levels(column: Floats, design: Design, problem: Learning, most: int) -> Ints:
    """If there are too many, those that would gain most as a first split."""
    known = ~np.isnan(column)
    codes = column[known].astype(np.intp)
    counts = np.bincount(codes)
    small = np.flatnonzero((counts > 0) & (counts < SMALL_LEVEL))
    if len(small) <= most:
        return small
    y = np.asarray(design.outcome)[known]
    outcomes = (y == code for code in range(problem.n_classes)) if problem.n_classes else [y]
    gains = np.sum([np.bincount(codes, each - each.mean())[small] ** 2 for each in outcomes], axis=0) / counts[small]
    return np.sort(small[np.argsort(-gains, kind="stable")[:most]])


def on_predictors(trees: TreeArrays, columns: list[GrowingColumn], n_levels: tuple[int, ...]) -> TreeArrays:
    """Trees that were grown on the columns, as trees on the predictors. A split of an indicator becomes a subset."""
    sources = np.array([*(column.source for column in columns), NONE])
    levels = np.array([*(column.level for column in columns), NONE])[trees.column]
    width = max((n_levels[column.source] for column in columns if column.is_categorical), default=0)

    subsets = np.repeat(trees.missing_left[trees.subset != NONE, None], width, axis=1)
    subsets[:, : trees.subsets.shape[1]] = trees.subsets
    indicated, subset = np.flatnonzero(levels != NONE), trees.subset.copy()
    subset[indicated] = len(subsets) + np.arange(len(indicated))
    added = (np.arange(width) == levels[indicated, None]) <= trees.threshold[indicated, None]
    return evolve(
        trees, n_columns=len(n_levels), column=sources[trees.column], subset=subset, subsets=np.vstack([subsets, added])
    )
