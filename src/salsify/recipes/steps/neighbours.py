"""Imputing from the nearest training rows, by Gower's distance."""

from collections.abc import Iterator
from typing import Unpack

import numpy as np
import pandas as pd
from attrs import frozen

from salsify.core.arguments import check_count
from salsify.core.arrays import Floats, Ints, Mask
from salsify.core.threads import in_threads
from salsify.data.selectors import Selection
from salsify.data.table import Stored, Table
from salsify.recipes.selectors import all_predictors
from salsify.recipes.step import StepOptions, step
from salsify.recipes.steps.from_others import Helpers, as_matrix, helpers_of, levels_of, with_guesses
from salsify.recipes.trained import TableStep, report, tidy_frame
from salsify.recipes.training import Training

GAPS_AT_ONCE = 2048
# A value is brought within this many ranges of the donors before it is put in single precision.
FARTHEST = 1e6


@frozen(eq=False)
class Donors:
    """The training rows, kept once for all the columns that they fill.

    Attributes:
        columns: The columns of `rows`, with the levels of each factor. Those that measure nearness come first.
        rows: Numbers and codes.
        imputed: The columns to fill.
        ranges: For each of those, the range of each measuring column in the rows that have a value to give. It is 1
            for a factor, and missing for a column that tells none of them apart.
    """

    columns: Helpers
    rows: Floats
    imputed: tuple[str, ...]
    ranges: Floats

    def fill(self, table: Table, neighbors: int) -> Iterator[tuple[str, Stored]]:
        """Each imputed column that has missing values, without them."""
        at_hand = [name in table or name not in table.excused for name in self.imputed]
        complete = np.zeros(len(table), dtype=bool)
        missing = np.array(
            [table.missing(n) if has else complete for n, has in zip(self.imputed, at_hand, strict=True)]
        )
        if not len(rows := np.flatnonzero(missing.any(axis=0))):
            return
        gaps, place_of = np.argwhere(missing.T[rows]), {name: place for place, name in enumerate(self.columns)}
        values = self.rows.T[[place_of[name] for name in self.imputed]]
        helpers = dict(list(self.columns.items())[: self.ranges.shape[1]])
        nearest = self._nearest(as_matrix(table.rows(rows), helpers), gaps, values, min(neighbors, len(self.rows)))
        for target in np.flatnonzero(missing.any(axis=1)):
            name, own = self.imputed[target], gaps[:, 1] == target
            # A column may have fewer donors than `neighbors`.
            near = np.append(values[target], np.nan)[nearest[own, : np.count_nonzero(~np.isnan(values[target]))]]
            guesses = near.mean(axis=1) if self.columns[name] is None else _commonest(near)
            yield name, with_guesses(table, name, rows[gaps[own, 0]], guesses, self.columns[name])

    def _nearest(self, x: Floats, gaps: Ints, values: Floats, count: int) -> Ints:
        from salsify.recipes.steps.gower import find_nearest

        x, donors = _finite(x), _finite(self.rows[:, : x.shape[1]])
        low, widest = np.fmin.reduce(donors), np.fmax.reduce(self.ranges)
        scaled_x = np.clip((x - low) / widest, -FARTHEST, FARTHEST).astype(np.float32)
        scaled_donors = np.ascontiguousarray(((donors - low) / widest).T, dtype=np.float32)
        is_factor = np.array([levels is not None for levels in self.columns.values()])
        shared = (donors, scaled_donors, ~np.isnan(values), self.ranges, is_factor)
        gaps, nearest = np.ascontiguousarray(gaps), np.full((len(gaps), count), -1)

        def search(start: int) -> None:
            find_nearest(
                x, scaled_x, gaps[start : start + GAPS_AT_ONCE], *shared, nearest[start : start + GAPS_AT_ONCE]
            )

        in_threads(search, range(0, len(gaps), GAPS_AT_ONCE), n_numbers=len(x) * donors.size)
        return nearest

    def find_fault(self) -> str | None:
        """What would take the compiled search out of its arrays."""
        n_columns = len(self.columns)
        if self.rows.shape[1:] == (n_columns,) and len(self.imputed) == len(self.ranges) and self.ranges.ndim == 2:
            return None if self.ranges.shape[1] <= n_columns else "the donors have fewer columns than ranges"
        return "the sizes of the donors' parts disagree"


def _finite(x: Floats) -> Floats:
    return np.ascontiguousarray(np.where(np.isinf(x), np.nan, x))


def _commonest(codes: Floats) -> Floats:
    """Of each row. A tie goes to the first level."""
    codes = np.sort(codes, axis=1)
    return np.asarray(codes[np.arange(len(codes)), (codes[:, :, None] == codes[:, None]).sum(axis=2).argmax(axis=1)])


@frozen(eq=False)
class KnnImputation(TableStep):
    makes_columns = False

    donors: tuple[Donors, ...]
    neighbors: int

    def apply(self, table: Table) -> Table:
        return table.replaced(dict(column for each in self.donors for column in each.fill(table, self.neighbors)))

    def tidy(self, type: str | None = None) -> pd.DataFrame:
        rows = (
            (name, helper, self.neighbors)
            for each in self.donors
            for name in each.imputed
            for helper in list(each.columns)[: each.ranges.shape[1]]
            if helper != name
        )
        return tidy_frame(report(rows, "predictors", "neighbors"), type)


def _ranges(x: Floats, has_value: list[Mask]) -> Floats:
    """Each column's range in each set of rows. It is worked out again only where the set lacks an extreme row."""
    is_known = ~np.isnan(x)
    lowest, highest = np.where(is_known, x, np.inf).argmin(axis=0), np.where(is_known, x, -np.inf).argmax(axis=0)
    ranges = np.tile(np.fmax.reduce(x) - np.fmin.reduce(x), (len(has_value), 1))
    for own, rows in zip(ranges, has_value, strict=True):
        narrower = ~(rows[lowest] & rows[highest])
        values = x[:, narrower][rows]
        own[narrower] = np.fmax.reduce(values) - np.fmin.reduce(values)
    return np.where(ranges > 0, ranges, np.nan)


@step
def step_impute_knn(
    training: Training,
    *terms: Selection,
    neighbors: int = 5,
    impute_with: Selection | None = None,
    **_: Unpack[StepOptions],
) -> KnnImputation:
    """Fill missing values with the mean, or the commonest level, of the nearest training rows by Gower's distance.

    Args:
        terms: The numeric columns or factors.
        neighbors: How many rows to take.
        impute_with: The columns that measure nearness, each over its range in the rows that have a value to give.
            By default, the predictors.
    """
    check_count("neighbors", neighbors)
    table, imputed = training.table, tuple(helpers_of(training, terms, impute_with))
    if not imputed:
        return KnnImputation((), neighbors)
    helpers = training.names(all_predictors() if impute_with is None else impute_with)
    columns = levels_of(table, [*helpers, *imputed])
    rows = as_matrix(table, columns)
    ranges = _ranges(_finite(rows[:, : len(helpers)]), [~table.missing(name) for name in imputed])
    ranges[:, [columns[name] is not None for name in helpers]] = 1
    return KnnImputation((Donors(columns, rows, imputed, ranges),), neighbors)
