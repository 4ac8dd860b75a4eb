"""The parameters that the optimiser moves: each term's covariance as a root, and any others as they are.

A term's covariance is `ΛΛ'` with `Λ = UL`, where `U` is a rotation that stays fixed and `L` is lower triangular. No
entry of `L` is bounded, so a variance of zero is an ordinary minimum. A Cholesky factor has false minima where a small
pivot comes before a large one. There `U` is chosen again, as the covariance's own axes.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Self

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats, Ints
from salsify.mixed.problem import RandomTerm
from salsify.mixed.stacks import block_diagonal

# Pivots stay this many units from zero, which costs no digit of the likelihood and leaves six of its slope.
LEAST_PIVOT = 1e-5
# Effects of more units than this leave a residual that is mostly rounding error.
GREATEST_PIVOT = 1e9
# A root is rotated when an entry is this many times a pivot above it.
PIVOT_RATIO = 3.0


@frozen(eq=False)
class Layout:
    """Where the terms lie in one block-diagonal matrix, and which of its entries are parameters.

    Attributes:
        blocks: Each term's rows and columns of the matrix.
        rows: The row of each parameter.
        columns: The column of each parameter.
        units: For each row, the standard deviation at which the prior and a typical level's rows weigh the same.
        n_levels: For each row, the levels of its term.
        free_scales: A large change in each of the other parameters.
    """

    blocks: tuple[slice, ...]
    rows: Ints
    columns: Ints
    units: Floats
    n_levels: Ints
    free_scales: Floats

    @classmethod
    def of(cls, terms: Sequence[RandomTerm], total_weight: float, free_scales: Floats) -> Self:
        widths = [term.width for term in terms]
        blocks = tuple(slice(end - width, end) for width, end in zip(widths, accumulate(widths), strict=True))
        rows, columns = np.nonzero(block_diagonal([np.tri(width) for width in widths]))
        n_levels = np.repeat([term.n_levels for term in terms], widths)
        return cls(blocks, rows, columns, np.sqrt(n_levels / total_weight), n_levels, free_scales)


@frozen(eq=False)
class MixedParameters:
    """`axes` is every term's `U` and `lower` its `L`. The `free` parameters are fixed effects and a dispersion."""

    layout: Layout
    axes: Floats
    lower: Floats
    free: Floats

    @classmethod
    def of(cls, layout: Layout, roots: Sequence[Floats], free: Floats) -> Self:
        """The covariances of any roots, on their own axes."""
        axes, sizes, _ = zip(*map(np.linalg.svd, roots), strict=True)
        pivots = np.maximum(np.concatenate(sizes), LEAST_PIVOT * layout.units)
        return cls(layout, block_diagonal(axes), np.diag(pivots), free)

    @cached_property
    def roots(self) -> list[Floats]:
        root = self.axes @ self.lower
        return [root[block, block] for block in self.layout.blocks]

    @cached_property
    def vector(self) -> Floats:
        return np.concatenate([self.lower[self.layout.rows, self.layout.columns], self.free])

    @cached_property
    def scales(self) -> Floats:
        """A change in each parameter that is large, but within reach of a quadratic model."""
        by_row = np.hypot(self.lower.diagonal(), self.layout.units)
        return np.concatenate([by_row[self.layout.rows], self.layout.free_scales])

    @property
    def largest(self) -> float:
        """The largest pivot, in the layout's units."""
        return float((abs(self.lower.diagonal()) / self.layout.units).max())

    @property
    def is_unbounded(self) -> bool:
        return self.largest > GREATEST_PIVOT

    def at(self, vector: Floats) -> Self:
        """Other values, on the same axes."""
        layout, lower = self.layout, np.zeros(self.lower.shape)
        lower[layout.rows, layout.columns] = vector[: len(layout.rows)]
        pivots, least = lower.diagonal(), np.copysign(LEAST_PIVOT * layout.units, self.lower.diagonal())
        np.fill_diagonal(lower, np.where(abs(pivots) < abs(least), least, pivots))
        return evolve(self, lower=lower, free=vector[len(layout.rows) :])

    def pivoted(self) -> Self:
        """The same values, on new axes if the old ones have come to suit them badly."""
        rows, columns, pivots = self.layout.rows, self.layout.columns, abs(self.lower.diagonal())
        if (np.maximum(abs(self.lower[rows, columns]), pivots[rows]) > PIVOT_RATIO * pivots[columns]).any():
            return self.of(self.layout, self.roots, self.free)
        return self

    # A deviance gives its `slopes` in `Δ`, where a term's covariance is `Λ(I + Δ)Λ'`. These convert them.

    @cached_property
    def _inverse(self) -> Floats:
        return np.asarray(np.linalg.inv(self.lower))

    def gradient(self, slopes: Sequence[Floats]) -> Floats:
        """The gradient in the entries of `L`."""
        return 2 * (self._inverse.T @ block_diagonal(slopes))[self.layout.rows, self.layout.columns]

    def directions(self) -> Floats:
        """The derivative of all terms' `Δ`, as one matrix, in each entry of `L`."""
        layout = self.layout
        half = self._inverse.T[layout.rows, :, None] * np.eye(len(self.lower))[layout.columns, None, :]
        return np.asarray(half + half.swapaxes(1, 2))

    def bend(self, slopes: Sequence[Floats]) -> Floats:
        """The part of the Hessian in `L` that comes from the covariance being quadratic in it."""
        rows, columns = self.layout.rows, self.layout.columns
        in_covariance = self._inverse.T @ block_diagonal(slopes) @ self._inverse
        return np.asarray(2 * in_covariance[rows[:, None], rows] * (columns[:, None] == columns))
