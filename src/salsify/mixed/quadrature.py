"""The deviance of a model with one scalar random effect, by adaptive Gauss-Hermite quadrature (Liu and Pierce, 1994).

A level's likelihood is `s Σ w exp(z²/2 - f(u + s z))`, over the nodes `z` and weights `w` of a standard normal. `f`
is its penalised loss, `u` the mode of that, and `s⁻²` the curvature there. One node gives Laplace's approximation.
"""

import math
from functools import cached_property

import numpy as np
from attrs import frozen
from scipy.special import logsumexp

from salsify.core.arrays import Floats
from salsify.mixed.conditional import ConditionalTerms
from salsify.mixed.laplace import LaplaceDeviance, LaplaceEvaluation
from salsify.mixed.parameters import MixedParameters


@frozen(eq=False)
class QuadratureDeviance:
    laplace: LaplaceDeviance
    n_nodes: int

    @cached_property
    def _rule(self) -> tuple[Floats, Floats]:
        nodes, weights = np.polynomial.hermite_e.hermegauss(self.n_nodes)
        return nodes[:, None], (np.log(weights) + (nodes**2 - math.log(2 * math.pi)) / 2)[:, None]

    def __call__(self, parameters: MixedParameters, near: LaplaceEvaluation | None = None) -> LaplaceEvaluation | None:
        if (at := self.laplace(parameters, near)) is None:
            return None
        (nodes, log_weights), (term,) = self._rule, at.search.random.terms
        points = at.spherical + nodes * np.sqrt(at.precision.covariance.by_level[0][0, 0])
        losses = np.array([np.bincount(term.codes, at.search.at(point).terms.loss) for point in points])
        joint = log_weights - losses - points**2 / 2
        by_level = logsumexp(joint, axis=0)
        deviance = at.deviance - 2 * (at.modes.loss + by_level.sum())
        common = (parameters, at.precision, deviance, at.rounding, at.fixed, at.search, at.modes)
        return QuadratureEvaluation(*common, points, np.exp(joint - by_level))


@frozen(eq=False)
class QuadratureEvaluation(LaplaceEvaluation):
    """`points` has each level's spherical effect at each node, and `shares` that node's share of its likelihood."""

    points: Floats
    shares: Floats

    @cached_property
    def slopes(self) -> tuple[list[Floats], Floats]:
        search, codes = self.search, self.search.random.terms[0].codes
        score, loss_slope, pulls = np.zeros(len(codes)), 0.0, np.empty(self.points.shape)
        for node, (point, shares) in enumerate(zip(self.points, self.shares, strict=True)):
            _, eta, terms, _ = search.at(point)
            # A node whose means the family does not allow has no share, and no terms to speak of.
            weights = shares[codes]
            terms = ConditionalTerms(*(np.where(weights > 0, values, 0.0) for values in terms))
            score += weights * terms.score
            pulls[node] = search.from_rows(terms.score)
            if (moved := search.conditional.dispersion_slopes(eta, terms)) is not None:
                loss_slope += weights @ np.where(weights > 0, moved.loss, 0.0)
        # The nodes move with the mode and spread with the curvature, which matters as far as the rule is inexact.
        imbalance = self.shares * (self.points - pulls)
        in_modes = 2 * imbalance.sum(axis=0)
        in_log_det = 1 - (imbalance * (self.points - self.spherical)).sum(axis=0)
        shrinkage = in_log_det @ (1 - self.precision.covariance.by_level[0][0, 0])
        direct = shrinkage - (self.shares * pulls * self.points).sum() - in_modes @ self.spherical / 2
        in_curvature = in_log_det[codes] * self.precision.row_variances()
        return self.through_modes([np.array([[direct]])], score, loss_slope, in_curvature, in_modes)
