"""Judging coefficients that a library or a gradient descent found, by the same rules as our own."""

import math

import numpy as np

from salsify.core.arrays import Array, Floats
from salsify.glm.families import Gaussian, Linked
from salsify.glm.likelihood import Likelihood
from salsify.glm.newton import largest_move, solve
from salsify.glm.path import net_of
from salsify.glm.problem import Glm
from salsify.glm.scoring import relative_size
from salsify.optimization.factorization import Factorization, factorize
from salsify.optimization.newton import TOLERANCE
from salsify.optimization.point import Solution, Status

# Libraries stop by rules of their own, so their linear predictors may be this far from the optimum's.
LIBRARY_TOLERANCE = 1e-6
# A library's penalised fit has converged when its violation is below this share of the outcome's spread.
PENALIZED_TOLERANCE = 1e-7
# A pivot below this share of the largest has lost its weights, as happens under separation.
VANISHED = 1e-9
# A descent has arrived within a thousandth of a standard error, whose square this is.
DESCENT_TOLERANCE = 1e-6


def verify(likelihood: Likelihood, coef: Array, converged: bool) -> Solution:
    """Whether a library's coefficients are at the optimum.

    With separation there is no optimum, and each library stops at a place of its own. The place where R stops is
    reported instead, so that every engine gives one answer.
    """
    if isinstance(likelihood.family, Linked):
        return _verify_linked(likelihood, coef)
    point, design = likelihood.at(coef), likelihood.design
    is_gaussian = isinstance(likelihood.family, Gaussian)
    factor = factorize(point.information) if math.isfinite(point.deviance) else None
    # Far out along a separating direction the score is lost to rounding, and a small step proves nothing.
    if factor is not None and (is_gaussian or _is_informative(likelihood, factor)):
        limit = TOLERANCE * float(abs(likelihood.outcome).max() + abs(coef).max()) if is_gaussian else LIBRARY_TOLERANCE
        if largest_move(design, factor.solve(point.score).reshape(coef.shape)) <= limit:
            return point.solution("converged" if converged else "not converged", 0)
    own = solve(likelihood)
    if own.status == "separated":
        return own
    is_there = converged and own.status == "converged" and largest_move(design, own.coef - coef) < LIBRARY_TOLERANCE
    return point.solution("converged" if is_there else "not converged", 0)


def _verify_linked(likelihood: Likelihood, coef: Array) -> Solution:
    """Such a likelihood can have several maxima. The one that counts is where R's start leads."""
    own = solve(likelihood)
    if own.status in ("separated", "at the edge"):
        return own
    is_there = own.status == "converged" and relative_size(likelihood, own.coef, own.coef - coef) < TOLERANCE
    return likelihood.at(coef).solution("converged" if is_there else "not converged", 0)


def _is_informative(likelihood: Likelihood, factor: Factorization) -> bool:
    return bool(factor.pivots.min() > VANISHED * max(likelihood.unit, factor.pivots.max()))


def judge_descent(likelihood: Likelihood, coef: Array) -> Solution:
    """Whether a gradient descent has arrived. Its coefficients are reported wherever it stopped."""
    point, best = likelihood.at(coef), solve(likelihood)
    if best.status == "separated":
        return Solution(coef, point.deviance, None, "separated", 0)
    gap, unit = (coef - best.coef).reshape(-1), likelihood.unit
    if isinstance(likelihood.family, Gaussian):
        unit = (best.deviance + VANISHED * float(likelihood.outcome @ likelihood.outcome)) / likelihood.design.n_rows
    if isinstance(likelihood.family, Linked) and not likelihood.family.is_discrete:
        unit = best.deviance / likelihood.design.n_rows
    return point.solution(
        "converged" if gap @ (best.information @ gap) <= DESCENT_TOLERANCE * unit else "not converged", 0
    )


def verify_penalized(likelihood: Likelihood, problem: Glm, coef: Floats) -> Solution:
    """Check the optimality conditions at a library's coefficients, since libraries stop short without a word."""
    design, y, net = likelihood.design, likelihood.outcome, net_of(problem)
    point = likelihood.at(coef, information=False)
    penalty = net.penalty(net.weights(design.n_columns, design.intercept), len(coef))
    violation = penalty.violation(coef.ravel(), point.score / design.total_weight)
    # A constant outcome has no spread, so a share of its size stands in.
    scale = 1.0 if problem.distribution.has_classes else float(np.std(y) + 1e-6 * np.abs(y).mean())
    status: Status = "converged" if violation <= PENALIZED_TOLERANCE * scale else "not converged"
    return Solution(coef, point.deviance, None, status, 0)
