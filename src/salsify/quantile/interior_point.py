"""The Frisch-Newton interior point method of Portnoy and Koenker (1997), with Mehrotra's predictor and corrector.

The residuals y - X b are `above - below`, both positive. The dual problem has a `rank` from 0 to w for each row, with
X' rank = (1 - level) X'w and `slack` = w - rank. At the optimum `above * slack` and `below * rank` are zero. Each step
is Newton's, towards the point where those products all equal a target that falls to zero.
"""

from typing import NamedTuple

import numpy as np

from salsify.core.arrays import Floats, cholesky, cholesky_solve
from salsify.design.design import Design

# Most fits take about twenty. An extreme level or a heavy tail can take several times as many.
MAX_ITERATIONS = 500
# The gap between the two problems, as a share of a typical loss, at which the nearest vertex is an optimal one.
TOLERANCE = 1e-13
# A step goes this share of the way to the nearest bound.
TO_THE_BOUND = 0.9995
# This share of the diagonal keeps the normal equations solvable where the rows do not determine every coefficient.
RIDGE = 1e-14
# Coefficients that move this many times the first residuals are running away, so the dual has no solution.
RUNAWAY = 1e8


class _Variables(NamedTuple):
    """The rows' variables at a point, or a step in them."""

    above: Floats
    below: Floats
    rank: Floats
    slack: Floats

    @property
    def gap(self) -> float:
        return float(self.above @ self.slack + self.below @ self.rank)

    def lengths(self, step: "_Variables") -> tuple[float, float]:
        """How much of the step the residuals, and the ranks, can take and stay positive."""
        falls = [-float((move / value).min()) for value, move in zip(self, step, strict=True)]
        return TO_THE_BOUND / max(*falls[:2], TO_THE_BOUND), TO_THE_BOUND / max(*falls[2:], TO_THE_BOUND)

    def moved(self, step: "_Variables", primal: float, dual: float) -> "_Variables":
        lengths = (primal, primal, dual, dual)
        return _Variables(*(value + length * move for value, move, length in zip(self, step, lengths, strict=True)))


def interior_point(design: Design, level: float, spread: float, pull: Floats) -> Floats | None:
    """Coefficients that all but minimise the weighted pinball loss less `pull @ b`, or None if it has no minimum.

    It starts from zero, so the outcome should be the residuals of a rough fit. `spread` is the size of a typical one.
    """
    y, weights = np.asarray(design.outcome), np.ones(design.n_rows) if design.weights is None else design.weights
    margin = float(np.average(np.abs(y), weights=weights)) or spread
    # The products start alike, whatever a row's weight.
    margins = margin * weights.mean() / weights
    point = _Variables(np.maximum(y, 0) + margins, np.maximum(-y, 0) + margins, (1 - level) * weights, level * weights)
    wanted, coef, infeasibility = design.t_dot(point.rank[None])[0] - pull, np.zeros(len(pull)), float(pull.any())
    for _ in range(MAX_ITERATIONS):
        if point.gap < TOLERANCE * spread * weights.sum() and infeasibility < TOLERANCE**0.5:
            return coef
        has_run_away = infeasibility > 0 and np.abs(coef).max() > RUNAWAY * (margin + spread)
        if has_run_away or (found := _step(design, point, y - design.dot(coef[None])[0], wanted)) is None:
            return None
        move, step = found
        primal, dual = point.lengths(step)
        coef, point, infeasibility = coef + primal * move, point.moved(step, primal, dual), infeasibility * (1 - dual)
    return None


def _step(design: Design, point: _Variables, residuals: Floats, wanted: Floats) -> tuple[Floats, _Variables] | None:
    """The predictor aims at products of zero. How far it gets sets the corrector's target."""
    above, below, rank, slack = point
    up, down = above / slack, below / rank
    working = 1 / (up + down)
    gram = design.gram(working)
    if (lower := cholesky(gram + np.diag(RIDGE * np.where(gram.diagonal() > 0, gram.diagonal(), 1)))) is None:
        return None

    def towards(new_above: Floats | float, new_below: Floats | float) -> tuple[Floats, _Variables]:
        """The step after which `above` and `below` would have these values, if the ranks stayed as they are."""
        response = residuals - new_above + new_below
        move = cholesky_solve(lower, design.t_dot((working * response + rank)[None])[0] - wanted)
        change = working * (response - design.dot(move[None])[0])
        return move, _Variables(new_above - above + up * change, new_below - below - down * change, change, -change)

    trial = towards(0.0, 0.0)[1]
    target = (point.moved(trial, *point.lengths(trial)).gap / point.gap) ** 3 * point.gap / (2 * design.n_rows)
    return towards((target - trial.above * trial.slack) / slack, (target - trial.below * trial.rank) / rank)
