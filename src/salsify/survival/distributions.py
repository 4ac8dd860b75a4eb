"""The distributions of an accelerated failure time model, in which log(time) = x'b + scale * z."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, log_ndtr, logit, ndtri

from salsify.core.arrays import Floats, Mask


class Errors(ABC):
    """The standard distribution of z. Its density and its survival function are log-concave, and its mode is zero."""

    @abstractmethod
    def log_density(self, z: Floats) -> Floats: ...

    @abstractmethod
    def log_survival(self, z: Floats) -> Floats: ...

    @abstractmethod
    def quantile(self, level: Floats) -> Floats: ...

    @abstractmethod
    def derivatives(self, z: Floats, event: Mask) -> tuple[Floats, Floats]:
        """The slope of `log_likelihood`, and minus its second derivative."""

    def log_likelihood(self, z: Floats, event: Mask) -> Floats:
        return np.where(event, self.log_density(z), self.log_survival(z))

    def hazard(self, z: Floats) -> Floats:
        return np.asarray(np.exp(self.log_density(z) - self.log_survival(z)))


class ExtremeValueErrors(Errors):
    def log_density(self, z: Floats) -> Floats:
        return z - np.exp(z)

    def log_survival(self, z: Floats) -> Floats:
        return -np.exp(z)

    def hazard(self, z: Floats) -> Floats:
        return np.exp(z)

    def quantile(self, level: Floats) -> Floats:
        return np.log(-np.log1p(-level))

    def derivatives(self, z: Floats, event: Mask) -> tuple[Floats, Floats]:
        hazard = np.exp(z)
        return event - hazard, hazard


class NormalErrors(Errors):
    def log_density(self, z: Floats) -> Floats:
        return np.asarray(-(z**2 + np.log(2 * np.pi)) / 2)

    def log_survival(self, z: Floats) -> Floats:
        return log_ndtr(-z)

    def quantile(self, level: Floats) -> Floats:
        return ndtri(level)

    def derivatives(self, z: Floats, event: Mask) -> tuple[Floats, Floats]:
        hazard = self.hazard(z)
        return -np.where(event, z, hazard), np.where(event, 1, hazard * (hazard - z))


class LogisticErrors(Errors):
    def log_density(self, z: Floats) -> Floats:
        return z + 2 * log_expit(-z)

    def log_survival(self, z: Floats) -> Floats:
        return log_expit(-z)

    def quantile(self, level: Floats) -> Floats:
        return logit(level)

    def derivatives(self, z: Floats, event: Mask) -> tuple[Floats, Floats]:
        failed = expit(z)
        return event - (1 + event) * failed, (1 + event) * failed * expit(-z)


class TimeDistribution(NamedTuple):
    """`has_scale` is whether the scale is estimated, and not fixed at one."""

    title: str
    errors: Errors
    has_scale: bool = True


DISTRIBUTIONS = {
    "weibull": TimeDistribution("Weibull", ExtremeValueErrors()),
    "exponential": TimeDistribution("Exponential", ExtremeValueErrors(), has_scale=False),
    "lognormal": TimeDistribution("Log Normal", NormalErrors()),
    "loglogistic": TimeDistribution("Log logistic", LogisticErrors()),
}
