"""What a penalised fit minimises: a smooth loss of the linear predictor, such as a family's or Cox's."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple, Protocol

import numpy as np
from attrs import frozen

from salsify.core.arrays import Array, Floats, Ints, namespace, to_numpy, zeros
from salsify.glm.families import Multinomial, RowTerms
from salsify.glm.likelihood import Likelihood


class RowCurvature(Protocol):
    """A loss's Hessian in the linear predictor, or a positive semidefinite matrix close to it."""

    @property
    def diagonal(self) -> Floats:
        """In the shape of the linear predictor. It is only a preconditioner, so it may be rough."""

    def times(self, moves: Floats) -> Floats:
        """The product with a move of the linear predictor, or with each of a stack of them."""


class RowLoss(NamedTuple):
    """A loss summed over the rows with their weights, minus its gradient, and a function that gives its curvature."""

    value: float
    residual: Floats
    curvature: Callable[[], RowCurvature]


class Loss(Protocol):
    @property
    def n_predictors(self) -> int: ...

    def at(self, eta: Floats) -> RowLoss:
        """`eta` has a row for each linear predictor and a column for each row of the data, and includes the offset."""


@frozen(eq=False)
class DiagonalCurvature:
    diagonal: Floats

    def times(self, moves: Floats) -> Floats:
        return moves * self.diagonal


@frozen(eq=False)
class SoftmaxCurvature:
    """`w (diag(p) - p p')` for each row, where `p` is its probabilities and `weighted` is `w p`."""

    probabilities: Floats
    weighted: Floats

    @property
    def diagonal(self) -> Floats:
        return self.weighted * (1 - self.probabilities)

    @cached_property
    def _likeliest(self) -> tuple[Ints, Ints]:
        return self.probabilities.argmax(axis=0), np.arange(self.probabilities.shape[1])

    def times(self, moves: Floats) -> Floats:
        # Measured against the likeliest class, a probability near one loses no digits.
        products: Floats = moves - moves[..., *self._likeliest][..., None, :]
        products -= np.einsum("...ki,ki->...i", products, self.probabilities)[..., None, :]
        products *= self.weighted
        return products


@frozen(eq=False)
class FamilyLoss:
    """Half a likelihood's deviance. It is worked out in the likelihood's own array library, since torch's is faster."""

    likelihood: Likelihood

    @property
    def n_predictors(self) -> int:
        return self.likelihood.family.n_predictors

    def at(self, eta: Floats) -> RowLoss:
        likelihood = self.likelihood
        own = namespace(likelihood.outcome).asarray(eta)
        with np.errstate(all="ignore"):
            terms = likelihood.family.terms(likelihood.outcome, own)
            value = float(self._weighted(terms.loss).sum()) - likelihood.least_loss
            residual = self._weighted(terms.residual)
        if len(residual) > 1:
            # A row's residuals add up to zero. That gives the likeliest class's more exactly than one less its share.
            residual[eta.argmax(axis=0), np.arange(eta.shape[1])] -= residual.sum(axis=0)
        return RowLoss(value, residual, partial(self._curvature, own, terms))

    def _curvature(self, eta: Array, terms: RowTerms) -> RowCurvature:
        if isinstance(family := self.likelihood.family, Multinomial):
            probabilities = family.mean(eta)
            return SoftmaxCurvature(to_numpy(probabilities), self._weighted(probabilities))
        curvature = terms.curvature(0, 0)
        return DiagonalCurvature(self._weighted(zeros(eta.shape, eta) + 1 if curvature is None else curvature[None]))

    def _weighted(self, values: Array) -> Floats:
        weights = self.likelihood.design.weights
        return to_numpy(values if weights is None else values * weights)
