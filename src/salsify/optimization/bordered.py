"""A symmetric matrix with a large diagonal block."""

from functools import cached_property
from typing import Any

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats, Ints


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

    @cached_property
    def others(self) -> Ints:
        return np.delete(np.arange(len(self)), self.places)

    def joined(self, of_others: Floats, of_levels: Floats) -> Floats:
        """Values for the two kinds of column, along the last axis, in the order of the whole matrix."""
        whole = np.empty((*of_levels.shape[:-1], len(self)))
        whole[..., self.others], whole[..., self.places] = of_others, of_levels
        return whole

    def diagonal(self) -> Floats:
        return self.joined(self.corner.diagonal(), self.levels)

    def take(self, index: Ints) -> "Bordered":
        """The matrix of some rows and the same columns."""
        is_level = np.isin(index, self.places)
        within = self.joined(np.arange(len(self.corner), dtype=float), np.arange(len(self.levels), dtype=float))
        others, levels = (within[chosen].astype(np.intp) for chosen in (index[~is_level], index[is_level]))
        border = self.border[others][:, levels]
        return Bordered(self.corner[np.ix_(others, others)], border, self.levels[levels], np.flatnonzero(is_level))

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
    return np.asarray(matrix if isinstance(matrix, np.ndarray) else matrix.toarray())
