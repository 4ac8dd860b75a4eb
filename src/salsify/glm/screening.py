"""A path of penalties on many columns, of which each fit reads only those that may be active.

The sequential strong rule picks the working columns: those in use, and those whose score at the last penalty `a`
passes `2 b - a` for the next one `b`. One product with all columns then checks the optimality conditions, and any
column that breaks them joins the others for another round.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from attrs import evolve

from salsify.core.arrays import Floats, Ints
from salsify.design.design import Design
from salsify.glm.columns import Columns
from salsify.glm.curvature import point_of
from salsify.glm.lasso import ElasticNet
from salsify.glm.loss import Loss
from salsify.glm.proximal import Minimum, Precision, proximal_newton
from salsify.optimization.point import Point, Solution

# A fit has converged when its violation is below both this share of the spread of the null model's residuals, and this
# share of the penalty. The second matters where more columns than rows leave the penalty alone to decide.
OF_RESIDUALS, OF_PENALTY = 2e-8, 1e-5
# A lasso more than this many times lighter than the last is reached by way of rough fits, to this share of theirs.
WIDEST_GAP, ROUGH = 2.0, 0.01
# The working columns at most double from one fit to the next, or grow by this many.
FEWEST_NEW = 200
# A path bends as columns come in, so it is extrapolated by only this share.
CAUTION = 0.9


class ScreenedPath:
    """Keeps the last two solutions, and at the last how hard the loss pulls on each column."""

    def __init__(self, design: Design, loss: Loss, weights: Floats, start: Floats, precision: Precision) -> None:
        self.design, self.loss, self.weights, self.precision = design, loss, weights, precision
        self.columns, self.has_stalled = Columns.of(design), False
        self.coef = self.before = start
        self.pulls, self.l1 = np.zeros(len(weights)), 0.0
        self.log_strengths = (math.nan, math.nan)

    def solve(self, nets: Sequence[ElasticNet], max_iter: int) -> Iterator[Solution]:
        design, is_free = self.design, self.weights == 0
        null = self._fit_columns(np.flatnonzero(is_free), [self.coef], ElasticNet(0, 0), 0, max_iter)
        squares = null.point.information.rows.residual**2 / (1 if design.weights is None else design.weights)
        spread = math.sqrt(squares.sum() / design.total_weight)
        self.l1 = largest = float(self.pulls[~is_free].max(initial=0))
        for net in nets:
            while 0 < net.l1 < self.l1 / WIDEST_GAP and self.l1 > self.precision.score:
                l1 = self.l1 / WIDEST_GAP
                self._advance(ElasticNet(l1, net.l2 * l1 / net.l1), ROUGH * l1, max_iter)
            tolerance = min(OF_RESIDUALS * spread, OF_PENALTY * (net.l1 + net.l2 * self.precision.coef))
            found = self._advance(net, tolerance, max_iter)
            self.l1 = min(net.l1, largest)
            yield evolve(found.solution((len(self.coef), -1), design.total_weight), coef=self.coef)

    def _advance(self, net: ElasticNet, tolerance: float, max_iter: int) -> Minimum:
        last, starts = self.coef, [self._extrapolated(net), self.coef]
        is_working = last.any(axis=0) | (self.weights == 0) | (net.l1 == 0)
        threshold = min(2 * net.l1 - self.l1, net.l1)
        while True:
            candidates = np.flatnonzero(~is_working & (self.pulls > threshold))
            if len(candidates) > (most := max(FEWEST_NEW, np.count_nonzero(is_working))):
                candidates = candidates[np.argpartition(-self.pulls[candidates], most)[:most]]
            is_working[candidates] = True
            found = self._fit_columns(np.flatnonzero(is_working), starts, net, tolerance, max_iter)
            starts = [self.coef]
            if not (self.pulls[~is_working] > net.l1).any():
                break
        self.before, self.l1 = last, net.l1
        self.log_strengths = (self.log_strengths[1], math.log(net.l1 + net.l2))
        return found

    def _extrapolated(self, net: ElasticNet) -> Floats:
        """The line through the last two solutions, in the log of the penalty, up to any change of sign."""
        before, last = self.log_strengths
        if not before > last > (now := math.log(net.l1 + net.l2)):
            return self.coef
        coef = self.coef + CAUTION * min((last - now) / (before - last), 1) * (self.coef - self.before)
        return np.where(coef * self.coef > 0, coef, 0)

    def _fit_columns(
        self, index: Ints, starts: Sequence[Floats], net: ElasticNet, tolerance: float, max_iter: int
    ) -> Minimum:
        """Solve on some columns, from the first start at which the loss is finite."""
        columns, n_predictors = self.columns.take(index), len(self.coef)

        def evaluate(coef: Floats, is_slow: bool = False) -> Point:
            nonlocal point
            self.has_stalled |= point is not None and point.information.has_stalled
            point = point_of(columns, self.loss, coef, self.design, has_stalled=self.has_stalled)
            return point

        point: Point | None = None
        for start in starts:
            if math.isfinite((first := evaluate(start[:, index].ravel())).deviance):
                break
        precision = evolve(self.precision, score=max(tolerance, self.precision.score))
        found = proximal_newton(evaluate, first, net.penalty(self.weights[index], n_predictors), precision, max_iter)
        self.coef = np.zeros(self.coef.shape)
        self.coef[:, index] = found.coef.reshape(n_predictors, -1)
        scores = np.abs(self.columns.t_dot(found.point.information.rows.residual)).max(axis=0)
        np.divide(scores, self.design.total_weight * self.weights, out=self.pulls, where=self.weights > 0)
        return found
