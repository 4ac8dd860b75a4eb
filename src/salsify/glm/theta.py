"""The negative binomial's `theta`, by maximum likelihood together with the coefficients, as in `MASS::glm.nb`."""

import math
from functools import cached_property

import numpy as np
from attrs import evolve, frozen
from scipy.special import digamma, polygamma

from salsify.core.arrays import Floats
from salsify.design.design import Design
from salsify.design.partwise import average, over_rows
from salsify.glm.families import Family
from salsify.glm.likelihood import Likelihood
from salsify.glm.newton import solve
from salsify.glm.problem import Glm
from salsify.glm.scoring import finish
from salsify.glm.structured import likelihood_of
from salsify.optimization.newton import MAX_ITERATIONS, ROUNDING

MAX_ROUNDS = 200
# The turns end when theta changes by less than this share. Each search for it is exact to rounding.
SETTLED = 1e-9
LEAST_THETA = 1e-12
# Past this many times the mean count, theta adds less to the variance than its score can resolve.
AS_GOOD_AS_POISSON = 1e5


def with_theta(problem: Glm, design: Design) -> Glm:
    """The problem with its best `theta`, from fitting that and the coefficients by turns."""
    if not problem.distribution.has_theta:
        return problem
    likelihood = likelihood_of(design, problem)
    coef = solve(likelihood).coef if design.n_columns else np.zeros(likelihood.shape)
    for _ in range(MAX_ROUNDS):
        before, problem = problem, evolve(problem, theta=ThetaLikelihood.of(likelihood, coef).best(problem.theta))
        if not coef.size or math.isinf(problem.theta) or math.isclose(problem.theta, before.theta, rel_tol=SETTLED):
            break
        likelihood = likelihood_of(design, problem)
        coef = finish(likelihood, coef, MAX_ITERATIONS).coef
    return problem


@frozen(eq=False)
class ThetaLikelihood:
    """The likelihood in `theta`, with the means held. Gamma functions are taken once for each distinct count."""

    design: Design
    family: Family
    coef: Floats

    @classmethod
    def of(cls, likelihood: Likelihood, coef: Floats) -> "ThetaLikelihood":
        return cls(likelihood.design, likelihood.family, coef)

    @cached_property
    def _rows(self) -> tuple[Floats, Floats, Floats]:
        """The outcome, the mean and the weights."""
        likelihood, weights = Likelihood(self.design, self.family), self.design.weights
        mean = self.family.mean(likelihood.linear_predictor(self.coef))[0]
        return likelihood.outcome, mean, np.ones(len(mean)) if weights is None else weights

    @cached_property
    def _counts(self) -> tuple[Floats, Floats]:
        """The distinct counts, and the weight of each."""
        y, _, weights = self._rows
        counts, places = np.unique(y, return_inverse=True)
        return counts, np.asarray(np.bincount(places, weights), dtype=np.float64)

    @over_rows(all)
    def _is_finite(self) -> bool:
        return bool(np.isfinite(self._rows[1]).all())

    @over_rows()
    def score(self, theta: float) -> float:
        (y, mean, weights), (counts, totals) = self._rows, self._counts
        by_row = (mean - y) / (mean + theta) - np.log1p(mean / theta)
        return float(totals @ (digamma(theta + counts) - digamma(theta)) + weights @ by_row)

    @over_rows()
    def _information(self, theta: float) -> float:
        (y, mean, weights), (counts, totals) = self._rows, self._counts
        by_row = 2 / (mean + theta) - (y + theta) / (mean + theta) ** 2 - 1 / theta
        return float(totals @ (polygamma(1, theta) - polygamma(1, theta + counts)) + weights @ by_row)

    def std_error(self, theta: float) -> float:
        information = math.nan if math.isinf(theta) else self._information(theta)
        return float(information**-0.5) if information > 0 else math.nan

    def best(self, guess: float) -> float:
        """The maximum that lies uphill of the guess. It is infinite where the counts vary no more than Poisson's."""
        from scipy.optimize import brentq

        if not self._is_finite():
            return math.inf
        limit = AS_GOOD_AS_POISSON * max(average(self.design.outcome, self.design.weights), 1)
        near = 1.0 if math.isinf(guess) else guess
        is_rising = self.score(near) > 0
        while LEAST_THETA < near < limit:
            far = near * (2 if is_rising else 0.5)
            if (self.score(far) > 0) != is_rising:
                return float(brentq(self.score, near, far, xtol=ROUNDING * near))
            near = far
        return math.inf if is_rising else near
