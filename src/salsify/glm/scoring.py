"""Fitting a family with any link: R's Fisher scoring to get near the optimum, and Newton's method to reach it.

Scoring alone converges only linearly, and Newton's method alone is unsafe where the likelihood is not concave.
"""

import math
from functools import partial

from attrs import evolve

from salsify.core.arrays import Array, zeros
from salsify.design.design import Design
from salsify.design.partwise import average, changed, like_rows, over_rows
from salsify.glm.families import Linked
from salsify.glm.likelihood import Likelihood
from salsify.glm.stopping import has_stalled, separated_at
from salsify.optimization.factorization import factorize
from salsify.optimization.newton import NEGLIGIBLE_FALL, NOISY_STEP, RUNAWAY_STEP, iterate, newton_step
from salsify.optimization.point import Point, Solution, Status

# A fit has converged when the next step would move no working coefficient by more than this share of its unit.
TOLERANCE = 1e-8
# R's glm allows this many steps of scoring.
SCORING_STEPS = 25
# Steps of scoring shrink to stop short of a forbidden mean, so it is looked for this many times further along them.
FAR_ALONG = 1000
# Outcomes are drawn towards their mean by each of these shares in turn, and then not at all.
PULLS = tuple(10.0**-digits for digits in range(1, 9))
STEPS_FOR_A_PULL, STEPS_WITH_NO_PULL = 30, 10
# The least pull costs about this much deviance, so a fit that is worse by no more is as good.
COST_OF_PULL = 1e-6


def solve_by_scoring(likelihood: Likelihood, max_iter: int) -> Solution:
    """Where there is separation, stop where R's glm would."""
    point = _first_point(likelihood)
    steps = iterate(likelihood.at, point, direction=_step, rounding=likelihood.rounding)
    for iterations, (reached, _) in enumerate(steps, 1):
        before, point = point, reached
        if iterations >= min(max_iter, SCORING_STEPS):
            break
        if iterations > 1 and has_stalled(before, point, _deviance_unit(likelihood, point)):
            break
    finished = finish(likelihood, point.coef, max_iter - iterations)
    if finished.status == "at the edge" and _family(likelihood).is_discrete:
        finished = _from_inside(likelihood, finished)
    if finished.status == "separated":
        return separated_at(before, point, iterations)
    return evolve(finished, iterations=iterations + finished.iterations)


def finish(likelihood: Likelihood, coef: Array, max_iter: int) -> Solution:
    """Newton's method from coefficients near the optimum. The information that it reports is the expected one."""
    family = _family(likelihood)
    observed = evolve(likelihood, family=evolve(family, observed=True))
    is_newton, last_decrement, edge_steps = True, math.inf, 0
    status: Status = "not converged"

    def direction(point: Point) -> Array | None:
        nonlocal is_newton
        is_newton = (step := _step(point)) is not None
        return step if is_newton else _step(likelihood.at(point.coef))

    steps = iterate(observed.at, observed.at(coef), direction=direction, rounding=likelihood.rounding)
    point, step = next(steps)
    for iteration in range(max_iter + 1):
        if step is None:
            if math.isfinite(point.deviance):
                status = "at the edge" if family.has_units else "separated"
            break
        size, decrement = relative_size(likelihood, point.coef, step), point.decrement(step)
        if is_newton and (size < TOLERANCE or (size < NOISY_STEP and decrement >= last_decrement)):
            last = likelihood.at(point.coef + step)
            if math.isfinite(last.deviance):
                return last.solution("converged", iteration)
        is_flat = decrement < NEGLIGIBLE_FALL * _deviance_unit(likelihood, point)
        if is_flat and size > RUNAWAY_STEP and not family.has_units:
            status = "separated"
            break
        if iteration == max_iter:
            break
        beyond = point.coef + step * (2 if is_newton else FAR_ALONG)
        better, step = next(steps, (None, None))
        is_stuck = better is None or point.deviance - better.deviance < likelihood.rounding(point.deviance)
        if is_stuck and not math.isfinite(likelihood.at(beyond, information=False).deviance):
            edge_steps += 1
        if better is None or edge_steps > 1:
            status = "at the edge" if edge_steps else status
            break
        point, last_decrement = better, decrement
    return likelihood.at(point.coef).solution(status, iteration)


def _from_inside(likelihood: Likelihood, stuck: Solution) -> Solution:
    """The best fit within the family's range, where shortened steps stop at the first edge that they meet.

    Outcomes that are drawn a little towards their mean keep the fit off every edge, so the pull is let go by degrees.
    """
    mean, coef = float(likelihood.outcome.mean()), flat_start(likelihood)
    for pull in PULLS:
        drawn_in = changed(likelihood.design, partial(_drawn_towards, mean, pull))
        coef = finish(evolve(likelihood, design=drawn_in), coef, STEPS_FOR_A_PULL).coef
    if (inside := finish(likelihood, coef, STEPS_WITH_NO_PULL)).status == "converged":
        return inside
    point = likelihood.at(coef)
    is_as_good = point.deviance < stuck.deviance + COST_OF_PULL
    return point.solution("at the edge", stuck.iterations) if is_as_good else stuck


def _drawn_towards(mean: float, pull: float, design: Design) -> Design:
    y: Array = design.outcome
    return evolve(design, outcome=y + (mean - y) * pull)


def relative_size(likelihood: Likelihood, coef: Array, step: Array) -> float:
    """The columns are scaled, so a coefficient's step stands for the move of the linear predictor."""
    return float(abs(step).max()) / ((float(abs(coef).max()) or 1.0) if _family(likelihood).has_units else 1.0)


def _family(likelihood: Likelihood) -> Linked:
    assert isinstance(likelihood.family, Linked)
    return likelihood.family


def _deviance_unit(likelihood: Likelihood, point: Point) -> float:
    """The deviance of a typical row, where that depends on the outcome's units."""
    return likelihood.unit if _family(likelihood).is_discrete else point.deviance / likelihood.design.n_rows


def _step(point: Point) -> Array | None:
    return newton_step(point) if math.isfinite(point.deviance) else None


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
    elif (factor := factorize(design.bordered_gram())) is not None:
        ones[0] = factor.solve(_column_sums(design))
    if design.offset is None:
        return ones * level
    starts = [ones * (level - shift) for shift in (design.offset.mean(), design.offset.min(), design.offset.max())]
    return next((s for s in starts if math.isfinite(likelihood.at(s, information=False).deviance)), starts[0])


@over_rows()
def _column_sums(design: Design) -> Array:
    return design.t_dot(zeros((1, design.n_rows), design.outcome) + 1)[0]
