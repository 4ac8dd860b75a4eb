"""The families' mathematics. `eta` has a row for each linear predictor and a column for each row of the data."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from attrs import frozen

from salsify.core.arrays import Array, expit, namespace, positive_part, xlogy, zeros
from salsify.glm.distributions import Distribution, Normal, PoissonCounts, Shares, Univariate
from salsify.glm.links import LINKS, Link, Mean, Power
from salsify.glm.problem import Glm

# The exponential of more than this overflows.
LARGEST_LOG = 700


class RowTerms(NamedTuple):
    """Row by row: the negative log-likelihood, minus its slope, and its second derivative in two linear predictors.

    Under a canonical link the `residual` is `y - mean`. With several predictors, the second index of the `curvature`
    may be a slice, which gives a row for each.
    """

    loss: Array
    residual: Array
    curvature: Callable[[int, int | slice], Array | None]


class Family(Protocol):
    @property
    def n_predictors(self) -> int: ...

    def mean(self, eta: Array) -> Array: ...

    def link(self, mean: Array) -> Array: ...

    def terms(self, y: Array, eta: Array) -> RowTerms: ...

    def least_loss(self, y: Array) -> Array:
        """The loss of a perfect fit, from which the deviance is measured."""

    def start(self, y: Array, weights: Array) -> Array:
        """The linear predictors to start from. They are R's, so that a fit with no optimum stops where R's does."""


@frozen
class Gaussian:
    n_predictors = 1

    def mean(self, eta: Array) -> Array:
        return eta

    def link(self, mean: Array) -> Array:
        return mean

    def terms(self, y: Array, eta: Array) -> RowTerms:
        residual = y - eta
        return RowTerms(residual[0] ** 2 / 2, residual, lambda *_: None)

    def least_loss(self, y: Array) -> Array:
        return zeros(len(y), y)

    def start(self, y: Array, weights: Array) -> Array:
        return y[None]


@frozen
class Binomial:
    n_predictors = 1

    def mean(self, eta: Array) -> Array:
        return expit(eta)

    def link(self, mean: Array) -> Array:
        return namespace(mean).log(mean / (1 - mean))

    def terms(self, y: Array, eta: Array) -> RowTerms:
        xp, mean = namespace(eta), expit(eta)
        other = 1 - mean
        loss = positive_part(eta) - y * eta - xp.log(xp.maximum(mean, other))
        return RowTerms(loss[0], y - mean, lambda *_: (mean * other)[0])

    def agreement(self, y: Array, eta: Array) -> Array:
        """The share of each row's outcome that its likelier class gets right."""
        return namespace(eta).where(eta[0] >= 0, y, 1 - y)

    def least_loss(self, y: Array) -> Array:
        spread = y * (1 - y)
        return -xlogy(y, y) - xlogy(1 - y, 1 - y) if spread.any() else spread

    def start(self, y: Array, weights: Array) -> Array:
        return self.link((weights * y + 0.5) / (weights + 1))[None]


@frozen
class Poisson:
    n_predictors = 1

    def mean(self, eta: Array) -> Array:
        return namespace(eta).exp(eta)

    def link(self, mean: Array) -> Array:
        return namespace(mean).log(mean)

    def terms(self, y: Array, eta: Array) -> RowTerms:
        mean = self.mean(eta)
        return RowTerms((mean - y * eta)[0], y - mean, lambda *_: mean[0])

    def least_loss(self, y: Array) -> Array:
        return y - xlogy(y, y)

    def start(self, y: Array, weights: Array) -> Array:
        return self.link(y + 0.1)[None]


@frozen
class Multinomial:
    """Each class after the first has a linear predictor, its log odds against the first."""

    n_predictors: int

    first_class = 1

    def agreement(self, y: Array, eta: Array) -> Array:
        xp = namespace(eta)
        return xp.astype(xp.argmax(xp.concat([0 * eta[:1], eta]), axis=0) == y, eta.dtype)

    def _shares(self, eta: Array) -> tuple[Array, Array]:
        xp = namespace(eta)
        top = positive_part(xp.max(eta, axis=0))
        odds = xp.exp(eta - top)
        total = xp.exp(-top) + xp.sum(odds, axis=0)
        return odds / total, top + xp.log(total)

    def mean(self, eta: Array) -> Array:
        return self._shares(eta)[0]

    def link(self, mean: Array) -> Array:
        xp = namespace(mean)
        return xp.log(mean / (1 - xp.sum(mean, axis=0)))

    def terms(self, y: Array, eta: Array) -> RowTerms:
        xp = namespace(eta)
        mean, log_total = self._shares(eta)
        observed = xp.astype(
            y == xp.arange(self.first_class, self.first_class + len(eta), device=eta.device)[:, None], eta.dtype
        )
        loss = log_total - xp.sum(observed * eta, axis=0)
        is_same = xp.eye(len(eta), dtype=eta.dtype, device=eta.device)
        return RowTerms(loss, observed - mean, lambda k, j: mean[k] * (is_same[k, j, None] - mean[j]))

    def least_loss(self, y: Array) -> Array:
        return zeros(len(y), y)

    def start(self, y: Array, weights: Array) -> Array:
        return zeros((self.n_predictors, len(y)), y)


@frozen
class SymmetricMultinomial(Multinomial):
    """Every class has a linear predictor, so that a penalty treats them all alike."""

    first_class = 0

    def _shares(self, eta: Array) -> tuple[Array, Array]:
        xp = namespace(eta)
        top = xp.max(eta, axis=0)
        odds = xp.exp(eta - top)
        total = xp.sum(odds, axis=0)
        return odds / total, top + xp.log(total)


@frozen
class Linked:
    """Any distribution with any link. The curvature is the expected one, unless `observed`.

    The three families above are special cases of it, written out because most fits use them and they cost far less.
    """

    distribution: Univariate
    function: Link
    observed: bool = False

    n_predictors = 1

    @property
    def has_units(self) -> bool:
        return isinstance(self.function, Power)

    @property
    def is_discrete(self) -> bool:
        return not self.distribution.has_dispersion

    def mean(self, eta: Array) -> Array:
        return self.function.inverse(eta).value

    def link(self, mean: Array) -> Array:
        with np.errstate(all="ignore"):
            return self.function(mean)

    def terms(self, y: Array, eta: Array) -> RowTerms:
        mean = self.function.inverse(eta)
        variance, variance_slope = self.distribution.variance(mean)
        deviation, ratio = self.distribution.deviation(y, mean), mean.slope / variance
        is_allowed = self.distribution.allows(mean)
        if self.function == LINKS["sqrt"]:
            is_allowed = is_allowed & (eta > 0)

        def curvature(*_: object) -> Array:
            if not self.observed:
                return (mean.slope * ratio)[0]
            return (mean.slope * ratio - deviation * (mean.bend / variance - ratio**2 * variance_slope))[0]

        loss = namespace(eta).where(is_allowed, self.distribution.loss(y, mean), math.inf)
        return RowTerms(loss[0], deviation * ratio, curvature)

    def agreement(self, y: Array, eta: Array) -> Array:
        return namespace(eta).where(self.mean(eta)[0] >= 0.5, y, 1 - y)

    def least_loss(self, y: Array) -> Array:
        return self.distribution.loss(y, Mean(y, 1 - y, None, None))

    def start(self, y: Array, weights: Array) -> Array:
        return self.link(self.distribution.start(y, weights))[None]


_CANONICAL: dict[Distribution, Family] = {Normal(): Gaussian(), Shares(): Binomial(), PoissonCounts(): Poisson()}


def family_of(problem: Glm) -> Family:
    if not isinstance(distribution := problem.distribution, Univariate):
        return SymmetricMultinomial(problem.n_classes) if problem.penalty else Multinomial(problem.n_classes - 1)
    return _CANONICAL[distribution] if problem.is_plain else Linked(distribution, LINKS[problem.link])


def class_probabilities(eta: np.ndarray, link: str = "logit") -> np.ndarray:
    """A row of probabilities for each class, from the linear predictors of all but the first."""
    if link != "logit":
        mean = LINKS[link].inverse(eta)
        return np.concatenate([mean.complement, mean.value])
    if len(eta) == 1:
        odds = np.exp(eta.clip(max=LARGEST_LOG))
        first = 1 / (1 + odds)
        return np.concatenate([first, odds * first])
    log_odds = np.concatenate([np.zeros((1, eta.shape[1])), eta])
    odds = np.exp(log_odds - log_odds.max(axis=0))
    return np.asarray(odds / odds.sum(axis=0))
