"""Solving with an information matrix: a dense one, or one with a large diagonal block, which is eliminated."""

from functools import cached_property
from typing import TypeAlias

import numpy as np
from attrs import frozen

from salsify.core.arrays import (
    LARGEST_ROOT,
    Array,
    Floats,
    cholesky,
    cholesky_solve,
    inverse_upper,
    like_array,
    to_numpy,
)
from salsify.core.memory import require_memory
from salsify.optimization.bordered import Bordered


@frozen(eq=False)
class Root:
    """A covariance as `dense' dense + diag(own²)`. Variances are then sums of squares, which lose no digits."""

    dense: Floats
    own: Floats

    def std_errors(self) -> Floats:
        with np.errstate(over="ignore"):
            errors: Floats = np.sqrt(np.einsum("ij,ij->j", self.dense, self.dense) + self.own**2)
        # hypot is far slower, but right where the squares overflow or vanish.
        extreme = (errors < 1 / LARGEST_ROOT) | (errors > LARGEST_ROOT)
        errors[extreme] = np.hypot(np.hypot.reduce(self.dense[:, extreme], axis=0, initial=0.0), self.own[extreme])
        return errors

    def variances(self, rows: Floats) -> Floats:
        """The variance of each combination of the coefficients that is a row of `rows`."""
        return np.asarray(((rows @ self.dense.T) ** 2).sum(axis=1) + ((rows * self.own) ** 2).sum(axis=1))

    def of(self, rows: Floats) -> Floats:
        """The covariance of those combinations."""
        shared, own = rows @ self.dense.T, rows * self.own
        return shared @ shared.T + own @ own.T

    def covariance(self) -> Floats:
        size = len(self.own)
        require_memory(3 * size**2, f"The covariance matrix of {size:,} coefficients", "tidy() has their errors.")
        if np.isnan(self.own).any():
            return np.full((size, size), np.nan)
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
        if isinstance(self.lower, np.ndarray):
            return like_array(cholesky_solve(self.lower, to_numpy(vector)), vector)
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
