"""What trees, neighbours, SVMs and the like share: checking their arguments, and preparing their data."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np
from attrs import evolve, frozen

from salsify.core.errors import ArgumentError, EngineError, counted, warn
from salsify.core.random import settled_seed
from salsify.design.design import Design
from salsify.engines.learnt import Learnt
from salsify.engines.native import Deferred
from salsify.engines.registry import Engine
from salsify.models.inputs.dense import predictors_of
from salsify.models.inputs.reading import Reading
from salsify.models.inputs.training import Prepared
from salsify.models.learners.estimate import LearnerEstimate, engine_object, event_of
from salsify.models.learners.features import ColumnKinds, Features
from salsify.models.model import Model, Trained
from salsify.models.spec import ModelSpec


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
        fields = attrs.fields_dict(self.problem)
        for name, value in given.items():
            fields[name].metadata["check"](name, value)
            if (only_in := fields[name].metadata["only_in"]) and mode not in ("unknown", only_in):
                raise ArgumentError(f"`{name}` is for {only_in}, and the mode is {mode}.", "Leave it out.")
        self.check_together(given)
        plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in given.items()}
        return self.problem(**dict(self.fixed), **plain, mode=mode)

    def check_together(self, given: Mapping[str, Any]) -> None:
        """Refuse an argument that another would leave without effect."""

    def reading(self, problem: Any, engine: Engine) -> Reading:
        return Reading(codes=True, missing="missing" in engine.features(problem))

    def features(self, design: Design, problems: Sequence[Any], kinds: ColumnKinds) -> Features:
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
        design, kinds = Features().apply(self.predictors(prepared.design)), ColumnKinds.of(prepared.encoder)
        classes, n_levels = prepared.outcome.levels, tuple(map(len, kinds.levels))
        known = {"n_classes": len(classes), "classes": classes, "event": event_of(prepared.outcome)}
        known |= {"n_levels": n_levels, "levels": kinds.levels, "ordered": kinds.ordered}
        problems = [evolve(problem, **known) for problem in problems]
        features = self.features(design, problems, kinds)
        design = features.apply(design)
        fits = engine.fit_all(design, self.settled(problems, design), engine_args)
        if not all(isinstance(fit, Learnt) for fit in fits):
            raise EngineError(f"The {engine.name} engine did not return a Learnt.")
        estimates = [
            LearnerEstimate(prepared.outcome, fit, features, design.names, design.n_rows, kinds.levels) for fit in fits
        ]
        return [(estimate, Deferred(partial(engine_object, estimate))) for estimate in estimates]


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
