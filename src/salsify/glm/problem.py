"""The problem that the four regression specs pose, and what an engine answers."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from attrs import frozen

from salsify.core.arrays import Array, Floats
from salsify.data.labels import Level
from salsify.design.design import Design
from salsify.glm.distributions import DISTRIBUTIONS, Distribution
from salsify.optimization.point import Solution


@frozen
class Glm:
    """A generalised linear model, to be fitted by maximum likelihood.

    Attributes:
        family: "gaussian", "binomial", "poisson", "multinomial", "gamma", "inverse_gaussian" or "negative_binomial".
        link: R's name for the link, such as "logit".
        penalty: glmnet's `lambda`.
        mixture: glmnet's `alpha`.
        n_classes: The number of classes of a multinomial outcome, once the data is known.
        outcome_scale: The spread of a Gaussian outcome, by which glmnet divides the ridge, once the data is known.
        quasi: Whether a binomial or Poisson dispersion is estimated. It leaves the coefficients as they are.
        theta: A negative binomial's variance is `mean + mean² / theta`. It is estimated before an engine is called.
        penalty_factor: What multiplies each column's penalty, or None. An engine gets one for each column of its
            design, the intercept too, and already rescaled.
    """

    family: str
    link: str
    penalty: float = 0.0
    mixture: float = 1.0
    n_classes: int = 2
    outcome_scale: float = 1.0
    quasi: bool = False
    theta: float = math.inf
    penalty_factor: tuple[float, ...] | None = None

    @property
    def distribution(self) -> Distribution:
        """The family's record."""
        return DISTRIBUTIONS[self.family].with_theta(self.theta)

    @property
    def family_name(self) -> str:
        return f"quasi{self.family}" if self.quasi else self.family

    @property
    def is_plain(self) -> bool:
        """Whether the family and link are the default of one of the four specifications."""
        return self.distribution.is_basic and self.link == self.distribution.links[0]

    @property
    def is_least_squares(self) -> bool:
        return self.is_plain and self.distribution.has_constant_variance

    @property
    def is_multinomial(self) -> bool:
        """Whether there is a linear predictor for each class."""
        return self.distribution.support == "classes"

    @property
    def allows_zero(self) -> bool:
        """Whether a linear predictor of zero gives a mean that the family can have."""
        if self.link == "log":
            return not self.distribution.has_classes
        return self.is_least_squares or self.link in ("logit", "probit", "cloglog", "cauchit")

    @property
    def has_dispersion(self) -> bool:
        """Whether the dispersion is estimated, and not fixed at one."""
        return self.quasi or self.distribution.has_dispersion

    @property
    def l1(self) -> float:
        """The objective is the mean negative log-likelihood plus `l1 |b| + l2 b² / 2` for all but the intercept."""
        return self.penalty * self.mixture

    @property
    def l2(self) -> float:
        return self.penalty * (1 - self.mixture) / self.outcome_scale


@frozen(eq=False)
class Descent:
    """The columns of `history()`, and the coefficients after each epoch."""

    history: dict[str, Floats]
    path: Floats


@frozen(eq=False)
class OriginalFit:
    """A fit in the user's terms, from which an engine makes the object that `extract_fit_engine` gives.

    Attributes:
        design: The columns as they were before scaling.
        problem: The problem that was solved.
        coef: A row of their coefficients for each linear predictor. Those of aliased columns are NaN.
        outcome: The outcome's name.
        classes: The outcome's own values, if it has classes.
        converged: Whether the coefficients are at an optimum.
    """

    design: Design
    problem: Any
    coef: Floats
    outcome: str
    classes: tuple[Level, ...]
    converged: bool

    @property
    def predictors(self) -> tuple[str, ...]:
        return self.design.names[int(self.design.intercept) :]

    def intercepts_and_slopes(self) -> tuple[Floats, Floats]:
        """A row for each class of three or more, and otherwise one. What the model lacks is zero."""
        coef = np.nan_to_num(self.coef)
        if len(self.classes) == len(coef) == 2:
            coef = coef[1:] - coef[0]
        elif len(self.classes) > len(coef) > 1:
            coef = np.vstack([np.zeros(coef.shape[1]), coef])
        return (coef[:, 0], coef[:, 1:]) if self.design.intercept else (np.zeros(len(coef)), coef)


@frozen(eq=False)
class LinearFit:
    """An engine's answer to a `Glm`.

    Attributes:
        coef: A coefficient for each column of the design. A multinomial fit has a row for each class after the first,
            or with a penalty for every class.
        converged: Whether the library holds that it reached the optimum. This is checked.
        native: The library's own object, for `extract_fit_engine`.
        solution: The deviance and information at `coef`, if the engine has them. They are computed otherwise.
        descent: The course of a gradient descent, whose coefficients are reported wherever it stopped.
        restate: Makes the library's object on the user's columns, in place of `native`, given an `OriginalFit`.
    """

    coef: Array
    converged: bool = True
    native: object = None
    solution: Solution | None = None
    descent: Descent | None = None
    restate: Callable[[OriginalFit], object] | None = None
