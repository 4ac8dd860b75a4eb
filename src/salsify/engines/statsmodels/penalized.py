"""Penalised regressions with statsmodels' `fit_regularized`."""

from typing import Any

import numpy as np

from salsify.design.design import Design
from salsify.glm.path import net_of
from salsify.glm.problem import Glm, LinearFit

MAX_RESTARTS = 50


def options(problem: Glm, maxiter: int, tol: float) -> dict[str, Any]:
    # With no lasso part at all, a GLM goes to a quasi-Newton solver that stops far too soon.
    share = max(problem.l1 / (problem.l1 + problem.l2), 0 if problem.is_least_squares else 1e-12)
    return {"L1_wt": share} | ({"maxiter": maxiter, "cnvrg_tol": tol / 100, "zero_tol": 1e-15} if share else {})


def fit_regularized(model: Any, design: Design, problem: Glm, maxiter: int, tol: float) -> LinearFit:
    alpha = (problem.l1 + problem.l2) * net_of(problem).weights(design.n_columns, design.intercept)
    coef = np.zeros(design.n_columns)
    # Once a coefficient is zero it is never looked at again, so the fit is restarted from its own answer.
    for _ in range(MAX_RESTARTS):
        result = model.fit_regularized(alpha=alpha, start_params=coef, **options(problem, maxiter, tol))
        before, coef = coef, np.asarray(result.params)
        if not np.abs(coef - before).max() > tol * np.abs(coef).max():
            break
    return LinearFit(coef, native=result)
