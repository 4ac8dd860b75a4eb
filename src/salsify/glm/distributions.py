"""The distributions of an outcome about its mean, which any link can be joined to."""

from abc import ABC, abstractmethod

from attrs import frozen

from salsify.core.arrays import Array, namespace, xlogy
from salsify.glm.links import Mean


class Distribution(ABC):
    __slots__ = ()

    @abstractmethod
    def loss(self, y: Array, mean: Mean) -> Array:
        """The part of the negative log-likelihood that depends on the mean, at a dispersion of one."""

    @abstractmethod
    def variance(self, mean: Mean) -> tuple[Array, Array]:
        """The variance function and its derivative."""

    def deviation(self, y: Array, mean: Mean) -> Array:
        return y - mean.value

    def allows(self, mean: Mean) -> Array:
        return mean.value > 0

    def start(self, y: Array, weights: Array) -> Array:
        """The means that R starts from."""
        return y


@frozen
class Normal(Distribution):
    def loss(self, y: Array, mean: Mean) -> Array:
        return (y - mean.value) ** 2 / 2

    def variance(self, mean: Mean) -> tuple[Array, Array]:
        return 1.0, 0.0

    def allows(self, mean: Mean) -> Array:
        return namespace(mean.value).isfinite(mean.value)


@frozen
class Shares(Distribution):
    """The binomial distribution, as the share of successes."""

    def loss(self, y: Array, mean: Mean) -> Array:
        return -xlogy(y, mean.value) - xlogy(1 - y, mean.complement)

    def variance(self, mean: Mean) -> tuple[Array, Array]:
        return mean.value * mean.complement, mean.complement - mean.value

    def deviation(self, y: Array, mean: Mean) -> Array:
        return y * mean.complement - (1 - y) * mean.value

    def allows(self, mean: Mean) -> Array:
        return (mean.value > 0) & (mean.complement > 0)

    def start(self, y: Array, weights: Array) -> Array:
        return (weights * y + 0.5) / (weights + 1)


@frozen
class Counts(Distribution):
    """The Poisson distribution."""

    def loss(self, y: Array, mean: Mean) -> Array:
        return mean.value - xlogy(y, mean.value)

    def variance(self, mean: Mean) -> tuple[Array, Array]:
        return mean.value, 1.0

    def start(self, y: Array, weights: Array) -> Array:
        return y + 0.1


@frozen
class NegativeBinomial(Counts):
    theta: float

    def loss(self, y: Array, mean: Mean) -> Array:
        return (y + self.theta) * namespace(y).log1p(mean.value / self.theta) - xlogy(y, mean.value)

    def variance(self, mean: Mean) -> tuple[Array, Array]:
        return mean.value * (1 + mean.value / self.theta), 1 + 2 * mean.value / self.theta


@frozen
class Gamma(Distribution):
    def loss(self, y: Array, mean: Mean) -> Array:
        excess = y / mean.value - 1
        return excess - namespace(y).log(y / mean.value)

    def variance(self, mean: Mean) -> tuple[Array, Array]:
        return mean.value**2, 2 * mean.value


@frozen
class InverseGaussian(Distribution):
    def loss(self, y: Array, mean: Mean) -> Array:
        return (y / mean.value - 1) ** 2 / (2 * y)

    def variance(self, mean: Mean) -> tuple[Array, Array]:
        return mean.value**3, 3 * mean.value**2


DISTRIBUTIONS: dict[str, Distribution] = {
    "gaussian": Normal(),
    "binomial": Shares(),
    "poisson": Counts(),
    "gamma": Gamma(),
    "inverse_gaussian": InverseGaussian(),
}
