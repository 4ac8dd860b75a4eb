"""Profile-likelihood intervals, traced and interpolated as R's `confint` does so that its digits come out."""

import math

import numpy as np
from attrs import evolve
from scipy.special import ndtri, stdtrit

from salsify.core.arrays import Floats, cholesky, cholesky_solve
from salsify.glm.likelihood import Likelihood, Point

MAX_STEPS = 9
MANY_ROWS = 10_000


def profile_interval(
    likelihood: Likelihood, best: Point, direction: Floats, std_error: float, level: float, dispersion: float, df: float
) -> tuple[float, float]:
    """The interval of `direction @ coef`. A bound that the profile never reaches is missing.

    `df` sets only how far the profile is traced. It is infinite for the binomial and Poisson families.
    """
    reach = -float(ndtri((1 - level) / 8) if math.isinf(df) else stdtrit(df, (1 - level) / 8))
    estimate = float(direction @ best.coef[0])
    profile = {estimate: 0.0}
    for sign in (-1, 1):
        path = [best.coef[0]]
        tangent = _solve_pair(best, direction)
        for step in range(1, MAX_STEPS + 1 if tangent is not None else 0):
            value = estimate + sign * step * reach / 5 * std_error
            guess = _extrapolated(path) if step > 1 else _onto(path[0], tangent[1], direction, value)  # type: ignore[index]
            coef, deviance = _constrained_fit(likelihood, guess, direction, best, dispersion)
            if not math.isfinite(deviance):
                coef, deviance = _edge_up_to(value, likelihood, path[-1], direction, best, dispersion)
            if not math.isfinite(deviance):
                break
            path.append(coef)
            profile[value] = sign * math.sqrt(max(deviance - best.deviance, 0) / dispersion)
            if abs(profile[value]) >= reach:
                break
    values, roots = np.array(sorted(profile.items())).T
    return _read_off(values, roots, ndtri((1 - level) / 2)), _read_off(values, roots, -ndtri((1 - level) / 2))


def _extrapolated(path: list[Floats]) -> Floats:
    return 2 * path[-1] - path[-2] if len(path) < 3 else 3 * (path[-1] - path[-2]) + path[-3]


def _onto(coef: Floats, along: Floats, direction: Floats, value: float) -> Floats:
    return np.asarray(coef + along * (value - direction @ coef) / (direction @ along))


def _solve_pair(point: Point, direction: Floats) -> tuple[Floats, Floats] | None:
    """The Newton step, and the way the coefficients follow a pull along `direction`."""
    lower = cholesky(point.information) if math.isfinite(point.deviance) else None
    return None if lower is None else (cholesky_solve(lower, point.score), cholesky_solve(lower, direction))


def _constrained_fit(
    likelihood: Likelihood, coef: Floats, direction: Floats, best: Point, dispersion: float
) -> tuple[Floats, float]:
    """The best coefficients that leave `direction @ coef` as it is, and their deviance."""
    close_enough = max(1e-6 * min(likelihood.unit, dispersion), 1e-8 * dispersion)
    if likelihood.design.n_rows > MANY_ROWS:
        # On many rows the guess is nearly right, and the information hardly changes, so the score alone can show it.
        point = evolve(likelihood.at(coef[None], information=False), information=best.information)
        if (pair := _solve_pair(point, direction)) is not None:
            step = _onto(pair[0], pair[1], direction, 0.0)
            if (decrement := float(step @ point.score)) < close_enough / 10:
                return coef + step, point.deviance - decrement
    point = likelihood.at(coef[None])
    for _ in range(100):
        # Far from the estimate the weights can vanish. The information at the estimate still points downhill.
        pair = _solve_pair(point, direction) or _solve_pair(
            Point(coef, point.deviance, point.score, best.information), direction
        )
        if pair is None:
            break
        step = _onto(pair[0], pair[1], direction, 0.0)
        decrement = float(step @ point.score)
        if decrement < close_enough:
            return point.coef[0] + step, point.deviance - decrement
        candidates = (likelihood.at(point.coef + step / 2**halvings) for halvings in range(60))
        better = next((candidate for candidate in candidates if candidate.deviance < point.deviance), None)
        if better is None:
            break
        point = better
    return point.coef[0], point.deviance


def _edge_up_to(
    value: float, likelihood: Likelihood, coef: Floats, direction: Floats, best: Point, dispersion: float
) -> tuple[Floats, float]:
    """A constrained fit reached in short steps, for when one long step leaves the family's range."""
    deviance = math.nan
    for nearer in np.linspace(direction @ coef, value, 9)[1:]:
        if (pair := _solve_pair(likelihood.at(coef[None]), direction)) is None:
            return coef, math.nan
        coef, deviance = _constrained_fit(
            likelihood, _onto(coef, pair[1], direction, nearer), direction, best, dispersion
        )
    return coef, deviance


def _read_off(values: Floats, roots: Floats, cutoff: float) -> float:
    """Where the profile crosses the cutoff: by a spline onto a grid three times as fine, and straight lines on that."""
    from scipy.interpolate import CubicSpline

    if len(values) < 4:
        return math.nan
    # The values are equally spaced, so the spline is built on their ranks.
    ranks = np.arange(len(values))
    grid = np.linspace(0, ranks[-1], 3 * len(values))
    cardinal = [
        CubicSpline(ranks, y, bc_type=((2, np.array(a)), (2, np.array(b))))
        for y, a, b in ((roots, 0, 0), (0 * roots, 1, 0), (0 * roots, 0, 1))
    ]
    # At each end, R's spline has the third derivative of the cubic through the four nearest points.
    third = np.array([6 * spline.c[0, [0, -1]] for spline in cardinal])
    ends = np.linalg.solve(third[1:].T, np.diff(roots, 3)[[0, -1]] - third[0])
    curve = cardinal[0](grid) + ends[0] * cardinal[1](grid) + ends[1] * cardinal[2](grid)
    order = np.argsort(curve)
    rank = np.interp(cutoff, curve[order], grid[order], left=math.nan, right=math.nan)
    return float(values[0] + rank * (values[-1] - values[0]) / ranks[-1])
