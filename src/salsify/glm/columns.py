"""A design's columns, held so that a few can be taken out and multiplied at a cost that follows their nonzeros."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse
from attrs import evolve, frozen

from salsify.core.arrays import Floats, Ints, Mask
from salsify.data.sparse import Sparse
from salsify.design.block import FactorTerm
from salsify.design.design import Design


@frozen(eq=False)
class Columns:
    """The matrix X', with a row for each column of X.

    Attributes:
        dense: The columns that are stored in full.
        sparse: The others, each less its `shift`.
        shift: What is added to every entry of a sparse column, so that a centred indicator stays sparse.
        places: For each column, its place among the dense ones followed by the sparse ones.
        scale: What each column is multiplied by.
    """

    dense: Floats
    sparse: Sparse
    shift: Floats
    places: Ints
    scale: Floats

    @classmethod
    def of(cls, design: Design) -> Self:
        dense, places = np.asarray(design.packed().numeric), design.places
        parts = [(scipy.sparse.csr_array((0, design.n_rows)), np.zeros(0)), *map(_shifted, design.factors)]
        if design.intercept and design.factors and dense[1:].size <= sum(matrix.nnz for matrix, _ in parts):
            # Where most entries are sparse all may as well be, and the intercept is then a shift of an empty column.
            others = scipy.sparse.csr_array(dense[1:]), np.zeros(len(dense) - 1)
            dense, parts[:1] = dense[:0], [(scipy.sparse.csr_array((1, design.n_rows)), np.ones(1)), others]
        sparse = scipy.sparse.csr_array(scipy.sparse.vstack([matrix for matrix, _ in parts], format="csr"))
        scale = np.ones(design.n_columns) if design.scale is None else design.scale
        return cls(dense, sparse, np.concatenate([shift for _, shift in parts]), places, scale)

    def __len__(self) -> int:
        return len(self.places)

    @property
    def n_rows(self) -> int:
        return int(self.dense.shape[1])

    @property
    def n_entries(self) -> int:
        return int(self.dense.size + self.sparse.nnz)

    @property
    def is_sparse_with_intercept(self) -> bool:
        """Whether no column is dense, and the first is all ones."""
        return (
            not len(self.dense) and self.places[0] == self.sparse.indptr[1] == 0 and self.shift[0] == self.scale[0] == 1
        )

    def take(self, index: Ints) -> "Columns":
        """A copy of some columns."""
        stored, places = np.unique(self.places[index], return_inverse=True)
        in_dense, in_sparse = np.split(stored, [np.searchsorted(stored, len(self.dense))])
        in_sparse = in_sparse - len(self.dense)
        sparse = self.sparse[in_sparse] if len(self.shift) else self.sparse
        return Columns(self.dense[in_dense], sparse, self.shift[in_sparse], places, self.scale[index])

    @cached_property
    def rounded(self) -> "Columns":
        """With dense columns in single precision, whose products take half the time."""
        return evolve(self, dense=self.dense.astype(np.float32))

    @cached_property
    def _is_shifted(self) -> bool:
        return bool(self.shift.any())

    @cached_property
    def _transposed(self) -> Any:
        return self.sparse.T

    @cached_property
    def _squared(self) -> "Columns":
        entries = np.repeat(2 * self.shift, np.diff(self.sparse.indptr))
        entries += self.sparse.data
        entries *= self.sparse.data
        sparse = scipy.sparse.csr_array((entries, self.sparse.indices, self.sparse.indptr), shape=self.sparse.shape)
        return Columns(np.square(self.dense), sparse, self.shift**2, self.places, self.scale**2)

    def dot(self, coef: Floats) -> Floats:
        """`X b` for each row `b` of `coef`."""
        stored = np.zeros((len(coef), len(self.dense) + len(self.shift)))
        stored[:, self.places] = coef * self.scale
        of_dense, of_sparse = stored[:, : len(self.dense)], stored[:, len(self.dense) :]
        if not len(self.shift):
            return np.asarray(of_dense.astype(self.dense.dtype) @ self.dense, dtype=np.float64)
        total: Floats = np.ascontiguousarray((self._transposed @ of_sparse.T).T)
        if len(self.dense):
            total += np.dot(of_dense.astype(self.dense.dtype), self.dense)
        if self._is_shifted:
            total += (of_sparse @ self.shift)[:, None]
        return total

    def t_dot(self, values: Floats) -> Floats:
        """`X' v` for each row `v` of `values`."""
        stored = np.zeros((0, len(values)))
        if len(self.dense):
            stored = self.dense @ values.astype(self.dense.dtype, copy=False).T
        if len(self.shift):
            of_sparse = self.sparse @ values.T
            if self._is_shifted:
                of_sparse += np.outer(self.shift, values.sum(axis=1))
            stored = np.concatenate([stored, of_sparse])
        return np.asarray(stored.T.take(self.places, axis=1) * self.scale)

    def squares(self, weights: Floats) -> Floats:
        """The diagonal of `X' W X` for each row of `weights`."""
        return self._squared.t_dot(weights)

    def row_products(self, weights: Floats) -> Floats:
        """`X diag(weights) X'`, which has a row and a column for each row of the data."""
        roots = np.zeros(len(self.dense) + len(self.shift))
        roots[self.places] = self.scale * np.sqrt(weights)
        of_dense, of_sparse = np.split(roots, [len(self.dense)])
        dense, sparse = self.dense * of_dense[:, None], scipy.sparse.diags_array(of_sparse) @ self.sparse
        shift = self.shift * of_sparse
        cross = shift @ sparse + shift @ shift / 2
        return np.asarray(dense.T @ dense + (sparse.T @ sparse).toarray() + cross + cross[:, None])

    def spelt_out(self, index: Ints) -> Floats:
        """Some columns in full."""
        chosen = self.take(index)
        stored = chosen.dense
        if len(chosen.shift):
            stored = np.concatenate([stored, chosen.sparse.toarray() + chosen.shift[:, None]])
        return np.asarray(stored[chosen.places] * chosen.scale[:, None])


@frozen(eq=False)
class ColumnsByPredictor:
    """For each linear predictor its own few of the columns, which multiply faster than all of them for all."""

    parts: list[tuple[Ints, Columns]]
    n_columns: int

    @classmethod
    def of(cls, columns: Columns, chosen: Mask) -> Self:
        return cls([(index, columns.take(index)) for index in map(np.flatnonzero, chosen)], len(columns))

    def dot(self, coef: Floats) -> Floats:
        return np.concatenate([own.dot(row[None, index]) for row, (index, own) in zip(coef, self.parts, strict=True)])

    def t_dot(self, values: Floats) -> Floats:
        """The products with the columns that were left out are given as zero."""
        products = np.zeros((len(values), self.n_columns))
        for place, (index, own) in enumerate(self.parts):
            products[place, index] = own.t_dot(values[place : place + 1])[0]
        return products


def _shifted(term: FactorTerm) -> tuple[Sparse, Floats]:
    """A factor's columns, each less the value that most levels have, and those values."""
    if not isinstance(term.contrast, np.ndarray):
        return scipy.sparse.csr_array(term.sparse().T), np.zeros(term.width)
    shift = np.median(term.contrast, axis=0) if term.multiplier is None else np.zeros(term.width)
    indicators = FactorTerm(term.codes + 1, term.n_codes, None, term.multiplier).sparse()
    return scipy.sparse.csr_array((indicators @ scipy.sparse.csr_array(term.contrast - shift)).T), shift
