"""What follows from a solution: the covariance of the coefficients, and the statistics of the fit."""

import math

import numpy as np
from attrs import evolve
from scipy.special import gammaln, xlog1py, xlogy

from salsify.core.arrays import Floats, cholesky, inverse_upper
from salsify.glm.basis import Basis
from salsify.glm.families import Binomial, Gaussian, Multinomial, Poisson
from salsify.glm.likelihood import Likelihood
from salsify.glm.newton import solve
from salsify.glm.problem import Solution


def covariance_root(solution: Solution, basis: Basis) -> Floats:
    """A matrix `L` with `L'L` the inverse information of the original, flattened coefficients.

    The variance of a prediction is then a sum of squares, which keeps the digits that `x'Vx` would cancel away.
    """
    size = solution.coef.size
    lower = cholesky(solution.information) if size and solution.status != "not converged" else None
    if lower is None:
        return np.full((size, size), np.nan)
    working = inverse_upper(lower.T).T
    return basis.to_original(working.reshape(size, *solution.coef.shape)).reshape(size, size)


def null_deviance(likelihood: Likelihood, intercept: bool) -> float:
    """The deviance with only the intercept, if the model has one, and the offset."""
    design, family = likelihood.design, likelihood.family
    ones = np.broadcast_to(1.0, (1, design.n_rows))
    constant = evolve(design, names=("(Intercept)",), numeric=ones, factors=(), layout=None, scale=None, rotation=None)
    null = Likelihood(constant, family)
    if intercept and (design.offset is not None or isinstance(family, Multinomial)):
        return solve(null).deviance
    eta = np.zeros(null.shape)
    if intercept:
        eta += family.link(np.asarray(np.average(likelihood.outcome, weights=design.weights)))
    return null.at(eta, information=False).deviance


def log_likelihood(likelihood: Likelihood, solution: Solution, trials: Floats | None) -> float:
    """R's `logLik`. `trials` are those of a `cbind` outcome, by which the weights have been multiplied."""
    y, weights, n_rows = likelihood.outcome, likelihood.design.weights, likelihood.design.n_rows
    kernel = -solution.deviance / 2 - likelihood.least_loss
    match likelihood.family:
        case Gaussian():
            if solution.deviance <= 0:
                return math.inf
            of_weights = 0.0 if weights is None else float(np.log(weights).sum())
            return (of_weights - n_rows * (math.log(2 * math.pi * solution.deviance / n_rows) + 1)) / 2
        case Poisson():
            if np.any(np.abs(y - np.rint(y)) > 1e-7 * np.maximum(y, 1)):
                return -math.inf
            return kernel - float((gammaln(y + 1) * (1 if weights is None else weights)).sum())
        case Binomial() if weights is not None:
            # Without trials of its own, R takes each weight for a number of trials, and rounds it.
            sizes = trials if trials is not None and np.any(trials > 1) else weights
            mean = likelihood.family.mean(likelihood.linear_predictor(solution.coef))[0]
            size, successes = np.rint(sizes), np.rint(sizes * y)
            ways = gammaln(size + 1) - gammaln(successes + 1) - gammaln(size - successes + 1)
            return float(weights / sizes @ (ways + xlogy(successes, mean) + xlog1py(size - successes, -mean)))
    return kernel
