"""What a regression says when it is in trouble, in the same words on every engine."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from attrs import evolve

from salsify.core.errors import (
    ArgumentError,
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
from salsify.models.estimate import Reprepare
from salsify.models.inputs.training import Prepared
from salsify.models.regression.linear import LinearEstimate
from salsify.optimization.newton import newton_step
from salsify.optimization.point import Solution, Status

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
    require_finite(solution, engine)


def require_finite(solution: Solution, engine: Engine) -> None:
    if not math.isfinite(solution.deviance):
        raise EngineError(
            f"The {engine.name} engine reached a loss that is not finite.",
            "Check the outcome and any offset for extreme values, or try another engine.",
        )


def require_optimum(status: Status, wanted: str) -> None:
    if status == "not converged":
        raise DataError(
            f"{wanted} needs a fit at its optimum, and this one did not converge.", "Allow more iterations."
        )


def robust_profile_error() -> ArgumentError:
    return ArgumentError("A profile interval cannot use `vcov` or `cluster`.", "Leave out `conf_method`.")


def changed_rows_error() -> DataError:
    return DataError("The training data has been changed in place since the fit.", "Fit the model again.")


def rows_if_kept(again: Reprepare) -> Prepared | None:
    """The training rows, for a printout or a plot that can do without them. A loaded fit has none."""
    try:
        return again()
    except DataError:
        return None


def warn_short_of_optimum(engine: str, fix: str = "Allow more iterations") -> None:
    warn(
        f"The {engine} engine did not converge, so the estimates are not at the optimum and have no standard errors. "
        f"{fix}.",
        ConvergenceWarning,
    )


def warn_of_status(
    estimate: LinearEstimate, engine: str, runaway: Sequence[str] = (), fix: str = "Allow more iterations"
) -> None:
    """`runaway` names the terms that separate, and `fix` says what to do about a fit that did not converge."""
    problem, outcome = estimate.problem, estimate.outcome.name
    if estimate.status == "not converged":
        warn_short_of_optimum(engine, fix)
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
    terms = largest_movers(dict(zip(basis.design.names, moves, strict=True)))
    return [name for name in terms if name != "(Intercept)"] or terms


def largest_movers(moves: Mapping[str, float]) -> list[str]:
    """The terms that a step moves, of some whose moves are on one scale."""
    least = RUNAWAY_SHARE * max(map(abs, moves.values()), default=0)
    return [name for name, move in moves.items() if abs(move) > least]
