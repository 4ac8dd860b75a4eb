"""What a regression says when it is in trouble, in the same words on every engine."""

import math
from collections.abc import Sequence

import numpy as np
from attrs import evolve

from salsify.core.errors import (
    ConvergenceWarning,
    DataError,
    EdgeWarning,
    EngineError,
    SeparationWarning,
    listing,
    warn,
)
from salsify.engines.registry import Engine
from salsify.glm.basis import Basis
from salsify.glm.likelihood import Likelihood
from salsify.glm.newton import solve
from salsify.glm.problem import Glm
from salsify.models.regression.linear import LinearEstimate
from salsify.optimization.newton import newton_step
from salsify.optimization.point import Solution

# A term runs away if a step moves it by more than this share of the largest move.
RUNAWAY_SHARE = 1e-3


def check_reached(
    solution: Solution, problem: Glm, likelihood: Likelihood, engine: Engine, *, is_own: bool, is_steered: bool
) -> None:
    """Refuse a fit that broke down. One that the user's own engine arguments cut short gets only a warning."""
    is_finite = math.isfinite(solution.deviance)
    has_failed = not is_finite or (solution.status == "not converged" and not is_steered)
    if has_failed and not problem.is_plain:
        about = f"the {problem.family_name} family with link={problem.link!r}"
        if not is_own and likelihood.design.n_columns and solve(likelihood).status == "converged":
            fix = "Leave out `optimizer`." if engine.name == "torch" else 'Use engine="torch".'
            raise EngineError(f"The {engine.name} engine cannot reach the optimum of {about} on this data.", fix)
        if not is_finite:
            raise DataError(
                f"No coefficients were found that give every row a mean which suits {about}.",
                "Check the outcome and any offset, add an intercept, or use another link.",
            )
    if not is_finite:
        raise EngineError(
            f"The {engine.name} engine reached a loss that is not finite.",
            "Check the outcome and the offset for extreme values, or try another engine.",
        )


def warn_of_status(
    estimate: LinearEstimate, engine: str, runaway: Sequence[str] = (), fix: str = "Allow more iterations"
) -> None:
    """`runaway` names the terms that separate, and `fix` says what to do about a fit that did not converge."""
    problem, outcome = estimate.problem, estimate.outcome.name
    if estimate.status == "not converged":
        warn(
            f"The {engine} engine did not converge, so the estimates are not at the optimum and have no standard "
            f"errors. {fix}.",
            ConvergenceWarning,
        )
    if estimate.status == "separated":
        is_binomial = problem.distribution.support == "shares"
        firth = ' Or use Firth\'s correction, whose estimates are finite: set_engine("torch", firth=True).'
        warn(
            f"There is separation: some rows of {outcome} are predicted perfectly, so the likelihood has no maximum "
            f"to converge to. The estimates of {listing(runaway, quote=False) or 'some terms'} mean little. Pool rare "
            f"levels, or drop the terms that separate.{firth if problem.link == 'logit' and is_binomial else ''}",
            SeparationWarning,
        )
    if estimate.status == "at the edge":
        warn(
            f"With link={problem.link!r}, the best fit puts the mean of some rows at the edge of what the "
            f"{problem.family_name} family allows. Standard errors and tests mean little there. Use the family's "
            "default link.",
            EdgeWarning,
        )
    if problem.distribution.has_theta and math.isinf(problem.theta):
        warn(
            f"The outcome {outcome} varies no more than Poisson counts do, so theta is infinite and the estimates are "
            "those of the Poisson family.",
            EdgeWarning,
        )


def runaway_terms(basis: Basis, likelihood: Likelihood, solution: Solution) -> list[str]:
    """Those that one more Newton step would still move."""
    point = evolve(likelihood.at(solution.coef, information=False), information=solution.information)
    if (step := newton_step(point)) is None:
        return []
    moves = np.abs(basis.to_original(step) * basis.scaling.scale[basis.kept]).max(axis=0)
    least = RUNAWAY_SHARE * moves.max()
    terms = [name for name, move in zip(basis.design.names, moves, strict=True) if move > least]
    return [name for name in terms if name != "(Intercept)"] or terms
