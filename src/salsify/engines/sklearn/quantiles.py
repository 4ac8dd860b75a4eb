"""Linear quantile regression with scikit-learn's QuantileRegressor, which solves a linear programme."""

from typing import Any

import numpy as np
from attrs import evolve
from sklearn.linear_model import QuantileRegressor

from salsify.core.printing import call_text
from salsify.core.quiet import quietly
from salsify.design.design import Design
from salsify.engines.sklearn.glm import restate_estimator
from salsify.glm.problem import LinearFit, OriginalFit
from salsify.quantile.problem import LinearQuantiles
from salsify.quantile.solver import QuantileSolver

_OPTIONS = {"alpha": 0, "fit_intercept": False, "solver": "highs-ipm"}


def fit_quantiles(design: Design, problem: LinearQuantiles) -> LinearFit:
    """HiGHS's tolerances are absolute, so the outcome and the weights are brought to a size of one."""
    solver, x = QuantileSolver(design), design.compact()
    y, weights = np.asarray(design.outcome) / solver.spread, solver.weights / solver.weights.mean()
    with quietly():
        models = {q: QuantileRegressor(quantile=q, **_OPTIONS).fit(x, y, weights) for q in problem.quantile_levels}

    def restate(fit: OriginalFit) -> dict[float, Any]:
        pairs = zip(models.items(), fit.coef, strict=True)
        return {level: restate_estimator(model, evolve(fit, coef=coef[None])) for (level, model), coef in pairs}

    return LinearFit(np.array([model.coef_ for model in models.values()]) * solver.spread, restate=restate)


def describe_quantiles(problem: LinearQuantiles) -> str:
    call = call_text("sklearn.linear_model.QuantileRegressor", _OPTIONS, "quantile=level")
    return f"{call}.fit(X, y, sample_weight=weights)  # for each of {problem.quantile_levels}"
