"""Newton's method with step halving, on NumPy arrays or torch tensors.

`maximize` is the whole method. A solver with a stopping rule or a direction of its own loops over `iterate`.
"""

import math
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
from attrs import evolve

from salsify.core.arrays import Array, like_array, namespace, to_numpy
from salsify.optimization.factorization import dense_matrix, factorize
from salsify.optimization.point import Objective, Point, Solution

T = TypeVar("T")

MAX_ITERATIONS = 100
# Convergence is quadratic, so taking a last step of this size leaves an error near rounding.
TOLERANCE = 1e-7
# A step this small that promises no less than the one before it is made of rounding error.
NOISY_STEP = 1e-5
# A step this long that promises so small a fall in deviance is along a ridge that rises for ever.
RUNAWAY_STEP, NEGLIGIBLE_FALL = 0.01, 1e-10
# The relative rounding error of a sum over many rows.
ROUNDING = 1e-12
# Where weights have all but vanished, a full step can be too long by a factor of 1e15.
MAX_HALVINGS = 60
# In a modified step, curvatures below this share of the largest are raised to it.
LEAST_CURVATURE = 1e-10
# A cautious step moves no coefficient further than this, or than half the largest of them.
LONGEST_STEP = 1.0


def newton_step(point: Point) -> Array | None:
    """`information⁻¹ score`, or None if the information is not positive definite or the score is not finite."""
    factor = factorize(point.information) if math.isfinite(float(point.score.sum())) else None
    return None if factor is None else factor.solve(point.score).reshape(point.coef.shape)


def uphill_step(point: Point) -> Array | None:
    """Newton's step. Where the likelihood is not concave, each eigenvalue of the information counts by its size."""
    if (step := newton_step(point)) is not None:
        return step
    information, score = dense_matrix(point.information), to_numpy(point.score)
    if not (np.isfinite(information).all() and np.isfinite(score).all()):
        return None
    curvatures, axes = np.linalg.eigh(information)
    sizes = np.maximum(np.abs(curvatures), LEAST_CURVATURE * np.abs(curvatures).max() or 1.0)
    return like_array(axes @ (score @ axes / sizes), point.score).reshape(point.coef.shape)


def halve(evaluate: Callable[[Array], T], coef: Array, step: Array, accept: Callable[[T], bool]) -> T | None:
    """The first evaluation of `coef + step`, `coef + step / 2` and so on that is accepted."""
    candidates = (evaluate(coef + step / 2**halvings) for halvings in range(MAX_HALVINGS))
    return next(filter(accept, candidates), None)


def bfgs_update(information: Array, move: Array, fall: Array) -> Array:
    """The information `H` corrected so that `H move` is the fall `y` in the score over that move.

    This is the BFGS formula, `H + y y' / y's - H s s' H / s'H s`. A move that shows no curvature changes nothing.
    """
    expected = information @ move
    seen, foreseen = float(fall @ move), float(expected @ move)
    if not min(seen, foreseen) > 0:
        return information
    stack = namespace(fall).stack
    return information + stack([fall, expected]).T @ stack([fall / seen, -expected / foreseen])


def _rounding(deviance: float) -> float:
    return ROUNDING * (abs(deviance) + 1)


def iterate(
    objective: Objective,
    point: Point,
    *,
    direction: Callable[[Point], Array | None] = newton_step,
    rounding: Callable[[float], float] = _rounding,
) -> Iterator[tuple[Point, Array | None]]:
    """Each point in turn, with the step that is proposed from it. The caller decides when to stop.

    A step is halved until it does not raise the deviance by more than `rounding` of it. The points end when no halving
    does so, or after one with no step. Where the objective gives no information, the last is carried on by BFGS.
    """
    while True:
        yield point, (step := direction(point))
        if step is None or (better := _descend(objective, point, step, rounding(point.deviance))) is None:
            return
        if better.information is None:
            move, fall = (better.coef - point.coef).reshape(-1), point.score - better.score
            better = evolve(better, information=bfgs_update(point.information, move, fall))
        point = better


def _descend(objective: Objective, point: Point, step: Array, slack: float) -> Point | None:
    return halve(objective, point.coef, step, lambda candidate: candidate.deviance < point.deviance + slack)


def cautious_step(point: Point) -> Array | None:
    """`uphill_step`, cut short where it could leap past a maximum onto a plateau that is higher than the point."""
    if (step := uphill_step(point)) is None:
        return None
    longest = max(LONGEST_STEP, float(abs(point.coef).max()) / 2)
    return step * (longest / max(float(abs(step).max()), longest))


def maximize(
    objective: Objective,
    start: Array | Point,
    *,
    max_iter: int = MAX_ITERATIONS,
    direction: Callable[[Point], Array | None] = uphill_step,
) -> Solution:
    """Maximise a log-likelihood, which need not be concave, from some coefficients or a point.

    The coefficients should be scaled so that a change of one is large, as they are in a `Basis`. With an objective
    that gives no information, start from a point that has a rough one.
    """
    point, last_decrement, iteration = start if isinstance(start, Point) else objective(start), math.inf, 0
    if not math.isfinite(point.deviance):
        return point.solution("not converged", 0)
    if not len(point.score):
        return point.solution("converged", 0)
    steps = iterate(objective, point, direction=direction)
    for iteration, (point, step) in enumerate(steps):
        if step is None:
            break
        size, decrement = float(abs(step).max()), point.decrement(step)
        if size < TOLERANCE or (size < NOISY_STEP and decrement >= last_decrement):
            is_maximum = factorize(point.information) is not None
            return evolve(point, coef=point.coef + step).solution("converged" if is_maximum else "separated", iteration)
        if size > RUNAWAY_STEP and decrement < NEGLIGIBLE_FALL:
            return point.solution("separated", iteration)
        if iteration == max_iter:
            break
        last_decrement = decrement
    return point.solution("not converged", iteration)
