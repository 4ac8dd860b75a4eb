"""Splines of one variable: cubic regression splines, their cyclic kind, and P-splines."""

import math

import numpy as np

from salsify.additive.bases import Margin, PiecewisePolynomial
from salsify.core.arrays import Floats

# The knots of a P-spline reach past the data by this share of its range, as mgcv's do.
RANGE_MARGIN = 0.001


def quantile_knots(distinct: Floats, k: int) -> Floats:
    return np.asarray(np.quantile(distinct, np.linspace(0, 1, k)))


def cubic_spline(x: Floats, knots: Floats, *, cyclic: bool) -> Margin:
    """A natural or periodic cubic spline, whose coefficients are its values at the knots. Its penalty is `∫ f''²`."""
    from scipy.interpolate import CubicSpline

    values = np.eye(len(knots))
    if cyclic:
        values = values[:, :-1]
        values[-1, 0] = 1
    spline = CubicSpline(knots, values, bc_type="periodic" if cyclic else "natural")
    taylor = np.array([spline(knots, power) / math.factorial(power) for power in range(4)])
    basis = PiecewisePolynomial(knots, taylor, 0 if cyclic else 2)
    # A straight line from a to b has the mean square ((a + b) / 2)² + (b - a)² / 12.
    bends, widths = 2 * taylor[2], np.diff(knots)[:, None]
    levels, tilts = (bends[1:] + bends[:-1]) / 2, (bends[1:] - bends[:-1]) / math.sqrt(12)
    return Margin(basis, basis(x), np.concatenate([levels * np.sqrt(widths), tilts * np.sqrt(widths)]))


def even_knots(low: float, high: float, k: int, degree: int) -> Floats:
    """The knots of `k` B-splines that cover a range."""
    low, high = low - RANGE_MARGIN * (high - low), high + RANGE_MARGIN * (high - low)
    return low + (high - low) / (k - degree) * np.arange(-degree, k + 1.0)


def p_spline(x: Floats, knots: Floats, degree: int, differences: int) -> Margin:
    """Eilers and Marx's B-splines, with a penalty on the differences of neighbouring coefficients."""
    from scipy.interpolate import BSpline

    identity, breaks = np.eye(len(knots) - degree - 1), knots[degree:-degree]
    spline = BSpline(knots, identity, degree)
    taylor = np.array([spline(breaks, power) / math.factorial(power) for power in range(degree + 1)])
    basis = PiecewisePolynomial(breaks, taylor, 2)
    return Margin(basis, basis(x), np.diff(identity, differences, axis=0))
