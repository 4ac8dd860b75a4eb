"""The specification `gen_additive_mod`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import frozen

from salsify.additive.problem import METHODS, Additive
from salsify.core.arguments import check_choice, check_flag, check_positive, is_number, refuse, verb
from salsify.core.arrays import Ints
from salsify.core.errors import ArgumentError
from salsify.engines.registry import Engine, register_engine
from salsify.formula.nodes import Node
from salsify.formula.specials import Special
from salsify.formula.values import Value
from salsify.glm.distributions import DISTRIBUTIONS
from salsify.glm.problem import Glm
from salsify.models.additive.calls import SmoothCall
from salsify.models.additive.fitting import fit_additive_models
from salsify.models.inputs.training import Prepared
from salsify.models.model import MODELS, Model, Trained
from salsify.models.outcomes.base import Response
from salsify.models.regression.families import choose_family
from salsify.models.regression.specs import Regression
from salsify.models.spec import ModelSpec

# The mode of each family. A mode's first is its default.
_FAMILIES = {
    name: "classification" if distribution.has_classes else "regression"
    for family, distribution in DISTRIBUTIONS.items()
    for name in ([family, f"quasi{family}"] if distribution.has_quasi else [family])
    if distribution.support != "classes"
}


@frozen
class AdditiveModel(Model):
    name: str = "gen_additive_mod"
    title: str = "GAM"
    modes: tuple[str, ...] = ("unknown", "regression", "classification")
    problem: type = Additive
    problem_args: tuple[str, ...] = ("method", "family", "link", "knots")

    def pose(self, mode: str, args: Mapping[str, Any]) -> Additive:
        glm = _family(mode, args.get("family"), args.get("link"))
        method, select, gamma = args.get("method"), args["select_features"], args["adjust_deg_free"]
        if method is None:
            method = "REML" if glm.distribution.has_theta else "GCV.Cp"
        check_choice("method", method, METHODS)
        if method == "GCV.Cp" and glm.distribution.has_theta:
            raise ArgumentError("GCV cannot estimate a negative binomial's theta.", 'Use method="REML" or "ML".')
        if select is not None:
            check_flag("select_features", select)
        if gamma is not None:
            check_positive("adjust_deg_free", gamma)
        return Additive(glm, method, bool(select), float(gamma or 1), _knots(args.get("knots")))

    def specials(self, variable: Node) -> Sequence[Special]:
        call = SmoothCall.read(variable)
        return () if call is None else (call.special,)

    def read_outcome(self, problem: Additive, value: Value, name: str, rows: Ints | None, weighted: bool) -> Response:
        return Regression(self.name, self.title, self.modes).read_outcome(problem.glm, value, name, rows, weighted)

    def train(
        self, problems: Sequence[Additive], prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
    ) -> list[Trained]:
        return fit_additive_models(problems, prepared, engine, engine_args)


def _family(mode: str, family: str | None, link: str | None) -> Glm:
    if family is not None:
        check_choice("family", family, _FAMILIES)
        if mode not in ("unknown", _FAMILIES[family]):
            raise ArgumentError(f"The {family} family does not suit {mode}.", f"Use mode={_FAMILIES[family]!r}.")
        mode = _FAMILIES[family]
    if mode == "unknown":
        # Until there is a mode or a family, there is nothing to check the link against.
        link = None
    model = "logistic_reg" if mode == "classification" else "linear_reg"
    return choose_family(model, family, link, penalty=0.0, mixture=1.0)


def _knots(knots: object) -> tuple[tuple[str, tuple[float, ...]], ...]:
    if knots is None:
        return ()
    if not isinstance(knots, Mapping) or not all(
        isinstance(name, str) and np.iterable(values) and len(list(values)) > 1 and all(map(is_number, values))
        for name, values in knots.items()
    ):
        raise refuse("knots", knots, 'a dict with a list of numbers for a variable, such as {"month": [0.5, 12.5]}')
    return tuple((name, tuple(map(float, values))) for name, values in knots.items())


MODELS["gen_additive_mod"] = AdditiveModel()
register_engine(
    "torch",
    Additive,
    fit="salsify.additive.solver:fit_additive",
    describe="salsify.additive.solver:describe_additive",
    supports={"case_weights", "offset"},
)


@verb
def gen_additive_mod(
    mode: str = "unknown",
    select_features: bool | None = None,
    adjust_deg_free: float | None = None,
    engine: str = "torch",
) -> ModelSpec:
    """A generalised additive model, as mgcv's `gam`. Its formula takes the smooths `s()`, `te()` and `ti()`.

    `set_engine` takes `method` ("GCV.Cp", the default, "REML" or "ML"), `family`, `link`, `knots` and `max_iter`.

    Args:
        mode: "regression", or "classification" for two classes.
        select_features: Whether the straight part of each smooth is penalised too, so that a term can be removed.
        adjust_deg_free: mgcv's `gamma`, which is 1 if not given. Larger values give smoother fits.
        engine: "torch", which R's name "mgcv" also selects.
    """
    args = {"select_features": select_features, "adjust_deg_free": adjust_deg_free}
    return ModelSpec.of("gen_additive_mod", mode, engine, args)
