"""Dense, standardised predictors, for the models that need them."""

from typing import Self

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats
from salsify.core.errors import FormulaError
from salsify.design.design import Design


def predictors_of(design: Design) -> Design:
    """The design without its intercept, which such a model supplies for itself."""
    if design.n_columns == design.intercept:
        raise FormulaError("The model needs at least one predictor.", "Add one to the formula.")
    return design.columns(np.arange(1, design.n_columns)) if design.intercept else design


@frozen(eq=False)
class Standardizer:
    """The mean and the standard deviation of each column. A constant column is only centred."""

    center: Floats
    scale: Floats

    @classmethod
    def learn(cls, x: Floats, weights: Floats | None, *, center: bool = True) -> Self:
        columns = x.reshape(len(x), -1).T
        means = np.array([np.average(column, weights=weights) if center else 0.0 for column in columns])
        spreads = np.sqrt(
            [np.average((c - mean) ** 2, weights=weights) for c, mean in zip(columns, means, strict=True)]
        )
        return cls(means, np.where(spreads > 1e-12 * np.abs(means), spreads, np.maximum(np.abs(means), 1)))

    def apply(self, x: Floats) -> Floats:
        centred = x - self.center
        centred /= self.scale
        return centred

    def undo(self, x: Floats) -> Floats:
        return x * self.scale + self.center


def with_matrix(design: Design, x: Floats) -> Design:
    """The design with this matrix in place of its columns."""
    return evolve(design, numeric=x.T, factors=(), layout=None)
