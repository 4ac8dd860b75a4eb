"""What follows from a solution: the covariance of the coefficients, and the statistics of the fit."""

import math
from collections.abc import Callable

import numpy as np
from attrs import evolve
from scipy.special import betaln, gammaln, xlog1py, xlogy

from salsify.core.arrays import Array, Floats, cholesky, inverse_upper
from salsify.design.design import Design
from salsify.design.partwise import average, changed, over_rows
from salsify.glm.basis import Basis
from salsify.glm.families import Multinomial, family_of
from salsify.glm.likelihood import Likelihood
from salsify.glm.newton import solve
from salsify.glm.problem import Glm
from salsify.optimization.point import Solution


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


def mean_interval(problem: Glm, eta: Floats, margin: Floats) -> tuple[Floats, Floats]:
    """An interval of the linear predictor on the scale of the mean, which a link may reverse."""
    ends = np.concatenate([eta - margin, eta + margin])
    if problem.link in ("inverse", "1/mu^2", "sqrt"):
        # These links turn back or jump at zero, so an interval stops there.
        ends = np.where(ends * eta < 0, 0 * eta, ends)
    first, second = family_of(problem).mean(ends)
    return np.minimum(first, second), np.maximum(first, second)


def null_deviance(likelihood: Likelihood, intercept: bool) -> float:
    """The deviance with only the intercept, if the model has one, and the offset."""
    design, family = likelihood.design, likelihood.family
    null = Likelihood(changed(design, _constant), family)
    if intercept and (design.offset is not None or isinstance(family, Multinomial)):
        return solve(null).deviance
    eta = np.zeros(null.shape)
    if intercept:
        eta += family.link(np.asarray(average(likelihood.outcome, design.weights)))
    return null.at(eta, information=False).deviance


def _constant(design: Design) -> Design:
    ones = np.broadcast_to(1.0, (1, design.n_rows))
    return evolve(design, names=("(Intercept)",), numeric=ones, factors=(), layout=None, scale=None, rotation=None)


def log_likelihood(problem: Glm, likelihood: Likelihood, solution: Solution, trials: Floats | None) -> float:
    """R's `logLik`. `trials` are those of a `cbind` outcome, by which the weights have been multiplied."""
    design, weights, n_rows = likelihood.design, likelihood.design.weights, likelihood.design.n_rows
    deviance, theta = solution.deviance, problem.theta
    if problem.quasi:
        return math.nan
    if problem.has_dispersion and deviance <= 0:
        return math.inf
    kernel = -deviance / 2 - likelihood.least_loss
    match problem.family:
        case "gaussian":
            of_weights = 0.0 if weights is None else _sum_of_logs(design, weights)
            return (of_weights - n_rows * (math.log(2 * math.pi * deviance / n_rows) + 1)) / 2
        case "gamma":
            # Like R, this takes the mean deviance for the dispersion.
            shape = likelihood.total_weight / deviance
            exact, stirling = shape * (math.log(shape) - 1) - math.lgamma(shape), math.log(shape / (2 * math.pi)) / 2
            # For a large shape the exact form cancels to nothing, and Stirling's is the better.
            return likelihood.total_weight * ((exact if shape < 1e7 else stirling) - 0.5) - _total(design, np.log)
        case "inverse_gaussian":
            weight = likelihood.total_weight
            return -(weight * (math.log(2 * math.pi * deviance / weight) + 1) + 3 * _total(design, np.log)) / 2
        case "negative_binomial" if math.isfinite(theta):
            return kernel - _total(design, lambda y: betaln(theta, y + 1) + np.log(y + theta) + y * math.log(theta))
        case "poisson" if _total(design, lambda y: np.abs(y - np.rint(y)) > 1e-7 * np.maximum(y, 1)):
            return -math.inf
        case "poisson" | "negative_binomial":
            return kernel - _total(design, lambda y: gammaln(y + 1))
        case "binomial" if weights is not None:
            # Without trials of its own, R takes each weight for a number of trials, and rounds it.
            sizes = trials if trials is not None and trials.max() > 1 else weights
            return _of_successes(likelihood, solution.coef, sizes)
    return kernel


@over_rows()
def _total(design: Design, of_outcome: Callable[[Array], Array]) -> float:
    values = of_outcome(design.outcome)
    return float((values if design.weights is None else values * design.weights).sum())


@over_rows()
def _sum_of_logs(design: Design, weights: Floats) -> float:
    return float(np.log(weights).sum())


@over_rows()
def _of_successes(likelihood: Likelihood, coef: Floats, sizes: Floats) -> float:
    mean = likelihood.family.mean(likelihood.linear_predictor(coef))[0]
    size, successes = np.rint(sizes), np.rint(sizes * likelihood.outcome)
    ways = gammaln(size + 1) - gammaln(successes + 1) - gammaln(size - successes + 1)
    by_row = ways + xlogy(successes, mean) + xlog1py(size - successes, -mean)
    return float(np.asarray(likelihood.design.weights) / sizes @ by_row)
