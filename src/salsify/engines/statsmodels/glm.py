"""Regression models with statsmodels' WLS, GLM and MNLogit."""

import math
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from attrs import evolve
from statsmodels.discrete.discrete_model import MNLogit

from salsify.core.arguments import check_count, check_number
from salsify.core.printing import call_text
from salsify.core.quiet import quietly
from salsify.design.design import Design
from salsify.engines.assisted import FROM_OUR_SOLUTION, WITH_OUR_THETA
from salsify.engines.statsmodels import penalized
from salsify.engines.statsmodels.models import COPIES, FAMILIES, LINKS, model_of
from salsify.engines.statsmodels.results import restate
from salsify.glm.families import family_of
from salsify.glm.likelihood import Likelihood
from salsify.glm.links import LINKS as OUR_LINKS
from salsify.glm.links import Power
from salsify.glm.newton import solve
from salsify.glm.problem import Glm, LinearFit
from salsify.glm.scoring import flat_start
from salsify.optimization.factorization import require_square


def fit_glm(design: Design, problem: Glm, *, maxiter: int = 100, tol: float = 1e-10) -> LinearFit:
    check_count("maxiter", maxiter)
    check_number("tol", tol, 0)
    options = _options(problem, maxiter, tol)
    if problem.is_multinomial:
        require_square(design.n_columns * (problem.n_classes - 1))
    if problem.penalty and design.weights is not None:
        # It divides the log-likelihood by the number of rows, not by their weight.
        design = evolve(design, weights=design.weights / design.weights.mean())
    with quietly():
        model = model_of(design, problem, design.dense(COPIES), design.outcome)
        if problem.penalty:
            return evolve(penalized.fit_regularized(model, design, problem, maxiter, tol), restate=restate)
        try:
            result, assisted = (
                (model.fit(**options), "") if problem.is_plain else _fit_linked(model, design, problem, options)
            )
        except (np.linalg.LinAlgError, ValueError):
            # Separation can make it break down.
            return LinearFit(
                np.full((problem.n_classes - 1, design.n_columns), np.nan), converged=False, restate=restate
            )
    converged = result.mle_retvals["converged"] if isinstance(model, MNLogit) else getattr(result, "converged", True)
    return LinearFit(result.params.T, converged, restate=partial(restate, assisted=assisted))


def _fit_linked(model: Any, design: Design, problem: Glm, options: dict[str, Any]) -> tuple[Any, str]:
    """Its scoring never shortens a step, and can stray or crawl. Then its Newton's method starts from our answer.

    With the results comes what part salsify had in them.
    """
    likelihood = Likelihood(design, family_of(problem))
    # Under a power link the coefficients have the outcome's units, and so must their tolerance.
    tol = options["tol"] * (np.abs(flat_start(likelihood)).max() if isinstance(OUR_LINKS[problem.link], Power) else 1)
    with suppress(np.linalg.LinAlgError, ValueError):
        result = model.fit(**options | {"tol": tol})
        if result.converged and math.isfinite(likelihood.at(result.params[None], information=False).deviance):
            return result, WITH_OUR_THETA if problem.distribution.has_theta else ""
    start = solve(likelihood, max_iter=options["maxiter"]).coef[0]
    result = model.fit(start, method="newton", maxiter=options["maxiter"], tol=tol, max_start_irls=0, scale=1.0)
    return result, FROM_OUR_SOLUTION


def _options(problem: Glm, maxiter: int, tol: float) -> dict[str, Any]:
    if problem.is_least_squares:
        return {"method": "qr"}
    if problem.is_multinomial:
        return {"method": "newton", "maxiter": maxiter, "tol": tol, "disp": False}
    return {"maxiter": maxiter, "tol": tol, "rtol": tol, "tol_criterion": "params"}


def describe_glm(problem: Glm, *, maxiter: int, tol: float) -> str:
    if problem.is_least_squares or problem.is_multinomial:
        model = "WLS(y - offset, X, weights)" if problem.is_least_squares else "MNLogit(y, X)"
    else:
        link = "" if problem.is_plain else f"families.links.{LINKS[problem.link].__name__}()"
        if problem.distribution.has_theta:
            link += ", alpha=1 / theta"
        model = f"GLM(y, X, families.{FAMILIES[problem.family].__name__}({link}), offset=offset, var_weights=weights)"
    if problem.penalty:
        return f"statsmodels.api.{model}." + call_text(
            "fit_regularized", penalized.options(problem, maxiter, tol), "alpha=alpha"
        )
    return f"statsmodels.api.{model}." + call_text("fit", _options(problem, maxiter, tol))
