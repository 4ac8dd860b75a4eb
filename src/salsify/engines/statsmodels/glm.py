"""Regression models with statsmodels' WLS, GLM and MNLogit."""

from typing import Any

import numpy as np
from attrs import evolve
from statsmodels.discrete.discrete_model import MNLogit
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import WLS

from salsify.core.arguments import check_count, check_number
from salsify.core.design import Design
from salsify.core.printing import call_text
from salsify.engines.quiet import quietly
from salsify.engines.statsmodels import penalized
from salsify.glm.problem import Glm, LinearFit

FAMILIES = {"binomial": families.Binomial, "poisson": families.Poisson}


def fit_glm(design: Design, problem: Glm, *, maxiter: int = 100, tol: float = 1e-10) -> LinearFit:
    check_count("maxiter", maxiter)
    check_number("tol", tol, 0)
    options = _options(problem, maxiter, tol)
    with quietly():
        if problem.penalty:
            # It divides the log-likelihood by the number of rows, not by their weight.
            design = (
                design if design.weights is None else evolve(design, weights=design.weights / design.weights.mean())
            )
            return penalized.fit_regularized(_model(design, problem), design, problem, maxiter, tol)
        model = _model(design, problem)
        model.data.xnames = list(design.names)
        try:
            result = model.fit(**options)
        except (np.linalg.LinAlgError, ValueError):
            # Separation can make it break down.
            return LinearFit(np.full((problem.n_classes - 1, design.n_columns), np.nan), converged=False, native=model)
    converged = result.mle_retvals["converged"] if isinstance(model, MNLogit) else getattr(result, "converged", True)
    return LinearFit(result.params.T, converged, result)


def _model(design: Design, problem: Glm) -> Any:
    x, y, weights, offset = design.dense(), design.outcome, design.weights, design.offset
    if problem.family == "gaussian":
        return WLS(
            y if offset is None else y - offset, x, 1.0 if weights is None else weights, hasconst=design.intercept
        )
    if problem.family == "multinomial":
        return MNLogit(y, x, check_rank=False, hasconst=design.intercept)
    return GLM(y, x, FAMILIES[problem.family](), offset=offset, var_weights=weights, hasconst=design.intercept)


def _options(problem: Glm, maxiter: int, tol: float) -> dict[str, Any]:
    if problem.family == "gaussian":
        return {"method": "qr"}
    if problem.family == "multinomial":
        return {"method": "newton", "maxiter": maxiter, "tol": tol, "disp": False}
    return {"maxiter": maxiter, "tol": tol, "rtol": tol, "tol_criterion": "params"}


def describe_glm(problem: Glm, *, maxiter: int, tol: float) -> str:
    model = {"gaussian": "WLS(y - offset, X, weights)", "multinomial": "MNLogit(y, X)"}.get(
        problem.family, f"GLM(y, X, families.{problem.family.title()}(), offset=offset, var_weights=weights)"
    )
    if problem.penalty:
        return f"statsmodels.api.{model}." + call_text(
            "fit_regularized", penalized.options(problem, maxiter, tol), "alpha=alpha"
        )
    return f"statsmodels.api.{model}." + call_text("fit", _options(problem, maxiter, tol))
