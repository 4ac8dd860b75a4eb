"""The object that `extract_fit_engine()` gives for a regression."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from salsify.design.design import Design
from salsify.engines.native import Deferred
from salsify.engines.registry import Engine
from salsify.glm.problem import Glm, LinearFit, OriginalFit
from salsify.models.regression.linear import LinearEstimate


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
