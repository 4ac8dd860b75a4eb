"""Fitting `Network`s on any engine: standardising before, and the estimates after."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve

from salsify.core.arrays import Floats
from salsify.core.errors import EngineError
from salsify.design.design import Design
from salsify.engines.registry import Engine
from salsify.models.inputs.dense import Standardizer, predictors_of, with_matrix
from salsify.models.inputs.training import Prepared
from salsify.models.networks.estimate import NetworkEstimate
from salsify.nn.problem import Network, NetworkFit, Units

ROWS_FOR_NOISE = 20_000
# The standardised matrix, the engine's copy of it, and that copy shuffled.
COPIES_OF_ROWS = 3


def fit_networks(
    problems: Sequence[Network], prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
) -> list[tuple[NetworkEstimate, object]]:
    """Problems that need the same columns and outcome go to the engine together."""
    groups: dict[tuple[bool, bool], dict[int, Network]] = {}
    for place, posed in enumerate(problems):
        # Hidden units can make an intercept of their own, so only a network without them can go without one.
        through_origin = not prepared.design.intercept and not posed.hidden
        problem = evolve(posed, n_classes=len(prepared.outcome.levels), through_origin=through_origin)
        engine.require(problem, {"architecture"} if through_origin else set(), "a network")
        groups.setdefault((through_origin, problem.standardises_outcome), {})[place] = problem
    trained: dict[int, tuple[NetworkEstimate, object]] = {}
    for group in groups.values():
        trained |= zip(group, _fit_alike(list(group.values()), prepared, engine, engine_args), strict=True)
    return [trained[place] for place in range(len(problems))]


def _fit_alike(
    problems: Sequence[Network], prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
) -> Iterator[tuple[NetworkEstimate, object]]:
    design, outcome, center = predictors_of(prepared.design), prepared.outcome, not problems[0].through_origin
    x, y = design.dense(copies=COPIES_OF_ROWS), np.asarray(design.outcome)
    inputs = Standardizer.learn(x, design.weights, center=center)
    standard = Standardizer.learn(y, design.weights, center=center) if problems[0].standardises_outcome else None
    x = inputs.apply(x)
    scaled = evolve(with_matrix(design, x), outcome=y if standard is None else standard.apply(y))
    for problem, answer in zip(problems, engine.fit_all(scaled, problems, engine_args), strict=True):
        if not isinstance(answer, NetworkFit):
            raise EngineError(f"The {engine.name} engine did not return a NetworkFit.")
        fit, target = evolve(answer, native=None), standard or _target_of(problem, answer.units)
        if fit.is_bayesian and fit.noise is None and target is not None:
            fit = evolve(fit, noise=_residual_spread(fit, x, target.apply(y), design))
        sizes = (design.n_columns, *problem.hidden, problem.n_outputs)
        yield NetworkEstimate(outcome, fit, inputs, target, sizes, design.n_rows), answer.native


def _target_of(problem: Network, units: Units | None) -> Standardizer | None:
    """From the output to an outcome that was not standardised. None stands for classes, or for a logarithm."""
    units = units or Units(is_log=problem.is_poisson)
    return (
        None if problem.classifies or units.is_log else Standardizer(np.array([units.center]), np.array([units.scale]))
    )


def _residual_spread(fit: NetworkFit, x: Floats, y: Floats, design: Design) -> float:
    """Only the ELBO learns a noise level. With another loss the residuals give it."""
    rows = slice(None, None, len(x) // ROWS_FOR_NOISE + 1)
    residuals = y[rows] - fit.outputs(x[rows], 20).mean(axis=0)[:, 0]
    return math.sqrt(np.average(residuals**2, weights=None if design.weights is None else design.weights[rows]))
