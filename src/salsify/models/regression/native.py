"""Calling an engine for coefficients, and the object of its library that `extract_fit_engine()` gives."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from attrs import evolve

from salsify.core.errors import EngineError
from salsify.design.design import Design
from salsify.engines.native import Deferred
from salsify.engines.registry import Engine
from salsify.glm.problem import Glm, LinearFit, OriginalFit
from salsify.models.regression.linear import LinearEstimate


def call_engine(
    engine: Engine,
    design: Design,
    problems: Sequence[Any],
    engine_args: Mapping[str, Any],
    shape: int | tuple[int, ...],
) -> list[LinearFit]:
    """The engine's answers, each with coefficients of this shape."""
    zeros = np.zeros(shape)
    fits = engine.fit_all(design, problems, engine_args) if zeros.size else [LinearFit(zeros) for _ in problems]
    if not all(isinstance(fit, LinearFit) and np.size(fit.coef) == zeros.size for fit in fits):
        raise EngineError(f"The {engine.name} engine did not return a LinearFit with {zeros.size} coefficients.")
    return [evolve(fit, coef=np.asarray(fit.coef, dtype=np.float64).reshape(shape)) for fit in fits]


def native_of(fit: LinearFit, estimate: LinearEstimate, design: Design) -> object:
    """The library's object on `design`, the user's own columns, where the engine can restate its fit on them."""
    if fit.restate is None:
        return fit.native
    outcome, converged = estimate.outcome, estimate.status == "converged"
    return fit.restate(
        OriginalFit(design, estimate.problem, estimate.coefficients, outcome.name, outcome.levels, converged)
    )


def refitted(engine: Engine, design: Design, problem: Glm, engine_args: Mapping[str, Any]) -> Deferred:
    """For an engine that cannot restate its fit, the object of a second one, to the columns as they are."""
    return Deferred(partial(_fit_again, engine, design, problem, engine_args))


def _fit_again(engine: Engine, design: Design, problem: Glm, engine_args: Mapping[str, Any]) -> object:
    return engine.fit(design, problem, **engine_args).native
