"""Fitting by maximum likelihood on any engine: calling it, judging its answer, and reporting trouble."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, SeparationWarning, listing, warn
from salsify.core.memory import require_memory
from salsify.design.design import Design
from salsify.engines.registry import Engine
from salsify.glm.problem import LinearFit, OriginalFit
from salsify.models.outcomes.base import Outcome
from salsify.models.regression.trouble import largest_movers, require_finite, warn_short_of_optimum
from salsify.optimization.factorization import factorize
from salsify.optimization.newton import maximize, uphill_step
from salsify.optimization.point import Objective, Solution

# A fit holds this many matrices of the size of its information at once.
COPIES = 8
# A library has found the optimum if Newton's step promises no greater fall in deviance than this.
NEAR_ENOUGH = 1e-4


def refuse_penalty(args: Mapping[str, Any], model: str) -> None:
    """For a variant of a regression whose function takes `penalty` and `mixture`."""
    if args["penalty"] not in (None, 0) or args["mixture"] is not None:
        raise ArgumentError(f"{model} takes no penalty.", "Leave out `penalty` and `mixture`.")


def check_size(n_coefficients: int) -> None:
    what = f"The information matrix of {n_coefficients:,} coefficients"
    require_memory(COPIES * n_coefficients**2, what, "Leave out identifiers, and pool rare levels.")


def native_of(fit: LinearFit, design: Design, problem: Any, coef: Floats, outcome: Outcome) -> object:
    """The library's object on `design`, the user's own columns, where the engine can restate its fit on them."""
    if fit.restate is None:
        return fit.native
    return fit.restate(OriginalFit(design, problem, np.atleast_2d(coef), outcome.name, outcome.levels, fit.converged))


def verified(objective: Objective, coef: Floats, solve: Callable[[], Solution]) -> Solution:
    """Judge a library's coefficients by our own rule. Where there is no optimum, every engine reports our stop."""
    point = objective(coef)
    step = uphill_step(point) if math.isfinite(point.deviance) else None
    # A quasi-Newton method stops a little short, and Newton's own then adds the last digits.
    is_near = step is not None and point.decrement(step) < NEAR_ENOUGH
    solution = maximize(objective, point) if is_near else point.solution("not converged", 0)
    return own if solution.status != "converged" and (own := solve()).status == "separated" else solution


def covariance_of(solution: Solution, jacobian: Floats) -> Floats:
    """`jacobian` has the derivatives of the reported coefficients, with a row for each of the solution's."""
    if solution.status == "not converged" or not len(jacobian):
        return np.full(jacobian.shape, np.nan)
    if (factor := factorize(solution.information)) is not None:
        root = factor.inverse_root().dense @ jacobian
    else:
        # Along a ridge the curvature is all but zero, of either sign. The terms off it keep their errors.
        curvatures, axes = np.linalg.eigh(solution.information)
        sizes = np.maximum(np.abs(curvatures), np.finfo(float).eps * np.abs(curvatures).max() or np.nan)
        root = (axes / np.sqrt(sizes)).T @ jacobian
    return root.T @ root


def report_status(
    solution: Solution,
    objective: Objective,
    engine: Engine,
    outcome: str,
    moves: Callable[[Floats], Mapping[str, float]],
    advice: str,
) -> None:
    """Refuse a fit that broke down, and warn of one that is not at a maximum.

    Args:
        solution: Where the fit ended.
        objective: Its likelihood.
        engine: Who fitted it.
        outcome: The outcome's name.
        moves: How far a step in the solution's coefficients moves each term, on a scale that the terms share.
        advice: The usual cause of a likelihood with no maximum, and what to do.
    """
    require_finite(solution, engine)
    if solution.status == "not converged":
        warn_short_of_optimum(engine.name)
    if solution.status == "separated":
        with np.errstate(all="ignore"):
            step = uphill_step(objective(solution.coef))
        terms = listing(largest_movers(moves(solution.coef if step is None else step)), quote=False)
        warn(
            f"The likelihood of {outcome} has no maximum: it rises as the estimates of {terms or 'some terms'} run to "
            f"infinity, as in separation, so they mean little. {advice}",
            SeparationWarning,
        )
