"""The model that takes over from `logistic_reg` when `set_engine` has `firth=`, and its engine."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import frozen

from salsify.core.arguments import check_flag, refuse
from salsify.core.arrays import Ints
from salsify.engines.registry import Engine, register_engine
from salsify.formula.terms import Terms
from salsify.formula.values import Value
from salsify.likelihoods.firth import Firth
from salsify.models.firth.estimate import FirthEstimate, PendingFirthTests, firth_model
from salsify.models.inputs.training import Prepared
from salsify.models.likelihood.fitting import native_of, refuse_penalty
from salsify.models.model import VARIANTS, Model, Trained
from salsify.models.outcomes.base import Response
from salsify.models.outcomes.trials import read_successes
from salsify.models.regression.specs import Regression

_PROBLEM_ARGS = ("family", "link", "firth")


def _is_turned_off(engine_args: Mapping[str, Any]) -> bool:
    return isinstance(flag := engine_args.get("firth"), bool | np.bool_) and not flag


@frozen
class FirthRegression(Model):
    name: str = "logistic_reg"
    title: str = "Logistic Regression with Firth's Correction"
    modes: tuple[str, ...] = ("classification",)
    problem: type = Firth
    problem_args: tuple[str, ...] = _PROBLEM_ARGS

    @property
    def described(self) -> str:
        return f"{self.name}() with firth=True"

    def takes_over(self, mode: str, engine_args: Mapping[str, Any], terms: Terms | None) -> bool:
        return mode in self.modes and "firth" in engine_args and not _is_turned_off(engine_args)

    def pose(self, mode: str, args: Mapping[str, Any]) -> Firth:
        check_flag("firth", args["firth"])
        refuse_penalty(args, self.described)
        for name, only in (("family", "binomial"), ("link", "logit")):
            if args.get(name) not in (None, only):
                raise refuse(name, args[name], f"{only!r} with firth=True")
        return Firth()

    def read_outcome(self, problem: Firth, value: Value, name: str, rows: Ints | None, weighted: bool) -> Response:
        return read_successes(value, name, rows, self.name, weighted=weighted)

    def train(
        self, problems: Sequence[Firth], prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
    ) -> list[Trained]:
        model = firth_model(prepared)
        fit, fields = model.fit(prepared, engine, engine_args, "Check the predictors for extreme values.")
        estimate = FirthEstimate(**fields, outcome=prepared.outcome, tests=PendingFirthTests(model, fields["values"]))
        return [(estimate, native_of(fit, prepared.design, Firth(), estimate.values, prepared.outcome))] * len(problems)


@frozen
class UncorrectedRegression(Regression):
    """The ordinary model, for `firth=False`."""

    def takes_over(self, mode: str, engine_args: Mapping[str, Any], terms: Terms | None) -> bool:
        return mode in self.modes and _is_turned_off(engine_args)


VARIANTS["logistic_reg, firth"] = FirthRegression()
VARIANTS["logistic_reg, uncorrected"] = UncorrectedRegression(
    "logistic_reg", "Logistic Regression", ("classification",), problem_args=_PROBLEM_ARGS
)

register_engine(
    "torch",
    Firth,
    fit="salsify.engines.torch.likelihoods:fit_likelihood",
    describe="salsify.engines.torch.likelihoods:describe_likelihood",
    supports={"case_weights", "offset"},
)
