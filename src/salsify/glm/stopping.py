"""Where R's glm stops, which is the answer for a likelihood with no maximum."""

from salsify.optimization.point import Point, Solution

# R's glm stops when the deviance changes by less than this share.
STALLED = 1e-8


def has_stalled(before: Point, point: Point, unit: float) -> bool:
    """R's test, with its 0.1 in units of a typical row's deviance."""
    return abs(before.deviance - point.deviance) < STALLED * (abs(point.deviance) + 0.1 * unit)


def separated_at(before: Point, point: Point, iterations: int) -> Solution:
    """As in R, the information is that of the step before the last."""
    return Solution(point.coef, point.deviance, before.information, "separated", iterations)
