"""Finding R's aliased columns when a large factor is eliminated, with no matrix of all the columns.

The dependencies are found in whatever order is cheap: empty levels, and then the null space of the Schur complement.
R keeps a column unless those before it span it. So the aliased columns are those in which some dependency ends, and
reducing the dependencies to echelon form from the right finds them.
"""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf

from salsify.core.arrays import Floats, Ints
from salsify.core.memory import require_memory
from salsify.design.design import Design
from salsify.glm.rank import MAX_INFLATION, Rank, clearly_independent, factor_if_independent
from salsify.optimization.bordered import Bordered
from salsify.optimization.factorization import Elimination

# With more columns than this a QR decomposition takes too long, so the normal equations are trusted up to a larger
# variance inflation. They then keep about five digits.
MOST_FOR_QR, MAX_INFLATION_WITHOUT_QR = 2_000, 1e11
# Entries below this share of a dependency's largest are rounding.
NEGLIGIBLE = 1e-8
# A true dependency leaves rows with no more than this share of the length of its largest term.
CANCELLED = 1e-10


def find_bordered_rank(design: Design, gram: Bordered, floors: Floats) -> Rank | None:
    """None if some columns are nearly dependent, so that only a QR decomposition can decide."""
    squares = gram.diagonal()
    present = np.flatnonzero(squares > floors**2)
    inner = gram if len(present) == len(gram) else gram.take(present)
    limit = MAX_INFLATION if len(gram) <= MOST_FOR_QR else MAX_INFLATION_WITHOUT_QR
    schur, own_floors = inner.schur_complement(), floors[present][inner.others]
    factor = factor_if_independent(schur, inner.corner.diagonal(), own_floors, limit)
    if factor and inner is gram:
        return Rank(present, np.zeros((0, len(gram))), factor=Elimination(gram, factor))
    null = schur[:0] if factor else _null_space(schur, inner.corner.diagonal(), own_floors, limit)
    if null is None:
        return None
    empty = np.delete(np.arange(len(gram)), present)
    require_memory(
        3 * (len(null) + len(empty)) * len(gram),
        f"Keeping track of {len(null) + len(empty):,} aliased columns",
        "Drop the terms that others imply, such as a factor within whose levels another is nested.",
    )
    lengths = np.sqrt(squares[present])
    dependencies = np.zeros((len(null) + len(empty), len(gram)))
    dependencies[np.arange(len(null), len(dependencies)), empty] = 1
    if not len(null):
        return Rank(present, dependencies)
    null = inner.joined(null, null @ inner.border / -inner.levels) * lengths
    null /= np.abs(null).max(axis=1, keepdims=True)
    # The Gram matrix cannot tell a dependency from a near one, but the rows can. One random blend tests them all.
    blend = np.zeros((1, len(gram)))
    blend[0, present] = np.random.default_rng(0).normal(size=len(null)) @ null / lengths
    if design.squared_lengths(blend, design.weights)[0] > CANCELLED**2 * len(null):
        return None
    aliased = _to_echelon_form(null)
    dependencies[: len(null), present] = null / lengths
    return Rank(np.delete(present, aliased), dependencies)


def _null_space(schur: Floats, squares: Floats, floors: Floats, max_inflation: float) -> Floats | None:
    """Combinations of the other columns that the levels span, by a Cholesky factor with pivoting."""
    lengths = np.sqrt(squares)
    unit = schur / lengths / lengths[:, None]
    upper, order, rank, _ = dpstrf(unit, tol=1 / max_inflation)
    # LAPACK takes its first pivot whatever its size.
    rank = rank if unit.diagonal().max() > 1 / max_inflation else 0
    kept, others = order[:rank] - 1, order[rank:] - 1
    if rank and not clearly_independent(schur[np.ix_(kept, kept)], squares[kept], floors[kept], max_inflation):
        return None
    null = np.zeros((len(others), len(schur)))
    null[np.arange(len(others)), others] = 1
    null[:, kept] = -solve_triangular(upper[:rank, :rank], upper[:rank, rank:]).T
    return np.asarray(null / lengths)


def _to_echelon_form(dependencies: Floats) -> Ints:
    """Combine the rows, in place, until each ends in a different column. Returns those columns."""
    ends = np.array([_trim(row) for row in dependencies])
    waiting = np.ones(len(ends), dtype=bool)
    while waiting.any():
        column = ends[waiting].max()
        rows = np.flatnonzero(waiting & (ends == column))
        pivot = rows[np.abs(dependencies[rows, column]).argmax()]
        waiting[pivot] = False
        for row in rows[rows != pivot]:
            dependencies[row] -= dependencies[pivot] * (dependencies[row, column] / dependencies[pivot, column])
            ends[row] = _trim(dependencies[row])
    return ends


def _trim(dependency: Floats) -> int:
    """Scale the largest entry to one and clear what is only rounding, in place. Returns the last column left."""
    dependency /= np.abs(dependency).max()
    dependency[np.abs(dependency) < NEGLIGIBLE] = 0
    return int(np.flatnonzero(dependency)[-1])
