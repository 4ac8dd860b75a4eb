"""A design's columns, held so that a few can be taken out and multiplied at a cost that follows their nonzeros."""

from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
import scipy.sparse
from attrs import evolve, frozen

from salsify.core.arrays import Floats, Ints
from salsify.design.block import FactorTerm
from salsify.design.design import Design

Sparse: TypeAlias = "scipy.sparse.csr_array[Any]"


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
        parts = [(scipy.sparse.csr_array((0, design.n_rows)), np.zeros(0)), *map(_shifted, design.factors)]
        sparse = scipy.sparse.csr_array(scipy.sparse.vstack([matrix for matrix, _ in parts], format="csr"))
        scale = np.ones(design.n_columns) if design.scale is None else design.scale
        shift = np.concatenate([shift for _, shift in parts])
        return cls(np.asarray(design.packed().numeric), sparse, shift, design.places, scale)

    def __len__(self) -> int:
        return len(self.places)

    @property
    def n_rows(self) -> int:
        return int(self.dense.shape[1])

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
    def _transposed(self) -> Any:
        return self.sparse.T

    @cached_property
    def _squared(self) -> "Columns":
        entries = self.sparse.data * (self.sparse.data + 2 * np.repeat(self.shift, np.diff(self.sparse.indptr)))
        sparse = scipy.sparse.csr_array((entries, self.sparse.indices, self.sparse.indptr), shape=self.sparse.shape)
        return Columns(np.square(self.dense), sparse, self.shift**2, self.places, self.scale**2)

    def dot(self, coef: Floats) -> Floats:
        """`X b` for each row `b` of `coef`."""
        stored = np.zeros((len(coef), len(self.dense) + len(self.shift)))
        stored[:, self.places] = coef * self.scale
        of_dense, of_sparse = stored[:, : len(self.dense)], stored[:, len(self.dense) :]
        products = np.dot(of_dense.astype(self.dense.dtype), self.dense)
        if not len(self.shift):
            return np.asarray(products, dtype=np.float64)
        total: Floats = np.ascontiguousarray((self._transposed @ of_sparse.T).T)
        total += products
        if self.shift.any():
            total += (of_sparse @ self.shift)[:, None]
        return total

    def t_dot(self, values: Floats) -> Floats:
        """`X' v` for each row `v` of `values`."""
        stored = self.dense @ values.astype(self.dense.dtype, copy=False).T
        if len(self.shift):
            of_sparse = self.sparse @ values.T
            if self.shift.any():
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
        stored = np.concatenate([chosen.dense, chosen.sparse.toarray() + chosen.shift[:, None]])
        return np.asarray(stored[chosen.places] * chosen.scale[:, None])


def _shifted(term: FactorTerm) -> tuple[Sparse, Floats]:
    """A factor's columns, each less the value that most levels have, and those values."""
    shift = np.zeros(term.width)
    if term.contrast is not None:
        shift = np.median(term.contrast, axis=0) if term.multiplier is None else shift
        term = evolve(term, contrast=scipy.sparse.csr_array(term.contrast - shift))
    return scipy.sparse.csr_array(term.sparse().T), shift
