"""Fitting a `Glm` on any engine: everything before and after the library's own work."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from attrs import evolve

from salsify.core.arrays import cholesky, cholesky_solve
from salsify.core.errors import ConvergenceWarning, DataError, EngineError, SeparationWarning, listing, warn
from salsify.core.threads import one_blas_thread
from salsify.engines.registry import Engine
from salsify.glm.basis import Basis
from salsify.glm.families import family_of
from salsify.glm.inference import covariance_root, log_likelihood, null_deviance
from salsify.glm.likelihood import Likelihood
from salsify.glm.newton import verify
from salsify.glm.problem import Glm, LinearFit, Solution
from salsify.models.regression.estimate import GlmEstimate
from salsify.models.regression.statistics import Statistics
from salsify.models.training import Prepared

MAX_COEFFICIENTS = 20_000


def fit_regression(
    problem: Glm, prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
) -> tuple[GlmEstimate, object]:
    design, outcome = prepared.design, prepared.outcome
    if problem.family == "multinomial":
        problem = evolve(problem, n_classes=len(outcome.levels))
    if problem.family == "poisson" and not design.outcome.any():  # type: ignore[union-attr]
        raise DataError(f"The outcome {outcome.name} is zero in every row.", "A rate needs at least one event.")
    _check_size(prepared, problem.n_classes - 1)
    with one_blas_thread(design.n_columns):
        basis = Basis.of(design, problem)
    likelihood = Likelihood(basis.design, family_of(problem))
    solution, native = _solve(likelihood, problem, engine, engine_args)
    with one_blas_thread(solution.coef.size):
        estimate = _estimate(problem, prepared, basis, likelihood, solution)
        _report(estimate, engine, basis, likelihood, solution)
    return estimate, native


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
    return GlmEstimate(problem, prepared.outcome, design.names, coef, root, dependencies, statistics, solution.status)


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


def _solve(
    likelihood: Likelihood, problem: Glm, engine: Engine, engine_args: Mapping[str, Any]
) -> tuple[Solution, object]:
    if not likelihood.design.n_columns:
        point = likelihood.at(np.zeros(likelihood.shape))
        return Solution(point.coef, point.deviance, point.information, "converged", 0), None
    fit = engine.fit(likelihood.design, problem, **engine_args)
    if not isinstance(fit, LinearFit) or np.size(fit.coef) != math.prod(likelihood.shape):
        raise EngineError(
            f"The {engine.name} engine did not return a LinearFit with {math.prod(likelihood.shape)} coefficients."
        )
    coef = np.asarray(fit.coef, dtype=np.float64).reshape(likelihood.shape)
    solution = fit.solution or verify(likelihood, coef, bool(fit.converged))
    if not math.isfinite(solution.deviance):
        raise EngineError(
            f"The {engine.name} engine reached a loss that is not finite.",
            "Check the outcome and the offset for extreme values, or try another engine.",
        )
    return solution, fit.native


def _report(estimate: GlmEstimate, engine: Engine, basis: Basis, likelihood: Likelihood, solution: Solution) -> None:
    if estimate.status == "not converged":
        warn(
            f"The {engine.name} engine did not converge, so the estimates are not at the optimum and have no standard "
            "errors. Allow it more iterations in set_engine().",
            ConvergenceWarning,
        )
    if estimate.status == "separated":
        terms = _runaway_terms(basis, likelihood, solution)
        warn(
            f"There is separation: some rows of {estimate.outcome.name} are predicted perfectly, so the likelihood has "
            f"no maximum. The estimates and standard errors of {listing(terms, quote=False) or 'some terms'} mean "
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
