"""What follows from a solution: intervals for means, and the statistics of the fit."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from attrs import evolve

from salsify.core.arrays import Floats, xlogy
from salsify.design.design import Design
from salsify.design.partwise import average, changed, over_rows
from salsify.glm.distributions import FitSums, FittedMeans
from salsify.glm.families import Multinomial, family_of
from salsify.glm.likelihood import Likelihood
from salsify.glm.newton import solve
from salsify.glm.problem import Glm
from salsify.optimization.point import Solution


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
    if intercept and design.offset is not None:
        return solve(null).deviance
    eta = np.zeros(null.shape)
    if intercept and isinstance(family, Multinomial):
        totals = _class_totals(design, family.first_class + family.n_predictors)
        return float(-2 * xlogy(totals, totals / totals.sum()).sum())
    if intercept:
        eta += family.link(np.asarray(average(likelihood.outcome, design.weights)))
    return null.at(eta, information=False).deviance


@over_rows()
def _class_totals(design: Design, n_classes: int) -> Floats:
    return np.bincount(np.asarray(design.outcome, dtype=np.intp), design.weights, n_classes).astype(np.float64)


def _constant(design: Design) -> Design:
    ones = np.broadcast_to(1.0, (1, design.n_rows))
    return evolve(design, names=("(Intercept)",), numeric=ones, factors=(), layout=None, scale=None, rotation=None)


def log_likelihood(problem: Glm, likelihood: Likelihood, solution: Solution, trials: Floats | None) -> float:
    """R's `logLik`. `trials` are those of a `cbind` outcome, by which the weights have been multiplied."""
    design, deviance = likelihood.design, solution.deviance
    if problem.quasi:
        return math.nan
    if problem.has_dispersion and deviance <= 0:
        return math.inf
    # Without trials of its own, R takes each weight for a number of trials.
    trials = trials if trials is not None and trials.max() > 1 else design.weights
    kernel, total = -deviance / 2 - likelihood.least_loss, partial(_total, likelihood, solution.coef, trials)
    sums = FitSums(deviance, kernel, design.n_rows, likelihood.total_weight, design.weights is not None, total)
    return problem.distribution.log_likelihood(sums)


@over_rows()
def _total(
    likelihood: Likelihood, coef: Floats, trials: Floats | None, function: Callable[[FittedMeans], Floats]
) -> float:
    def mean() -> Floats:
        return np.asarray(likelihood.family.mean(likelihood.linear_predictor(coef))[0])

    weights = np.ones(1) if likelihood.design.weights is None else likelihood.design.weights
    values = function(FittedMeans(likelihood.outcome, weights, weights if trials is None else trials, mean))
    return float((values * weights).sum())
