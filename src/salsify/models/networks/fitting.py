"""Fitting a `Network` on any engine: standardising before, and the estimate after."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from attrs import evolve

from salsify.core.errors import EngineError
from salsify.engines.registry import Engine
from salsify.models.dense import Standardizer, predictors_of, with_matrix
from salsify.models.networks.estimate import NetworkEstimate
from salsify.models.training import Prepared
from salsify.nn.problem import Network, NetworkFit

ROWS_FOR_NOISE = 20_000


def fit_network(
    problem: Network, prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
) -> tuple[NetworkEstimate, object]:
    design, outcome = predictors_of(prepared.design), prepared.outcome
    # Hidden units can make an intercept of their own, so only a network without them can go without one.
    through_origin = not prepared.design.intercept and not problem.hidden
    problem = evolve(problem, n_classes=len(outcome.levels), through_origin=through_origin)
    engine.require(problem, {"architecture"} if through_origin else set(), "a network")

    x, y = design.dense(), np.asarray(design.outcome)
    inputs = Standardizer.learn(x, design.weights, center=not through_origin)
    x, target = inputs.apply(x), None
    if not outcome.levels and not problem.predicts_log_rate:
        target = Standardizer.learn(y, design.weights, center=not through_origin)
        y = target.apply(y)
    fit = engine.fit(evolve(with_matrix(design, x), outcome=y), problem, **engine_args)
    if not isinstance(fit, NetworkFit):
        raise EngineError(f"The {engine.name} engine did not return a NetworkFit.")
    if fit.is_bayesian and fit.noise is None and target is not None:
        # Only the ELBO learns a noise level. With another loss the residuals give it.
        rows = slice(None, None, len(x) // ROWS_FOR_NOISE + 1)
        residuals = y[rows] - fit.outputs(x[rows], 20).mean(axis=0)[:, 0]
        weights = None if design.weights is None else design.weights[rows]
        fit = evolve(fit, noise=math.sqrt(np.average(residuals**2, weights=weights)))
    sizes = (design.n_columns, *problem.hidden, len(outcome.levels) or 1)
    return NetworkEstimate(outcome, evolve(fit, native=None), inputs, target, sizes, design.n_rows), fit.native
