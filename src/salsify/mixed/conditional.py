"""The likelihood of each row given its random effects, with any dispersion as a parameter on the log scale."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen
from scipy.special import betaln, digamma

from salsify.core.arrays import Floats
from salsify.glm.distributions import InverseGaussian
from salsify.glm.families import Family, Linked, family_of
from salsify.glm.links import LINKS, Power
from salsify.glm.problem import Glm

# A central difference of this relative size is right to about nine digits, and smooth to twelve.
DIFFERENCE = 1e-4


class ConditionalTerms(NamedTuple):
    """Row by row and weighted: minus the log-likelihood, minus its slope in the linear predictor, and its curvature."""

    loss: Floats
    score: Floats
    curvature: Floats


@frozen(eq=False)
class Conditional:
    """A family whose dispersion is one. The log-likelihood is `constant` less the rows' losses."""

    glm: Glm
    outcome: Floats
    weights: Floats
    log_dispersion: float = 0.0

    @cached_property
    def family(self) -> Family:
        # Laplace's approximation takes the observed curvature. Under a canonical link that is the expected one.
        return evolve(family, observed=True) if isinstance(family := family_of(self.problem), Linked) else family

    @property
    def problem(self) -> Glm:
        return self.glm

    @property
    def has_units(self) -> bool:
        """Whether the linear predictor is in the outcome's units, or a power of them."""
        return isinstance(LINKS[self.glm.link], Power)

    @cached_property
    def precisions(self) -> Floats:
        return self.weights

    def terms(self, eta: Floats) -> ConditionalTerms:
        loss, score, curvature = self.family.terms(self.outcome, eta[None])
        return ConditionalTerms(*(np.asarray(values) * self.precisions for values in (loss, score[0], curvature(0, 0))))

    def curvature_slope(self, eta: Floats) -> Floats:
        step = DIFFERENCE * abs(eta) if self.has_units else DIFFERENCE
        return (self.terms(eta + step).curvature - self.terms(eta - step).curvature) / (2 * step)

    def constant(self) -> tuple[float, float]:
        """The part of the log-likelihood that depends on the dispersion alone, and its slope."""
        return 0.0, 0.0

    def dispersion_slopes(self, eta: Floats, terms: ConditionalTerms) -> ConditionalTerms | None:
        """The derivative of each of the terms in the log of the dispersion, if that is a parameter."""
        return None


@frozen(eq=False)
class Dispersed(Conditional):
    """A Gaussian, gamma or inverse Gaussian outcome. Weights mean what they do in R's `logLik` of a `glm`."""

    @cached_property
    def precisions(self) -> Floats:
        return self.weights * math.exp(-self.log_dispersion)

    def constant(self) -> tuple[float, float]:
        total, logs = float(self.weights.sum()), math.log(2 * math.pi) + self.log_dispersion
        if self.glm.distribution.has_constant_variance:
            return float(np.log(self.weights).sum() - len(self.weights) * logs) / 2, -len(self.weights) / 2
        of_outcome = float(self.weights @ np.log(self.outcome))
        if isinstance(self.glm.distribution, InverseGaussian):
            return -(total * logs + 3 * of_outcome) / 2, -total / 2
        shape = math.exp(-self.log_dispersion)
        value = total * (shape * (math.log(shape) - 1) - math.lgamma(shape)) - of_outcome
        return value, total * shape * (float(digamma(shape)) - math.log(shape))

    def dispersion_slopes(self, eta: Floats, terms: ConditionalTerms) -> ConditionalTerms:
        return ConditionalTerms(-terms.loss, -terms.score, -terms.curvature)


@frozen(eq=False)
class Overdispersed(Conditional):
    """A negative binomial outcome, whose dispersion is `1 / theta`."""

    @property
    def problem(self) -> Glm:
        return evolve(self.glm, theta=math.exp(-self.log_dispersion))

    def constant(self) -> tuple[float, float]:
        theta, (counts, places) = self.problem.theta, np.unique(self.outcome, return_inverse=True)
        totals = np.bincount(places, self.weights)
        value = -totals @ (betaln(theta, counts + 1) + np.log(counts + theta) + counts * math.log(theta))
        return float(value), float(totals @ (counts - theta * (digamma(theta + counts) - digamma(theta))))

    def dispersion_slopes(self, eta: Floats, terms: ConditionalTerms) -> ConditionalTerms:
        theta, mean = self.problem.theta, LINKS[self.glm.link].inverse(eta)
        share = mean.value / (theta + mean.value)
        loss = self.weights * ((self.outcome + theta) * share - theta * np.log1p(mean.value / theta))
        curvature = terms.score * theta * mean.slope / (theta + mean.value) ** 2 - terms.curvature * share
        return ConditionalTerms(loss, -terms.score * share, curvature)
