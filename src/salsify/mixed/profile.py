"""Profile-likelihood intervals for a mixed model.

A bound is the least or the greatest value that a quantity takes where the deviance is within a chi-squared quantile of
its minimum. That is a problem with one constraint, which SciPy's SLSQP solves from the deviance's exact gradient.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any, Self

import numpy as np
from attrs import define, evolve, frozen
from scipy.special import chdtri

from salsify.core.arrays import Floats
from salsify.mixed.basis import MixedBasis
from salsify.mixed.deviance import Deviance, Evaluation
from salsify.mixed.linear import LinearEvaluation
from salsify.mixed.optimizer import ExactHessian, Minimum
from salsify.mixed.parameters import MixedParameters
from salsify.mixed.solution import spread_of

# The search is in standard errors. It takes a flat direction to have this curvature, and goes no further than this.
LEAST_CURVATURE, FURTHEST = 1e-3, 1e3
# The step of a central difference, the tolerance of the search and the excess of deviance that a bound may have.
DIFFERENCE, TOLERANCE, SLACK = 1e-5, 1e-7, 1e-4
# A search that fails starts again, in the direction that it had reached.
MAX_STEPS, MAX_SEARCHES = 200, 3
STEP_ASIDE, MOST_SHRINKING = 1e-3, 4
# A bound that is at the end of its range is found to within this share of the interval.
AT_THE_END = 1e-6


@define
class Region:
    """The parameters `center + axes @ x`, where `x` is in standard errors. It remembers the last evaluation."""

    deviance: Deviance[Any]
    center: Evaluation
    axes: Floats
    last: tuple[Floats, Evaluation | None]

    @classmethod
    def around(cls, minimum: Minimum[Any]) -> Self:
        """A linear model's fixed effects and residual variance become free parameters, like a generalised one's."""
        curvature, point = minimum.curvature, minimum.point
        if isinstance(point, LinearEvaluation):
            scales = np.append(np.full(len(point.coef), point.scale), 1.0)
            layout, free = evolve(point.parameters.layout, free_scales=scales), [*point.coef, math.log(point.variance)]
            point = minimum.deviance(evolve(point.parameters, layout=layout, free=np.array(free)), None)
            curvature = ExactHessian.by_differences(minimum.deviance, point)
        curvatures, axes = curvature.standardized()
        axes = axes * np.sqrt(2 / np.maximum(curvatures, LEAST_CURVATURE))
        return cls(minimum.deviance, point, axes, (np.zeros(len(axes)), point))

    def _parameters(self, x: Floats) -> MixedParameters:
        return self.center.parameters.at(self.center.parameters.vector + self.axes @ x)

    def _evaluation(self, x: Floats) -> Evaluation | None:
        if not np.array_equal(x, self.last[0]):
            self.last = x.copy(), self.deviance(self._parameters(x), self.last[1] or self.center)
        return self.last[1]

    def rise(self, x: Floats) -> float:
        point = self._evaluation(x)
        return FURTHEST**2 if point is None else point.deviance - self.center.deviance

    def _fall_gradient(self, x: Floats) -> Floats:
        point = self._evaluation(x)
        return -2 * x if point is None else -point.gradient @ self.axes

    def bound(self, quantity: Callable[[MixedParameters], float], side: int, cutoff: float) -> float:
        """The lower bound for a `side` of -1, and the upper for 1. NaN if the search finds none."""

        def value(x: Floats) -> float:
            return side * quantity(self._parameters(x))

        # A variance of zero has no slope, so the first direction is taken a little way off.
        x = _gradient(value, np.full(len(self.axes), STEP_ASIDE))
        for _ in range(MAX_SEARCHES):
            x, is_done = self._highest(value, self._towards(x, cutoff), cutoff)
            if is_done:
                return side * max(value(x), value(0 * x))
        return math.nan

    def _towards(self, direction: Floats, cutoff: float) -> Floats:
        """A point in that direction which is not far outside the region."""
        x = np.nan_to_num(direction / np.linalg.norm(direction)) * math.sqrt(cutoff)
        for _ in range(MAX_SEARCHES):
            x = x * np.clip(math.sqrt(cutoff / max(self.rise(x), SLACK)), 1 / MOST_SHRINKING, 1)
        return np.asarray(x)

    def _highest(self, value: Callable[[Floats], float], start: Floats, cutoff: float) -> tuple[Floats, bool]:
        from scipy.optimize import minimize

        middle = value(0 * start)
        spread = max(abs(value(start) - middle), abs(value(-start) - middle)) or 1.0
        found = minimize(  # type: ignore[call-overload]
            lambda x: (middle - value(x)) / spread,
            start,
            jac=lambda x: -_gradient(value, x) / spread,
            method="SLSQP",
            bounds=[(-FURTHEST, FURTHEST)] * len(start),
            constraints={"type": "ineq", "fun": lambda x: cutoff - self.rise(x), "jac": self._fall_gradient},
            options={"ftol": TOLERANCE, "maxiter": MAX_STEPS},
        )
        return found.x, found.success and self.rise(found.x) < cutoff + SLACK and abs(found.x).max() < FURTHEST / 2


def _gradient(function: Callable[[Floats], float], x: Floats) -> Floats:
    steps = DIFFERENCE * np.eye(len(x))
    return np.array([(function(x + step) - function(x - step)) / (2 * DIFFERENCE) for step in steps])


@frozen(eq=False)
class MixedProfile:
    """The intervals of a fit by maximum likelihood, for the original columns."""

    region: Region
    basis: MixedBasis

    @classmethod
    def of(cls, minimum: Minimum[Any], basis: MixedBasis) -> Self:
        with np.errstate(all="ignore"):
            return cls(Region.around(minimum), basis)

    def _interval(self, quantity: Callable[[MixedParameters], float], level: float) -> Floats:
        with np.errstate(all="ignore"):
            return np.array([self.region.bound(quantity, side, float(chdtri(1, 1 - level))) for side in (-1, 1)])

    def of_fixed_effect(self, column: int, level: float) -> Floats:
        weights = self.basis.fixed.to_original(np.eye(len(self.basis.fixed.kept)))[:, column]
        return self._interval(lambda parameters: float(weights @ parameters.free[: len(weights)]), level)

    def of_sigma(self, level: float) -> Floats:
        return np.exp(self._interval(lambda parameters: parameters.free[-1], level) / 2)

    def of_term(self, term: int, level: float) -> list[Floats]:
        """The interval of each standard deviation, and then of each correlation. An aliased column's are missing."""
        transform, is_relative = self.basis.transforms[term], isinstance(self.region.center, LinearEvaluation)

        def entry(i: int, j: int, parameters: MixedParameters) -> float:
            """A correlation, or else a variance, which unlike a standard deviation is smooth at zero."""
            root = transform @ parameters.roots[term]
            if i != j:
                return spread_of(root @ root.T, i, j)
            return float(root[i] @ root[i]) * (math.exp(parameters.free[-1]) if is_relative else 1)

        intervals, is_kept = [], [row.any() for row in transform]
        for i in range(len(transform)):
            ends = self._interval(partial(entry, i, i), level) if is_kept[i] else np.full(2, np.nan)
            intervals.append(np.sqrt(np.where(ends < AT_THE_END * ends[1], 0, ends)))
        for i, j in combinations(range(len(transform)), 2):
            if not (is_kept[i] and is_kept[j]):
                intervals.append(np.full(2, np.nan))
            elif intervals[i][0] == 0 or intervals[j][0] == 0:
                # Near a variance of zero the correlation can be anything.
                intervals.append(np.array([-1.0, 1.0]))
            else:
                ends = self._interval(partial(entry, i, j), level)
                intervals.append(np.where(abs(ends) > 1 - AT_THE_END * np.ptp(ends), np.sign(ends), ends))
        return intervals
