"""The model that takes over from `poisson_reg` when `set_engine` has `zeros=`, and its engines."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import frozen

from salsify.core.arguments import check_choice
from salsify.core.arrays import Ints
from salsify.core.errors import DataError, EdgeWarning, FormulaError, counted, warn
from salsify.engines.registry import Engine, register_engine
from salsify.formula.nodes import Node, Unary
from salsify.formula.specials import Special
from salsify.formula.terms import Terms
from salsify.formula.values import Value
from salsify.likelihoods.zero_counts import TwoPartDesign, ZeroCounts, largest_log_theta
from salsify.models.inputs.training import Prepared
from salsify.models.likelihood.fitting import native_of, refuse_penalty
from salsify.models.model import VARIANTS, Model, Trained
from salsify.models.outcomes.base import Response
from salsify.models.outcomes.numbers import NumericOutcome, check_not_negative
from salsify.models.zero_counts.estimate import ZeroCountEstimate, zero_count_model, zero_design

_CHOICES = {
    "zeros": ("inflated", "hurdle"),
    "family": ("poisson", "negative_binomial"),
    "link": ("logit", "probit", "cloglog", "cauchit"),
}
_SEPARATION = (
    "The usual cause is that some rows have no more zeros than their counts explain, or nothing but zeros. Use fewer "
    "terms in that part, or a model with no `zeros`."
)


@frozen
class ZeroCountRegression(Model):
    name: str = "poisson_reg"
    title: str = "Count Regression with Extra Zeros"
    modes: tuple[str, ...] = ("regression",)
    problem: type = ZeroCounts
    problem_args: tuple[str, ...] = tuple(_CHOICES)

    @property
    def described(self) -> str:
        return f"{self.name}() with `zeros`"

    def takes_over(self, mode: str, engine_args: Mapping[str, Any], terms: Terms | None) -> bool:
        return mode in self.modes and "zeros" in engine_args

    def specials(self, variable: Node) -> Sequence[Special]:
        match variable:
            case Unary("|", after):
                return [Special(variable, formula=after)]
        return ()

    def pose(self, mode: str, args: Mapping[str, Any]) -> ZeroCounts:
        refuse_penalty(args, self.described)
        given = {name: args[name] for name in _CHOICES if name == "zeros" or args.get(name) is not None}
        for name, value in given.items():
            check_choice(name, value, _CHOICES[name])
        return ZeroCounts(**given)

    def needs(self, problem: ZeroCounts) -> set[str]:
        return set() if problem.link == "logit" else {"link"}

    def read_outcome(self, problem: ZeroCounts, value: Value, name: str, rows: Ints | None, weighted: bool) -> Response:
        response = NumericOutcome.read(value, name, rows, self.name)
        check_not_negative(counts := response.values, name)
        if fractions := int(np.count_nonzero(counts % 1)):
            raise DataError(
                f"The outcome {name} is not a whole number in {counted(fractions, 'row')}.",
                "With `zeros` it must be a count. For a rate, model the count and add offset(log(exposure)).",
            )
        if counts.all():
            raise DataError(f"The outcome {name} is never zero, so there are no zeros to model.", "Leave out `zeros`.")
        if not counts.any():
            raise DataError(f"The outcome {name} is zero in every row.", "A rate needs at least one event.")
        return response

    def train(
        self, problems: Sequence[ZeroCounts], prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
    ) -> list[Trained]:
        if len(prepared.specials) > 1:
            raise FormulaError("The formula has more than one bar.", "Write it as y ~ count terms | zero terms.")
        return [_fit(problem, prepared, engine, engine_args) for problem in problems]


def _fit(problem: ZeroCounts, prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]) -> Trained:
    design = TwoPartDesign.joining(prepared.design, zero_design(prepared))
    if design.zero.offset is not None:
        engine.require(problem, {"zero_offset"}, "poisson_reg()")
    fit, fields = zero_count_model(problem, prepared).fit(prepared, engine, engine_args, _SEPARATION)
    is_poisson = not problem.has_theta or fields["values"][-1] >= largest_log_theta(design)
    if problem.has_theta and is_poisson:
        warn(
            f"The counts of {prepared.outcome.name} vary no more than Poisson counts do, so theta is infinite and the "
            "estimates are those of the Poisson family.",
            EdgeWarning,
        )
    estimate = ZeroCountEstimate(**fields, problem=problem, n_count=design.n_columns, is_poisson=bool(is_poisson))
    return estimate, native_of(fit, design, problem, estimate.values, prepared.outcome)


def _statsmodels_supports(problem: ZeroCounts) -> set[str]:
    if problem.is_hurdle:
        return {"offset", "zero_offset", "link"}
    return {"offset", "link"} if problem.link == "probit" else {"offset"}


VARIANTS["poisson_reg, zeros"] = ZeroCountRegression()

register_engine(
    "torch",
    ZeroCounts,
    fit="salsify.engines.torch.likelihoods:fit_likelihood",
    describe="salsify.engines.torch.likelihoods:describe_likelihood",
    supports={"case_weights", "offset", "zero_offset", "link"},
)
register_engine(
    "statsmodels",
    ZeroCounts,
    fit="salsify.engines.statsmodels.zero_counts:fit_zero_counts",
    describe="salsify.engines.statsmodels.zero_counts:describe_zero_counts",
    supports=_statsmodels_supports,
)
