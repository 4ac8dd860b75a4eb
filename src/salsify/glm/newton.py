"""Newton's method with step halving, and the test of whether a fit is at its optimum."""

import math

import numpy as np
from attrs import evolve

from salsify.core.arrays import Array, cholesky, namespace, zeros
from salsify.design.design import Design
from salsify.design.partwise import InParts, like_rows, over_rows
from salsify.glm.cells import pooled
from salsify.glm.families import Gaussian, Linked
from salsify.glm.likelihood import Likelihood
from salsify.glm.problem import Solution
from salsify.glm.scoring import finish, relative_size, solve_by_scoring
from salsify.glm.steps import STALLED, decrement_of, descend, ended, step_from

# A fit has converged when the next step would move no linear predictor by more than this.
TOLERANCE = 1e-7
# Where no optimum exists, every step moves some linear predictor by about 1. No step near an optimum does.
RUNAWAY = 0.4
# The normal equations lose digits to collinearity and to a close fit. On many rows, three are not worth a second sweep.
MANY_ROWS, DIGITS_AT_RISK = 50_000, 1e-3


def solve(likelihood: Likelihood, *, max_iter: int = 100) -> Solution:
    """Maximise the likelihood. Where separation leaves it with no maximum, stop where R's glm would."""
    if isinstance(likelihood.family, Gaussian):
        return _least_squares(likelihood)
    if isinstance(likelihood.family, Linked):
        return _solve_linked(likelihood, max_iter)
    if (cells := pooled(likelihood)) and (solution := _newton(cells, None, max_iter)).status == "converged":
        return evolve(solution, deviance=solution.deviance + 2 * (cells.least_loss - likelihood.least_loss))
    start = _start_from_sample(likelihood)
    if start is not None and (solution := _newton(likelihood, start, max_iter)).status == "converged":
        return solution
    return _newton(likelihood, None, max_iter)


def _solve_linked(likelihood: Likelihood, max_iter: int) -> Solution:
    sample = sample_of(likelihood.design, likelihood.design.n_columns)
    rough = None if sample is None else solve_by_scoring(evolve(likelihood, design=sample), 15)
    solution = finish(likelihood, rough.coef, min(max_iter, 15)) if rough and rough.status == "converged" else None
    return solution if solution and solution.status == "converged" else solve_by_scoring(likelihood, max_iter)


def _least_squares(likelihood: Likelihood) -> Solution:
    design = likelihood.design
    first = likelihood.at(zeros(likelihood.shape, like_rows(design)), information=design.products is None)
    information = first.information if design.products is None else design.products
    lower = cholesky(information)
    coef = step_from(lower, first)
    deviance = first.deviance - decrement_of(coef, first)
    independence = float((lower.diagonal() ** 2 / information.diagonal()).min()) if design.n_rows > MANY_ROWS else 0  # type: ignore[union-attr]
    if independence * deviance <= DIGITS_AT_RISK * first.deviance:
        # A second step, from the residuals, wins back the digits that the normal equations lost.
        rough = likelihood.at(coef, information=False)
        coef, deviance = coef + step_from(lower, rough), rough.deviance
    return Solution(coef, deviance, information, "converged", 1)


def _newton(likelihood: Likelihood, start: Array | None, max_iter: int) -> Solution:
    before = point = likelihood.at(start)
    last_decrement = math.inf
    for iteration in range(max_iter + 1):
        lower = cholesky(point.information)
        if lower is None:
            # The columns are independent, so only weights that have vanished make the information singular.
            return ended(point, "separated" if iteration else "not converged", iteration, before)
        step = step_from(lower, point)
        is_first = start is None and iteration == 0
        decrement = math.inf if is_first else decrement_of(step, point)
        change = abs(before.deviance - point.deviance)
        stalled = iteration > 0 and change < STALLED * (abs(point.deviance) + 0.1 * likelihood.unit)
        if stalled or decrement < 1e-6 * likelihood.unit:
            largest = _largest_move(likelihood.design, step)
            if largest < TOLERANCE or (largest < 1e-3 and decrement >= last_decrement):
                return ended(evolve(point, coef=point.coef + step), "converged", iteration)
            if (
                stalled
                and largest > RUNAWAY
                and (decrement < 1e-10 * likelihood.unit or _harmless(likelihood, point.coef, step))
            ):
                return ended(point, "separated", iteration, before)
        better = descend(likelihood, point, step, anywhere=is_first) if iteration < max_iter else None
        if better is None:
            break
        before, point, last_decrement = point, better, decrement
    return ended(point, "not converged", iteration)


@over_rows(max)
def _largest_move(design: Design, step: Array) -> float:
    return max(design.shared_out(lambda run: float(abs(run.dot(step)).max())))


@over_rows(all)
def _harmless(likelihood: Likelihood, coef: Array, step: Array) -> bool:
    """Whether the step takes every row towards its outcome or leaves it be, so that it could go on for ever."""
    residual = likelihood.family.terms(likelihood.outcome, likelihood.linear_predictor(coef)).residual
    return float((namespace(step).sign(residual) * likelihood.design.dot(step)).min()) > -1e-9


def sample_of(design: Design, n_parameters: int) -> Design | None:
    """A fixed sample of the rows, or None where the design is too small, sparse or far away to gain from one."""
    run, size = 16, max(design.n_rows // 24, 150 * n_parameters)
    if isinstance(design, InParts) or size > design.n_rows // 4 or design.n_rows * len(design.numeric) ** 2 < 1e7:
        return None
    # Rows come in short runs, which share their cache lines.
    runs = np.sort(np.random.default_rng(0).choice(design.n_rows // run, size // run, replace=False))
    return design.rows((run * runs[:, None] + np.arange(run)).ravel())


def _start_from_sample(likelihood: Likelihood) -> Array | None:
    """Coefficients near the optimum, from sweeps that cost a fraction of Newton's.

    A sample gives the first coefficients and a rough information matrix. Each sweep then takes the exact score alone,
    and corrects the matrix by the BFGS rule.
    """
    sample = sample_of(likelihood.design, math.prod(likelihood.shape))
    if sample is None or (rough := _newton(evolve(likelihood, design=sample), None, 15)).status != "converged":
        return None
    information = rough.information * (likelihood.design.n_rows / sample.n_rows)
    point = likelihood.at(rough.coef, information=False)
    for _ in range(20):
        if (lower := cholesky(information)) is None:
            break
        step = step_from(lower, point)
        # The decrement is the weighted sum of the squared moves, and the largest is some times the typical one.
        if decrement_of(step, point) < (TOLERANCE / 2) ** 2 * float(information[0, 0]):
            return point.coef + step
        better = likelihood.at(point.coef + step, information=False)
        if not better.deviance < point.deviance + likelihood.rounding(point.deviance):
            break
        fall, expected = point.score - better.score, point.score
        information += fall[:, None] * fall / (fall @ step.reshape(-1))
        information -= expected[:, None] * expected / decrement_of(step, point)
        point = better
    return point.coef


def verify(likelihood: Likelihood, coef: Array, converged: bool) -> Solution:
    """Judge coefficients that a library found, by the same rules as our own.

    With separation there is no optimum, and each library stops at a place of its own. The place where R stops is
    reported instead, so that every engine gives one answer.
    """
    if isinstance(likelihood.family, Linked):
        return _verify_linked(likelihood, coef)
    point = likelihood.at(coef)
    is_gaussian = isinstance(likelihood.family, Gaussian)
    lower = cholesky(point.information) if math.isfinite(point.deviance) else None
    # Far out along a separating direction the score is lost to rounding, and a small step proves nothing.
    if lower is not None and (is_gaussian or _is_informative(likelihood, lower)):
        scale = float(abs(likelihood.outcome).max() + abs(coef).max()) if is_gaussian else 10.0
        if _largest_move(likelihood.design, step_from(lower, point)) <= TOLERANCE * scale:
            return ended(point, "converged" if converged else "not converged", 0)
    own = solve(likelihood)
    if own.status == "separated":
        return own
    is_there = converged and own.status == "converged" and _largest_move(likelihood.design, own.coef - coef) < 1e-6
    return ended(point, "converged" if is_there else "not converged", 0)


def _verify_linked(likelihood: Likelihood, coef: Array) -> Solution:
    """Such a likelihood can have several maxima. The one that counts is where R's start leads."""
    own = solve(likelihood)
    if own.status in ("separated", "at the edge"):
        return own
    is_there = own.status == "converged" and relative_size(likelihood, own.coef, own.coef - coef) < TOLERANCE
    return ended(likelihood.at(coef), "converged" if is_there else "not converged", 0)


def _is_informative(likelihood: Likelihood, lower: Array) -> bool:
    pivots = lower.diagonal() ** 2
    return float(pivots.min()) > 1e-9 * max(likelihood.unit, float(pivots.max()))


def judge_descent(likelihood: Likelihood, coef: Array) -> Solution:
    """A descent has arrived when it is within a thousandth of a standard error of the optimum."""
    point, best = likelihood.at(coef), solve(likelihood)
    if best.status == "separated":
        return Solution(coef, point.deviance, point.information * math.nan, "separated", 0)  # type: ignore[operator]
    gap = (coef - best.coef).reshape(-1)
    unit = likelihood.unit
    if isinstance(likelihood.family, Gaussian):
        unit = (best.deviance + 1e-9 * float(likelihood.outcome @ likelihood.outcome)) / likelihood.design.n_rows
    if isinstance(likelihood.family, Linked) and not likelihood.family.is_discrete:
        unit = best.deviance / likelihood.design.n_rows
    return ended(point, "converged" if gap @ best.information @ gap <= 1e-6 * unit else "not converged", 0)
