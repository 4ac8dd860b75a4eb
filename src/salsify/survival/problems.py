"""The problems that survival regressions pose. An engine answers each with a `LinearFit`."""

from typing import ClassVar

from attrs import frozen

from salsify.glm.lasso import ElasticNet

MODE = "censored regression"


@frozen
class ProportionalHazards:
    """A Cox model. The engine's design has no intercept, and its `outcome` is the rows' `Times`.

    Attributes:
        ties: "efron" or "breslow".
        penalty: glmnet's `lambda`.
        mixture: glmnet's `alpha`.
        penalty_factor: What multiplies each column's penalty, or None. An engine gets them rescaled, for its columns.
    """

    mode: ClassVar[str] = MODE

    ties: str = "efron"
    penalty: float = 0.0
    mixture: float = 1.0
    penalty_factor: tuple[float, ...] | None = None

    @property
    def net(self) -> ElasticNet:
        return ElasticNet(self.penalty * self.mixture, self.penalty * (1 - self.mixture), self.penalty_factor)


@frozen
class AcceleratedFailure:
    """A parametric model of the time's logarithm. The `outcome` of the engine's design is the rows' `Times`.

    The engine's coefficients end with the log of the scale, unless `dist` is "exponential".
    """

    mode: ClassVar[str] = MODE

    dist: str = "weibull"
