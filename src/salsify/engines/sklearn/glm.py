"""Regression models with scikit-learn's linear models, unpenalised and solved to the optimum."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from attrs import evolve
from sklearn import config_context
from sklearn.linear_model import GammaRegressor, LogisticRegression, PoissonRegressor, Ridge

from salsify.core.arguments import check_count, check_number
from salsify.core.arrays import Floats
from salsify.core.memory import require_memory
from salsify.core.printing import Printout, call_text
from salsify.core.quiet import quietly
from salsify.design.design import Design
from salsify.engines.sklearn import penalized
from salsify.glm.problem import Glm, LinearFit, OriginalFit

# Its solvers hold this many matrices of all the coefficients against each other at once.
COPIES = 4


class LogLinked(NamedTuple):
    """An estimator with a log link, for a family whose variance is this power of its mean."""

    estimator: type
    variance_power: int


LOG_LINKED = {"poisson": LogLinked(PoissonRegressor, 1), "gamma": LogLinked(GammaRegressor, 2)}


def fit_glm(design: Design, problem: Glm, *, max_iter: int = 100, tol: float = 1e-12) -> LinearFit:
    check_count("max_iter", max_iter)
    check_number("tol", tol, 0)
    total_weight = design.n_rows if design.weights is None else design.weights.sum()
    design, y, weights = _without_offset_or_shares(design, problem)
    with quietly(), config_context(assume_finite=True):
        if problem.penalty:
            return _fit_penalized(design, y, weights, problem, total_weight, max_iter, tol)
        size = design.n_columns * (problem.n_classes if problem.n_classes > 2 else 1)
        require_memory(COPIES * size**2, f"scikit-learn's matrix of {size:,} coefficients", 'Use engine="torch".')
        estimator, options = _estimator(problem, max_iter, tol)
        model = estimator(**options)
        if estimator is GammaRegressor and design.intercept:
            # From zero, its steps gain about one unit of the log each, or overshoot and fall back on a rougher solver.
            model.set_params(warm_start=True).coef_ = np.log(y.mean()) * (np.arange(design.n_columns) == 0)
        model.fit(design.compact(), y, sample_weight=weights)
    coef = np.atleast_2d(model.coef_)
    # It has a row for every class, where we have the others against the first.
    return LinearFit(coef[1:] - coef[0] if len(coef) > 1 else coef, restate=partial(restate_estimator, model))


def _fit_penalized(
    design: Design, y: Floats, weights: Floats | None, problem: Glm, total_weight: float, max_iter: int, tol: float
) -> LinearFit:
    # A Poisson offset has gone into the weights, which it divides the loss by.
    new_weight = len(y) if weights is None else weights.sum()
    rescaled = evolve(problem, penalty=problem.penalty * total_weight / new_weight)
    coef, model = penalized.fit(
        *penalized.estimator(rescaled, new_weight, max_iter, tol), design.dense(), y, weights, design.intercept
    )
    coef = coef[:, : design.n_columns]
    return LinearFit(
        np.vstack([-coef, coef]) / 2 if problem.is_multinomial and len(coef) == 1 else coef,
        restate=partial(restate_estimator, model),
    )


def restate_estimator(model: Any, fit: OriginalFit) -> Any:
    """The estimator, changed to take the model matrix less its intercept, and to predict the outcome's own values."""
    intercepts, slopes = fit.intercepts_and_slopes()
    model.set_params(fit_intercept=fit.design.intercept)
    model.feature_names_in_, model.n_features_in_ = np.array(fit.predictors, dtype=object), len(fit.predictors)
    if fit.classes:
        model.intercept_, model.coef_, model.classes_ = intercepts, slopes, pd.Index(fit.classes).to_numpy()
    else:
        model.intercept_, model.coef_ = intercepts[0], slopes[0]
    return model


def _estimator(problem: Glm, max_iter: int, tol: float) -> tuple[type, dict[str, Any]]:
    if problem.is_least_squares:
        return Ridge, {"alpha": 0, "solver": "cholesky", "fit_intercept": False, "copy_X": False}
    options = {"solver": "newton-cholesky", "fit_intercept": False, "max_iter": max_iter, "tol": tol}
    if problem.distribution.has_classes:
        return LogisticRegression, {"C": np.inf, **options}
    return LOG_LINKED[problem.family].estimator, {"alpha": 0, **options}


def _without_offset_or_shares(design: Design, problem: Glm) -> tuple[Design, Floats, Floats | None]:
    """Rows, outcome and weights that have the same likelihood in a form that scikit-learn takes."""
    y, offset = np.asarray(design.outcome), design.offset
    weights = np.ones(design.n_rows) if design.weights is None else design.weights
    if offset is not None and problem.is_least_squares:
        return design, y - offset, design.weights
    if offset is not None:
        return design, y * np.exp(-offset), weights * np.exp(offset * (2 - LOG_LINKED[problem.family].variance_power))
    if problem.distribution.support == "shares" and np.any((y > 0) & (y < 1)):
        successes, failures = np.flatnonzero(y > 0), np.flatnonzero(y < 1)
        split_weights = np.concatenate([(weights * y)[successes], (weights * (1 - y))[failures]])
        classes = np.repeat([1.0, 0.0], [len(successes), len(failures)])
        return design.rows(np.concatenate([successes, failures])), classes, split_weights
    return design, y, design.weights


def describe_glm(problem: Glm, *, max_iter: int, tol: float) -> str:
    estimator, options = _estimator(problem, max_iter, tol)
    if problem.penalty:
        estimator, options = penalized.estimator(problem, 1, max_iter, tol)
        options |= {"C": Printout(f"{options['C']:g} / n")} if "C" in options else {}
        options |= {"alpha": Printout(f"{options['alpha']:g} * n")} if estimator is Ridge else {}
    return call_text(f"sklearn.linear_model.{estimator.__name__}", options) + ".fit(X, y, sample_weight=weights)"
