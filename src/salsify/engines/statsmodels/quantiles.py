"""Linear quantile regression with statsmodels' QuantReg, whose reweighted least squares nears the vertex."""

from typing import Any

import numpy as np
import pandas as pd
from statsmodels.regression.quantile_regression import QuantReg

from salsify.core.arguments import check_count, check_positive
from salsify.core.printing import call_text
from salsify.core.quiet import quietly
from salsify.design.design import Design
from salsify.engines.statsmodels.models import COPIES
from salsify.engines.statsmodels.quasi_newton import named_columns
from salsify.engines.statsmodels.results import checked_later
from salsify.glm.problem import LinearFit, OriginalFit
from salsify.quantile.problem import LinearQuantiles
from salsify.quantile.solver import QuantileSolver

# It takes a residual below 1e-6 for that size, so the outcome is given this spread, beside which that is little.
SPREAD = 100


def fit_quantiles(design: Design, problem: LinearQuantiles, *, max_iter: int = 5000, p_tol: float = 1e-8) -> LinearFit:
    """It needs orthogonal columns. It has no weights, but multiplying a row multiplies its loss."""
    check_count("max_iter", max_iter)
    check_positive("p_tol", p_tol)
    solver = QuantileSolver(design)
    weights, unit = solver.weights / solver.weights.mean(), solver.spread / SPREAD
    x, upper = np.linalg.qr(design.dense(COPIES) * weights[:, None])
    root = np.sqrt(design.n_rows)
    with quietly():
        model = QuantReg(design.outcome * weights / unit, x * root)
        params = [model.fit(level, max_iter=max_iter, p_tol=p_tol).params for level in problem.quantile_levels]
    coef = np.linalg.solve(upper, np.transpose(params) * root * unit).T
    return LinearFit(coef, restate=lambda fit: checked_later(_results, fit))


def _results(fit: OriginalFit) -> dict[float, Any]:
    """The results of each level, with the exact coefficients. Their standard errors are statsmodels' own."""
    design, found = fit.design, {}
    weights, kept = 1 if design.weights is None else design.weights, ~np.isnan(fit.coef[0])
    y, x = pd.Series(design.outcome, name=fit.outcome), named_columns(design, fit.coef[0])
    with quietly():
        for level, coef in zip(fit.problem.quantile_levels, fit.coef, strict=True):
            model = QuantReg(y * weights, x.mul(weights, axis=0))
            found[level] = model.fit(level)
            found[level].initialize(model, coef[kept])
    return found


def describe_quantiles(problem: LinearQuantiles, **options: Any) -> str:
    call = call_text("statsmodels.api.QuantReg(y, orthogonal X).fit", options, "level")
    return f"{call}  # for each of {problem.quantile_levels}"
