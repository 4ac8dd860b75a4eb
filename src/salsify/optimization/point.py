"""What an optimiser knows of a likelihood, and what it answers."""

from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

from attrs import frozen

from salsify.core.arrays import Array

Status: TypeAlias = Literal["converged", "separated", "at the edge", "not converged"]
"""A "separated" likelihood keeps rising as some coefficients run to infinity. A fit is "at the edge" when its best
means touch the end of the family's range, which the link does not keep to."""


@frozen(eq=False)
class Point:
    """The value, gradient and curvature of a log-likelihood at some coefficients.

    Attributes:
        coef: The coefficients, in any shape. The derivatives are for their flattened form.
        deviance: Minus twice the log-likelihood, up to a constant. It is infinite where `coef` is not allowed.
        score: The gradient of the log-likelihood.
        information: Minus its Hessian, as a matrix or a `Bordered`. None if it was not computed.
    """

    coef: Array
    deviance: float
    score: Array
    information: Array | None

    @staticmethod
    def added(points: "Sequence[Point]") -> "Point":
        """The point of several sets of rows together."""
        information = None if points[0].information is None else sum(point.information for point in points)  # type: ignore[misc]
        return Point(points[0].coef, sum(p.deviance for p in points), sum(p.score for p in points), information)

    def decrement(self, step: Array) -> float:
        """The fall in deviance that a Newton step promises."""
        return float(step.reshape(-1) @ self.score)

    def solution(self, status: Status, iterations: int) -> "Solution":
        return Solution(self.coef, self.deviance, self.information, status, iterations)


Objective: TypeAlias = Callable[[Array], Point]


@frozen(eq=False)
class Solution:
    """Where a fit ended. `information` is for the flattened `coef`."""

    coef: Array
    deviance: float
    information: Array
    status: Status
    iterations: int
