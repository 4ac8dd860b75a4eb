"""A ridge on more columns than rows, as one on as many columns as rows.

The solution lies in the span of the rows. With the penalised columns `X = U S V'`, a ridge on `U S` with coefficients
`g` is the same problem for any loss, and `b = V g`. `U` and `S` come from the eigenvectors of `X X'`.
"""

from typing import Self

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats
from salsify.design.design import Design
from salsify.glm.columns import Columns

# With more rows, the eigenvectors cost more than conjugate gradients on the columns as they are.
MOST_ROWS = 2_500


def has_smaller_dual(design: Design, weights: Floats) -> bool:
    return design.n_rows < min(int(np.count_nonzero(weights)), MOST_ROWS)


@frozen(eq=False)
class DualRidge:
    """`design` has the free columns and then `U S`, with `weights` for the penalty. `axes` is `(U / S)'`."""

    design: Design
    weights: Floats
    columns: Columns
    original_weights: Floats
    axes: Floats

    @classmethod
    def of(cls, design: Design, weights: Floats) -> Self:
        columns, is_free = Columns.of(design), weights == 0
        squares, vectors = np.linalg.eigh(columns.row_products(_inverse(weights)))
        kept = squares > design.n_rows * np.finfo(float).eps * squares[-1]
        vectors, roots = vectors.T[kept], np.sqrt(squares[kept, None])
        numeric = np.concatenate([columns.spelt_out(np.flatnonzero(is_free)), vectors * roots])
        names = ("",) * len(numeric)
        smaller = evolve(design, names=names, numeric=numeric, factors=(), layout=None, scale=None)
        return cls(smaller, 1.0 * (np.arange(len(numeric)) >= is_free.sum()), columns, weights, vectors / roots)

    def to_original(self, coef: Floats) -> Floats:
        """The coefficients of the original columns, for each row of `coef`."""
        original = self.columns.t_dot(coef[:, self.weights > 0] @ self.axes) * _inverse(self.original_weights)
        original[:, self.original_weights == 0] = coef[:, self.weights == 0]
        return original


def _inverse(weights: Floats) -> Floats:
    return np.divide(1, weights, out=np.zeros(len(weights)), where=weights > 0)
