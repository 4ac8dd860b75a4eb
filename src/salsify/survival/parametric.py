"""The likelihood of an accelerated failure time model, in which log(time) = x'b + offset + scale * z.

It is maximised over g = b / scale and a = 1 / scale. Then z = a y - x'g is linear, for y = log(time) - offset, and the
log-likelihood is concave, so Newton's method needs no good start. An event adds log(a f(z) / time) to it, and a
censored row log(S(z)).
"""

import math
from functools import cached_property
from typing import cast

import numpy as np
from attrs import frozen

from salsify.core.arrays import Floats
from salsify.design.design import Design
from salsify.optimization.newton import maximize
from salsify.optimization.point import Point, Solution
from salsify.survival.distributions import DISTRIBUTIONS, TimeDistribution
from salsify.survival.risk_sets import Times


@frozen(eq=False)
class AftLikelihood:
    """Its parameters are g and then, if the scale is estimated, a. They are for y less `center`, over `spread`."""

    design: Design
    dist: str

    @property
    def times(self) -> Times:
        return cast("Times", self.design.outcome)

    @property
    def distribution(self) -> TimeDistribution:
        return DISTRIBUTIONS[self.dist]

    @cached_property
    def weights(self) -> Floats:
        return np.ones(self.design.n_rows) if self.design.weights is None else self.design.weights

    @cached_property
    def _log_time(self) -> Floats:
        return np.log(self.times.stop)

    @cached_property
    def _shifted(self) -> Floats:
        return self._log_time if self.design.offset is None else self._log_time - self.design.offset

    @cached_property
    def center(self) -> float:
        return float(np.average(self._shifted, weights=self.weights)) if self.design.intercept else 0.0

    @cached_property
    def spread(self) -> float:
        if not self.distribution.has_scale:
            return 1.0
        return math.sqrt(np.average((self._shifted - self.center) ** 2, weights=self.weights)) or 1.0

    @cached_property
    def _y(self) -> Floats:
        return (self._shifted - self.center) / self.spread

    def solve(self, max_iter: int = 100) -> Solution:
        slopes = np.zeros(self.design.n_columns)
        with np.errstate(all="ignore"):
            return maximize(self, np.append(slopes, 1.0) if self.distribution.has_scale else slopes, max_iter=max_iter)

    def _split(self, parameters: Floats) -> tuple[Floats, float]:
        return (parameters[:-1], float(parameters[-1])) if self.distribution.has_scale else (parameters, 1.0)

    def residuals(self, parameters: Floats) -> Floats:
        """Each row's z."""
        slopes, precision = self._split(parameters)
        return np.asarray(precision * self._y - self.design.dot(slopes[None])[0])

    def __call__(self, parameters: Floats) -> Point:
        precision, event, weights = self._split(parameters)[1], self.times.event, self.weights
        if precision <= 0:
            return Point(parameters, math.inf, np.zeros(len(parameters)), None)
        z, errors, n_events = self.residuals(parameters), self.distribution.errors, weights @ event
        log_jacobian = n_events * math.log(precision / self.spread) - (weights * event) @ self._log_time
        deviance = -2 * float(weights @ errors.log_likelihood(z, event) + log_jacobian)
        slope, curvature = (weights * derivative for derivative in errors.derivatives(z, event))
        score, border = -self.design.t_dot(np.array([slope, curvature * self._y]))
        information = self.design.gram(curvature)
        if self.distribution.has_scale:
            score = np.append(score, slope @ self._y + n_events / precision)
            corner = curvature @ self._y**2 + n_events / precision**2
            information = np.block([[information, border[:, None]], [border, corner]])
        return Point(parameters, deviance if math.isfinite(deviance) else math.inf, score, information)

    def row_scores(self, parameters: Floats) -> Floats:
        """Each row's weighted share of the score, with a row for each parameter."""
        precision, event = self._split(parameters)[1], self.times.event
        slope = self.distribution.errors.derivatives(self.residuals(parameters), event)[0]
        scores = -slope * self.design.dense().T
        if self.distribution.has_scale:
            scores = np.vstack([scores, slope * self._y + event / precision])
        return np.asarray(scores * self.weights)

    def to_natural(self, parameters: Floats) -> tuple[Floats, Floats]:
        """b and then any log(scale), with their derivatives: a row for each of the parameters."""
        slopes, precision = self._split(parameters)
        scale = self.spread / precision
        natural, jacobian = slopes * scale, np.eye(len(parameters)) * scale
        if self.distribution.has_scale:
            jacobian[-1] = np.append(natural, 1) / -precision
            natural = np.append(natural, math.log(scale))
        natural[:1] += self.center
        return natural, jacobian

    def from_natural(self, natural: Floats) -> Floats:
        slopes, log_scale = (natural[:-1], natural[-1]) if self.distribution.has_scale else (natural, 0.0)
        parameters = np.append(slopes - self.center * (np.arange(len(slopes)) == 0), self.spread) / math.exp(log_scale)
        return np.asarray(parameters if self.distribution.has_scale else parameters[:-1])
