"""Finding aliased columns as R does: from left to right, by what is left of each after those before it."""

import numpy as np
import scipy.linalg
from attrs import frozen

from salsify.core.arrays import Floats, Ints, cholesky, inverse_upper
from salsify.design.design import Design
from salsify.optimization.factorization import Cholesky, Factorization

# Past this variance inflation the normal equations lose digits that R's QR decomposition keeps.
MAX_INFLATION = 1e7


@frozen(eq=False)
class Rank:
    """The columns to keep, and for each other one a combination of columns that is zero in every row.

    `rotation` makes the kept columns orthogonal, and is None where they are far enough apart as they are.
    `factor` is that of the design's `cross_products`, where it was needed and no column is aliased.
    """

    kept: Ints
    dependencies: Floats
    rotation: Floats | None = None
    factor: Factorization | None = None


def factor_if_independent(
    gram: Floats, squared_lengths: Floats, floors: Floats, max_inflation: float = MAX_INFLATION
) -> Cholesky | None:
    """The factor of a Gram matrix, of all rows or of some, if its columns are well apart and exceed their floors."""
    lower = cholesky(gram)
    if lower is None or np.any(lower.diagonal() <= floors):
        return None
    inverse = (factor := Cholesky(lower)).inverse_root().dense
    return factor if np.all(np.einsum("ij,ij->j", inverse, inverse) * squared_lengths < max_inflation) else None


def clearly_independent(
    gram: Floats, squared_lengths: Floats, floors: Floats, max_inflation: float = MAX_INFLATION
) -> bool:
    return factor_if_independent(gram, squared_lengths, floors, max_inflation) is not None


def find_rank(design: Design, gram: Floats, floors: Floats) -> Rank:
    """A column is aliased if the length of what is left of it is at most its floor."""
    if factor := factor_if_independent(gram, gram.diagonal(), floors):
        return Rank(np.arange(len(gram)), np.zeros((0, len(gram))), factor=factor)
    kept, upper = _sweep_gram(gram, floors)
    if clearly_independent(gram[np.ix_(kept, kept)], gram.diagonal()[kept], floors[kept]):
        # The Gram matrix cannot tell a dependency from a near one, but the rows can.
        dependencies = _dependencies(kept, upper)
        left_over = np.sqrt(design.squared_lengths(dependencies, design.weights))
        if np.all(left_over <= np.delete(floors, kept)):
            return Rank(kept, dependencies)
    kept, upper = _sweep_columns(design.triangular_factor(design.weights), floors)
    return Rank(kept, _dependencies(kept, upper), inverse_upper(upper[:, kept]) * np.sqrt(design.total_weight))


def _sweep_gram(gram: Floats, floors: Floats) -> tuple[Ints, Floats]:
    """A Cholesky factor that skips doubtful columns. It has a row for each column that it keeps."""
    upper, kept = np.zeros_like(gram), list[int]()
    for column in range(len(gram)):
        done = upper[: len(kept), column:]
        row = gram[column, column:] - done[:, 0] @ done
        if row[0] > max(gram[column, column] / MAX_INFLATION, floors[column] ** 2):
            upper[len(kept), column:] = row / np.sqrt(row[0])
            kept.append(column)
    return np.array(kept, dtype=np.intp), upper[: len(kept)]


def _sweep_columns(columns: Floats, floors: Floats) -> tuple[Ints, Floats]:
    """Gram-Schmidt that skips aliased columns. Projecting twice keeps the axes orthogonal to full precision."""
    axes, upper, kept = np.zeros(columns.shape[::-1]), np.zeros((columns.shape[1],) * 2), list[int]()
    for column, rest in enumerate(columns.T):
        for _ in range(2):
            along = axes[: len(kept)] @ rest
            upper[: len(kept), column] += along
            rest = rest - along @ axes[: len(kept)]
        if (length := np.linalg.norm(rest)) > floors[column] and len(kept) < len(columns):
            axes[len(kept)], upper[len(kept), column] = rest / length, length
            kept.append(column)
    return np.array(kept, dtype=np.intp), upper[: len(kept)]


def _dependencies(kept: Ints, upper: Floats) -> Floats:
    aliased = np.delete(np.arange(upper.shape[1]), kept)
    combinations = np.zeros((len(aliased), upper.shape[1]))
    combinations[np.arange(len(aliased)), aliased] = 1
    if len(kept):
        combinations[:, kept] = -scipy.linalg.solve_triangular(upper[:, kept], upper[:, aliased]).T
    return combinations
