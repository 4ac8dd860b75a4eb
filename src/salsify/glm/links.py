"""Link functions, with the derivatives that Fisher scoring and Newton's method need."""

import math
from typing import NamedTuple, Protocol

import numpy as np
import scipy.special
from attrs import frozen

from salsify.core.arrays import Array, expit, namespace


class Mean(NamedTuple):
    """The mean, one minus it with all its digits, and its first two derivatives in the linear predictor."""

    value: Array
    complement: Array
    slope: Array
    bend: Array


class Link(Protocol):
    def __call__(self, mean: Array) -> Array: ...

    def inverse(self, eta: Array) -> Mean: ...

    def higher_derivatives(self, eta: Array, mean: Mean) -> tuple[Array, Array]:
        """The third and fourth derivatives of the `mean` that `inverse` gave."""


@frozen
class Power:
    """`eta = mean ** exponent`. Unlike the other links, it leaves the linear predictor with the outcome's units."""

    exponent: float

    def __call__(self, mean: Array) -> Array:
        return mean**self.exponent

    def inverse(self, eta: Array) -> Mean:
        power = 1 / self.exponent
        value = eta**power
        if power == 1:
            return Mean(value, 1 - value, 1.0, 0.0)
        slope = power * value / eta
        return Mean(value, 1 - value, slope, (power - 1) * slope / eta)

    def higher_derivatives(self, eta: Array, mean: Mean) -> tuple[Array, Array]:
        if self.exponent == 1:
            return 0.0, 0.0
        third = (1 / self.exponent - 2) * mean.bend / eta
        return third, (1 / self.exponent - 3) * third / eta


# The links below stop following `eta` far out in a tail, before a mean or its complement would round to zero.


@frozen
class Log:
    def __call__(self, mean: Array) -> Array:
        return namespace(mean).log(mean)

    def inverse(self, eta: Array) -> Mean:
        value = namespace(eta).exp(eta.clip(min=-300))
        return Mean(value, 1 - value, value, value)

    def higher_derivatives(self, eta: Array, mean: Mean) -> tuple[Array, Array]:
        return mean.value, mean.value


@frozen
class Logit:
    def __call__(self, mean: Array) -> Array:
        return namespace(mean).log(mean / (1 - mean))

    def inverse(self, eta: Array) -> Mean:
        eta = eta.clip(-600, 600)
        value, complement = expit(eta), expit(-eta)
        return Mean(value, complement, value * complement, value * complement * (complement - value))

    def higher_derivatives(self, eta: Array, mean: Mean) -> tuple[Array, Array]:
        return mean.slope * (1 - 6 * mean.slope), mean.bend * (1 - 12 * mean.slope)


@frozen
class Probit:
    def __call__(self, mean: Array) -> Array:
        return scipy.special.ndtri(mean) if isinstance(mean, np.ndarray) else (2 * mean - 1).erfinv() * math.sqrt(2)

    def inverse(self, eta: Array) -> Mean:
        eta = eta.clip(-30, 30)
        slope = namespace(eta).exp(-(eta**2) / 2) / math.sqrt(2 * math.pi)
        return Mean(_ndtr(eta), _ndtr(-eta), slope, -eta * slope)

    def higher_derivatives(self, eta: Array, mean: Mean) -> tuple[Array, Array]:
        return mean.slope * (eta**2 - 1), mean.bend * (eta**2 - 3)


def _ndtr(x: Array) -> Array:
    # torch's own ndtr loses the lower tail.
    return scipy.special.ndtr(x) if isinstance(x, np.ndarray) else (-x / math.sqrt(2)).erfc() / 2


@frozen
class Cloglog:
    def __call__(self, mean: Array) -> Array:
        xp = namespace(mean)
        return xp.log(-xp.log1p(-mean))

    def inverse(self, eta: Array) -> Mean:
        xp = namespace(eta)
        hazard = xp.exp(eta.clip(-300, 6))
        complement = xp.exp(-hazard)
        return Mean(-xp.expm1(-hazard), complement, hazard * complement, hazard * complement * (1 - hazard))

    def higher_derivatives(self, eta: Array, mean: Mean) -> tuple[Array, Array]:
        hazard = namespace(eta).exp(eta.clip(-300, 6))
        return mean.slope * (1 + hazard * (hazard - 3)), mean.slope * (1 - hazard * (7 + hazard * (hazard - 6)))


@frozen
class Cauchit:
    def __call__(self, mean: Array) -> Array:
        return namespace(mean).tan(math.pi * (mean - 0.5))

    def inverse(self, eta: Array) -> Mean:
        xp, slope = namespace(eta), 1 / (math.pi * (1 + eta**2))
        value, complement = (xp.atan2(xp.ones_like(eta), side) / math.pi for side in (-eta, eta))
        return Mean(value, complement, slope, -2 * math.pi * eta * slope**2)

    def higher_derivatives(self, eta: Array, mean: Mean) -> tuple[Array, Array]:
        spread = 1 + eta**2
        return mean.slope * (6 * eta**2 - 2) / spread**2, 12 * mean.bend * (eta**2 - 1) / spread**2


LINKS: dict[str, Link] = {
    "identity": Power(1),
    "sqrt": Power(0.5),
    "inverse": Power(-1),
    "1/mu^2": Power(-2),
    "log": Log(),
    "logit": Logit(),
    "probit": Probit(),
    "cloglog": Cloglog(),
    "cauchit": Cauchit(),
}
