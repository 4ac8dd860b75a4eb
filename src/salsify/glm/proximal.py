"""The proximal Newton method, which minimises a smooth loss plus a penalty."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats
from salsify.glm.curvature import Explicit, Implicit
from salsify.glm.lasso import Penalty, minimise
from salsify.glm.loss import DiagonalCurvature
from salsify.optimization.newton import NOISY_STEP, ROUNDING, TOLERANCE, iterate
from salsify.optimization.point import Objective, Point, Solution

# An iterative solution of the quadratic problem cuts the violation of the optimality conditions to this share.
FORCING = 0.03
# A step this long, or more than this share of the one before, shows that an old information matrix is out of date.
LONG_STEP, SLOW_SHARE = 0.5, 0.25
# A coefficient whose score is below this share of its threshold is not expected to come in during one step.
NEARLY = 0.95
# A violation that has stopped falling within this many times its target is made of rounding error.
NOISY_VIOLATION = 1e4
# Coordinate descent saves less on fewer nonzeros than it costs to load numba.
MANY_ENTRIES = 50_000

Evaluate: TypeAlias = Callable[[Floats, bool], Point]
"""The loss per unit of weight at flattened coefficients. Unless the flag is set, it may leave out the information."""


@frozen
class Tolerances:
    """What is small for a loss, per unit of weight.

    Attributes:
        coef: The size of a large coefficient of a standardised column.
        score: The violation of the optimality conditions at which a fit has converged.
        deviance: The size of the terms that cancel in a deviance, which sets its rounding error.
    """

    coef: float
    score: float
    deviance: float


class PenalizedMinimum(NamedTuple):
    """The last point at which the loss was evaluated, and the coefficients one small step further."""

    point: Point
    coef: Floats
    converged: bool

    def solution(self, shape: tuple[int, int], total_weight: float) -> Solution:
        deviance = total_weight * (self.point.deviance - 2 * self.point.decrement(self.coef - self.point.coef))
        return Solution(self.coef.reshape(shape), deviance, None, "converged" if self.converged else "not converged", 0)


def proximal_step(point: Point, penalty: Penalty, tolerance: float = 0) -> Floats:
    """The step to the minimum of the penalty plus the loss's quadratic expansion about the point."""
    start: Floats = point.coef
    if isinstance(point.information, np.ndarray):
        return minimise(Explicit(point.information), point.score, start, penalty, tolerance) - start
    curvature = cast(Implicit, point.information)
    columns, coef, score = curvature.columns, start, point.score
    curvature.candidates = (coef != 0) | (np.abs(score) >= NEARLY * penalty.l1)
    suits_descent = columns.n_entries >= MANY_ENTRIES and columns.is_sparse_with_intercept and penalty.l1.any()
    if suits_descent and penalty.l1[0] == 0 and isinstance(rows := curvature.row_curvature, DiagonalCurvature):
        from salsify.glm.coordinate_descent import descend

        coef, is_done = descend(columns, rows.diagonal[0] / curvature.total, score, coef, penalty, tolerance)
        if is_done:
            return coef - start
        score = score - curvature.times(coef - start)
    return minimise(curvature, score, coef, penalty, tolerance) - start


def proximal_steps(
    loss: Objective, start: Point, penalty: Penalty, direction: Callable[[Point], Floats | None], precision: Tolerances
) -> Iterator[tuple[Point, Any]]:
    """Each point of the loss in turn, and the step from it, which is halved until it lowers the loss plus penalty."""

    def with_penalty(point: Point, sign: int = 1) -> Point:
        return evolve(point, deviance=point.deviance + sign * 2 * penalty(point.coef))

    for point, step in iterate(
        lambda coef: with_penalty(loss(coef)),
        with_penalty(start),
        direction=direction,
        rounding=lambda deviance: ROUNDING * (abs(deviance) + precision.deviance),
    ):
        yield with_penalty(point, -1), step


def proximal_newton(
    evaluate: Evaluate, start: Point, penalty: Penalty, precision: Tolerances, max_iter: int
) -> PenalizedMinimum:
    """Take proximal steps until the optimality conditions hold. The information is asked for when they are slow."""
    sizes, violations = [math.inf], [math.inf]

    def direction(point: Point) -> Floats | None:
        violations.append(penalty.violation(point.coef, point.score))
        if violations[-1] <= precision.score:
            return None
        share = 0 if isinstance(point.information, np.ndarray) else FORCING
        step = proximal_step(point, penalty, max(share * violations[-1], precision.score / 2))
        sizes.append(float(np.abs(step).max()) / precision.coef)
        return step

    def loss(coef: Floats) -> Point:
        return evaluate(coef, sizes[-1] > min(LONG_STEP, SLOW_SHARE * sizes[-2]))

    def is_measured(point: Point) -> bool:
        """Whether a short step means a near minimum. An iterative one may be short for being unfinished."""
        if isinstance(point.information, np.ndarray):
            return True
        return violations[-2] <= violations[-1] <= NOISY_VIOLATION * precision.score

    for iteration, (point, step) in enumerate(proximal_steps(loss, start, penalty, direction, precision)):
        if step is None:
            return PenalizedMinimum(point, point.coef, True)
        if sizes[-1] < TOLERANCE and is_measured(point):
            return PenalizedMinimum(point, point.coef + step, True)
        if iteration == max_iter:
            return PenalizedMinimum(point, point.coef, False)
    # No halving of the last step lowered the objective, which near the minimum is the work of rounding.
    is_near = isinstance(point.information, np.ndarray) or violations[-1] <= NOISY_VIOLATION * precision.score
    return PenalizedMinimum(point, point.coef, is_near and sizes[-1] < NOISY_STEP)
