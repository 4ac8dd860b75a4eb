"""Fitting a `Glm` on any engine: everything before and after the library's own work."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve

from salsify.core.arrays import Floats, cholesky, cholesky_solve
from salsify.core.design import Design
from salsify.core.errors import (
    ArgumentError,
    ConvergenceWarning,
    DataError,
    EngineError,
    SeparationWarning,
    listing,
    warn,
)
from salsify.core.threads import one_blas_thread
from salsify.engines.registry import Engine
from salsify.glm.basis import Basis
from salsify.glm.families import family_of
from salsify.glm.inference import covariance_root, log_likelihood, null_deviance
from salsify.glm.likelihood import Likelihood
from salsify.glm.newton import judge_descent, verify
from salsify.glm.problem import Glm, LinearFit, Solution
from salsify.models.model import Trained
from salsify.models.regression.estimate import GlmEstimate
from salsify.models.regression.statistics import Statistics
from salsify.models.training import Prepared

MAX_COEFFICIENTS = 20_000


def with_data(problem: Glm, prepared: Prepared) -> Glm:
    """The problem with its number of classes, once the data is known to suit it."""
    design, outcome = prepared.design, prepared.outcome
    if problem.family == "multinomial":
        if design.offset is not None:
            raise ArgumentError("multinom_reg() takes no offset, since it has several linear predictors.")
        problem = evolve(problem, n_classes=len(outcome.levels))
    if problem.family == "poisson" and not design.outcome.any():  # type: ignore[union-attr]
        raise DataError(f"The outcome {outcome.name} is zero in every row.", "A rate needs at least one event.")
    _check_size(prepared, family_of(problem).n_predictors)
    return problem


def fit_regression(problem: Glm, prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]) -> Trained:
    design = prepared.design
    is_scaled = engine.scaled is None or engine.scaled(engine_args)
    with one_blas_thread(design.n_columns):
        # As separate arrays the columns are only borrowed, so scaling leaves them as they are.
        basis = Basis.of(design if is_scaled else evolve(design, numeric=tuple(design.numeric)), problem)
    likelihood = Likelihood(basis.design, family_of(problem))
    (fit,) = call_engine(engine, basis.design if is_scaled else design.columns(basis.kept), [problem], engine_args)
    solution = _judge(fit, likelihood, fit.coef if is_scaled else basis.to_working(fit.coef), engine)
    with one_blas_thread(solution.coef.size):
        estimate = _estimate(problem, prepared, basis, likelihood, solution)
        if fit.descent is not None:
            coefficients = estimate.coefficients.copy()
            coefficients[:, basis.kept] = fit.descent.path[-1]
            estimate = evolve(estimate, coefficients=coefficients, descent=fit.descent)
        _report(estimate, engine, basis, likelihood, solution)
    return estimate, fit.native


def _estimate(
    problem: Glm, prepared: Prepared, basis: Basis, likelihood: Likelihood, solution: Solution
) -> GlmEstimate:
    design = prepared.design
    coef = np.full((len(solution.coef), design.n_columns), np.nan)
    coef[:, basis.kept] = basis.to_original(solution.coef)
    statistics = Statistics(
        deviance=max(solution.deviance, 0.0),
        null_deviance=null_deviance(likelihood, design.intercept),
        log_likelihood=log_likelihood(likelihood, solution, prepared.trials),
        n_rows=design.n_rows,
        n_incomplete=prepared.n_incomplete,
        rank=solution.coef.size,
        intercept=design.intercept,
    )
    root, dependencies = covariance_root(solution, basis), basis.dependencies()
    return GlmEstimate(problem, prepared.outcome, design.names, coef, solution.status, root, dependencies, statistics)


def _check_size(prepared: Prepared, n_predictors: int) -> None:
    if (count := prepared.design.n_columns * n_predictors) > MAX_COEFFICIENTS:
        encoder = prepared.encoder
        sizes = {encoder.terms.variables[variable].text: len(levels) for variable, levels in encoder.levels.items()}
        widest = max(sizes, key=sizes.__getitem__, default=None)
        raise DataError(
            f"The model has {count:,} coefficients, past the limit of {MAX_COEFFICIENTS:,}."
            + (f" The factor {widest} has {sizes[widest]:,} levels." if widest else ""),
            "Leave out identifiers, pool rare levels, and check that no column of numbers was read as text.",
        )


def call_engine(
    engine: Engine, design: Design, problems: Sequence[Glm], engine_args: Mapping[str, Any]
) -> list[LinearFit]:
    """The engine's answers, with coefficients in the shape that the rest expects."""
    shape = (family_of(problems[0]).n_predictors, design.n_columns)
    fits = (
        engine.fit_all(design, problems, engine_args)
        if design.n_columns
        else [LinearFit(np.zeros(shape))] * len(problems)
    )
    if not all(isinstance(fit, LinearFit) and np.size(fit.coef) == math.prod(shape) for fit in fits):
        raise EngineError(f"The {engine.name} engine did not return a LinearFit with {math.prod(shape)} coefficients.")
    return [evolve(fit, coef=np.asarray(fit.coef, dtype=np.float64).reshape(shape)) for fit in fits]


def _judge(fit: LinearFit, likelihood: Likelihood, coef: Floats, engine: Engine) -> Solution:
    if not coef.size:
        return Solution(coef, likelihood.at(coef).deviance, np.zeros((0, 0)), "converged", 0)
    if fit.descent is not None:
        solution = judge_descent(likelihood, coef)
    else:
        solution = fit.solution or verify(likelihood, coef, bool(fit.converged))
    if not math.isfinite(solution.deviance):
        raise EngineError(
            f"The {engine.name} engine reached a loss that is not finite.",
            "Check the outcome and the offset for extreme values, or try another engine.",
        )
    return solution


def _report(estimate: GlmEstimate, engine: Engine, basis: Basis, likelihood: Likelihood, solution: Solution) -> None:
    if estimate.status == "not converged":
        fix = (
            "Raise epochs, change learn_rate, or scale the predictors" if estimate.descent else "Allow more iterations"
        )
        warn(
            f"The {engine.name} engine did not converge, so the estimates are not at the optimum and have no standard "
            f"errors. {fix}.",
            ConvergenceWarning,
        )
    if estimate.status == "separated":
        terms = [] if estimate.descent else _runaway_terms(basis, likelihood, solution)
        warn(
            f"There is separation: some rows of {estimate.outcome.name} are predicted perfectly, so the likelihood has "
            f"no maximum to converge to. The estimates of {listing(terms, quote=False) or 'some terms'} mean "
            "little. Pool rare levels, or drop the terms that separate.",
            SeparationWarning,
        )
    if estimate.statistics.log_likelihood == -math.inf and estimate.problem.family == "poisson":
        warn(f"The outcome {estimate.outcome.name} is not all whole numbers, so logLik, AIC and BIC are infinite.")


def _runaway_terms(basis: Basis, likelihood: Likelihood, solution: Solution) -> list[str]:
    """Those that one more Newton step would still move."""
    if (lower := cholesky(solution.information)) is None:
        return []
    step = cholesky_solve(lower, likelihood.at(solution.coef, information=False).score).reshape(likelihood.shape)
    moves = np.abs(basis.to_original(step) * basis.scaling.scale[basis.kept]).max(axis=0)
    terms = [name for name, move in zip(basis.design.names, moves, strict=True) if move > 1e-3 * moves.max()]
    return [name for name in terms if name != "(Intercept)"] or terms
