"""The log-probability of a Poisson or negative binomial count, with its derivatives in log(mean) and log(theta)."""

import math
from typing import NamedTuple, Self

import numpy as np
from attrs import frozen
from scipy.special import betaln, digamma, gammaln, polygamma

from salsify.core.arrays import Floats, Ints


class LogMass(NamedTuple):
    """For each row. The derivatives are in log(mean) and then, for the negative binomial, in log(theta)."""

    value: Floats
    gradient: Floats
    hessian: Floats


@frozen(eq=False)
class DistinctCounts:
    """Whole numbers `y`, which are `distinct[places]`. Gamma functions are taken once for each distinct count."""

    y: Floats
    distinct: Floats
    places: Ints

    @classmethod
    def of(cls, y: Floats) -> Self:
        return cls(y, *np.unique(y, return_inverse=True))

    def log_mass(self, eta: Floats, theta: float) -> LogMass:
        """The variance is `mean + mean² / theta`, so an infinite `theta` gives the Poisson distribution."""
        y, mean = self.y, np.exp(eta)
        if math.isinf(theta):
            return LogMass(
                y * eta - mean - gammaln(self.distinct + 1)[self.places], (y - mean)[None], -mean[None, None]
            )
        constant, first, second = self._gamma_terms(theta)[:, self.places]
        log_ratio, share = np.log1p(mean / theta), mean / (theta + mean)
        by_mean = (y - mean) * (theta / (theta + mean))
        by_theta = first - theta * log_ratio - by_mean
        across = by_mean * share
        in_mean = -(y + theta) * share * (theta / (theta + mean))
        in_theta = by_theta + second + theta * share + by_mean - across
        hessian = np.array([[in_mean, across], [across, in_theta]])
        return LogMass(constant + y * eta - (y + theta) * log_ratio, np.array([by_mean, by_theta]), hessian)

    def _gamma_terms(self, theta: float) -> Floats:
        """`log(Γ(y + θ) / (Γ(θ) y! θ^y))`, and `θ` and `θ²` times the derivatives of `log(Γ(y + θ) / Γ(θ))`."""
        y = self.distinct
        constant = -betaln(y + 1, theta) - np.log(y + theta) - y * math.log(theta)
        first, second = digamma(y + theta) - digamma(theta), polygamma(1, y + theta) - polygamma(1, theta)
        return np.array([np.where(y > 0, constant, 0), theta * first, theta**2 * second])
