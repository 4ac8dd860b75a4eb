"""What trees, neighbours, SVMs and the like share: checking their arguments, and preparing their data."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from attrs import evolve, frozen

from salsify.core.arguments import (
    check_choice,
    check_count,
    check_flag,
    check_number,
    check_positive,
    is_number,
    refuse,
)
from salsify.core.arrays import Ints
from salsify.core.errors import ArgumentError, EngineError, counted, warn
from salsify.core.random import check_seed, settled_seed
from salsify.design.design import Design
from salsify.engines.kernels import WEIGHT_FUNCTIONS
from salsify.engines.learnt import Learnt
from salsify.engines.registry import Engine
from salsify.formula.values import Value
from salsify.models.inputs.dense import predictors_of
from salsify.models.inputs.reading import Reading
from salsify.models.inputs.training import Prepared
from salsify.models.learners.estimate import LearnerEstimate
from salsify.models.learners.features import Features, Kinds
from salsify.models.model import Model, Trained
from salsify.models.outcomes.base import Response
from salsify.models.outcomes.classes import ClassOutcome
from salsify.models.outcomes.numbers import NumericOutcome
from salsify.models.spec import ModelSpec

MAX_TREES = 100_000
MAX_C_INT = 2**31 - 1


def _check_size(name: str, value: object, most: int = MAX_C_INT) -> None:
    check_count(name, value)
    check_number(name, value, 1, most)


def _check_sample(name: str, value: Any) -> None:
    if not (is_number(value) and 0 < value <= 1):
        raise refuse(name, value, "a share of the rows, above 0 and up to 1")


def _check_held_out(name: str, value: Any) -> None:
    if not (is_number(value) and 0 <= value < 1):
        raise refuse(name, value, "a share from 0 to below 1")


_CHECKS: dict[str, Callable[[str, Any], None]] = {
    **dict.fromkeys(("mtry", "min_n", "tree_depth", "stop_iter", "neighbors", "degree"), _check_size),
    **dict.fromkeys(("cost", "rbf_sigma", "scale_factor", "learn_rate"), check_positive),
    **dict.fromkeys(("dist_power", "smoothness", "class_cost"), check_positive),
    **dict.fromkeys(("cost_complexity", "loss_reduction", "margin", "Laplace"), partial(check_number, low=0)),
    **dict.fromkeys(("trees", "times"), partial(_check_size, most=MAX_TREES)),
    **dict.fromkeys(("scaled", "usekernel"), check_flag),
    "sample_size": _check_sample,
    "validation": _check_held_out,
    "penalty": partial(check_number, low=0, high=1),
    "weight_func": partial(check_choice, choices=WEIGHT_FUNCTIONS),
    "regularization_method": partial(check_choice, choices=("shrink_cov",)),
    "seed": lambda _, seed: check_seed(seed),
}
_ONLY_IN = {"margin": "regression", "class_cost": "classification"}


@frozen
class Learner(Model):
    """A model whose arguments are the fields of its problem. `fixed` has those that the user does not choose."""

    name: str
    title: str
    problem: type
    modes: tuple[str, ...] = ("unknown", "regression", "classification")
    problem_args: tuple[str, ...] = ()
    fixed: tuple[tuple[str, Any], ...] = ()

    def pose(self, mode: str, args: Mapping[str, Any]) -> Any:
        given = {name: value for name, value in args.items() if value is not None}
        for name, value in given.items():
            _CHECKS[name](name, value)
            if mode not in ("unknown", _ONLY_IN.get(name, mode)):
                raise ArgumentError(f"`{name}` is for {_ONLY_IN[name]}, and the mode is {mode}.", "Leave it out.")
        self.check_together(given)
        plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in given.items()}
        return self.problem(**dict(self.fixed), **plain, n_classes=2 * (mode == "classification"))

    def check_together(self, given: Mapping[str, Any]) -> None:
        """Refuse an argument that another would leave without effect."""

    def reading(self, problem: Any, engine: Engine) -> Reading:
        return Reading(codes=True, missing="missing" in engine.features(problem))

    def read_outcome(self, problem: Any, value: Value, name: str, rows: Ints | None, weighted: bool) -> Response:
        return (ClassOutcome.read if problem.n_classes else NumericOutcome.read)(value, name, rows, self.name)

    def features(self, design: Design, problems: Sequence[Any], kinds: Kinds) -> Features:
        """What to do to the columns. The problems that are fitted together share it."""
        return Features()

    def settled(self, problems: Sequence[Any], design: Design) -> list[Any]:
        """The problems with what depends on the data filled in. Those with the same seed get the same number."""
        seeds = {seed: settled_seed(seed) for seed in dict.fromkeys(problem.seed for problem in problems)}
        return [evolve(problem, seed=seeds[problem.seed]) for problem in problems]

    def predictors(self, design: Design) -> Design:
        return predictors_of(design)

    def train(
        self, problems: Sequence[Any], prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
    ) -> list[Trained]:
        design, kinds = Features().apply(self.predictors(prepared.design)), Kinds.of(prepared.encoder)
        known = {"n_classes": len(prepared.outcome.levels), "n_levels": kinds.n_levels, "ordered": kinds.ordered}
        problems = [evolve(problem, **known) for problem in problems]
        features = self.features(design, problems, kinds)
        design = features.apply(design)
        fits = engine.fit_all(design, self.settled(problems, design), engine_args)
        if not all(isinstance(fit, Learnt) for fit in fits):
            raise EngineError(f"The {engine.name} engine did not return a Learnt.")
        return [(LearnerEstimate(prepared.outcome, f, features, design.names, design.n_rows), f.native) for f in fits]


def at_most(problem: Any, name: str, most: int, count: int, noun: str) -> Any:
    """As parsnip does, lower an argument that the data is too small for, and say so."""
    if (getattr(problem, name) or 0) <= most:
        return problem
    warn(f"`{name}` is {getattr(problem, name):,}, and the data has {counted(count, noun)}, so {most:,} is used.")
    return evolve(problem, **{name: most})


def specify(name: str, arguments: Mapping[str, Any]) -> ModelSpec:
    """The specification for a call of a model's function."""
    main = {argument: value for argument, value in arguments.items() if argument not in ("mode", "engine")}
    return ModelSpec.of(name, arguments["mode"], arguments["engine"], main)
