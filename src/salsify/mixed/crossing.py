"""The sparse matrix between the levels of a nested term and the crossed effects that each level meets."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from attrs import frozen
from scipy.linalg.blas import dsyrk

from salsify.core.arrays import Floats, Ints
from salsify.mixed.stacks import sum_by

# A level that meets more than this share of the crossed effects costs less as a dense row.
DENSE_SHARE = 1 / 16
# Below this many crossed effects every level does.
FEW_EFFECTS = 64
# The numbers in one batch of levels, which bounds the memory.
BATCH_SIZE = 2**18


@frozen(eq=False)
class SparseBatch:
    """Levels that meet equally many effects, with a row of `cells` and of `effects` for each."""

    cells: Ints
    effects: Ints

    def _pairs(self, size: int) -> Ints:
        return self.effects[:, :, None] * size + self.effects[:, None, :]

    def subtract_gram(self, total: Floats, values: Floats) -> None:
        rows = values[:, self.cells]
        products = np.einsum("kga,kgb->gab", rows, rows)
        np.subtract.at(total.reshape(-1), self._pairs(len(total)).ravel(), products.ravel())

    def times(self, values: Floats, matrix: Floats) -> Floats:
        blocks = matrix.reshape(-1).take(self._pairs(len(matrix)))
        return np.asarray(values[:, self.cells].swapaxes(0, 1) @ blocks).swapaxes(0, 1)


@frozen(eq=False)
class DenseBatch:
    """Levels whose rows are spelt out. `places` has each of their cells' place in those rows, laid end to end."""

    cells: Ints
    places: Ints
    n_levels: int

    def _rows(self, values: Floats, size: int) -> Floats:
        rows = np.zeros((len(values), self.n_levels * size))
        rows[:, self.places] = values[:, self.cells]
        return rows.reshape(-1, size)

    def subtract_gram(self, total: Floats, values: Floats) -> None:
        dsyrk(-1.0, self._rows(values, len(total)).T, beta=1.0, c=total.T, lower=True, overwrite_c=True)

    def times(self, values: Floats, matrix: Floats) -> Floats:
        return (self._rows(values, len(matrix)) @ matrix).reshape(len(values), -1).take(self.places, axis=1)


@frozen(eq=False)
class Crossing:
    """The cells of a sparse matrix `B`, sorted by level. Its `values` have a row for each effect of a level."""

    levels: Ints
    effects: Ints
    n_levels: int
    n_effects: int
    batches: tuple[SparseBatch | DenseBatch, ...]

    @classmethod
    def of(cls, levels: Ints, effects: Ints, n_levels: int, n_effects: int) -> tuple[Self, Ints]:
        """The distinct pairs of a level and an effect, and the cell of each pair that was given."""
        pairs = levels * n_effects + effects
        keys, cells = np.unique(pairs.ravel(), return_inverse=True)
        levels, effects = np.divmod(keys, n_effects)
        batches = tuple(_batches(np.bincount(levels, minlength=n_levels), effects, n_effects))
        return cls(levels, effects, n_levels, n_effects, batches), cells.reshape(pairs.shape)

    def at_cells(self, by_level: Floats) -> Floats:
        return by_level.take(self.levels, axis=-1)

    def by_level(self, by_cell: Floats) -> Floats:
        return sum_by(by_cell, self.levels, self.n_levels)

    def dot(self, values: Floats, vectors: Floats) -> Floats:
        """`B v` for each row `v` of `vectors`."""
        return np.array([self.by_level(values * vector[self.effects]) for vector in vectors])

    def t_dot(self, values: Floats, vectors: Floats) -> Floats:
        """`B' v` for each `v` of `vectors`."""
        by_cell = (np.einsum("kc,kc->c", values, self.at_cells(vector)) for vector in vectors)
        return np.array([np.bincount(self.effects, products, self.n_effects) for products in by_cell])

    def subtract_gram(self, total: Floats, values: Floats) -> None:
        """Subtract `B'B` from the upper triangle of `total`."""
        for batch in self.batches:
            batch.subtract_gram(total, values)

    def times(self, values: Floats, matrix: Floats) -> Floats:
        """`B @ matrix`, at the cells of `B` alone."""
        products = np.empty(values.shape)
        for batch in self.batches:
            products[:, batch.cells] = batch.times(values, matrix)
        return products


def _batches(counts: Ints, effects: Ints, n_effects: int) -> Iterator[SparseBatch | DenseBatch]:
    starts = np.cumsum(counts) - counts
    is_dense = (counts > DENSE_SHARE * n_effects) | (n_effects < FEW_EFFECTS)
    for count in np.unique(counts[~is_dense]):
        for levels in _runs(np.flatnonzero(counts == count), BATCH_SIZE // count**2):
            cells = starts[levels, None] + np.arange(count)
            yield SparseBatch(cells, effects[cells])
    # Dense rows come with a dense square of that width, so they may take as much memory.
    for levels in _runs(np.flatnonzero(is_dense), max(BATCH_SIZE // n_effects, n_effects // 4)):
        sizes = counts[levels]
        cells = np.repeat(starts[levels] - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
        yield DenseBatch(cells, np.repeat(np.arange(len(levels)) * n_effects, sizes) + effects[cells], len(levels))


def _runs(levels: Ints, length: int) -> list[Ints]:
    length = max(length, 1)
    return [levels[start : start + length] for start in range(0, len(levels), length)]
