"""`ordinal_reg`, and its engines."""

from collections.abc import Mapping, Sequence
from typing import Any

from attrs import frozen

from salsify.core.arguments import check_choice, verb
from salsify.core.arrays import Ints
from salsify.core.errors import DataError, FormulaError, listing
from salsify.engines.registry import Engine, register_engine
from salsify.formula.values import Text, Value
from salsify.likelihoods.ordinal import ORDINAL_LINKS, CumulativeLink
from salsify.models.inputs.training import Prepared
from salsify.models.likelihood.fitting import native_of
from salsify.models.model import MODELS, Model, Trained
from salsify.models.ordinal.estimate import OrdinalEstimate, ordinal_model
from salsify.models.outcomes.base import Response
from salsify.models.outcomes.classes import ClassOutcome
from salsify.models.spec import ModelSpec

_SEPARATION = "A level whose rows are all in the first class, or the last, is the usual cause. Pool rare levels."


@frozen
class OrdinalRegression(Model):
    name: str = "ordinal_reg"
    title: str = "Ordinal Regression"
    modes: tuple[str, ...] = ("classification",)
    problem: type = CumulativeLink
    problem_args: tuple[str, ...] = ()

    def pose(self, mode: str, args: Mapping[str, Any]) -> CumulativeLink:
        link = "logistic" if args["ordinal_link"] is None else args["ordinal_link"]
        check_choice("ordinal_link", link, ORDINAL_LINKS)
        return CumulativeLink(link)

    def read_outcome(self, problem: Any, value: Value, name: str, rows: Ints | None, weighted: bool) -> Response:
        if isinstance(value, Text):
            raise DataError(
                f"{self.name}() needs classes in order, and {name} is plain text, whose order is unknown: "
                f"{listing(value.labels)}.",
                "Declare the order, with pd.Categorical(values, [lowest, ..., highest], ordered=True) or pl.Enum.",
            )
        return ClassOutcome.read(value, name, rows, self.name)

    def train(
        self, problems: Sequence[CumulativeLink], prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
    ) -> list[Trained]:
        if not prepared.design.intercept:
            raise FormulaError(
                f"{self.name}() cannot go without an intercept, since its thresholds are its intercepts.",
                "Take the 0 or the - 1 out of the formula.",
            )
        return [_fit(problem, prepared, engine, engine_args) for problem in problems]


def _fit(problem: CumulativeLink, prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]) -> Trained:
    model = ordinal_model(problem, prepared)
    fit, fields = model.fit(prepared, engine, engine_args, _SEPARATION)
    total_weight = float(model.likelihood.weights.sum())
    estimate = OrdinalEstimate(**fields, problem=problem, outcome=prepared.outcome, total_weight=total_weight)
    return estimate, native_of(fit, prepared.design, problem, estimate.values, prepared.outcome)


MODELS["ordinal_reg"] = OrdinalRegression()

register_engine(
    "torch",
    CumulativeLink,
    fit="salsify.engines.torch.likelihoods:fit_likelihood",
    describe="salsify.engines.torch.likelihoods:describe_likelihood",
    supports={"case_weights", "offset"},
)
register_engine(
    "statsmodels",
    CumulativeLink,
    fit="salsify.engines.statsmodels.ordinal:fit_ordinal",
    describe="salsify.engines.statsmodels.ordinal:describe_ordinal",
    supports={"offset"},
)


@verb
def ordinal_reg(mode: str = "classification", engine: str = "torch", ordinal_link: str | None = None) -> ModelSpec:
    """Regression for ordered classes, as R's `MASS::polr`. The outcome is a categorical or whole numbers.

    Args:
        mode: Always "classification".
        engine: "torch" or "statsmodels".
        ordinal_link: "logistic", which is the default and gives proportional odds, "probit", "cloglog", "loglog" or
            "cauchit".
    """
    return ModelSpec.of("ordinal_reg", mode, engine, {"ordinal_link": ordinal_link})
