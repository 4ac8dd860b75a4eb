"""The negative binomial's `theta`, by maximum likelihood together with the coefficients, as in `MASS::glm.nb`."""

import math

import numpy as np
from attrs import evolve
from scipy.special import digamma, polygamma

from salsify.core.arrays import Floats
from salsify.core.design import Design
from salsify.glm.families import family_of
from salsify.glm.likelihood import Likelihood
from salsify.glm.newton import solve
from salsify.glm.problem import Glm
from salsify.glm.scoring import finish

MAX_ROUNDS = 200
# Past this many times the mean count, theta adds less to the variance than its score can resolve.
AS_GOOD_AS_POISSON = 1e5


def with_theta(problem: Glm, design: Design) -> Glm:
    """The problem with its best `theta`, from fitting that and the coefficients by turns."""
    if problem.family != "negative_binomial":
        return problem
    likelihood = Likelihood(design, family_of(problem))
    coef = solve(likelihood).coef if design.n_columns else np.zeros(likelihood.shape)
    for _ in range(MAX_ROUNDS):
        before, problem = problem, evolve(problem, theta=ThetaLikelihood(likelihood, coef).best(problem.theta))
        if not coef.size or math.isinf(problem.theta) or math.isclose(problem.theta, before.theta, rel_tol=1e-9):
            break
        likelihood = Likelihood(design, family_of(problem))
        coef = finish(likelihood, coef, 100).coef
    return problem


class ThetaLikelihood:
    """The likelihood in `theta`, with the means held. Gamma functions are taken once for each distinct count."""

    def __init__(self, likelihood: Likelihood, coef: Floats) -> None:
        design = likelihood.design
        self.y, self.mean = likelihood.outcome, likelihood.family.mean(likelihood.linear_predictor(coef))[0]
        self.weights = np.ones(design.n_rows) if design.weights is None else design.weights
        self.counts, places = np.unique(self.y, return_inverse=True)
        self.totals = np.bincount(places, self.weights)

    def score(self, theta: float) -> float:
        by_row = (self.mean - self.y) / (self.mean + theta) - np.log1p(self.mean / theta)
        return float(self.totals @ (digamma(theta + self.counts) - digamma(theta)) + self.weights @ by_row)

    def std_error(self, theta: float) -> float:
        if math.isinf(theta):
            return math.nan
        by_row = 2 / (self.mean + theta) - (self.y + theta) / (self.mean + theta) ** 2 - 1 / theta
        information = self.totals @ (polygamma(1, theta) - polygamma(1, theta + self.counts)) + self.weights @ by_row
        return float(information**-0.5) if information > 0 else math.nan

    def best(self, guess: float) -> float:
        """The maximum that lies uphill of the guess. It is infinite where the counts vary no more than Poisson's."""
        from scipy.optimize import brentq

        if not np.isfinite(self.mean).all():
            return math.inf
        limit = AS_GOOD_AS_POISSON * max(float(np.average(self.y, weights=self.weights)), 1)
        near = 1.0 if math.isinf(guess) else guess
        is_rising = self.score(near) > 0
        while 1e-12 < near < limit:
            far = near * (2 if is_rising else 0.5)
            if (self.score(far) > 0) != is_rising:
                return float(brentq(self.score, near, far, xtol=1e-300, rtol=1e-12))
            near = far
        return math.inf if is_rising else near
