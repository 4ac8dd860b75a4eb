"""A path of penalties on few columns, or on rows in partitions, with the information matrix of all the coefficients."""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
from attrs import evolve

from salsify.core.arrays import Floats, like_array, to_numpy
from salsify.design.design import Design
from salsify.design.partwise import InParts, like_rows
from salsify.glm.columns import Columns
from salsify.glm.curvature import Effort, Implicit, point_of
from salsify.glm.families import Gaussian
from salsify.glm.lasso import ElasticNet, Penalty
from salsify.glm.likelihood import Likelihood
from salsify.glm.loss import FamilyLoss, Loss
from salsify.glm.polish import can_polish, polished
from salsify.glm.proximal import Evaluate, PenalizedMinimum, Tolerances, proximal_newton
from salsify.optimization.point import Point, Solution

# Below this many multiplications, the information costs too little for an old one to be worth keeping.
CHEAP = 2e6


class FullMatrixPath:
    """Keeps the coefficients and the information from one penalty to the next."""

    def __init__(self, design: Design, loss: Loss, weights: Floats, start: Floats, precision: Tolerances) -> None:
        self.design, self.weights, self.precision, self.shape = design, weights, precision, start.shape
        self.likelihood = loss.likelihood if isinstance(loss, FamilyLoss) else None
        self.evaluate = _of_loss(design, loss) if self.likelihood is None else _of_likelihood(self.likelihood)
        # Where the rows must be read again for each sweep, fewer sweeps matter more than cheaper ones.
        self.is_cheap = isinstance(design, InParts) or design.n_rows * start.size**2 < CHEAP
        self.point = self.evaluate(start.ravel(), True)
        if self.likelihood is not None and isinstance(self.likelihood.family, Gaussian):
            self.evaluate = _of_quadratic(self.point)

    def _fit(self, penalty: Penalty, max_iter: int) -> PenalizedMinimum:
        def evaluate(coef: Floats, is_slow: bool) -> Point:
            return self.evaluate(coef, is_slow or self.is_cheap)

        return proximal_newton(evaluate, self.point, penalty, self.precision, max_iter)

    def solve(self, nets: Sequence[ElasticNet], max_iter: int) -> Iterator[Solution]:
        penalties = [net.penalty(self.weights, self.shape[0]) for net in nets]
        finished: Sequence[PenalizedMinimum | None] = [None] * len(nets)
        if self.likelihood is not None and not self.is_cheap and can_polish(self.likelihood, len(nets)):
            finished = polished(self.likelihood, self.evaluate, self.point, penalties, self.precision)
        for penalty, found in zip(penalties, finished, strict=True):
            found = found or self._fit(penalty, max_iter)
            self.point = found.point
            yield found.solution(self.shape, self.design.total_weight)


def _of_likelihood(likelihood: Likelihood) -> Evaluate:
    """By sweeps over blocks of rows, wherever they are and in whichever array library."""
    like, total = like_rows(likelihood.design), likelihood.design.total_weight

    def evaluate(coef: Floats, with_information: bool) -> Point:
        point = likelihood.at(like_array(coef.reshape(likelihood.shape), like), information=with_information)
        information = to_numpy(point.information) / total if with_information else None
        return Point(coef, point.deviance / total, to_numpy(point.score) / total, information)

    return evaluate


def _of_loss(design: Design, loss: Loss) -> Evaluate:
    columns = Columns.of(design)

    def evaluate(coef: Floats, with_information: bool) -> Point:
        point = point_of(columns, loss, coef, design, Effort())
        curvature = cast(Implicit, point.information)
        return evolve(point, information=curvature.block(np.arange(len(coef))) if with_information else None)

    return evaluate


def _of_quadratic(base: Point) -> Evaluate:
    """A quadratic loss is known everywhere from one point, so the rows are not read again."""

    def evaluate(coef: Floats, with_information: bool) -> Point:
        move = coef - base.coef
        score = base.score - base.information @ move
        return Point(coef, base.deviance - float((base.score + score) @ move), score, base.information)

    return evaluate
