"""The model that takes over from a regression whose formula has a random term, and its engines."""

from collections.abc import Mapping, Sequence
from typing import Any

from attrs import frozen

from salsify.core.arguments import check_count, check_flag, check_number
from salsify.core.arrays import Ints
from salsify.core.errors import ArgumentError, FormulaError, listing
from salsify.engines.registry import Engine, register_engine
from salsify.formula.nodes import Node
from salsify.formula.specials import Special
from salsify.formula.terms import Terms
from salsify.formula.values import Value
from salsify.mixed.problem import MixedGlm
from salsify.models.inputs.training import Prepared
from salsify.models.mixed.fitting import fit_mixed_model
from salsify.models.mixed.terms import is_random, simple_terms
from salsify.models.model import VARIANTS, Model, Trained
from salsify.models.outcomes.base import Response
from salsify.models.regression.specs import Regression

MAX_NODES = 100
_OWN_ARGS = ("REML", "nAGQ")


@frozen
class MixedRegression(Model):
    """Its family, link and outcome are read as they would be without the random terms."""

    name: str
    title: str
    modes: tuple[str, ...]
    problem: type = MixedGlm
    problem_args: tuple[str, ...] = ("family", "link", *_OWN_ARGS)

    @property
    def described(self) -> str:
        return f"mixed-effects {self.name}()"

    @property
    def _fixed(self) -> Regression:
        return Regression(self.name, self.title, self.modes)

    def takes_over(self, mode: str, engine_args: Mapping[str, Any], terms: Terms | None) -> bool:
        has_terms = terms is not None and any(map(is_random, terms.expressions))
        return mode in self.modes and (has_terms or any(name in engine_args for name in _OWN_ARGS))

    def specials(self, variable: Node) -> Sequence[Special]:
        return simple_terms(variable) if is_random(variable) else ()

    def pose(self, mode: str, args: Mapping[str, Any]) -> MixedGlm:
        glm = self._fixed.pose(mode, args)
        if glm.penalty:
            raise ArgumentError(
                f"{self.name}() takes no penalty when its formula has a random term.",
                "Leave out `penalty`, or enter the group as a factor in place of the random term.",
            )
        if glm.quasi:
            raise ArgumentError(
                f"A mixed model needs a likelihood, and the {glm.family_name} family has none.",
                f"Use family={glm.family!r}. For overdispersion, add a random intercept for each row.",
            )
        reml, n_nodes = args.get("REML"), args.get("nAGQ")
        if reml is not None:
            check_flag("REML", reml)
        if n_nodes == 0:
            raise ArgumentError("There is no shortcut with nAGQ=0.", "Leave it out, for Laplace's approximation.")
        if n_nodes is not None:
            check_count("nAGQ", n_nodes)
            check_number("nAGQ", n_nodes, 1, MAX_NODES)
        if glm.is_least_squares and n_nodes is not None:
            raise ArgumentError("A linear mixed model's likelihood is exact, so it takes no nAGQ.", "Leave it out.")
        if reml and not glm.is_least_squares:
            raise ArgumentError("REML is for a linear mixed model, and this one is generalised.", "Leave it out.")
        return MixedGlm(glm, glm.is_least_squares if reml is None else bool(reml), int(n_nodes or 1))

    def check_settled(self, args: Mapping[str, Any]) -> None:
        self._fixed.check_settled(args)

    def needs(self, problem: MixedGlm) -> set[str]:
        if problem.glm.is_least_squares:
            return set()
        return {"link"} if problem.glm.distribution.has_constant_variance else {"family"}

    def read_outcome(self, problem: MixedGlm, value: Value, name: str, rows: Ints | None, weighted: bool) -> Response:
        return self._fixed.read_outcome(problem.glm, value, name, rows, weighted)

    def train(
        self, problems: Sequence[MixedGlm], prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
    ) -> list[Trained]:
        if not prepared.specials:
            raise FormulaError(
                f"{listing(_OWN_ARGS, quote=False)} are for a mixed model, and the formula has no random term.",
                "Add one, such as (1 | group), or leave the argument out.",
            )
        return [fit_mixed_model(problem, prepared, engine, engine_args) for problem in problems]


for _model in (
    MixedRegression("linear_reg", "Mixed-Effects Linear Regression", ("regression",)),
    MixedRegression("logistic_reg", "Mixed-Effects Logistic Regression", ("classification",)),
    MixedRegression("poisson_reg", "Mixed-Effects Poisson Regression", ("regression",)),
):
    VARIANTS[f"{_model.name}, mixed"] = _model

register_engine(
    "torch",
    MixedGlm,
    fit="salsify.engines.torch.mixed:fit_mixed",
    describe="salsify.engines.torch.mixed:describe_mixed",
    supports={"case_weights", "offset", "family", "link"},
)
register_engine(
    "statsmodels",
    MixedGlm,
    fit="salsify.engines.statsmodels.mixed:fit_mixed",
    describe="salsify.engines.statsmodels.mixed:describe_mixed",
    supports={"offset"},
)
