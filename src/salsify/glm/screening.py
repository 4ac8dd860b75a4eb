"""A path of penalties on many columns, of which each fit reads only those that may be active.

The sequential strong rule picks the working columns: those in use, and those whose score at the last penalty `a`
passes `2 b - a` for the next one `b`. One product with all columns then checks the optimality conditions, and any
column that breaks them joins the others for another round.
"""

import math
from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
from attrs import evolve

from salsify.core.arrays import Floats, Ints
from salsify.design.design import Design
from salsify.glm.columns import Columns
from salsify.glm.curvature import Effort, Implicit, point_of
from salsify.glm.lasso import ElasticNet, Penalty
from salsify.glm.loss import Loss, RowLoss
from salsify.glm.proximal import PenalizedMinimum, Tolerances, proximal_newton
from salsify.optimization.point import Point, Solution

# A fit has converged when its violation is below both this share of the spread of the null model's residuals, and this
# share of the penalty. The second matters where more columns than rows leave the penalty alone to decide.
OF_RESIDUALS, OF_PENALTY = 2e-8, 1e-5
# A long path on many rows serves to choose a penalty, and its scores settle before its rarest levels' coefficients.
# So it may stop at `PATH_SLACK` times that violation, which saves a quarter of its time.
LONG_PATH, MANY_ROWS, ROWS_PER_COEFFICIENT, PATH_SLACK = 10, 20_000, 3, 50
# A lasso more than this many times lighter than the last is reached by way of penalties in between. Those fits stop
# at a violation of this share of their penalty.
WIDEST_GAP, ROUGH = 2.0, 0.01
# The working columns at most double from one fit to the next, or grow by this many.
FEWEST_NEW = 200
# A path bends as columns come in, so it is extrapolated by only this share.
CAUTION = 0.9
# The check is in single precision. A column within this share of its bound of failing is taken to fail.
SINGLE_ROUNDING = 1e-6


class ScreenedPath:
    """Keeps the last two solutions. `pulls` has the size of each column's score at the last, per unit of penalty."""

    def __init__(self, design: Design, loss: Loss, weights: Floats, start: Floats, precision: Tolerances) -> None:
        self.design, self.loss, self.weights, self.precision = design, loss, weights, precision
        self.columns, self.effort = Columns.of(design), Effort()
        self.total = design.total_weight
        self.coef = self.before = start
        self.rows: RowLoss
        self.pulls, self.l1 = np.zeros(len(weights)), 0.0
        self.log_strengths = (math.nan, math.nan)

    def solve(self, nets: Sequence[ElasticNet], max_iter: int) -> Iterator[Solution]:
        design, is_free = self.design, self.weights == 0
        self._fit_columns(np.flatnonzero(is_free), None, ElasticNet(0, 0), 0, max_iter)
        spread = self._spread()
        self.l1 = largest = float(self.pulls[~is_free].max(initial=0))
        if len(nets) >= LONG_PATH and design.n_rows >= max(MANY_ROWS, ROWS_PER_COEFFICIENT * self.coef.size):
            slack: float = PATH_SLACK
        else:
            # A rare indicator is scaled up a lot, and so is the error in its coefficient when it is scaled back.
            slack = 1 / max(float(np.median(self.columns.scale)), 1)
        for net in nets:
            while 0 < net.l1 < self.l1 / WIDEST_GAP and self.l1 > self.precision.score:
                l1 = self.l1 / WIDEST_GAP
                self._advance(ElasticNet(l1, net.l2 * l1 / net.l1), ROUGH * l1, max_iter)
            tolerance = min(OF_RESIDUALS * spread, OF_PENALTY * (net.l1 + net.l2 * self.precision.coef))
            found = self._advance(net, tolerance * slack, max_iter)
            self.l1 = min(net.l1, largest)
            yield evolve(found.solution((len(self.coef), -1), self.total), coef=self.coef)

    def _advance(self, net: ElasticNet, tolerance: float, max_iter: int) -> PenalizedMinimum:
        self.effort.now = 0
        last, guess = self.coef, self._extrapolated(net)
        is_working = last.any(axis=0) | (self.weights == 0) | (net.l1 == 0)
        threshold = min(2 * net.l1 - self.l1, net.l1)
        while True:
            candidates = np.flatnonzero(~is_working & (self.pulls > threshold))
            if len(candidates) > (most := max(FEWEST_NEW, int(is_working.sum()))):
                candidates = candidates[np.argpartition(-self.pulls[candidates], most)[:most]]
            is_working[candidates] = True
            found = self._fit_columns(np.flatnonzero(is_working), guess, net, tolerance, max_iter)
            guess = None
            if not (self.pulls[~is_working] > net.l1).any():
                break
        self.before, self.l1 = last, net.l1
        self.log_strengths = (self.log_strengths[1], math.log(net.l1 + net.l2))
        return found

    def _extrapolated(self, net: ElasticNet) -> Floats | None:
        """The line through the last two solutions, in the log of the penalty, up to any change of sign."""
        before, last = self.log_strengths
        if not before > last > (now := math.log(net.l1 + net.l2)):
            return None
        coef = self.coef + CAUTION * min((last - now) / (before - last), 1) * (self.coef - self.before)
        return np.where(coef * self.coef > 0, coef, 0)

    def _fit_columns(
        self, index: Ints, guess: Floats | None, net: ElasticNet, tolerance: float, max_iter: int
    ) -> PenalizedMinimum:
        """Solve on some columns, from the guess if its objective is below that of the last solution."""
        columns, penalty = self.columns.take(index), net.penalty(self.weights[index], len(self.coef))

        def evaluate(coef: Floats, with_information: bool = True) -> Point:
            return point_of(columns, self.loss, coef, self.design, self.effort)

        last = self.coef[:, index].ravel()
        start = None if guess is None else evaluate(guess[:, index].ravel())
        if start is None or not self._beats_last(start, last, penalty):
            start = evaluate(last)
        precision = evolve(self.precision, score=max(tolerance, self.precision.score))
        found = proximal_newton(evaluate, start, penalty, precision, max_iter)
        self.coef, self.rows = np.zeros(self.coef.shape), cast(Implicit, found.point.information).rows
        self.coef[:, index] = found.coef.reshape(len(self.coef), -1)
        scores = np.abs(self.columns.rounded.t_dot(self.rows.residual)).max(axis=0) / self.total
        np.divide(scores + SINGLE_ROUNDING * self._spread(), self.weights, out=self.pulls, where=self.weights > 0)
        return found

    def _beats_last(self, point: Point, last: Floats, penalty: Penalty) -> bool:
        return point.deviance / 2 + penalty(point.coef) <= self.rows.value / self.total + penalty(last)

    def _spread(self) -> float:
        """The root mean square of the residuals, which bounds the score of a standardised column."""
        residual, weights = self.rows.residual, self.design.weights
        return math.sqrt(np.vdot(residual, residual if weights is None else residual / weights) / self.total)
