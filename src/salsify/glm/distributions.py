"""Each family as one record: its links, the outcomes that it takes, its likelihood and its extra parameters."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np
from attrs import frozen
from scipy.special import betaln, gammaln, xlog1py

from salsify.core.arrays import Array, Floats, namespace, xlogy
from salsify.glm.links import Mean

Support: TypeAlias = Literal["numbers", "positive numbers", "counts", "shares", "classes"]

# Past this shape the gamma's exact constant cancels to nothing, and Stirling's is the better.
LARGE_SHAPE = 1e7
# R takes a count within this share of a whole number to be whole.
WHOLE = 1e-7


class FittedMeans(NamedTuple):
    """Some rows of a fit. `trials` are those of a `cbind` outcome, and otherwise the weights."""

    y: Floats
    weights: Floats
    trials: Floats
    mean: Callable[[], Floats]


class FitSums(NamedTuple):
    """What a log-likelihood is made of. `kernel` is minus the summed `loss`, and `total` a weighted sum over rows."""

    deviance: float
    kernel: float
    n_rows: int
    total_weight: float
    is_weighted: bool
    total: Callable[[Callable[[FittedMeans], Floats]], float]


class Distribution(ABC):
    """A family. Nothing else in the package decides what a family is by its name.

    Attributes:
        links: The links that it takes, the default first.
        support: The outcomes that it takes.
        is_basic: Whether one of the four specifications fits it by default, so that every engine has it.
        has_dispersion: Whether its dispersion is estimated, and not fixed at one.
        has_quasi: Whether it has a quasi twin, which estimates a dispersion too.
        has_theta: Whether it has a `theta`, which is estimated together with the coefficients.
        has_constant_variance: Whether the variance is the same at every mean. The deviance is then a sum of squares.
    """

    __slots__ = ()

    links: ClassVar[tuple[str, ...]]
    support: ClassVar[Support]
    is_basic: ClassVar[bool] = False
    has_dispersion: ClassVar[bool] = False
    has_quasi: ClassVar[bool] = False
    has_theta: ClassVar[bool] = False
    has_constant_variance: ClassVar[bool] = False

    @property
    def has_classes(self) -> bool:
        return self.support in ("shares", "classes")

    def with_theta(self, theta: float) -> "Distribution":
        return self

    @abstractmethod
    def log_likelihood(self, sums: FitSums) -> float:
        """R's `logLik`, with every constant."""


class Univariate(Distribution):
    """The distribution of one number about its mean, which any of its links can be joined to."""

    __slots__ = ()

    @abstractmethod
    def loss(self, y: Array, mean: Mean) -> Array:
        """The part of the negative log-likelihood that depends on the mean, at a dispersion of one."""

    @abstractmethod
    def variance(self, mean: Mean) -> tuple[Array, Array]:
        """The variance function and its derivative."""

    def higher_variance_derivatives(self, mean: Mean) -> tuple[Array, Array]:
        """The second and third derivatives of the variance function."""
        return 0.0, 0.0

    def deviation(self, y: Array, mean: Mean) -> Array:
        return y - mean.value

    def allows(self, mean: Mean) -> Array:
        return mean.value > 0

    def start(self, y: Array, weights: Array) -> Array:
        """The means that R starts from."""
        return y


@frozen
class Normal(Univariate):
    links = ("identity", "log", "inverse", "sqrt")
    support = "numbers"
    is_basic = has_dispersion = has_constant_variance = True

    def loss(self, y: Array, mean: Mean) -> Array:
        return (y - mean.value) ** 2 / 2

    def variance(self, mean: Mean) -> tuple[Array, Array]:
        return 1.0, 0.0

    def allows(self, mean: Mean) -> Array:
        return namespace(mean.value).isfinite(mean.value)

    def log_likelihood(self, sums: FitSums) -> float:
        log_weights = sums.total(lambda rows: np.log(rows.weights) / rows.weights) if sums.is_weighted else 0.0
        return (log_weights - sums.n_rows * (math.log(2 * math.pi * sums.deviance / sums.n_rows) + 1)) / 2


@frozen
class Shares(Univariate):
    """The binomial distribution, as the share of successes."""

    links = ("logit", "probit", "cloglog", "cauchit", "log", "identity")
    support = "shares"
    is_basic = has_quasi = True

    def loss(self, y: Array, mean: Mean) -> Array:
        return -xlogy(y, mean.value) - xlogy(1 - y, mean.complement)

    def variance(self, mean: Mean) -> tuple[Array, Array]:
        return mean.value * mean.complement, mean.complement - mean.value

    def higher_variance_derivatives(self, mean: Mean) -> tuple[Array, Array]:
        return -2.0, 0.0

    def deviation(self, y: Array, mean: Mean) -> Array:
        return y * mean.complement - (1 - y) * mean.value

    def allows(self, mean: Mean) -> Array:
        return (mean.value > 0) & (mean.complement > 0)

    def start(self, y: Array, weights: Array) -> Array:
        return (weights * y + 0.5) / (weights + 1)

    def log_likelihood(self, sums: FitSums) -> float:
        return sums.total(self._per_trial) if sums.is_weighted else sums.kernel

    @staticmethod
    def _per_trial(rows: FittedMeans) -> Floats:
        """R rounds the trials and the successes, also where they come from weights."""
        size, successes, mean = np.rint(rows.trials), np.rint(rows.trials * rows.y), rows.mean()
        ways = gammaln(size + 1) - gammaln(successes + 1) - gammaln(size - successes + 1)
        return np.asarray((ways + xlogy(successes, mean) + xlog1py(size - successes, -mean)) / rows.trials)


@frozen
class PoissonCounts(Univariate):
    """The Poisson distribution."""

    links: ClassVar[tuple[str, ...]] = ("log", "identity", "sqrt", "inverse")
    support = "counts"
    is_basic = has_quasi = True

    def loss(self, y: Array, mean: Mean) -> Array:
        return mean.value - xlogy(y, mean.value)

    def variance(self, mean: Mean) -> tuple[Array, Array]:
        return mean.value, 1.0

    def start(self, y: Array, weights: Array) -> Array:
        return y + 0.1

    def log_likelihood(self, sums: FitSums) -> float:
        if sums.total(
            lambda rows: np.where(np.abs(rows.y - np.rint(rows.y)) > WHOLE * np.maximum(rows.y, 1), 1.0, 0.0)
        ):
            return -math.inf
        return sums.kernel - sums.total(lambda rows: gammaln(rows.y + 1))


@frozen
class NegativeBinomial(PoissonCounts):
    """Counts with the variance `mean + mean² / theta`. At an infinite `theta` they are Poisson's."""

    theta: float = math.inf

    links = ("log", "identity", "sqrt")
    is_basic = has_quasi = False
    has_theta = True

    def with_theta(self, theta: float) -> "NegativeBinomial":
        return NegativeBinomial(theta)

    def loss(self, y: Array, mean: Mean) -> Array:
        if math.isinf(self.theta):
            return super().loss(y, mean)
        return (y + self.theta) * namespace(y).log1p(mean.value / self.theta) - xlogy(y, mean.value)

    def variance(self, mean: Mean) -> tuple[Array, Array]:
        return mean.value * (1 + mean.value / self.theta), 1 + 2 * mean.value / self.theta

    def higher_variance_derivatives(self, mean: Mean) -> tuple[Array, Array]:
        return 2 / self.theta, 0.0

    def log_likelihood(self, sums: FitSums) -> float:
        return sums.kernel - sums.total(lambda rows: self._constant(rows.y))

    def _constant(self, y: Floats) -> Floats:
        if math.isinf(self.theta):
            return np.asarray(gammaln(y + 1))
        return np.asarray(betaln(self.theta, y + 1) + np.log(y + self.theta) + y * math.log(self.theta))


@frozen
class Gamma(Univariate):
    links = ("inverse", "log", "identity", "sqrt")
    support = "positive numbers"
    has_dispersion = True

    def loss(self, y: Array, mean: Mean) -> Array:
        excess = y / mean.value - 1
        return excess - namespace(y).log(y / mean.value)

    def variance(self, mean: Mean) -> tuple[Array, Array]:
        return mean.value**2, 2 * mean.value

    def higher_variance_derivatives(self, mean: Mean) -> tuple[Array, Array]:
        return 2.0, 0.0

    def log_likelihood(self, sums: FitSums) -> float:
        # Like R, this takes the mean deviance for the dispersion.
        shape = sums.total_weight / sums.deviance
        exact, stirling = shape * (math.log(shape) - 1) - math.lgamma(shape), math.log(shape / (2 * math.pi)) / 2
        constant = exact if shape < LARGE_SHAPE else stirling
        return sums.total_weight * (constant - 0.5) - sums.total(lambda rows: np.log(rows.y))


@frozen
class InverseGaussian(Univariate):
    links = ("1/mu^2", "log", "inverse", "identity", "sqrt")
    support = "positive numbers"
    has_dispersion = True

    def loss(self, y: Array, mean: Mean) -> Array:
        return (y / mean.value - 1) ** 2 / (2 * y)

    def variance(self, mean: Mean) -> tuple[Array, Array]:
        return mean.value**3, 3 * mean.value**2

    def higher_variance_derivatives(self, mean: Mean) -> tuple[Array, Array]:
        return 6 * mean.value, 6.0

    def log_likelihood(self, sums: FitSums) -> float:
        weight, logs = sums.total_weight, sums.total(lambda rows: np.log(rows.y))
        return -(weight * (math.log(2 * math.pi * sums.deviance / weight) + 1) + 3 * logs) / 2


@frozen
class Categorical(Distribution):
    """One of several classes: the multinomial family, which has a linear predictor for each."""

    links = ("logit",)
    support = "classes"
    is_basic = True

    def log_likelihood(self, sums: FitSums) -> float:
        return sums.kernel


DISTRIBUTIONS: dict[str, Distribution] = {
    "gaussian": Normal(),
    "gamma": Gamma(),
    "inverse_gaussian": InverseGaussian(),
    "poisson": PoissonCounts(),
    "negative_binomial": NegativeBinomial(),
    "binomial": Shares(),
    "multinomial": Categorical(),
}
