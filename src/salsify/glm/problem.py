"""The problem that the four regression specs pose, and what an engine answers."""

from typing import Literal, TypeAlias

from attrs import frozen

from salsify.core.arrays import Array, Floats

Status: TypeAlias = Literal["converged", "separated", "not converged"]


@frozen
class Glm:
    """A generalised linear model, to be fitted by maximum likelihood.

    Attributes:
        family: "gaussian", "binomial", "poisson" or "multinomial".
        link: The family's canonical link: "identity", "logit" or "log".
        penalty: glmnet's `lambda`.
        mixture: glmnet's `alpha`.
        n_classes: The number of classes of a multinomial outcome, once the data is known.
        outcome_scale: The spread of a Gaussian outcome, by which glmnet divides the ridge, once the data is known.
    """

    family: str
    link: str
    penalty: float = 0.0
    mixture: float = 1.0
    n_classes: int = 2
    outcome_scale: float = 1.0

    @property
    def l1(self) -> float:
        """The objective is the mean negative log-likelihood plus `l1 |b| + l2 b² / 2` for all but the intercept."""
        return self.penalty * self.mixture

    @property
    def l2(self) -> float:
        return self.penalty * (1 - self.mixture) / self.outcome_scale


@frozen(eq=False)
class Solution:
    """Where a fit ended. `coef` has a row for each linear predictor, and `information` is for its flattened form."""

    coef: Array
    deviance: float
    information: Array
    status: Status
    iterations: int


@frozen(eq=False)
class Descent:
    """The columns of `history()`, and the coefficients after each epoch."""

    history: dict[str, Floats]
    path: Floats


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
    """

    coef: Array
    converged: bool = True
    native: object = None
    solution: Solution | None = None
    descent: Descent | None = None
