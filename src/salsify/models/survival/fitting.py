"""Fitting Cox and parametric models on any engine: everything before and after the engine's own work."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from attrs import evolve

from salsify.core.arrays import Floats
from salsify.core.memory import require_memory
from salsify.design.design import Design
from salsify.engines.registry import Engine
from salsify.glm.basis import ALIASED_IN_GLM, Basis
from salsify.models.inputs.training import Prepared
from salsify.models.likelihood.estimate import sandwich
from salsify.models.likelihood.fitting import check_size, covariance_of, native_of, report_status, verified
from salsify.models.model import Trained
from salsify.models.regression.native import call_engine
from salsify.models.survival.baseline import RiskCurves
from salsify.models.survival.cox import CoxEstimate
from salsify.models.survival.parametric import LOG_SCALE, ParametricEstimate, refit_parametric, to_original
from salsify.models.survival.revisit import CoxRevisit, linear_score, without_intercept
from salsify.models.survival.statistics import PendingCoxStatistics
from salsify.models.survival.strata import timed_design, training_times
from salsify.optimization.point import Objective, Solution
from salsify.survival.cox import CoxPoint
from salsify.survival.cox_solver import CoxLikelihood, cox_basis
from salsify.survival.parametric import AftLikelihood
from salsify.survival.partial import PartialLikelihood
from salsify.survival.problems import AcceleratedFailure, ProportionalHazards

# The information of a Cox model takes this many tables of the columns' sums at each event time.
SUMS_HELD = 6


def _report(solution: Solution, objective: Objective, basis: Basis, engine: Engine, prepared: Prepared) -> None:
    def moves(step: Floats) -> dict[str, float]:
        # Where the risks overflow there is no next step, and the coefficients show the way that they were going.
        step = step if np.abs(step).max() > 0 else solution.coef
        scaled = basis.to_original(step[: len(basis.kept)]) * basis.scaling.scale[basis.kept]
        return dict(zip(basis.design.names, scaled.tolist(), strict=True))

    advice = "A level with no events is the usual cause. Pool rare levels, or drop those terms."
    report_status(solution, objective, engine, prepared.outcome.name, moves, advice)


def fit_cox(
    problem: ProportionalHazards, prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
) -> Trained:
    times, strata = training_times(prepared)
    design = evolve(prepared.design, outcome=times)
    check_size(design.n_columns)
    partial = PartialLikelihood.of_design(design, problem.ties)
    what = f"Summing {design.n_columns:,} columns at each of {partial.sets.n_slots:,} event times"
    require_memory(SUMS_HELD * design.n_columns * partial.sets.n_slots, what, "Round the times, or pool rare levels.")
    basis = cox_basis(design, partial)
    likelihood = CoxLikelihood(basis.design, partial)
    (fit,) = call_engine(engine, basis.design, [problem], engine_args, len(basis.kept))
    solution = fit.solution or verified(likelihood, fit.coef, likelihood.solve)
    _report(solution, likelihood, basis, engine, prepared)

    slopes, coefficients = without_intercept(design), np.full(design.n_columns - 1, np.nan)
    coefficients[basis.kept] = basis.to_original(solution.coef)
    offset = np.zeros(design.n_rows) if design.offset is None else design.offset
    with np.errstate(all="ignore"):
        hazards = partial.at(linear_score(design, coefficients))
    estimate = CoxEstimate(
        slopes.names,
        coefficients,
        covariance_of(solution, basis.to_original(np.eye(len(basis.kept)))),
        basis.dependencies(),
        solution.status,
        -solution.deviance / 2,
        design.n_rows,
        prepared.n_incomplete,
        partial.at(offset).log_likelihood,
        problem.ties,
        RiskCurves.of(hazards, times, strata),
        _centres(slopes),
        int(times.event.sum()),
        PendingCoxStatistics(prepared, problem.ties, coefficients),
    )
    if partial.sets.has_sampling_weights and len(basis.kept) and solution.status != "not converged":
        revisit = CoxRevisit(prepared, basis, CoxPoint(basis.design, hazards), coefficients[basis.kept])
        estimate = evolve(estimate, robust=sandwich(revisit.influence()))
    return estimate, native_of(fit, slopes, problem, coefficients, prepared.outcome)


def _centres(design: Design) -> Floats:
    """Each column's mean, or zero for one that holds only 0, 1 and -1."""
    weights = np.ones(design.n_rows) if design.weights is None else design.weights
    is_indicator = np.ones(design.n_columns, dtype=bool)
    for _, block in design.blocks(design.n_columns):
        columns = block.dense()[is_indicator]
        is_indicator[is_indicator] = (columns == np.sign(columns)).all(axis=1)
        if not is_indicator.any():
            break
    return np.where(is_indicator, 0, design.t_dot(weights[None])[0] / weights.sum())


def fit_parametric(
    problem: AcceleratedFailure, prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
) -> Trained:
    design = timed_design(prepared)
    check_size(design.n_columns)
    basis = Basis.at_tolerance(design, ALIASED_IN_GLM)
    likelihood = AftLikelihood(basis.design, problem.dist)
    names = (*design.names, LOG_SCALE) if likelihood.distribution.has_scale else design.names
    kept = np.append(basis.kept, np.arange(design.n_columns, len(names)))
    (fit,) = call_engine(engine, basis.design, [problem], engine_args, len(kept))
    solution = fit.solution or verified(likelihood, likelihood.from_natural(fit.coef), likelihood.solve)
    _report(solution, likelihood, basis, engine, prepared)

    values, dependencies = np.full(len(names), np.nan), basis.dependencies()
    values[kept], jacobian = (to_original(basis, each) for each in likelihood.to_natural(solution.coef))
    # As in R, the null model has an intercept even if this one has none.
    ones = evolve(design, names=("(Intercept)",), numeric=np.ones((1, design.n_rows)), factors=(), layout=None)
    null = refit_parametric(evolve(ones, intercept=True), problem.dist)
    estimate = ParametricEstimate(
        names,
        values,
        covariance_of(solution, jacobian),
        np.pad(dependencies, ((0, 0), (0, len(names) - design.n_columns))),
        solution.status,
        -solution.deviance / 2,
        design.n_rows,
        prepared.n_incomplete,
        -null.deviance / 2,
        problem.dist,
        solution.iterations,
    )
    return estimate, native_of(fit, design, problem, values[: design.n_columns], prepared.outcome)
