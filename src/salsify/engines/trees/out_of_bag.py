"""What a forest's trees say of the rows that they were not grown on."""

from collections.abc import Callable

import numpy as np

from salsify.core.arrays import Array, Floats, Ints
from salsify.core.threads import MOST_THREADS, in_threads
from salsify.engines.trees.arrays import WORK_OF_A_WALK, TreeArrays

Sample = Callable[[int], Ints]
"""The rows that a tree was grown on, by its number."""


def _left_out(sample: Ints, n_rows: int) -> Array:
    return np.flatnonzero(np.bincount(sample, minlength=n_rows) == 0).astype(np.uint32)


def _error(predicted: Floats, y: Floats) -> float:
    """The mean squared error, which for classes is that of the true class's probability, as in ranger."""
    if predicted.shape[1] == 1:
        return float(np.mean((predicted[:, 0] - y) ** 2))
    return float(np.mean((1 - predicted[np.arange(len(y)), y.astype(np.intp)]) ** 2))


def out_of_bag_statistics(trees: TreeArrays, x: Floats, y: Floats, sample: Sample) -> dict[str, float]:
    """The error of each row's average over the trees that lack it. `x` has a row for each column."""
    n_trees, width = len(trees.roots), trees.values.shape[1]

    def of_some(numbers: Ints) -> tuple[Floats, Floats]:
        totals, counts = np.zeros((len(y), width)), np.zeros(len(y))
        for number in numbers:
            rows = _left_out(sample(number), len(y))
            trees.add_values(x, rows, totals, slice(number, number + 1))
            counts[rows] += 1
        return totals, counts

    parts = in_threads(
        of_some, np.array_split(np.arange(n_trees), MOST_THREADS), n_numbers=WORK_OF_A_WALK * len(y) * n_trees
    )
    totals, counts = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
    if not counts.any():
        return {}
    predicted, observed = totals[counts > 0] / counts[counts > 0, None], y[counts > 0]
    error = _error(predicted, observed)
    if width > 1:
        return {"oob.brier": error, "oob.accuracy": float(np.mean(predicted.argmax(axis=1) == observed))}
    return {"oob.mse": error, "oob.r.squared": 1 - error / float(np.var(y, ddof=1)) if np.ptp(y) else np.nan}


def permutation_importance(trees: TreeArrays, x: Floats, y: Floats, sample: Sample, seed: int) -> Floats:
    """Breiman's measure: the mean rise in a tree's out-of-bag error when a column is shuffled among those rows."""
    spans = trees.spans()

    def of_tree(number: int) -> Floats:
        rows, rises = _left_out(sample(number), len(y)), np.zeros(len(x))
        held_out, rng = np.ascontiguousarray(x[:, rows]), np.random.default_rng([seed, number])

        def error() -> float:
            predicted = np.zeros((len(rows), trees.values.shape[1]))
            trees.add_values(held_out, np.arange(len(rows), dtype=np.uint32), predicted, slice(number, number + 1))
            return _error(predicted, y[rows])

        if len(rows):
            unshuffled, used = error(), trees.column[spans[number]]
            for column in np.unique(used[used >= 0]):
                rng.shuffle(held_out[column])
                rises[column], held_out[column] = error() - unshuffled, x[column, rows]
        return rises

    return np.asarray(np.mean(in_threads(of_tree, range(len(spans)), n_numbers=x.size * len(spans)), axis=0))
