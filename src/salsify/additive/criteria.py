"""The criteria of smoothness, each on the scale of a deviance, with its gradient and Hessian.

The parameters are the log smoothing parameters. Under REML and ML an estimated log dispersion, or a negative
binomial's `log θ`, follows them.
"""

import math
from functools import cached_property

import numpy as np
from attrs import evolve, frozen
from scipy.special import digamma, gammaln, polygamma

from salsify.additive.derivatives import Expansion, Sensitivity
from salsify.additive.penalized import Deviance, Inverse
from salsify.additive.problem import Additive
from salsify.core.arrays import Floats
from salsify.design.design import Design
from salsify.glm.distributions import LARGE_SHAPE, Distribution, Gamma, InverseGaussian
from salsify.glm.inference import log_likelihood
from salsify.glm.theta import ThetaLikelihood


@frozen(eq=False)
class Criterion:
    """The design's first `n_free` columns have no penalty."""

    problem: Additive
    design: Design
    n_free: int

    @property
    def has_dispersion(self) -> bool:
        """Whether the log dispersion is the last parameter."""
        return self.problem.glm.has_dispersion and self.problem.method != "GCV.Cp"

    def at(self, fit: Sensitivity, parameters: Floats) -> Expansion | None:
        """None where it is not defined. The Hessian's entries for `log θ` are left at zero."""
        if self.problem.method == "GCV.Cp":
            return self._prediction_error(fit)
        return self._marginal_likelihood(fit, parameters[-1] if self.has_dispersion else 0.0)

    def _prediction_error(self, fit: Sensitivity) -> Expansion | None:
        """`D + 2 gamma τ` with a known dispersion, and otherwise `n log GCV`, where `GCV = n D / (n - gamma τ)²`."""
        deviance, df, n, gamma = fit.deviance(), fit.degrees_of_freedom(), self.design.n_rows, self.problem.gamma
        if df is None:
            return None
        if not self.problem.glm.has_dispersion:
            return _blend((1, deviance), (2 * gamma, df))
        left = Expansion(n - gamma * df.value, -gamma * df.gradient, -gamma * df.hessian)
        if not min(left.value, deviance.value) > 0:
            return None
        total = _blend((n, _logarithm(deviance)), (-2 * n, _logarithm(left)))
        return total._replace(value=total.value + n * math.log(n))

    def _marginal_likelihood(self, fit: Sensitivity, log_dispersion: float) -> Expansion | None:
        """Laplace's approximation, `((D + b' S b) / φ - 2 l(φ)) / gamma + log |H| - log |S| - m log(2π φ / gamma)`.

        `l` is the log-likelihood of a perfect fit. REML integrates over the `m` free coefficients too. ML does not,
        so its `m` is zero and its `H` is the block of the penalised columns.
        """
        gamma, is_reml, penalized = self.problem.gamma, self.problem.method == "REML", fit.fit
        inverse = penalized.inverse
        if not is_reml:
            block = Inverse.of(penalized.information + np.diag(penalized.penalty), self.n_free)
            assert block is not None
            inverse = block
        weight, deviance = math.exp(-log_dispersion) / gamma, fit.penalized_deviance()
        leverages, n_integrated = fit.leverages(inverse.root), self.n_free if is_reml else 0
        value, gradient, hessian = _blend(
            (weight, deviance), (1, fit.log_determinant(inverse, leverages)), (-1, fit.penalty_log_determinant())
        )
        value -= n_integrated * (log_dispersion + math.log(2 * math.pi / gamma))
        if self.has_dispersion:
            perfect, slope, bend = self._perfect_fit(log_dispersion) * (2 / gamma)
            border = np.append(-weight * deviance.gradient, weight * deviance.value - bend)
            slope = -weight * deviance.value - slope - n_integrated
            return Expansion(value - perfect, np.append(gradient, slope), bordered(hessian, border))
        if self.problem.glm.distribution.has_theta:
            perfect, slope = _by_theta(fit)
            slope = fit.log_determinant_by_theta(leverages) - 2 * slope / gamma
            hessian = bordered(hessian, np.zeros(len(hessian) + 1))
            return Expansion(value - 2 * perfect / gamma, np.append(gradient, slope), hessian)
        return Expansion(value, gradient, hessian)

    @cached_property
    def _weights(self) -> tuple[Floats, Floats]:
        """The distinct case weights, and how many rows have each."""
        if self.design.weights is None:
            return np.ones(1), np.full(1, float(self.design.n_rows))
        weights, counts = np.unique(self.design.weights, return_counts=True)
        return weights, counts.astype(np.float64)

    @cached_property
    def _constant(self) -> float:
        """The part of `_perfect_fit` that is made of the outcome alone."""
        glm, y = self.problem.glm, np.asarray(self.design.outcome)
        if glm.quasi:
            return len(y) * math.log(2 * math.pi) / 2
        powers: dict[Distribution, float] = {Gamma(): 1.0, InverseGaussian(): 1.5}
        return -powers[glm.distribution] * float(np.log(y).sum()) if glm.distribution in powers else 0.0

    def _perfect_fit(self, log_dispersion: float) -> Floats:
        """`l(φ)`, and its first two derivatives in `log φ`. All families but the gamma have the normal's form."""
        weights, counts = self._weights
        shapes = weights / math.exp(log_dispersion)
        terms = np.array([np.log(shapes / (2 * math.pi)) / 2, np.full_like(shapes, -0.5), np.zeros_like(shapes)])
        if isinstance(self.problem.glm.distribution, Gamma):
            slopes = shapes * (digamma(shapes) - np.log(shapes))
            bends = shapes * (1 - shapes * polygamma(1, shapes)) - slopes
            terms = np.where(
                shapes < LARGE_SHAPE, [shapes * (np.log(shapes) - 1) - gammaln(shapes), slopes, bends], terms
            )
        return np.asarray(terms @ counts + [self._constant, 0, 0])


def _by_theta(fit: Sensitivity) -> tuple[float, float]:
    """The log-likelihood of a perfect fit, and the slope in `log θ` of this fit's."""
    source, point = fit.source, evolve(fit.fit.point, coef=fit.fit.coef[None])
    assert isinstance(source, Deviance)
    perfect = log_likelihood(source.glm, source.expected, point.solution("converged", 0), None) + point.deviance / 2
    return perfect, source.glm.theta * ThetaLikelihood.of(source.expected, point.coef).score(source.glm.theta)


def _blend(*parts: tuple[float, Expansion]) -> Expansion:
    return Expansion(*(sum(weight * part[order] for weight, part in parts) for order in range(3)))  # type: ignore[arg-type]


def _logarithm(part: Expansion) -> Expansion:
    gradient = part.gradient / part.value
    return Expansion(math.log(part.value), gradient, part.hessian / part.value - np.outer(gradient, gradient))


def bordered(matrix: Floats, border: Floats) -> Floats:
    """The matrix with `border` as a further row and column."""
    larger = np.empty((len(border), len(border)))
    larger[:-1, :-1], larger[-1], larger[:, -1] = matrix, border, border
    return larger
