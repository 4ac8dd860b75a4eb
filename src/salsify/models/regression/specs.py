"""The four regression specifications, which all pose a `Glm`."""

from collections.abc import Mapping, Sequence
from typing import Any

from attrs import evolve, frozen

from salsify.core.arguments import check_number, verb
from salsify.core.arrays import Ints
from salsify.engines.registry import Engine
from salsify.formula.values import Value
from salsify.glm.problem import Glm
from salsify.models.inputs.reading import Reading
from salsify.models.inputs.training import Prepared
from salsify.models.model import MODELS, Model, Trained
from salsify.models.outcomes.base import Response
from salsify.models.outcomes.classes import ClassOutcome
from salsify.models.outcomes.numbers import NumericOutcome
from salsify.models.outcomes.trials import read_successes
from salsify.models.penalties import check_mixture_has_penalty, read_penalty_factor, train_by_paths
from salsify.models.regression.families import check_outcome, choose_family, features_of
from salsify.models.regression.fitting import fit_regression, with_data
from salsify.models.regression.penalized import fit_penalized
from salsify.models.spec import ModelSpec


@frozen
class Regression(Model):
    name: str
    title: str
    modes: tuple[str, ...]
    problem: type = Glm
    problem_args: tuple[str, ...] = ("family", "link", "penalty_factor")

    def pose(self, mode: str, args: Mapping[str, Any]) -> Glm:
        penalty, mixture = args["penalty"], args["mixture"]
        if penalty is not None:
            check_number("penalty", penalty, 0)
        if mixture is not None:
            check_number("mixture", mixture, 0, 1)
        problem = choose_family(
            self.name, args.get("family"), args.get("link"), penalty or 0.0, 1.0 if mixture is None else mixture
        )
        return evolve(problem, penalty_factor=read_penalty_factor(args))

    def check_settled(self, args: Mapping[str, Any]) -> None:
        check_mixture_has_penalty(self.name, args)

    def needs(self, problem: Glm) -> set[str]:
        if not problem.penalty:
            return features_of(problem)
        uses = {"penalty": True, "lasso": problem.mixture, "penalty_factor": problem.penalty_factor}
        return features_of(problem) | {feature for feature, is_used in uses.items() if is_used}

    def reading(self, problem: Glm, engine: Engine) -> Reading:
        return Reading(runs=bool(problem.penalty))

    def read_outcome(self, problem: Glm, value: Value, name: str, rows: Ints | None, weighted: bool) -> Response:
        if problem.distribution.support == "shares":
            return read_successes(value, name, rows, self.name, weighted=weighted or problem.quasi)
        if problem.is_multinomial:
            return ClassOutcome.read(value, name, rows, self.name)
        response = NumericOutcome.read(value, name, rows, self.name)
        check_outcome(problem, response.values, name)
        return response

    def train(
        self, problems: Sequence[Glm], prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
    ) -> list[Trained]:
        return train_by_paths(
            [with_data(problem, prepared) for problem in problems],
            lambda problem: fit_regression(problem, prepared, engine, engine_args),
            lambda path: fit_penalized(path, prepared, engine, engine_args),
        )


for _model in (
    Regression("linear_reg", "Linear Regression", ("regression",)),
    Regression("logistic_reg", "Logistic Regression", ("classification",)),
    Regression("poisson_reg", "Poisson Regression", ("regression",)),
    Regression("multinom_reg", "Multinomial Regression", ("classification",)),
):
    MODELS[_model.name] = _model


@verb
def linear_reg(
    mode: str = "regression", engine: str = "torch", penalty: float | None = None, mixture: float | None = None
) -> ModelSpec:
    """Linear regression by least squares, as R's `lm`.

    `set_engine(engine, family=, link=)` makes it R's `glm`, with a family such as "gamma" or a link such as "log".
    `set_engine(engine, penalty_factor=[...])` multiplies the penalty of each column, as in glmnet.

    Args:
        mode: Always "regression".
        engine: "torch", "statsmodels" or "sklearn".
        penalty: glmnet's `lambda`. There is none unless it is given.
        mixture: glmnet's `alpha`: the share of the penalty that is lasso, 1 if not given. It needs a `penalty`.
    """
    return ModelSpec.of("linear_reg", mode, engine, {"penalty": penalty, "mixture": mixture})


@verb
def logistic_reg(
    mode: str = "classification", engine: str = "torch", penalty: float | None = None, mixture: float | None = None
) -> ModelSpec:
    """Logistic regression, as R's `glm(family = binomial)`. The coefficients are for the outcome's second level.

    The outcome is two classes, `cbind(successes, failures)`, or proportions with their trials as case weights.
    `set_engine` takes `family="quasibinomial"`, and a `link` such as "probit".
    The arguments are those of `linear_reg`.
    """
    return ModelSpec.of("logistic_reg", mode, engine, {"penalty": penalty, "mixture": mixture})


@verb
def poisson_reg(
    mode: str = "regression", engine: str = "torch", penalty: float | None = None, mixture: float | None = None
) -> ModelSpec:
    """Poisson regression for counts, as R's `glm(family = poisson)`. The arguments are those of `linear_reg`.

    `set_engine` takes a `link`, and `family="quasipoisson"` or `"negative_binomial"`.
    """
    return ModelSpec.of("poisson_reg", mode, engine, {"penalty": penalty, "mixture": mixture})


@verb
def multinom_reg(
    mode: str = "classification", engine: str = "torch", penalty: float | None = None, mixture: float | None = None
) -> ModelSpec:
    """Multinomial regression, as R's `nnet::multinom`: the log odds of each class against the first.

    The arguments are those of `linear_reg`.
    """
    return ModelSpec.of("multinom_reg", mode, engine, {"penalty": penalty, "mixture": mixture})
