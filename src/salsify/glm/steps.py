"""The parts of one step that the solvers share."""

import math

from salsify.core.arrays import Array, cholesky_solve
from salsify.glm.likelihood import Likelihood, Point
from salsify.glm.problem import Solution, Status

# R's glm stops when the deviance changes by less than this share.
STALLED = 1e-8
MAX_HALVINGS = 40


def step_from(lower: Array, point: Point) -> Array:
    """Newton's step, given the Cholesky factor of the information."""
    return cholesky_solve(lower, point.score).reshape(point.coef.shape)


def decrement_of(step: Array, point: Point) -> float:
    """The fall in deviance that the step promises."""
    return float(step.reshape(-1) @ point.score)


def descend(likelihood: Likelihood, point: Point, step: Array, *, anywhere: bool = False) -> Point | None:
    """The first of the step and its halves that does not raise the deviance, or with `anywhere` leaves it finite."""
    ceiling = math.inf if anywhere else point.deviance + likelihood.rounding(point.deviance)
    for halvings in range(MAX_HALVINGS):
        candidate = likelihood.at(point.coef + step / 2**halvings)
        if candidate.deviance < ceiling:
            return candidate
    return None


def ended(point: Point, status: Status, iterations: int, informed_by: Point | None = None) -> Solution:
    return Solution(point.coef, point.deviance, (informed_by or point).information, status, iterations)
