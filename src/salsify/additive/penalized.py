"""The coefficients at given smoothing parameters: Newton's method on the deviance plus a diagonal penalty."""

import math
from functools import cached_property
from typing import Self

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats
from salsify.design.design import Design
from salsify.glm.families import Linked, family_of
from salsify.glm.likelihood import Likelihood
from salsify.glm.problem import Glm
from salsify.optimization.factorization import Root, factorize
from salsify.optimization.newton import iterate, newton_step
from salsify.optimization.point import Point

MAX_STEPS = 100
# Newton's method stops where it promises a fall in the scaled deviance below this, some 1e-8 standard errors away.
SETTLED = 1e-16
# A promised fall below this that is no smaller than the one before is made of rounding error.
NOISY = 1e-7
# A step that gains less than this share of what the next one promises has been cut short by an edge.
STUCK = 1e-4


@frozen(eq=False)
class Deviance:
    """The deviance of the rows, with its observed information."""

    design: Design
    glm: Glm

    @cached_property
    def expected(self) -> Likelihood:
        return Likelihood(self.design, family_of(self.glm))

    @cached_property
    def _observed(self) -> Likelihood:
        family = self.expected.family
        return Likelihood(self.design, evolve(family, observed=True)) if isinstance(family, Linked) else self.expected

    def at(self, coef: Floats) -> Point:
        return evolve(self._observed.at(coef[None]), coef=coef)

    def expected_information(self, coef: Floats) -> Floats:
        return np.asarray(self.expected.at(coef[None]).information)


@frozen(eq=False)
class QuadraticDeviance:
    """The deviance expanded about a point. It needs no rows, and for least squares it is exact."""

    center: Point

    def at(self, coef: Floats) -> Point:
        center, move = self.center, coef - self.center.coef
        score = center.score - center.information @ move
        return Point(coef, center.deviance - move @ (center.score + score), score, center.information)

    def expected_information(self, coef: Floats) -> Floats:
        return np.asarray(self.center.information)


@frozen(eq=False)
class Inverse:
    """The inverse of a positive definite matrix, and the logarithm of that matrix's determinant."""

    root: Root
    log_determinant: float

    @classmethod
    def of(cls, matrix: Floats, first: int = 0) -> Self | None:
        """That of the block from the column `first` on, with zeros before it. None if it is not positive definite."""
        if first == len(matrix):
            return cls(Root(np.zeros((0, first)), np.zeros(first)), 0.0)
        if (factor := factorize(matrix[first:, first:])) is None:
            return None
        root = np.zeros((len(matrix) - first, len(matrix)))
        root[:, first:] = factor.inverse_root().dense
        return cls(Root(root, np.zeros(len(matrix))), float(np.log(factor.pivots).sum()))

    @cached_property
    def matrix(self) -> Floats:
        return self.root.dense.T @ self.root.dense


@frozen(eq=False)
class PenalizedFit:
    """`point` has the deviance and its information without the `penalty`, and `inverse` is that of their sum."""

    point: Point
    penalty: Floats
    inverse: Inverse
    converged: bool

    @property
    def coef(self) -> Floats:
        return np.asarray(self.point.coef)

    @property
    def information(self) -> Floats:
        return np.asarray(self.point.information)


def fit_penalized(
    deviance: Deviance | QuadraticDeviance, penalty: Floats, start: Floats, dispersion: float
) -> PenalizedFit | None:
    """The minimum of `D(b) + Σ penalty_i b_i²`, or None where no positive definite information was found."""
    latest: Point

    def objective(coef: Floats) -> Point:
        nonlocal latest
        latest = deviance.at(coef)
        return with_penalty(latest, penalty)

    def direction(point: Point) -> Floats | None:
        if not math.isfinite(point.deviance):
            return None
        step: Floats | None = newton_step(point)
        if step is None:
            step = newton_step(evolve(point, information=deviance.expected_information(point.coef) + np.diag(penalty)))
        return step

    def rounding(value: float) -> float:
        return NOISY * dispersion + 1e-12 * abs(value)

    last_fall = last_deviance = math.inf
    for count, (point, step) in enumerate(iterate(objective, objective(start), direction=direction, rounding=rounding)):
        if step is None:
            return None
        reached, fall = latest, point.decrement(step) / dispersion
        converged = fall < SETTLED or last_fall <= fall < NOISY
        # At the edge of the family's range, steps are cut to nothing however much they promise.
        is_stuck = last_deviance - point.deviance < STUCK * fall * dispersion and fall > NOISY / STUCK
        if converged or is_stuck or count == MAX_STEPS:
            break
        last_fall, last_deviance = fall, point.deviance
    inverse = Inverse.of(np.asarray(point.information))
    return None if inverse is None else PenalizedFit(reached, penalty, inverse, converged)


def with_penalty(point: Point, penalty: Floats) -> Point:
    pull = penalty * point.coef
    return Point(
        point.coef,
        point.deviance + pull @ point.coef,
        point.score - pull,
        np.asarray(point.information) + np.diag(penalty),
    )
