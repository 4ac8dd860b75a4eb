"""`proportional_hazards` and `survival_reg`."""

from collections.abc import Mapping, Sequence
from typing import Any

from attrs import evolve, frozen

from salsify.core.arguments import check_choice, check_number, verb
from salsify.core.arrays import Ints
from salsify.core.errors import DataError, FormulaError, counted
from salsify.engines.registry import Engine
from salsify.formula.encoder import Encoder
from salsify.formula.model_frame import ModelFrame
from salsify.formula.nodes import Node
from salsify.formula.specials import Special
from salsify.formula.values import Value
from salsify.models.inputs.reading import Reading
from salsify.models.inputs.training import Prepared
from salsify.models.model import MODELS, Model, Trained
from salsify.models.outcomes.base import Response
from salsify.models.penalties import check_mixture_has_penalty, read_penalty_factor, train_by_paths
from salsify.models.spec import ModelSpec
from salsify.models.survival import risk_scores
from salsify.models.survival.fitting import fit_cox, fit_parametric
from salsify.models.survival.outcome import CensoredOutcome
from salsify.models.survival.penalized import fit_penalized_cox
from salsify.models.survival.strata import strata_terms, with_strata_names
from salsify.survival.distributions import DISTRIBUTIONS
from salsify.survival.functions import times_of
from salsify.survival.partial import TIES
from salsify.survival.problems import MODE, AcceleratedFailure, ProportionalHazards

__all__ = ["proportional_hazards", "risk_scores", "survival_reg"]


@frozen
class CoxReading(Reading):
    """The baseline hazard stands in for an intercept. So, as in R, factors get contrasts even after `0 +`."""

    def encoder(self, frame: ModelFrame, complete: Ints | None, *, from_recipe: bool = False) -> Encoder:
        return with_strata_names(Encoder.learn(evolve(frame, terms=evolve(frame.terms, intercept=True)), complete))


@frozen
class CoxModel(Model):
    name: str = "proportional_hazards"
    title: str = "Proportional Hazards"
    modes: tuple[str, ...] = (MODE,)
    problem: type = ProportionalHazards
    problem_args: tuple[str, ...] = ("ties", "penalty_factor")

    def pose(self, mode: str, args: Mapping[str, Any]) -> ProportionalHazards:
        problem = ProportionalHazards(**{name: value for name, value in args.items() if value is not None})
        check_choice("ties", problem.ties, TIES)
        check_number("penalty", problem.penalty, 0)
        check_number("mixture", problem.mixture, 0, 1)
        return evolve(problem, penalty_factor=read_penalty_factor(args))

    def check_settled(self, args: Mapping[str, Any]) -> None:
        check_mixture_has_penalty(self.name, args)

    def needs(self, problem: ProportionalHazards) -> set[str]:
        return {"penalty"} if problem.penalty else set()

    def specials(self, variable: Node) -> Sequence[Special]:
        return strata_terms(variable)

    def reading(self, problem: Any, engine: Engine) -> Reading:
        return CoxReading(runs=bool(problem.penalty))

    def train(
        self,
        problems: Sequence[ProportionalHazards],
        prepared: Prepared,
        engine: Engine,
        engine_args: Mapping[str, Any],
    ) -> list[Trained]:
        return train_by_paths(
            problems,
            lambda problem: fit_cox(problem, prepared, engine, engine_args),
            lambda path: fit_penalized_cox(path, prepared, engine, engine_args),
        )


@frozen
class ParametricModel(Model):
    name: str = "survival_reg"
    title: str = "Parametric Survival Regression"
    modes: tuple[str, ...] = (MODE,)
    problem: type = AcceleratedFailure
    problem_args: tuple[str, ...] = ()

    def pose(self, mode: str, args: Mapping[str, Any]) -> AcceleratedFailure:
        problem = AcceleratedFailure() if args["dist"] is None else AcceleratedFailure(args["dist"])
        check_choice("dist", problem.dist, DISTRIBUTIONS)
        return problem

    def specials(self, variable: Node) -> Sequence[Special]:
        return strata_terms(variable, refusing=self.name)

    def read_outcome(self, problem: Any, value: Value, name: str, rows: Ints | None, weighted: bool) -> Response:
        response = CensoredOutcome.read(value, name, rows, self.name)
        times = times_of(response.values.T)
        if times.start is not None:
            raise FormulaError(
                f"{self.name}() cannot fit the start-stop rows of {name}.", "Use proportional_hazards()."
            )
        if count := int((times.stop <= 0).sum()):
            raise DataError(
                f"The time in {name} is zero or negative in {counted(count, 'row')}, and {self.name}() takes its log.",
                "Give those rows a small positive time, remove them, or use proportional_hazards().",
            )
        return response

    def train(
        self, problems: Sequence[AcceleratedFailure], prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
    ) -> list[Trained]:
        return [fit_parametric(problem, prepared, engine, engine_args) for problem in problems]


MODELS["proportional_hazards"], MODELS["survival_reg"] = CoxModel(), ParametricModel()


@verb
def proportional_hazards(
    mode: str = MODE, engine: str = "torch", penalty: float | None = None, mixture: float | None = None
) -> ModelSpec:
    """Cox's model, for an outcome `Surv(time, status)` or `Surv(start, stop, status)`, with any `strata()`.

    Args:
        mode: "censored regression".
        engine: "torch", or "statsmodels", which has no penalty or case weights. `set_engine(ties="breslow")` replaces
            Efron's ties, and `set_engine(penalty_factor=[...])` multiplies the penalty of each column.
        penalty: glmnet's `lambda`. There is none unless it is given.
        mixture: glmnet's `alpha`: the share of the penalty that is lasso, 1 if not given. It needs a `penalty`.
    """
    return ModelSpec.of("proportional_hazards", mode, engine, {"penalty": penalty, "mixture": mixture})


@verb
def survival_reg(mode: str = MODE, engine: str = "torch", dist: str | None = None) -> ModelSpec:
    """An accelerated failure time model, for an outcome `Surv(time, status)`.

    Args:
        mode: "censored regression".
        engine: "torch".
        dist: The distribution of the time: "weibull" if not given, "exponential", "lognormal" or "loglogistic".
    """
    return ModelSpec.of("survival_reg", mode, engine, {"dist": dist})
