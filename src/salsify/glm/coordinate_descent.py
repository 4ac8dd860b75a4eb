"""Coordinate descent on sparse columns, for a quadratic plus an elastic net. Importing this loads numba.

With row weights `w`, each column in turn moves to `soft(h b + g, l1) / (h + l2)`, where `g` is its score and `h` its
curvature. The intercept follows every move, as if the columns were centred under `w`. That is kept as one number, the
`level`, so a move costs only the column's nonzeros.
"""

import numpy as np
from numba import njit

from salsify.core.arrays import Array, Floats
from salsify.glm.columns import Columns
from salsify.glm.curvature import LEAST_DIAGONAL
from salsify.glm.lasso import Penalty

# Once a sweep's largest move is above this share of the last one's, conjugate gradients do better.
SLOW_RATE, MAX_SWEEPS = 0.6, 20


def descend(
    columns: Columns, weights: Floats, score: Floats, start: Floats, penalty: Penalty, tolerance: float
) -> tuple[Floats, bool]:
    """Coefficients nearer the minimum, and whether they are within `tolerance`. The first column is the intercept."""
    # Unsigned indices spare numba the test for a negative one, and single precision keeps the rows in the cache.
    matrix = (columns.sparse.indptr.astype(np.uint64), columns.sparse.indices.astype(np.uint32), columns.sparse.data)
    weights, falls = weights.astype(np.float32), np.zeros(len(weights), np.float32)
    total, scale, shift = weights.sum(dtype=np.float64), columns.scale, columns.shift[columns.places]
    sums, squares = _weighted_moments(*matrix, weights)[:, columns.places]
    curvatures = np.maximum(squares - sums**2 / total, 0) * scale**2 + LEAST_DIAGONAL
    by_column = np.column_stack([score - score[0] * shift * scale, curvatures, penalty.l1, penalty.l2, sums, scale])
    coef, level, last, is_done = start.copy(), score[0] / total, 0.0, False
    for number in range(MAX_SWEEPS):
        largest, level = _sweep(*matrix, columns.places, by_column, weights, total, falls, level, coef)
        # What a sweep leaves undone is about its largest move times the rate at which those shrink.
        rate = largest / last if number else SLOW_RATE
        if (is_done := largest * rate <= tolerance) or (number > 1 and rate > SLOW_RATE):
            break
        last = largest
    coef[0] += level - (coef - start) @ (shift * scale)
    return coef, bool(is_done)


@njit(cache=True, nogil=True, fastmath=True)
def _weighted_moments(starts: Array, rows: Array, values: Floats, weights: Array) -> Floats:
    moments = np.zeros((2, len(starts) - 1))
    for column in range(len(starts) - 1):
        total = squares = 0.0
        for entry in range(starts[column], starts[column + 1]):
            weighted = values[entry] * weights[rows[entry]]
            total += weighted
            squares += weighted * values[entry]
        moments[0, column], moments[1, column] = total, squares
    return moments


@njit(cache=True, nogil=True, fastmath=True)
def _sweep(
    starts: Array,
    rows: Array,
    values: Floats,
    places: Array,
    by_column: Floats,
    weights: Array,
    total: float,
    falls: Array,
    level: float,
    coef: Floats,
) -> tuple[float, float]:
    """Updates `coef`, and the `falls` in the rows' residuals. Gives the largest change in a score, and the level."""
    largest = 0.0
    for column in range(1, len(coef)):
        score, curvature, l1, l2, weighted_sum, scale = by_column[column]
        first, stop = starts[places[column]], starts[places[column] + 1]
        fall = level * weighted_sum
        for entry in range(first, stop):
            fall += values[entry] * falls[rows[entry]]
        pull = score - scale * fall + curvature * coef[column]
        new = np.sign(pull) * max(abs(pull) - l1, 0.0) / (curvature + l2)
        if new != coef[column]:
            largest = max(largest, abs(new - coef[column]) * curvature)
            move, coef[column] = (new - coef[column]) * scale, new
            level -= move * weighted_sum / total
            for entry in range(first, stop):
                falls[rows[entry]] += move * values[entry] * weights[rows[entry]]
    return largest, level
