"""Fitting a family with any link: R's Fisher scoring to get near the optimum, and Newton's method to reach it.

Scoring alone converges only linearly, and Newton's method alone is unsafe where the likelihood is not concave.
"""

import math
from functools import partial

from attrs import evolve

from salsify.core.arrays import Array, cholesky, cholesky_solve, zeros
from salsify.design.design import Design
from salsify.design.partwise import average, changed, like_rows, over_rows
from salsify.glm.families import Linked
from salsify.glm.likelihood import Likelihood, Point
from salsify.glm.problem import Solution, Status
from salsify.glm.steps import STALLED, decrement_of, descend, ended, step_from

# A fit has converged when the next step would move no working coefficient by more than this share of its unit.
TOLERANCE = 1e-8
# R's glm allows this many steps of scoring.
SCORING_STEPS = 25


def solve_by_scoring(likelihood: Likelihood, max_iter: int) -> Solution:
    """Where there is separation, stop where R's glm would."""
    before = point = _first_point(likelihood)
    iterations = 1
    while iterations < min(max_iter, SCORING_STEPS):
        step = _step(point)
        if step is None or (better := descend(likelihood, point, step)) is None:
            break
        before, point, iterations = point, better, iterations + 1
        if before.deviance - point.deviance < STALLED * (point.deviance + 0.1 * _deviance_unit(likelihood, point)):
            break
    finished = finish(likelihood, point.coef, max_iter - iterations)
    if finished.status == "at the edge" and _family(likelihood).is_discrete:
        finished = _from_inside(likelihood, finished)
    if finished.status == "separated":
        return ended(point, "separated", iterations, before)
    return evolve(finished, iterations=iterations + finished.iterations)


def finish(likelihood: Likelihood, coef: Array, max_iter: int) -> Solution:
    """Newton's method from coefficients near the optimum. The information that it reports is the expected one."""
    family = _family(likelihood)
    observed = evolve(likelihood, family=evolve(family, observed=True))
    point, last_decrement, edge_steps = observed.at(coef), math.inf, 0
    status: Status = "not converged"
    for iteration in range(max_iter + 1):
        newton = _step(point)
        if (step := _step(likelihood.at(point.coef)) if newton is None else newton) is None:
            if math.isfinite(point.deviance):
                status = "at the edge" if family.has_units else "separated"
            break
        size, decrement = relative_size(likelihood, point.coef, step), decrement_of(step, point)
        if newton is not None and (size < TOLERANCE or (size < 1e-5 and decrement >= last_decrement)):
            last = likelihood.at(point.coef + step)
            if math.isfinite(last.deviance):
                return ended(last, "converged", iteration)
        if not family.has_units and size > 0.01 and decrement < 1e-10 * _deviance_unit(likelihood, point):
            status = "separated"
            break
        if iteration == max_iter:
            break
        better = descend(observed, point, step)
        is_stuck = better is None or point.deviance - better.deviance < likelihood.rounding(point.deviance)
        edge_steps += is_stuck and _leaves_range(likelihood, point, step, far=newton is None)
        if better is None or edge_steps > 1:
            status = "at the edge" if edge_steps else status
            break
        point, last_decrement = better, decrement
    return ended(likelihood.at(point.coef), status, iteration)


def _from_inside(likelihood: Likelihood, stuck: Solution) -> Solution:
    """The best fit within the family's range, where shortened steps stop at the first edge that they meet.

    Outcomes that are drawn a little towards their mean keep the fit off every edge, so the pull is let go by degrees.
    """
    mean, coef = float(likelihood.outcome.mean()), flat_start(likelihood)
    for digits in range(1, 9):
        drawn_in = changed(likelihood.design, partial(_drawn_towards, mean, 10**digits))
        coef = finish(evolve(likelihood, design=drawn_in), coef, 30).coef
    if (inside := finish(likelihood, coef, 10)).status == "converged":
        return inside
    point = likelihood.at(coef)
    return ended(point, "at the edge", stuck.iterations) if point.deviance < stuck.deviance + 1e-6 else stuck


def _drawn_towards(mean: float, divisor: float, design: Design) -> Design:
    y: Array = design.outcome
    return evolve(design, outcome=y + (mean - y) / divisor)


def relative_size(likelihood: Likelihood, coef: Array, step: Array) -> float:
    """The columns are scaled, so a coefficient's step stands for the move of the linear predictor."""
    return float(abs(step).max()) / ((float(abs(coef).max()) or 1.0) if _family(likelihood).has_units else 1.0)


def _leaves_range(likelihood: Likelihood, point: Point, step: Array, *, far: bool) -> bool:
    """Whether the step leads to a mean that the family forbids. Those of scoring shrink to stop short of one."""
    return not math.isfinite(likelihood.at(point.coef + step * (1e3 if far else 2), information=False).deviance)


def _family(likelihood: Likelihood) -> Linked:
    assert isinstance(likelihood.family, Linked)
    return likelihood.family


def _deviance_unit(likelihood: Likelihood, point: Point) -> float:
    """The deviance of a typical row, where that depends on the outcome's units."""
    return likelihood.unit if _family(likelihood).is_discrete else point.deviance / likelihood.design.n_rows


def _step(point: Point) -> Array | None:
    lower = cholesky(point.information) if math.isfinite(point.deviance + float(point.score.sum())) else None
    return None if lower is None else step_from(lower, point)


def _first_point(likelihood: Likelihood) -> Point:
    """R's first step. Where that leaves the family's range and R asks for starting values, a flat fit serves."""
    step = _step(likelihood.at(None))
    if step is not None and math.isfinite((point := likelihood.at(step)).deviance):
        return point
    return likelihood.at(flat_start(likelihood))


def flat_start(likelihood: Likelihood) -> Array:
    """Coefficients that put every row near the outcome's mean, and if they can inside the family's range."""
    design, like = likelihood.design, like_rows(likelihood.design)
    level = likelihood.family.link(zeros(1, like) + average(design.outcome, design.weights))
    ones = zeros(likelihood.shape, like)
    if design.intercept:
        ones[0, 0] = 1
    elif (lower := cholesky(design.gram())) is not None:
        ones[0] = cholesky_solve(lower, _column_sums(design))
    if design.offset is None:
        return ones * level
    starts = [ones * (level - shift) for shift in (design.offset.mean(), design.offset.min(), design.offset.max())]
    return next((s for s in starts if math.isfinite(likelihood.at(s, information=False).deviance)), starts[0])


@over_rows()
def _column_sums(design: Design) -> Array:
    return design.t_dot(zeros((1, design.n_rows), design.outcome) + 1)[0]
