"""Solving with an information matrix: a dense one, or one with a large diagonal block, which is eliminated."""

from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
from attrs import evolve, frozen

from salsify.core.arrays import Array, Floats, Ints, cholesky, cholesky_solve, inverse_upper, like_array, to_numpy


@frozen(eq=False)
class Bordered:
    """The symmetric matrix `[[corner, border], [border', diag(levels)]]`, with its rows and columns in any order.

    The indicators of one factor never meet in a row, so their block of `X'WX` is diagonal.

    Attributes:
        corner: The block of the other columns.
        border: A row for each of the other columns and a column for each level. It may be a SciPy sparse array.
        levels: The diagonal block.
        places: Where the levels are in the whole matrix. The other columns fill the remaining places, in order.
    """

    corner: Floats
    border: Any
    levels: Floats
    places: Ints

    # NumPy then leaves `vector @ self` to `__rmatmul__`.
    __array_ufunc__ = None

    def __len__(self) -> int:
        return len(self.corner) + len(self.levels)

    @property
    def others(self) -> Ints:
        return np.delete(np.arange(len(self)), self.places)

    def joined(self, of_others: Floats, of_levels: Floats) -> Floats:
        """Values for the two kinds of column, along the last axis, in the order of the whole matrix."""
        whole = np.empty((*of_levels.shape[:-1], len(self)))
        whole[..., self.others], whole[..., self.places] = of_others, of_levels
        return whole

    def diagonal(self) -> Floats:
        return self.joined(self.corner.diagonal(), self.levels)

    def __add__(self, other: "Bordered") -> "Bordered":
        return Bordered(self.corner + other.corner, self.border + other.border, self.levels + other.levels, self.places)

    def __radd__(self, zero: int) -> "Bordered":
        return self

    def __mul__(self, factor: float) -> "Bordered":
        return evolve(self, corner=self.corner * factor, border=self.border * factor, levels=self.levels * factor)

    def __matmul__(self, vector: Floats) -> Floats:
        others, levels = vector[self.others], vector[self.places]
        return self.joined(self.corner @ others + self.border @ levels, self.border.T @ others + self.levels * levels)

    __rmatmul__ = __matmul__

    def schur_complement(self) -> Floats:
        """`corner - border diag(levels)⁻¹ border'`: the other columns' block, once the levels are eliminated."""
        whitened = self.border * self.levels**-0.5
        return self.corner - _spelt_out(whitened @ whitened.T)

    def dense(self) -> Floats:
        whole, others = np.diag(self.diagonal()), self.others
        whole[others] = self.joined(self.corner, _spelt_out(self.border))
        whole[:, others] = whole[others].T
        return whole


def _spelt_out(matrix: Any) -> Floats:
    return np.asarray(matrix.toarray() if scipy.sparse.issparse(matrix) else matrix)


@frozen(eq=False)
class Root:
    """A covariance as `dense' dense + diag(own²)`. Variances are then sums of squares, which lose no digits."""

    dense: Floats
    own: Floats

    def std_errors(self) -> Floats:
        return np.asarray(np.hypot(np.hypot.reduce(self.dense, axis=0, initial=0.0), self.own))

    def covariance(self) -> Floats:
        matrix = self.dense.T @ self.dense
        matrix.flat[:: len(matrix) + 1] += self.own**2
        return matrix


@frozen(eq=False)
class Cholesky:
    """A dense matrix as `lower lower'`."""

    lower: Array

    @property
    def pivots(self) -> Floats:
        """What is left of each diagonal entry after the columns before it. Their product is the determinant."""
        return to_numpy(self.lower.diagonal()) ** 2

    def solve(self, vector: Array) -> Array:
        return cholesky_solve(self.lower, vector)

    def inverse_root(self) -> Root:
        return Root(inverse_upper(to_numpy(self.lower).T).T, np.zeros(len(self.lower)))


@frozen(eq=False)
class Elimination:
    """A `Bordered` matrix, with the Cholesky factor of its Schur complement. Only that has a cubic cost."""

    matrix: Bordered
    schur: Cholesky

    @cached_property
    def pivots(self) -> Floats:
        return self.matrix.joined(self.schur.pivots, self.matrix.levels)

    def solve(self, vector: Array) -> Array:
        matrix, values = self.matrix, to_numpy(vector)
        alone = values[matrix.places] / matrix.levels
        others = self.schur.solve(values[matrix.others] - matrix.border @ alone) if len(matrix.corner) else alone[:0]
        return like_array(matrix.joined(others, alone - matrix.border.T @ others / matrix.levels), vector)

    def inverse_root(self) -> Root:
        """With `R'R` the inverse of the Schur complement, the dense part is `R [I, -border diag(levels)⁻¹]`."""
        matrix, root = self.matrix, self.schur.inverse_root()
        dense = matrix.joined(root.dense, root.dense @ matrix.border / -matrix.levels)
        return Root(dense, matrix.joined(root.own, matrix.levels**-0.5))


Factorization: TypeAlias = Cholesky | Elimination


def factorize(matrix: Array) -> Factorization | None:
    """The factors of a symmetric matrix, or None if it is not positive definite."""
    if not isinstance(matrix, Bordered):
        lower = cholesky(matrix)
        return None if lower is None else Cholesky(lower)
    lower = cholesky(matrix.schur_complement()) if (matrix.levels > 0).all() else None
    return None if lower is None else Elimination(matrix, Cholesky(lower))


def dense_matrix(matrix: Array) -> Floats:
    return matrix.dense() if isinstance(matrix, Bordered) else to_numpy(matrix)
