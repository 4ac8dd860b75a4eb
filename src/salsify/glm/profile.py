"""Profile-likelihood intervals.

A regular profile is traced and interpolated as R's `confint` does, so that its digits come out. R steps in standard
errors, which mean nothing where the likelihood is flat. There each bound is found as a root of the profile itself.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from attrs import define, field, frozen
from scipy.special import ndtri, stdtrit

from salsify.core.arrays import Array, Floats
from salsify.glm.restricted import Restrictable, fit_together, step_under
from salsify.optimization.factorization import Factorization, factorize, shifted
from salsify.optimization.newton import MAX_ITERATIONS, ROUNDING, iterate
from salsify.optimization.point import Point

# R takes up to nine steps each way, and would take five to reach its goal if the likelihood were quadratic.
MAX_STEPS, EXPECTED_STEPS = 9, 5
# Interpolation is far off where a step rises this many times as much as a quadratic likelihood's would.
MAX_RISE = 4
# A constrained fit ends when a step promises less than this, which moves a bound by as many standard errors.
CLOSE_ENOUGH = 1e-7
# A profile that is still below the cutoff this many times the largest working coefficient away stays below it.
FARTHEST = 100
# A bound is found to this share of its distance. The profile there is then well within the second share of the cutoff.
PRECISION, ON_THE_CUTOFF = 1e-8, 1e-3


@frozen(eq=False)
class Profile:
    """The profile of `direction @ coef`, about the `best` point, whose information has the factors `factor`."""

    likelihood: Restrictable
    best: Point
    factor: Factorization
    direction: Floats
    dispersion: float

    @cached_property
    def estimate(self) -> float:
        return float(self.direction @ self.best.coef[0])

    @cached_property
    def tangent(self) -> Floats:
        """How the coefficients follow a change of one in the profiled value, near the estimate."""
        along = self.factor.solve(self.direction)
        return np.asarray(along / (self.direction @ along))

    @property
    def close_enough(self) -> float:
        return CLOSE_ENOUGH * self.dispersion

    def root(self, deviance: float) -> float:
        """The square root of the rise in scaled deviance."""
        return math.sqrt(max(deviance - self.best.deviance, 0) / self.dispersion)

    @cached_property
    def rough_step(self) -> Callable[[Floats], Floats]:
        """A step under the constraint, by the information at the estimate."""
        return step_under(self.factor, self.direction[None])

    def bound(self, sign: int, std_error: float, cutoff: float) -> float:
        """Where the profile crosses the cutoff: bracketed by doubling the distance, then found by Brent's method."""
        from scipy.optimize import brentq

        unit = float(np.linalg.norm(self.direction))
        fits, roots = {0.0: self.best.coef[0]}, {0.0: 0.0}

        def excess(distance: float) -> float:
            if distance not in roots:
                # The fits inside the interval are the reliable ones, so the guess is on the line through the last two.
                *before, last = sorted(known for known in fits if known < distance)
                slope = (fits[last] - fits[before[-1]]) / (last - before[-1]) if before else sign * self.tangent
                fits[distance], deviance = self.fit_from(fits[last], fits[last] + (distance - last) * slope)
                roots[distance] = self.root(deviance) if math.isfinite(deviance) else math.inf
            return min(roots[distance], 2 * cutoff) - cutoff

        near, far = 0.0, min(std_error, unit) / 2
        while excess(far) < 0:
            if far > FARTHEST * unit * (1 + np.abs(self.best.coef).max()):
                return math.nan
            near, far = far, 2 * far
        distance = brentq(excess, near, far, xtol=PRECISION * far)
        # Brent's method also closes in on the jump where the means leave the family's range, which is no bound.
        return self.estimate + sign * distance if abs(excess(distance)) < ON_THE_CUTOFF * cutoff else math.nan

    def fit_from(self, known: Floats, guess: Floats) -> tuple[Floats, float]:
        """The constrained fit at a guess. If that leaves the family's range, it is reached from `known` by degrees."""
        coef, deviance = self._fit(guess)
        if math.isfinite(deviance):
            return coef, deviance
        coef, move = known, self.direction @ (guess - known) / (MAX_STEPS - 1)
        for _ in range(MAX_STEPS - 1):
            point = self.likelihood.at(coef[None])
            if not math.isfinite(point.deviance) or (factor := factorize(point.information)) is None:
                return coef, math.nan
            along = factor.solve(self.direction)
            coef, deviance = self._fit(coef + along * move / (self.direction @ along))
        return coef, deviance

    def _fit(self, coef: Floats) -> tuple[Floats, float]:
        """The best coefficients that leave `direction @ coef` as it is, and their deviance."""
        if not math.isfinite((point := self.likelihood.at(coef[None])).deviance):
            return coef, math.nan
        steps = iterate(self.likelihood.at, point, direction=self._step, rounding=lambda _: 0)
        for _, (point, step) in zip(range(MAX_ITERATIONS), steps, strict=False):
            if step is not None and (decrement := point.decrement(step)) < self.close_enough:
                return point.coef[0] + step[0], point.deviance - decrement
        return point.coef[0], point.deviance

    def _step(self, point: Point) -> Floats | None:
        """Newton's step under the constraint, with Levenberg's damping, since the weights may all have vanished.

        Adding `|score| / r` to the information's diagonal keeps the step within `r`, and fades at the optimum.
        """
        information: Array = point.information
        along = self.direction / np.linalg.norm(self.direction)
        score = point.score - along * (along @ point.score)
        damping = np.linalg.norm(score) / max(np.abs(point.coef).max(), 1) + ROUNDING * information.diagonal().max()
        if not math.isfinite(damping) or (factor := factorize(shifted(information, damping))) is None:
            return None
        return step_under(factor, along[None])(score)[None]


@define(eq=False)
class _Trace:
    """One side of a profile, at equal strides from the estimate: the coefficients, and the roots of the rises."""

    profile: Profile
    stride: float
    path: list[Floats]
    roots: list[float] = field(factory=list)

    def is_regular(self, cutoff: float, expected: float) -> bool:
        """Whether it passes the cutoff, in strides that are short enough to interpolate."""
        rises = np.diff(self.roots, prepend=0)
        return bool(self.roots) and self.roots[-1] >= cutoff and rises.max() < MAX_RISE * expected

    def guess(self) -> Floats:
        path = self.path
        if len(path) == 1:
            return path[0] + self.stride * self.profile.tangent
        return 2 * path[-1] - path[-2] if len(path) == 2 else 3 * (path[-1] - path[-2]) + path[-3]


def profile_intervals(profiles: Sequence[Profile], std_errors: Floats, level: float, df: float) -> Floats:
    """The bounds of some profiles of one fit, a row for each. A bound is missing where the profile never reaches it.

    `df` sets only how far R traces a profile. It is infinite for the binomial and Poisson families.
    """
    cutoff = -float(ndtri((1 - level) / 2))
    reach = -float(ndtri((1 - level) / 8) if math.isinf(df) else stdtrit(df, (1 - level) / 8))
    expected = reach / EXPECTED_STEPS
    pairs = [
        [_Trace(profile, sign * expected * error, [profile.best.coef[0]]) for sign in (-1, 1)]
        for profile, error in zip(profiles, std_errors, strict=True)
    ]
    _follow([side for pair in pairs for side in pair], reach)
    bounds = np.empty((len(pairs), 2))
    for place, (profile, error, (down, up)) in enumerate(zip(profiles, std_errors, pairs, strict=True)):
        if down.is_regular(cutoff, expected) and up.is_regular(cutoff, expected):
            signed = np.concatenate([-np.array(down.roots[::-1]), [0], up.roots])
            steps = _crossings(signed, np.array([-cutoff, cutoff])) - len(down.roots)
            bounds[place] = profile.estimate + up.stride * steps
        else:
            bounds[place] = profile.bound(-1, error, cutoff), profile.bound(1, error, cutoff)
    return bounds


def _follow(traces: Sequence[_Trace], reach: float) -> None:
    """Extend all the traces together, a stride at a time, until each passes `reach`."""
    for _ in range(MAX_STEPS):
        if not traces:
            break
        first, guesses = traces[0].profile, np.array([trace.guess() for trace in traces])
        steps = [trace.profile.rough_step for trace in traces]
        coefs, deviances = fit_together(first.likelihood, guesses, steps, first.close_enough)
        unfinished = []
        for trace, guess, coef, deviance in zip(traces, guesses, coefs, deviances, strict=True):
            if math.isnan(deviance):
                coef, deviance = trace.profile.fit_from(trace.path[-1], guess)
            if math.isfinite(deviance):
                trace.path.append(coef)
                trace.roots.append(trace.profile.root(deviance))
                if trace.roots[-1] < reach:
                    unfinished.append(trace)
        traces = unfinished


def _crossings(roots: Floats, cutoffs: Floats) -> Floats:
    """At which step the profile crosses each cutoff: by a spline onto a grid three times as fine, and lines on that."""
    from scipy.interpolate import CubicSpline

    steps = np.arange(len(roots))
    grid = np.linspace(0, steps[-1], 3 * len(roots))
    cardinal = [
        CubicSpline(steps, y, bc_type=((2, np.array(a)), (2, np.array(b))))
        for y, a, b in ((roots, 0, 0), (0 * roots, 1, 0), (0 * roots, 0, 1))
    ]
    # At each end, R's spline has the third derivative of the cubic through the four nearest points.
    third = np.array([6 * spline.c[0, [0, -1]] for spline in cardinal])
    ends = np.linalg.solve(third[1:].T, np.diff(roots, 3)[[0, -1]] - third[0])
    curve = cardinal[0](grid) + ends[0] * cardinal[1](grid) + ends[1] * cardinal[2](grid)
    order = np.argsort(curve)
    return np.asarray(np.interp(cutoffs, curve[order], grid[order]))
