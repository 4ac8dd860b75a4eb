"""The core: rows go through the fit, and weighted sums of their predictions come out with their gradients."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import scipy.sparse
from attrs import evolve, frozen

from salsify.core.arrays import Floats, Ints
from salsify.design.design import Design
from salsify.effects.model import LinearPredictor, Scale
from salsify.inference.coefficients import Coefficients
from salsify.inference.hypotheses import partial_derivatives


@frozen(eq=False)
class Estimates:
    """Some quantities, with what their uncertainty comes from.

    Attributes:
        draws: A row of the quantities for each draw of a Bayesian model. Any other model has one row.
        gradient: A row of derivatives in the coefficients for each quantity, if the model has a covariance.
    """

    draws: Floats
    gradient: Floats | None = None

    @classmethod
    def joined(cls, parts: Sequence["Estimates"]) -> Self:
        gradients = [part.gradient for part in parts if part.gradient is not None]
        draws = np.concatenate([part.draws for part in parts], axis=1)
        return cls(draws, np.concatenate(gradients) if gradients else None)

    def __len__(self) -> int:
        return int(self.draws.shape[1])

    def __add__(self, other: "Estimates") -> "Estimates":
        if self.gradient is None or other.gradient is None:
            return Estimates(self.draws + other.draws)
        return Estimates(self.draws + other.draws, self.gradient + other.gradient)

    @property
    def values(self) -> Floats:
        return np.asarray(self.draws.mean(axis=0))

    def take(self, places: Ints) -> "Estimates":
        return Estimates(self.draws[:, places], None if self.gradient is None else self.gradient[places])

    def combined(self, weights: Any) -> "Estimates":
        """A weighted sum of the quantities for each row of a dense or sparse matrix."""
        return Estimates((weights @ self.draws.T).T, None if self.gradient is None else weights @ self.gradient)

    def compared(self, other: "Estimates", function: Callable[[Any, Any], Any]) -> "Estimates":
        """`function(self, other)` for each quantity, with its gradient by the chain rule."""
        with np.errstate(all="ignore"):
            draws = function(self.draws, other.draws)
            if self.gradient is None or other.gradient is None:
                return Estimates(draws)
            in_own, in_other = partial_derivatives(function, self.draws[0], other.draws[0])
            return Estimates(draws, in_own[:, None] * self.gradient + in_other[:, None] * other.gradient)


@frozen(eq=False)
class Averaging:
    """Which average each row belongs to, and its weight in it."""

    codes: Ints
    weights: Floats
    n_averages: int

    @classmethod
    def of(cls, codes: Ints, weights: Floats | None, n_averages: int) -> Self:
        """With the weights scaled to a sum of one in each average."""
        weights = np.ones(len(codes)) if weights is None else weights
        with np.errstate(all="ignore"):
            return cls(codes, weights / np.bincount(codes, weights, n_averages)[codes], n_averages)

    @classmethod
    def each_row(cls, n_rows: int) -> Self:
        return cls(np.arange(n_rows), np.ones(n_rows), n_rows)

    def rows(self, index: slice | Ints) -> Self:
        return evolve(self, codes=self.codes[index], weights=self.weights[index])

    def matrix(self) -> Any:
        """The averages by the rows, with each row's weight."""
        n_rows = len(self.codes)
        entries = (self.weights, self.codes, np.arange(n_rows + 1))
        return scipy.sparse.csc_array(entries, shape=(self.n_averages, n_rows))

    def sums(self, values: Floats) -> Floats:
        """The averages of draws by groups by rows, as draws by each group's averages."""
        by_row = values.reshape(values.shape[0] * values.shape[1], values.shape[2])
        sums = by_row @ self.weights if self.n_averages == 1 else (self.matrix() @ by_row.T).T
        return np.asarray(sums.reshape(len(values), -1))


@frozen(eq=False)
class RowPredictions:
    """What a model predicts for some rows, as draws by groups by rows. `groups` is empty if there is only one."""

    values: Floats
    groups: tuple[str, ...]

    def gradient(self, averaging: Averaging, factors: Floats | float = 1.0) -> Floats | None:
        """The gradient of each group's averages of the values, each times a factor for its group and row."""
        return None

    def averaged(self, averaging: Averaging) -> Estimates:
        return Estimates(averaging.sums(self.values), self.gradient(averaging))


@frozen(eq=False)
class LinearRowPredictions(RowPredictions):
    """Those of a `LinearModel`. The predictors are those of the rows in `kept`, which a recipe did not drop."""

    predictors: Sequence[LinearPredictor]
    derivatives: Floats
    kept: Ints | slice
    n_coefficients: int

    @classmethod
    def of(
        cls, scale: Scale, coefficients: Coefficients, predictors: Sequence[LinearPredictor], kept: Ints | None, n: int
    ) -> Self:
        rows = slice(None) if kept is None else kept
        with np.errstate(all="ignore"):
            eta = np.array([_value_of(predictor, coefficients) for predictor in predictors])
            values = np.full((1, max(len(scale.groups), 1), n), np.nan)
            values[0][:, rows] = np.where(np.isnan(eta).any(axis=0), np.nan, scale.values(eta))
            return cls(values, scale.groups, predictors, scale.derivatives(eta), rows, len(coefficients.values))

    def gradient(self, averaging: Averaging, factors: Floats | float = 1.0) -> Floats:
        averaging, n_groups = averaging.rows(self.kept), len(self.derivatives)
        factors = np.broadcast_to(factors, self.values.shape[1:])[:, self.kept]
        gradient = np.zeros((n_groups, averaging.n_averages, self.n_coefficients))
        with np.errstate(all="ignore"):
            for place, predictor in enumerate(self.predictors):
                weights = factors * self.derivatives[:, place]
                gradient[:, :, predictor.places] += _column_sums(predictor.design, averaging, weights)
        return gradient.reshape(-1, self.n_coefficients)


def _value_of(predictor: LinearPredictor, coefficients: Coefficients) -> Floats:
    design = predictor.design
    eta: Floats = design.dot(coefficients.filled[predictor.places][None])[0]
    eta = eta if design.offset is None else eta + design.offset
    return eta if predictor.incomplete is None else np.where(predictor.incomplete, np.nan, eta)


def _column_sums(design: Design, averaging: Averaging, factors: Floats) -> Floats:
    """For each row of factors, the weighted sums of the model matrix's rows in each average."""
    weights = factors * averaging.weights
    if averaging.n_averages == 1:
        return np.asarray(design.t_dot(weights)[:, None])
    return np.array([design.sums_by(averaging.codes, averaging.n_averages, own).T for own in weights])
