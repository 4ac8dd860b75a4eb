"""Penalised regressions with scikit-learn, whose objectives are glmnet's up to a factor."""

from typing import Any

import numpy as np
from sklearn.linear_model import ElasticNet, GammaRegressor, LogisticRegression, PoissonRegressor, Ridge

from salsify.core.arrays import Floats
from salsify.core.memory import require_memory
from salsify.glm.problem import Glm

# One pass of coordinate descent, or of SAGA, does a thousandth of the work of one Newton step.
PASSES_FOR_A_STEP = 1_000
# Its Newton solver holds this many matrices of all the coefficients against each other at once.
COPIES = 4


def estimator(problem: Glm, total_weight: float, max_iter: int, tol: float) -> tuple[type, dict[str, Any]]:
    strength, share = problem.l1 + problem.l2, problem.l1 / (problem.l1 + problem.l2)
    newton, passes = {"solver": "newton-cholesky", "max_iter": max_iter, "tol": tol}, max_iter * PASSES_FOR_A_STEP
    if problem.is_least_squares:
        if not share:
            return Ridge, {"alpha": strength * total_weight, "solver": "cholesky"}
        return ElasticNet, {"alpha": strength, "l1_ratio": share, "max_iter": passes, "tol": tol / 1e4}
    if problem.family in ("poisson", "gamma"):
        return PoissonRegressor if problem.family == "poisson" else GammaRegressor, {"alpha": strength, **newton}
    solver = {"solver": "saga", "max_iter": passes, "tol": tol, "random_state": 0} if share else newton
    # For two classes it fits one row of coefficients, the difference of glmnet's two.
    ridge = problem.l2 / (2 if problem.is_multinomial and problem.n_classes == 2 else 1)
    return LogisticRegression, {
        "C": 1 / ((problem.l1 + ridge) * total_weight),
        "l1_ratio": problem.l1 / (problem.l1 + ridge),
        **solver,
    }


def fit(
    make: type, options: dict[str, Any], x: Floats, y: Floats, weights: Floats | None, intercept: bool
) -> tuple[Floats, Any]:
    """The coefficients, with any intercept first, and the estimator."""
    x = x[:, int(intercept) :] if x.shape[1] > intercept else np.zeros((len(x), 1))
    if options.get("solver") == "newton-cholesky":
        size = x.shape[1] * (int(y.max()) + 1 if make is LogisticRegression and y.max() > 1 else 1)
        require_memory(COPIES * size**2, f"scikit-learn's matrix of {size:,} coefficients", 'Use engine="torch".')
    # SAGA crawls on columns that are not centred.
    means = np.average(x, axis=0, weights=weights) * intercept
    model = make(fit_intercept=intercept, **options).fit(x - means, y, sample_weight=weights)
    slopes = np.atleast_2d(model.coef_)
    if options.get("solver") == "saga" and intercept and not slopes.any():
        # SAGA watches only the slopes, so with none it stops before the intercept has settled.
        model.intercept_ = (
            make(solver="newton-cholesky", tol=options["tol"]).fit(0 * x[:, :1], y, sample_weight=weights).intercept_
        )
    return (np.column_stack([model.intercept_ - slopes @ means, slopes]) if intercept else slopes), model
