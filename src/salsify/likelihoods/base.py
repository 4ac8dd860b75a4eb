"""What a likelihood supplies, and what it then gets: its maximum, its maximum under constraints, and its profiles."""

import math
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from attrs import evolve, frozen
from scipy.linalg import orth

from salsify.core.arrays import Floats
from salsify.design.design import Design
from salsify.glm.profile import Profile
from salsify.optimization.factorization import factorize
from salsify.optimization.newton import ROUNDING, cautious_step, maximize
from salsify.optimization.point import Point, Solution

MAX_ITER = 100


@frozen(eq=False)
class WorkingLikelihood(ABC):
    """A log-likelihood in a vector of parameters, on a design whose columns are independent and well scaled."""

    design: Design

    @abstractmethod
    def evaluate(self, coef: Floats, information: bool) -> Point:
        """The point at `coef`. It may hold anything where the deviance is not finite."""

    @abstractmethod
    def start(self) -> Floats: ...

    @abstractmethod
    def row_scores(self, coef: Floats) -> Floats:
        """Each row's weighted share of the score, with a row for each parameter."""

    @cached_property
    def weights(self) -> Floats:
        return np.ones(self.design.n_rows) if self.design.weights is None else self.design.weights

    def __call__(self, coef: Floats, information: bool = True) -> Point:
        with np.errstate(all="ignore"):
            point = self.evaluate(coef, information)
            return point if math.isfinite(point.deviance + point.score.sum()) else evolve(point, deviance=math.inf)

    def solve(self, max_iter: int = MAX_ITER) -> Solution:
        return maximize(self, self.start(), max_iter=max_iter, direction=cautious_step)

    def solve_under(self, constraints: Floats, best: Point) -> Solution:
        """The maximum where `constraints @ coef` is zero, near the `best` point. Its `coef` is for the free axes."""
        lengths = np.linalg.norm(constraints, axis=1, keepdims=True)
        bound = orth((constraints / np.where(lengths > 0, lengths, 1)).T)
        axes = np.linalg.qr(bound, mode="complete").Q[:, bound.shape[1] :]

        def along_axes(free: Floats) -> Point:
            point = self(axes @ free)
            information = None if point.information is None else axes.T @ point.information @ axes
            return Point(free, point.deviance, point.score @ axes, information)

        nearest = np.linalg.lstsq(axes.T @ best.information @ axes, axes.T @ best.information @ best.coef)[0]
        start = min(along_axes(nearest), along_axes(0 * nearest), key=lambda point: point.deviance)
        return maximize(along_axes, start, direction=cautious_step)

    def profiles(self, coef: Floats, directions: Floats) -> list[Profile]:
        """The profile of each combination in `directions`, about the maximum. There are none if it is no maximum."""
        best = self.at(coef[None])
        factor = factorize(best.information)
        return [] if factor is None else [Profile(self, best, factor, direction, 1.0) for direction in directions]

    # The rest makes it a `glm.restricted.Restrictable`, whose coefficients are a matrix of one row.

    @property
    def unit(self) -> float:
        return min(float(self.weights.mean()), 1.0)

    def rounding(self, deviance: float) -> float:
        return ROUNDING * (abs(deviance) + self.unit)

    def at(self, coef: Floats) -> Point:
        return evolve(self(coef[0]), coef=coef)

    def at_each(self, coefs: Floats) -> tuple[Floats, Floats]:
        points = [self(coef, information=False) for coef in coefs]
        return np.array([point.deviance for point in points]), np.array([point.score for point in points])


def linear_predictor(design: Design, coef: Floats) -> Floats:
    """`X b` plus any offset, while fitting. It is quicker than `Design.linear_predictor`, which keeps ties."""
    eta: Floats = design.dot(coef[None])[0]
    return eta if design.offset is None else eta + design.offset
