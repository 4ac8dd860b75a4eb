"""The moments of a column in one pass, kept as a Gauss quadrature, which holds the digits that sums of powers lose."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from attrs import frozen
from scipy.linalg import eigh_tridiagonal

from salsify.core.arrays import Floats
from salsify.formula.library import Recurrence
from salsify.partitions.summary import PartitionedNumbers


@frozen(eq=False)
class Moments:
    """`size` weighted points, over which a polynomial of degree below `2 size` sums as it does over the column."""

    size: int
    points: Floats
    weights: Floats
    total: float
    count: int
    n_missing: int

    @classmethod
    def of(cls, column: Floats, size: int) -> Self:
        present, finite = column[~np.isnan(column)], column[np.isfinite(column)]
        points = _compressed(finite, np.ones(len(finite)), size)
        return cls(size, *points, float(present.sum()), len(present), len(column) - len(present))

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        points, weights = (np.concatenate([getattr(part, name) for part in parts]) for name in ("points", "weights"))
        sums = (sum(getattr(part, name) for part in parts) for name in ("total", "count", "n_missing"))
        return cls(parts[0].size, *_compressed(points, weights, parts[0].size), *sums)

    @property
    def mean(self) -> float:
        return self.total / self.count

    def squares_about(self, center: float) -> float:
        return float(self.weights @ (self.points - center) ** 2)

    @property
    def variance(self) -> float:
        return self.squares_about(self.mean) / (self.count - 1) if self.count > 1 else np.nan

    def recurrence(self) -> Recurrence:
        """The centres and squared norms of the orthogonal polynomials, up to degree `size - 1`."""
        centres, links = _lanczos(self.points, self.weights, self.size)
        return tuple(centres[:-1].tolist()), tuple(np.cumprod([self.count, *links**2]).tolist())


def moments_of(numbers: PartitionedNumbers, size: int) -> list[Moments]:
    """Those of each column."""
    return numbers.reduce(
        lambda columns: [Moments.of(column, size) for column in columns],
        lambda shares: [Moments.merged(parts) for parts in zip(*shares, strict=True)],
    )


def _compressed(points: Floats, weights: Floats, size: int) -> tuple[Floats, Floats]:
    points, places = np.unique(points, return_inverse=True)
    weights = np.bincount(places, weights).astype(np.float64)
    if len(points) <= size:
        return points, weights
    nodes, vectors = eigh_tridiagonal(*_lanczos(points, weights, size))
    return np.asarray(nodes, dtype=np.float64), vectors[0] ** 2 * weights.sum()


def _lanczos(points: Floats, weights: Floats, size: int) -> tuple[Floats, Floats]:
    """The two diagonals of the Jacobi matrix. Projecting twice keeps the polynomials orthogonal to full precision."""
    middle = np.average(points, weights=weights)
    axes, centres, links = np.zeros((size, len(points))), np.zeros(size), np.zeros(size)
    rest = np.sqrt(weights)
    for degree in range(size):
        for _ in range(2):
            rest = rest - (axes[:degree] @ rest) @ axes[:degree]
        links[degree] = np.linalg.norm(rest)
        axes[degree] = rest / (links[degree] or 1)
        rest = (points - middle) * axes[degree]
        centres[degree] = middle + rest @ axes[degree]
    return centres, links[1:]
