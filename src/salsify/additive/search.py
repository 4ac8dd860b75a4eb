"""The search for the smoothing parameters: Newton's method on a criterion, with a penalised fit at each trial."""

import math
from functools import partial

import numpy as np
from attrs import evolve, frozen

from salsify.additive.criteria import Criterion, bordered
from salsify.additive.derivatives import Sensitivity
from salsify.additive.penalized import Deviance, QuadraticDeviance, fit_penalized
from salsify.core.arrays import Floats
from salsify.optimization.newton import ROUNDING, iterate, newton_step, uphill_step
from salsify.optimization.point import Objective, Point

# The search ends when no slope of the criterion exceeds this, which leaves about as much error in any term's edf.
TOLERANCE = 1e-7
# Where rounding stops the search, slopes up to this still count as convergence.
LOOSE_TOLERANCE = 1e-3
# The search gives up after this many steps that gain nothing, or this many to fits at the edge of the family's range.
MOST_STALLED, MOST_AT_THE_EDGE = 3, 6
# No log parameter moves further than this in one step.
LONGEST_STEP = 5.0
# Towards an infinite parameter the criterion levels off as exp(-x), and each Newton step is one. Once the slope is
# below this, such a step is lengthened.
LEVELLING_OFF = 1e-3
# Up to this slope, a step where the criterion is not convex is still Newton's, since steepest descent would crawl.
STEEP = 1e-2
# The step in log theta over which the exact gradient is differenced, for that parameter's column of the Hessian.
THETA_STEP = 1e-4


@frozen(eq=False)
class SmoothnessTrial(Point):
    """The criterion at some parameters, as a point for Newton's method, with the fit there."""

    fit: Sensitivity


@frozen(eq=False)
class SmoothnessSearch:
    """A search within some bounds.

    Attributes:
        criterion: What is minimised.
        source: The deviance.
        diagonals: Each penalty at a smoothing parameter of one.
        ridge: A penalty that is always there.
        bounds: The least and the greatest value of each parameter.
        dispersion: Roughly the deviance of one row, by which changes of deviance are judged.
    """

    criterion: Criterion
    source: Deviance | QuadraticDeviance
    diagonals: Floats
    ridge: Floats
    bounds: Floats
    dispersion: float

    def trial(self, parameters: Floats, start: Floats) -> SmoothnessTrial | None:
        trial = self._at(parameters, start)
        if trial is None or not self.criterion.problem.glm.distribution.has_theta:
            return trial
        nearby = self._at(parameters + THETA_STEP * np.eye(len(parameters))[-1], trial.fit.fit.coef)
        if nearby is None:
            return None
        border = (trial.score - nearby.score) / THETA_STEP
        return evolve(trial, information=bordered(np.asarray(trial.information)[:-1, :-1], border))

    def _at(self, parameters: Floats, start: Floats) -> SmoothnessTrial | None:
        source, penalties = self.source, np.exp(parameters[: len(self.diagonals), None]) * self.diagonals
        if isinstance(source, Deviance) and source.glm.distribution.has_theta:
            source = Deviance(source.design, evolve(source.glm, theta=math.exp(parameters[-1])))
        if (fit := fit_penalized(source, penalties.sum(axis=0) + self.ridge, start, self.dispersion)) is None:
            return None
        found = self.criterion.at(sensitivity := Sensitivity(source, fit, penalties), parameters)
        if found is None or not math.isfinite(found.value + found.gradient.sum() + found.hessian.sum()):
            return None
        return SmoothnessTrial(parameters, found.value, -found.gradient / 2, found.hessian / 2, sensitivity)

    def minimize(
        self, best: SmoothnessTrial, max_iter: int, tolerance: float = TOLERANCE
    ) -> tuple[SmoothnessTrial, bool]:
        """The best trial that Newton's method reaches, and whether it converged."""

        def objective(parameters: Floats) -> Point:
            parameters, fit = np.clip(parameters, *self.bounds), best.fit
            # A coefficient under a growing penalty falls as 1 / λ, so this prediction never overshoots zero.
            moves = (parameters - best.coef)[: len(self.diagonals)]
            trial = self.trial(parameters, fit.fit.coef + np.maximum(-np.expm1(-moves), -1) @ fit.slopes)
            return trial or self.trial(parameters, fit.fit.coef) or Point(parameters, math.inf, best.score, None)

        def rounding(value: float) -> float:
            return TOLERANCE + ROUNDING * (abs(value) + self.criterion.design.n_rows)

        last_slope, n_stalled, n_at_the_edge = math.inf, 0, 0
        for count, (point, _) in enumerate(
            iterate(objective, best, direction=partial(self._step, objective), rounding=rounding)
        ):
            assert isinstance(point, SmoothnessTrial)
            slope = float(np.abs(self._open_score(point)).max(initial=0))
            n_stalled += slope > last_slope / 2 and best.deviance - point.deviance < rounding(point.deviance)
            n_at_the_edge += not point.fit.fit.converged
            best, last_slope = point, slope
            if slope < tolerance or n_stalled == MOST_STALLED or n_at_the_edge == MOST_AT_THE_EDGE or count == max_iter:
                break
        return best, slope < LOOSE_TOLERANCE

    def _open_score(self, point: Point) -> Floats:
        """The score, with zero for a parameter that it pushes against a bound."""
        is_held = np.where(point.score > 0, point.coef >= self.bounds[1], point.coef <= self.bounds[0])
        return np.where(is_held, 0, point.score)

    def _step(self, objective: Objective, point: Point) -> Floats | None:
        """Newton's step. Where the criterion is not convex, the path decides which of its minima is reached.

        Like mgcv, the search then takes the steepest step for least squares by GCV, and else the better of the two.
        """
        score, information = self._open_score(point), np.asarray(point.information)
        sizes, curvatures = np.abs(score), information.diagonal()
        moving = np.flatnonzero((sizes > 0) & (np.maximum(sizes, np.abs(curvatures)) > TOLERANCE / 2))
        if not len(moving):
            return None
        step = np.zeros(len(score))
        reduced = Point(step[moving], 0, score[moving], information[np.ix_(moving, moving)])
        step[moving] = uphill_step(reduced)
        is_levelling = (sizes < LEVELLING_OFF) & np.isclose(curvatures, sizes, rtol=0.01, atol=0)
        step[is_levelling] = LONGEST_STEP * np.clip(step[is_levelling], -1, 1)
        step *= min(LONGEST_STEP / np.abs(step).max(), 1.0)
        if sizes.max() < STEEP or newton_step(reduced) is not None:
            return step
        problem, steepest = self.criterion.problem, score / sizes.max()
        if problem.glm.is_least_squares and problem.method == "GCV.Cp":
            return np.asarray(steepest)
        return min(step, steepest, key=lambda each: objective(point.coef + each).deviance)
