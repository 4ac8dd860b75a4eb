"""Fitting `Network`s on any engine: standardising before, and the estimates after."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve

from salsify.core.arrays import Floats
from salsify.core.errors import ConvergenceWarning, EngineError, FormulaError, IncompleteWarning, counted, warn
from salsify.engines.registry import Engine
from salsify.models.inputs.dense import Standardizer, predictors_of, with_matrix
from salsify.models.inputs.training import Prepared
from salsify.models.networks.columns import embedded_terms, with_codes
from salsify.models.networks.estimate import NetworkEstimate
from salsify.nn.defaults import with_defaults
from salsify.nn.problem import Network, NetworkFit, Units

# The standardised matrix, the engine's copy of it, and that copy shuffled.
COPIES_OF_ROWS = 3
# The spread of an indicator of two even groups. A rare level, scaled by its own, would be an outlier to fit.
INDICATOR_SCALE = 0.5


def fit_networks(
    problems: Sequence[Network], prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
) -> list[tuple[NetworkEstimate, object]]:
    """Problems that need the same columns and outcome go to the engine together."""
    groups: dict[tuple[object, ...], dict[int, Network]] = {}
    design = predictors_of(prepared.design)
    if design.offset is not None and len(prepared.outcome.levels) > 2:
        raise FormulaError("An offset has no meaning for more than two classes.", "Take it out of the formula.")
    for place, posed in enumerate(problems):
        # Hidden units can make an intercept of their own, so only a network without them can go without one.
        through_origin = not prepared.design.intercept and not posed.hidden
        problem = evolve(posed, n_classes=len(prepared.outcome.levels), through_origin=through_origin)
        engine.require(problem, {"architecture"} if through_origin else set(), "a network")
        # A user's own transform expects the columns of the model matrix.
        can_embed = "architecture" in engine.features(problem) and not problem.arch.input_transform
        embedded = embedded_terms(design) if can_embed and not problem.arch.layer_arg_fn else ()
        problem = evolve(problem, embedded=tuple(design.factors[number].n_codes for number in embedded))
        key = (through_origin, problem.standardises_outcome, embedded, _evens_indicators(problem))
        groups.setdefault(key, {})[place] = with_defaults(problem, design.n_rows)
    trained: dict[int, tuple[NetworkEstimate, object]] = {}
    for group in groups.values():
        trained |= zip(group, _fit_alike(list(group.values()), prepared, engine, engine_args), strict=True)
    return [trained[place] for place in range(len(problems))]


def _evens_indicators(problem: Network) -> bool:
    return "epochs" in problem.unset and bool(problem.hidden)


def _standardizer(x: Floats, weights: Floats | None, problem: Network) -> Standardizer:
    learnt = Standardizer.learn(x, weights, center=not problem.through_origin)
    if _evens_indicators(problem):
        learnt.scale[((x == 0) | (x == 1)).all(axis=0)] = INDICATOR_SCALE
    codes = slice(x.shape[1] - len(problem.embedded), None)
    learnt.center[codes], learnt.scale[codes] = 0, 1
    return learnt


def _fit_alike(
    problems: Sequence[Network], prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
) -> Iterator[tuple[NetworkEstimate, object]]:
    design, outcome, center = predictors_of(prepared.design), prepared.outcome, not problems[0].through_origin
    embedded = embedded_terms(design) if problems[0].embedded else ()
    design = with_codes(design, embedded)
    if design.offset is not None and problems[0].standardises_outcome:
        design = evolve(design, outcome=design.outcome - design.offset, offset=None)
    x, y = design.dense(copies=COPIES_OF_ROWS), np.asarray(design.outcome)
    inputs = _standardizer(x, design.weights, problems[0])
    standard = Standardizer.learn(y, design.weights, center=center) if problems[0].standardises_outcome else None
    x = inputs.apply(x)
    scaled = evolve(with_matrix(design, x), outcome=y if standard is None else standard.apply(y))
    for problem, answer in zip(problems, engine.fit_all(scaled, problems, engine_args), strict=True):
        if not isinstance(answer, NetworkFit):
            raise EngineError(f"The {engine.name} engine did not return a NetworkFit.")
        fit, target = evolve(answer, native=None), standard or _target_of(problem, answer.units)
        _warn_if_unfinished(fit, problem)
        sizes = (design.n_columns, *problem.hidden, problem.n_outputs)
        yield NetworkEstimate(outcome, fit, inputs, target, sizes, design.n_rows, design.names, embedded), answer.native


def _warn_if_unfinished(fit: NetworkFit, problem: Network) -> None:
    epochs = counted(int(fit.history["epoch"][-1]), "epoch")
    if fit.stopped == "interrupted":
        warn(f"Training was interrupted after {epochs}. The network has the best weights so far.", IncompleteWarning)
    elif fit.is_falling:
        fix = "Raise learn_rate, or give more `epochs`." if "epochs" in problem.unset else "Leave out `epochs`."
        warn(f"The network has not converged: its loss was still falling after {epochs}. {fix}", ConvergenceWarning)


def _target_of(problem: Network, units: Units | None) -> Standardizer | None:
    """From the output to an outcome that was not standardised. None stands for classes, or for a logarithm."""
    units = units or Units(is_log=problem.is_poisson)
    return (
        None if problem.classifies or units.is_log else Standardizer(np.array([units.center]), np.array([units.scale]))
    )
