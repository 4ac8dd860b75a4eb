"""Solving with an information matrix: dense, with a diagonal block to eliminate, or known only by its products."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Protocol, TypeAlias

import numpy as np
from attrs import evolve, frozen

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
from salsify.optimization.conjugate_gradients import conjugate_gradients

# Newton's method gains this factor with each step that is solved so roughly, and the next step is cheaper than more.
ROUGH_SOLUTION = 0.02
MAX_PRODUCTS = 200
# Factoring and inverting a matrix holds this many of its size at once.
COPIES_TO_INVERT = 4


@frozen(eq=False)
class Root:
    """A covariance as `dense' dense + diag(own²)`. Variances are then sums of squares, which lose no digits."""

    dense: Floats
    own: Floats

    @classmethod
    def missing(cls, size: int) -> "Root":
        return cls(np.zeros((0, size)), np.full(size, np.nan))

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

    @cached_property
    def _inverse(self) -> Floats:
        return inverse_upper(to_numpy(self.lower).T).T

    def inverse_root(self) -> Root:
        return Root(self._inverse, np.zeros(len(self.lower)))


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


class Preconditioner(Protocol):
    @property
    def pivots(self) -> Floats: ...

    def solve(self, vector: Array) -> Array: ...


class ImplicitMatrix(ABC):
    """A positive definite matrix that costs far less to multiply by than to form."""

    __slots__ = ()

    @abstractmethod
    def __matmul__(self, vector: Floats) -> Floats: ...

    @abstractmethod
    def preconditioner(self) -> Preconditioner | None:
        """The factors of a matrix that is like it, or None if they show that it is singular."""

    @abstractmethod
    def dense(self) -> Floats: ...

    @abstractmethod
    def detached(self) -> "ImplicitMatrix":
        """The same matrix in NumPy, sharing no memory with the user's data."""


@frozen(eq=False)
class ConjugateGradients:
    """Stands in for the factors of an `ImplicitMatrix`. Its solutions are rough, and its pivots approximate."""

    matrix: ImplicitMatrix
    preconditioner: Preconditioner

    @property
    def pivots(self) -> Floats:
        return self.preconditioner.pivots

    def solve(self, vector: Array) -> Array:
        solution, _ = conjugate_gradients(
            self.matrix.__matmul__,
            self.preconditioner.solve,
            to_numpy(vector),
            lambda _, share: share <= ROUGH_SOLUTION,
            MAX_PRODUCTS,
        )
        return like_array(solution, vector)

    def inverse_root(self) -> Root:
        lower = cholesky(matrix := self.matrix.dense())
        return Root.missing(len(matrix)) if lower is None else Cholesky(lower).inverse_root()


Factorization: TypeAlias = Cholesky | Elimination | ConjugateGradients


def factorize(matrix: Array) -> Factorization | None:
    """The factors of a symmetric matrix, or None if it is not positive definite. Factors are left as they are."""
    if isinstance(matrix, Factorization):
        return matrix
    if isinstance(matrix, ImplicitMatrix):
        preconditioner = matrix.preconditioner()
        return None if preconditioner is None else ConjugateGradients(matrix, preconditioner)
    if isinstance(matrix, Bordered):
        lower = cholesky(matrix.schur_complement()) if (matrix.levels > 0).all() else None
        return None if lower is None else Elimination(matrix, Cholesky(lower))
    return None if (lower := cholesky(matrix)) is None else Cholesky(lower)


def shifted(matrix: Floats | Bordered, amount: float) -> Floats | Bordered:
    """The matrix with `amount` added to its diagonal."""
    if isinstance(matrix, Bordered):
        return evolve(matrix, corner=matrix.corner + amount * np.eye(len(matrix.corner)), levels=matrix.levels + amount)
    return matrix + amount * np.eye(len(matrix))


def dense_matrix(matrix: Array) -> Floats:
    if isinstance(matrix, Bordered):
        require_square(len(matrix))
    return matrix.dense() if isinstance(matrix, Bordered | ImplicitMatrix) else to_numpy(matrix)


def detached(matrix: Array) -> Array:
    """An information matrix of any kind, as a fit can keep it."""
    if isinstance(matrix, ImplicitMatrix):
        return matrix.detached()
    return matrix if isinstance(matrix, Bordered) else to_numpy(matrix)


def require_square(size: int) -> None:
    """Refuse to work with a dense matrix that memory cannot hold."""
    require_memory(
        COPIES_TO_INVERT * size**2,
        f"A matrix of all {size:,} coefficients against each other",
        "Pool rare levels or classes, or drop some terms.",
    )
