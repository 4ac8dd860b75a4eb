"""The distribution of a weighted sum of chi-squared variables."""

import math

import numpy as np

from salsify.core.arrays import Floats

# The path is followed to exp(PATH_END) widths from the saddle point, by when the slowest integrand has died away.
PATH_END = 40.0
# The largest angle by which the path leans to the right. More terms need less, or they would grow along it.
LEAN = 0.4
# With this many points for each such angle, the trapezium rule is right to about ten digits.
POINTS_PER_LEAN = 4


def upper_tail(value: float, weights: Floats, df: float = math.inf) -> float:
    """`P(Σ w_i χ²_1 > value χ²_df / df)`, for positive weights. It keeps its digits however small it is.

    With `M` the moment generating function of the difference, this is `∫ M(s) / s ds / 2πi`. The path is a hyperbola
    through the saddle point, along which the integrand falls quickly.
    """
    from scipy.optimize import brentq

    if not 0 < value < math.inf:
        return 1.0 if value <= 0 else 0.0 if value > 0 else math.nan
    value, weights = value / weights.max(), weights / weights.max()

    def slope(s: float) -> float:
        return float(np.sum(weights / (1 - 2 * weights * s)) - value / (1 + 2 * value * s / df) - 1 / s)

    low, high = 0.1 / (weights.sum() + 1), 0.5 * (1 - np.finfo(float).eps)
    if slope(high) < 0:
        return 0.0
    saddle = float(brentq(slope, low, high))
    bend = 2 * np.sum((weights / (1 - 2 * weights * saddle)) ** 2) + 2 / df / (1 / value + 2 * saddle / df) ** 2
    width, lean = 1 / math.sqrt(bend + saddle**-2), min(LEAN, 2 / math.sqrt(len(weights)))
    step = lean / POINTS_PER_LEAN
    along = np.arange(step / 2, PATH_END, step)
    path = saddle + width * (1j * np.sinh(along) + lean * (np.cosh(along) - 1))
    speed = width * (1j * np.cosh(along) + lean * np.sinh(along))
    logs = -np.log(1 - 2 * np.outer(path, weights)).sum(axis=1) / 2
    logs -= value * path if math.isinf(df) else df / 2 * np.log(1 + 2 * value * path / df)
    return float(np.clip((np.exp(logs) * speed / path).imag.sum() * step / math.pi, 0, 1))
