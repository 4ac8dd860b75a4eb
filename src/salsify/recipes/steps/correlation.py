"""The step that removes correlated columns, without ever holding the matrix of all correlations."""

from collections.abc import Callable
from typing import TypeAlias, Unpack

import numpy as np
import pandas as pd

from salsify.core.arguments import check_choice, check_number
from salsify.core.arrays import Floats, has_nan
from salsify.data.selectors import Selection
from salsify.recipes.step import StepOptions, step
from salsify.recipes.trained import Removed
from salsify.recipes.training import Training

Correlations: TypeAlias = Callable[[slice, slice], Floats]
"""The correlations of one run of columns with another."""

# Each run of this many columns meets only those up to its end, which halves the work and bounds the memory.
COLUMNS_AT_ONCE = 64
# A variance that is less than this share of the squares that it came from has lost over six digits.
LEAST_VARIANCE_SHARE = 1e-6
# Columns whose mean correlations agree to this many digits are tied.
TIE_DIGITS = 13


@step
def step_corr(
    training: Training,
    *terms: Selection,
    threshold: float = 0.9,
    use: str = "pairwise.complete.obs",
    method: str = "pearson",
    **_: Unpack[StepOptions],
) -> Removed:
    """Of each pair of columns correlated beyond `threshold`, remove the one more correlated with all the others.

    Args:
        terms: The numeric columns.
        threshold: The largest absolute correlation to allow.
        use: "pairwise.complete.obs", or "complete.obs" for only the rows with no missing value.
        method: "pearson", "spearman" or "kendall".
    """
    check_number("threshold", threshold, 0, 1)
    check_choice("use", use, ("pairwise.complete.obs", "complete.obs"))
    check_choice("method", method, ("pearson", "spearman", "kendall"))
    names = training.names(terms, "numeric")
    if len(names) < 2:
        return Removed([])
    x = np.array([training.table.numbers(name) for name in names])
    weights = training.frequencies
    if weights is not None:
        # As in R, weighted correlations are those of the complete rows.
        rows = ~np.isnan(x).any(axis=0) & (weights > 0)
        x, weights = x[:, rows], weights[rows]
    elif use == "complete.obs":
        x = x[:, ~np.isnan(x).any(axis=0)]
    if x.shape[1] < 2:
        return Removed([])
    with np.errstate(all="ignore"):
        worse = _worse_of_pairs(_correlations(x, method, weights), len(names), threshold)
    return Removed([names[place] for place in worse])


def _worse_of_pairs(correlations: Correlations, n_columns: int, threshold: float) -> list[int]:
    totals, pairs = np.ones(n_columns), []
    for start in range(0, n_columns, COLUMNS_AT_ONCE):
        rows, before = slice(start, start + COLUMNS_AT_ONCE), slice(0, start + COLUMNS_AT_ONCE)
        sizes = np.tril(np.nan_to_num(np.minimum(np.abs(correlations(rows, before)), 1)), start - 1)
        totals[rows] += sizes.sum(axis=1)
        totals[before] += sizes.sum(axis=0)
        pairs.append(np.argwhere(sizes > threshold) + np.array([start, 0]))
    means, (later, earlier) = (totals / n_columns).round(TIE_DIGITS), np.concatenate(pairs).T
    is_later_worse = means[later] > means[earlier]
    worse: list[int] = pd.unique(np.append(later[is_later_worse], earlier[~is_later_worse])).tolist()
    return worse


def _correlations(x: Floats, method: str, weights: Floats | None) -> Correlations:
    """`x` has a row for each column of the data, and is overwritten."""
    if weights is not None:
        if method == "pearson":
            return _of_complete(x, weights)
        x = np.repeat(x, weights.astype(np.intp), axis=1)
    is_complete = not has_nan(x)
    if method == "pearson":
        return _of_complete(x) if is_complete else _of_pairs_present(x)
    if method == "spearman" and is_complete:
        return _of_complete(pd.DataFrame(x.T).rank().to_numpy().T.copy())
    # Ranks differ for each pair's rows, so no product of matrices gives these.
    matrix = pd.DataFrame(x.T).corr("spearman" if method == "spearman" else "kendall").to_numpy()
    return lambda rows, columns: matrix[rows, columns]


def _of_complete(x: Floats, weights: Floats | None = None) -> Correlations:
    # Taking a value out first leaves a constant column exactly zero.
    x -= x[:, :1].copy()
    x -= np.average(x, axis=1, weights=weights, keepdims=True)
    if weights is not None:
        x *= np.sqrt(weights)
    x /= np.sqrt(np.einsum("ij,ij->i", x, x))[:, None]
    return lambda rows, columns: x[rows] @ x[columns].T


def _of_pairs_present(x: Floats) -> Correlations:
    """Pearson's r on the rows that both columns have, from (Sxy - Sx Sy / n) and the like.

    With missing values as zeros, each of those sums for all pairs is one product with the matrix that marks presence.
    """
    is_present = np.isfinite(x)
    for column, there in zip(x, is_present, strict=True):
        # About the median the sums lose few digits, and a column that is mostly one value is mostly exact zeros.
        column -= np.median(column[there]) if there.any() else 0
        column[~there] = 0
    present, squared = is_present.astype(np.float64), x**2

    def correlations(a: slice, b: slice) -> Floats:
        n = present[a] @ present[b].T
        sums = x[a] @ present[b].T, present[a] @ x[b].T
        squares = squared[a] @ present[b].T, present[a] @ squared[b].T
        first, second = (square - total**2 / n for square, total in zip(squares, sums, strict=True))
        r: Floats = (x[a] @ x[b].T - sums[0] * sums[1] / n) / (np.sqrt(first) * np.sqrt(second))
        r[n < 2] = np.nan
        is_inexact = (first < LEAST_VARIANCE_SHARE * squares[0]) | (second < LEAST_VARIANCE_SHARE * squares[1])
        for i, j in np.argwhere(is_inexact & (n >= 2)):
            pair = [a.start + i, b.start + j]
            r[i, j] = _of_complete(x[pair][:, is_present[pair].all(axis=0)])(slice(0, 1), slice(1, 2)).item()
        return r

    return correlations
