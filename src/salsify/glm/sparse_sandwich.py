"""A robust covariance for a model whose largest factor is eliminated, with no matrix of all the coefficients."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from attrs import frozen

from salsify.core.arrays import Floats, Ints
from salsify.design.design import BLOCK_SIZE, FEWEST_ROWS
from salsify.glm.basis import ChangeOfBasis
from salsify.glm.influence import Influence
from salsify.glm.sandwich import cluster_correction, corrected_scores
from salsify.optimization.factorization import Root


class MeatTerm(NamedTuple):
    """`weight S'S`, where the sparse S has the summed score of each cluster as a row."""

    weight: float
    sums: Any

    @classmethod
    def of_rows(cls, influence: Influence, type: str) -> "MeatTerm":
        scores = scipy.sparse.diags_array(corrected_scores(influence, type)[0])
        return cls(1, scores @ scipy.sparse.csr_array(influence.design.compact()))

    @classmethod
    def of_clusters(cls, influence: Influence, type: str, groups: Ints, sign: int) -> "MeatTerm":
        scores = scipy.sparse.csr_array((influence.scores[0], (groups, np.arange(len(groups)))))
        weight = sign * cluster_correction(influence, type, scores.shape[0])
        return cls(weight, scores @ scipy.sparse.csr_array(influence.design.compact()))


@frozen(eq=False)
class SparseSandwich:
    """`V M V` on the original columns. The `bread` V and the `meat` M are those of the working ones."""

    bread: Root
    meat: Sequence[MeatTerm]
    change: ChangeOfBasis

    def _times_meat(self, rows: Floats) -> Floats:
        columns, step = np.ascontiguousarray(rows.T), max(8 * BLOCK_SIZE // max(len(rows), 1), FEWEST_ROWS)
        product = np.zeros(columns.shape)
        for weight, sums in self.meat:
            for some in (sums[start : start + step] for start in range(0, sums.shape[0], step)):
                product += weight * (some.T @ (some @ columns))
        return product.T

    def _times_bread(self, rows: Floats) -> Floats:
        working = self.change.combinations(rows)
        return np.asarray(working @ self.bread.dense.T @ self.bread.dense + working * self.bread.own**2)

    def of(self, rows: Floats) -> Floats:
        """The covariance of the combinations of coefficients in `rows`."""
        half = self._times_bread(rows)
        return self._times_meat(half) @ half.T

    def variances(self, rows: Floats) -> Floats:
        half = self._times_bread(rows)
        return np.asarray(np.einsum("ij,ij->i", self._times_meat(half), half))

    def diagonal(self) -> Floats:
        """With `V = D'D + O` and O diagonal, this is the diagonal of `D'(D M D')D + 2 D'(D M) O + O M O`."""
        dense, own = self.bread.dense, self.bread.own**2
        crossed = self._times_meat(dense)
        squares = sum(weight * (sums * sums).sum(axis=0) for weight, sums in self.meat)
        working = np.einsum("ij,ij->j", dense, crossed @ dense.T @ dense + 2 * crossed * own) + own**2 * squares
        variances: Floats = working / self.change.scaling.scale**2
        # An intercept also takes up the centres of the other columns.
        variances[0] = self.variances(np.eye(1, len(own)))[0]
        return variances
