"""Each row's part in a fit: its residuals, its leverage and its share of the score."""

from functools import cached_property

import numpy as np
from attrs import frozen

from salsify.core.arrays import Array, Floats
from salsify.design.design import Design
from salsify.glm.families import RowTerms
from salsify.glm.likelihood import Likelihood, pearson_residuals
from salsify.optimization.factorization import Root, dense_matrix, factorize

# A row with a leverage this near one has a coefficient to itself, and its residual is only rounding.
FULL_LEVERAGE = 1 - 1e-10


def row_variances(design: Design, root: Root) -> Floats:
    """`x' V x` for each row `x` of the design, where `root` is that of V."""
    variances, has_own = np.empty(design.n_rows), root.own.any()
    for rows, block in design.blocks(len(root.dense)):
        variances[rows] = (block.dot(root.dense) ** 2).sum(axis=0)
        if has_own:
            variances[rows] += block.squared().dot(root.own[None] ** 2)[0]
    return variances


@frozen(eq=False)
class Influence:
    """The rows at some coefficients. All but `eta`, `scores` and `root` need a family with one linear predictor."""

    likelihood: Likelihood
    coef: Floats

    @property
    def design(self) -> Design:
        return self.likelihood.design

    @cached_property
    def prior_weights(self) -> Floats:
        return np.ones(self.design.n_rows) if self.design.weights is None else self.design.weights

    @cached_property
    def eta(self) -> Floats:
        return np.asarray(self.likelihood.linear_predictor(self.coef))

    @cached_property
    def _terms(self) -> RowTerms:
        with np.errstate(all="ignore"):
            return self.likelihood.family.terms(self.likelihood.outcome, self.eta)

    @cached_property
    def scores(self) -> Floats:
        """What multiplies each row of X in the score, for each linear predictor."""
        return np.asarray(self._terms.residual * self.prior_weights)

    @cached_property
    def working_weights(self) -> Floats:
        curvature = self._terms.curvature(0, 0)
        return self.prior_weights if curvature is None else self.prior_weights * curvature

    @cached_property
    def information(self) -> Array:
        return self.likelihood.at(self.coef).information

    @cached_property
    def root(self) -> Floats:
        """A lower triangular matrix, with `root' root` the inverse of the information. Missing where there is none."""
        factor = factorize(dense_matrix(self.information)) if self.coef.size else None
        return np.full((self.coef.size,) * 2, np.nan) if factor is None else factor.inverse_root().dense

    @cached_property
    def leverage(self) -> Floats:
        """The diagonal of the hat matrix."""
        if not self.coef.size or (factor := factorize(self.information)) is None:
            return np.full(self.design.n_rows, np.nan if self.coef.size else 0.0)
        leverage = row_variances(self.design, factor.inverse_root()) * self.working_weights
        return np.where(leverage > FULL_LEVERAGE, 1.0, leverage)

    @cached_property
    def _signs(self) -> Floats:
        return np.asarray(np.sign(self.likelihood.outcome - self.likelihood.family.mean(self.eta)[0]))

    @cached_property
    def pearson_residuals(self) -> Floats:
        sizes = np.abs(pearson_residuals(self._terms.residual[0], self._terms.curvature(0, 0)))
        return np.asarray(self._signs * sizes * np.sqrt(self.prior_weights))

    @cached_property
    def deviance_residuals(self) -> Floats:
        excess = self._terms.loss - self.likelihood.family.least_loss(self.likelihood.outcome)
        return np.asarray(self._signs * np.sqrt(2 * np.maximum(excess, 0) * self.prior_weights))
