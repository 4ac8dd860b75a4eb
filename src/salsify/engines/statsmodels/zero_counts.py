"""Zero-inflated models with statsmodels' own, and hurdle models as its truncated count model and its binomial GLM."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.api import GLM, families
from statsmodels.discrete.count_model import ZeroInflatedNegativeBinomialP, ZeroInflatedPoisson
from statsmodels.discrete.truncated_model import TruncatedLFNegativeBinomialP, TruncatedLFPoisson

from salsify.core.arrays import Floats
from salsify.core.printing import call_text
from salsify.core.quiet import quietly
from salsify.engines.assisted import FROM_OUR_SOLUTION, WITH_OUR_LAST_STEPS
from salsify.engines.statsmodels.models import LINKS
from salsify.engines.statsmodels.quasi_newton import MAXITER, bfgs_options, named_columns, results_at
from salsify.engines.statsmodels.results import checked_later
from salsify.glm.problem import LinearFit, OriginalFit
from salsify.likelihoods.zero_counts import TwoPartDesign, ZeroCounts
from salsify.optimization.newton import maximize

COUNT_MODELS = {
    ("inflated", "poisson"): ZeroInflatedPoisson,
    ("inflated", "negative_binomial"): ZeroInflatedNegativeBinomialP,
    ("hurdle", "poisson"): TruncatedLFPoisson,
    ("hurdle", "negative_binomial"): TruncatedLFNegativeBinomialP,
}


def _models(y: Any, x: Any, z: Any, design: TwoPartDesign, problem: ZeroCounts) -> list[Any]:
    """Together their parameters are the zero part's, then the count part's, and then any alpha, which is 1 / theta."""
    count_model = COUNT_MODELS[problem.zeros, problem.family]
    if not problem.is_hurdle:
        return [count_model(y, x, z, offset=design.offset, inflation=problem.link)]
    above = np.asarray(y) > 0
    return [
        GLM((y > 0) * 1.0, z, families.Binomial(LINKS[problem.link]()), offset=design.zero.offset),
        count_model(y[above], x[above], offset=None if design.offset is None else design.offset[above]),
    ]


def _params(parts: Sequence[Floats], problem: ZeroCounts) -> list[Floats]:
    """The parameters of each of `_models`, from the parts of our coefficients."""
    count, zero, log_theta = parts
    count = np.append(count, np.exp(-log_theta))
    return [zero, count] if problem.is_hurdle else [np.append(zero, count)]


def fit_zero_counts(design: TwoPartDesign, problem: ZeroCounts, *, maxiter: int = MAXITER) -> LinearFit:
    """Its BFGS can stray from a rough start, as to a negative alpha. Then it starts again from our answer."""
    options, likelihood = bfgs_options(maxiter), problem.likelihood(design)

    def fit_from(start: Floats) -> Floats:
        pairs = zip(models, _params(design.split(start), problem), strict=True)
        params = np.concatenate([model.fit(own, **options).params for model, own in pairs])
        zero, count, alpha = np.split(params, np.cumsum([design.zero.n_columns, design.n_columns]))
        return np.concatenate([count, zero, -np.log(alpha)])

    with quietly():
        models = _models(design.outcome, design.dense(), design.zero.dense(), design, problem)
        coef, assisted = fit_from(likelihood.start()), WITH_OUR_LAST_STEPS
        if maximize(likelihood, coef, max_iter=1).status != "converged":
            coef, assisted = fit_from(likelihood.solve(maxiter).coef), FROM_OUR_SOLUTION
    return LinearFit(coef, restate=lambda fit: checked_later(_results, fit, assisted))


def _results(fit: OriginalFit) -> Any:
    """A hurdle model has the results of each part, under "zero" and "count"."""
    design, problem = fit.design, fit.problem
    assert isinstance(design, TwoPartDesign)
    count, zero, log_theta = design.split(fit.coef[0])
    y, x, z = (
        pd.Series(design.outcome, name=fit.outcome),
        named_columns(design, count),
        named_columns(design.zero, zero),
    )
    params = _params([part[~np.isnan(part)] for part in (count, zero, log_theta)], problem)
    with quietly():
        results = list(map(results_at, _models(y, x, z, design, problem), params))
    return dict(zip(("zero", "count"), results, strict=True)) if problem.is_hurdle else results[0]


def describe_zero_counts(problem: ZeroCounts, *, maxiter: int) -> str:
    model, fit = COUNT_MODELS[problem.zeros, problem.family], call_text("fit", bfgs_options(maxiter), "start")
    name = f"{model.__module__}.{model.__name__}"
    if not problem.is_hurdle:
        return f"{name}(y, X, Z, offset=offset, inflation={problem.link!r}).{fit}"
    binomial = f"families.Binomial(families.links.{LINKS[problem.link].__name__}())"
    return f"statsmodels.api.GLM(y > 0, Z, {binomial}).{fit}\n{name}(y[y > 0], X[y > 0], offset=offset[y > 0]).{fit}"
