"""Imputing from the nearest training rows, by Gower's distance."""

from collections.abc import Mapping
from typing import Unpack

import numpy as np

from salsify.core.arguments import check_count
from salsify.core.arrays import Floats, Ints, Mask
from salsify.data.labels import Level
from salsify.data.selectors import Selection
from salsify.data.table import Table
from salsify.recipes.step import StepOptions, step
from salsify.recipes.steps.from_others import as_matrix, helpers_of, imputed, levels_of
from salsify.recipes.trained import Replaced, report
from salsify.recipes.training import Training

DISTANCES_AT_ONCE = 2**18


class _Gower:
    """The mean, over the columns that both rows have, of a number's gap over its range, or 1 for another level."""

    def __init__(self, donors: Floats, is_factor: Mask) -> None:
        self.is_factor = is_factor
        self.numbers, self.has = np.nan_to_num(donors[:, ~is_factor]), (~np.isnan(donors)).astype(np.float64)
        self.codes = np.ascontiguousarray(donors[:, is_factor].T)
        # What counting a missing number as zero adds to a sum of gaps, and the levels that could differ.
        self.corrections = np.hstack([np.abs(self.numbers), 1 - self.has[:, ~is_factor], self.has[:, is_factor]]).T

    def __call__(self, rows: Floats) -> Floats:
        from scipy.spatial.distance import cdist

        has, numbers = (~np.isnan(rows)).astype(np.float64), np.nan_to_num(rows[:, ~self.is_factor])
        total: Floats = cdist(numbers, self.numbers, "cityblock")
        total += np.hstack([has[:, ~self.is_factor] - 1, -np.abs(numbers), has[:, self.is_factor]]) @ self.corrections
        for codes, donor_codes in zip(rows[:, self.is_factor].T, self.codes, strict=True):
            total -= codes[:, None] == donor_codes
        shared = has @ self.has.T
        with np.errstate(all="ignore"):
            total /= shared
        total[shared == 0] = np.inf
        return total


def _nearest(distances: Floats, count: int) -> Ints:
    """Each row's nearest columns. A tie, to within rounding, goes to the earlier."""
    reach = np.partition(distances, count - 1, axis=1)[:, count - 1 : count] + 1e-12
    rows, columns = np.nonzero(distances <= reach)
    order = np.lexsort((distances[rows, columns].round(11), rows))
    starts = np.searchsorted(rows, np.arange(len(distances)))
    return np.asarray(columns[order[starts[:, None] + np.arange(count)]], dtype=np.intp)


def neighbours_guess(
    rows: Table,
    helpers: Mapping[str, tuple[Level, ...] | None],
    shift: Floats,
    spans: Floats,
    donors: Floats,
    values: Floats,
    is_class: bool,
    neighbors: int,
) -> Floats:
    x = (as_matrix(rows, helpers) - shift) / spans
    x[np.isinf(x)] = np.nan
    distance = _Gower(donors, np.array([levels is not None for levels in helpers.values()]))
    size, count = DISTANCES_AT_ONCE // len(donors) + 1, min(neighbors, len(donors))
    near = values[
        np.concatenate([_nearest(distance(x[start : start + size]), count) for start in range(0, len(x), size)])
    ]
    guesses = near.mean(axis=1)
    if is_class:
        near.sort(axis=1)
        guesses = near[np.arange(len(near)), (near[:, :, None] == near[:, None]).sum(axis=2).argmax(axis=1)]
    return np.where(np.isnan(x).all(axis=1), np.nan, guesses)


@step
def step_impute_knn(
    training: Training,
    *terms: Selection,
    neighbors: int = 5,
    impute_with: Selection | None = None,
    **_: Unpack[StepOptions],
) -> Replaced:
    """Fill missing values with the mean, or the commonest level, of the nearest training rows by Gower's distance.

    Args:
        terms: The numeric columns or factors.
        neighbors: How many rows to take.
        impute_with: The columns that measure nearness, each over its range in the rows that have a value to give.
            By default, the predictors.
    """
    check_count("neighbors", neighbors)
    learnt, rows, table = {}, [], training.table
    for name, names in helpers_of(training, terms, impute_with).items():
        helpers, own, known = levels_of(table, names), levels_of(table, [name]), ~table.missing(name)
        x, is_factor = as_matrix(table, helpers), np.array([levels is not None for levels in helpers.values()])
        x = np.where(np.isinf(x), np.nan, x)[known]
        low, high = np.fmin.reduce(x), np.fmax.reduce(x)
        # A column with no range tells no rows apart, so it is made missing.
        shift, spans = np.where(is_factor, 0, low), np.where(is_factor, 1, np.where(high > low, high - low, np.nan))
        learnt[name] = {
            "guess": neighbours_guess,
            "levels": own[name],
            "helpers": helpers,
            "shift": shift,
            "spans": spans,
            "donors": (x - shift) / spans,
            "values": as_matrix(table, own)[known, 0],
            "is_class": own[name] is not None,
            "neighbors": neighbors,
        }
        rows += [(name, helper, neighbors) for helper in names]
    return Replaced(imputed, learnt, report(rows, "predictors", "neighbors"))
