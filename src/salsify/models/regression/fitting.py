"""Fitting a `Glm` on any engine: everything before and after the library's own work."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from attrs import evolve

from salsify.core.arrays import Floats
from salsify.core.errors import (
    ArgumentError,
    DataError,
    warn,
)
from salsify.core.memory import require_memory
from salsify.core.threads import one_blas_thread, threads_if_large
from salsify.engines.registry import Engine
from salsify.glm.basis import Basis
from salsify.glm.covariance import InverseInformation
from salsify.glm.inference import log_likelihood, null_deviance
from salsify.glm.likelihood import Likelihood
from salsify.glm.problem import Glm, LinearFit
from salsify.glm.structured import likelihood_of
from salsify.glm.theta import ThetaLikelihood, with_theta
from salsify.glm.verification import judge_descent, verify
from salsify.models.inputs.training import Prepared
from salsify.models.model import Trained
from salsify.models.regression.estimate import GlmEstimate
from salsify.models.regression.native import call_engine, native_of, refitted
from salsify.models.regression.statistics import Statistics
from salsify.models.regression.trouble import check_reached, runaway_terms, warn_of_status
from salsify.optimization.factorization import detached
from salsify.optimization.point import Solution

# Beside one for each class, a fit holds this many matrices of products of the columns at once.
COPIES = 3


def with_data(problem: Glm, prepared: Prepared) -> Glm:
    """The problem with its number of classes, once the data is known to suit it."""
    design, outcome = prepared.design, prepared.outcome
    if problem.is_multinomial:
        if design.offset is not None:
            raise ArgumentError("multinom_reg() takes no offset, since it has several linear predictors.")
        problem = evolve(problem, n_classes=len(outcome.levels))
    if problem.penalty and not (design.intercept or problem.allows_zero):
        raise ArgumentError(
            f"A penalty with link={problem.link!r} needs an intercept.", "Add one, or use another link."
        )
    if problem.distribution.support == "counts" and not design.outcome.any():  # type: ignore[union-attr]
        raise DataError(f"The outcome {outcome.name} is zero in every row.", "A rate needs at least one event.")
    return problem


def fit_regression(problem: Glm, prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]) -> Trained:
    _check_memory(prepared, problem)
    with threads_if_large(prepared.design.n_rows * prepared.design.n_columns * (problem.n_classes - 1)):
        return _fit(problem, prepared, engine, engine_args)


def _fit(problem: Glm, prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]) -> Trained:
    design = prepared.design
    is_scaled = engine.scaled is None or engine.scaled(engine_args)
    with one_blas_thread(design.n_columns):
        basis = Basis.of(design, problem)
        problem = with_theta(problem, basis.design)
    likelihood = likelihood_of(basis.design, problem)
    given = basis.design if is_scaled else design.columns(basis.kept)
    (fit,) = call_engine(engine, given, [problem], engine_args, likelihood.shape)
    solution = _judge(fit, likelihood, fit.coef if is_scaled else basis.to_working(fit.coef))
    check_reached(solution, problem, likelihood, engine, is_own=fit.solution is not None, is_steered=bool(engine_args))
    with one_blas_thread(solution.coef.size):
        estimate = _estimate(problem, prepared, basis, likelihood, solution)
        if fit.descent is not None:
            coefficients = estimate.coefficients.copy()
            coefficients[:, basis.kept] = fit.descent.path[-1]
            estimate = evolve(estimate, coefficients=coefficients, descent=fit.descent)
        _report(estimate, engine, basis, likelihood, solution)
    if is_scaled and fit.restate is None and fit.native is not None:
        return estimate, refitted(engine, design.columns(basis.kept), problem, engine_args)
    return estimate, native_of(fit, estimate, design)


def _estimate(
    problem: Glm, prepared: Prepared, basis: Basis, likelihood: Likelihood, solution: Solution
) -> GlmEstimate:
    design = prepared.design
    coef = np.full((len(solution.coef), design.n_columns), np.nan)
    coef[:, basis.kept] = basis.to_original(solution.coef)
    statistics = Statistics(
        deviance=max(solution.deviance, 0.0),
        null_deviance=null_deviance(likelihood, design.intercept),
        log_likelihood=log_likelihood(problem, likelihood, solution, prepared.trials),
        n_rows=design.n_rows,
        n_incomplete=prepared.n_incomplete,
        rank=solution.coef.size,
        intercept=design.intercept,
    )
    if problem.has_dispersion:
        pearson = (
            statistics.deviance if problem.distribution.has_constant_variance else likelihood.pearson(solution.coef)
        )
        statistics = evolve(statistics, dispersion=pearson / (statistics.df_residual or math.nan))
    if problem.distribution.has_theta:
        statistics = evolve(
            statistics, theta_error=ThetaLikelihood.of(likelihood, solution.coef).std_error(problem.theta)
        )
    information = solution.information
    information = None if information is None or solution.status == "not converged" else detached(information)
    if information is not None and problem.is_least_squares:
        # Finding the rank has already factored and inverted it.
        information = basis.rank.factor or information
    covariance = InverseInformation(information, likelihood.shape, basis.change, statistics.dispersion)
    return GlmEstimate(
        problem, prepared.outcome, design.names, coef, solution.status, covariance, basis.dependencies(), statistics
    )


def _check_memory(prepared: Prepared, problem: Glm) -> None:
    """Only the columns outside the largest factor are multiplied by all the others."""
    design, encoder = prepared.design, prepared.encoder
    n_others = design.n_columns - (0 if design.largest_factor is None else design.factors[design.largest_factor].width)
    sizes = {encoder.terms.variables[variable].text: len(levels) for variable, levels in encoder.levels.items()}
    widest = max(sizes, key=sizes.__getitem__, default=None)
    require_memory(
        (COPIES + problem.n_classes) * max(n_others, 1) * design.n_columns,
        f"A model of {design.n_columns:,} columns"
        + (f", in which the factor {widest} has {sizes[widest]:,} levels," if widest else ""),
        "Leave out identifiers, pool rare levels, and check that no column of numbers was read as text. "
        "A fit with a penalty needs far less.",
    )


def _judge(fit: LinearFit, likelihood: Likelihood, coef: Floats) -> Solution:
    if not coef.size:
        return Solution(coef, likelihood.at(coef).deviance, np.zeros((0, 0)), "converged", 0)
    if fit.descent is not None:
        return judge_descent(likelihood, coef)
    return fit.solution or verify(likelihood, coef, bool(fit.converged))


def _report(estimate: GlmEstimate, engine: Engine, basis: Basis, likelihood: Likelihood, solution: Solution) -> None:
    if estimate.descent is not None:
        warn_of_status(estimate, engine.name, fix="Raise epochs, change learn_rate, or scale the predictors")
    else:
        runaway = runaway_terms(basis, likelihood, solution) if estimate.status == "separated" else []
        warn_of_status(estimate, engine.name, runaway)
    if estimate.statistics.log_likelihood == -math.inf and estimate.problem.distribution.support == "counts":
        warn(f"The outcome {estimate.outcome.name} is not all whole numbers, so logLik, AIC and BIC are infinite.")
