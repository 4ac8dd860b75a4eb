"""Ordinal regression with statsmodels' OrderedModel."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.stats
from statsmodels.miscmodels.ordinal_model import OrderedModel

from salsify.core.arrays import Floats
from salsify.core.printing import call_text
from salsify.core.quiet import quietly
from salsify.data.factors import Factor
from salsify.design.design import Design
from salsify.engines.assisted import WITH_OUR_LAST_STEPS
from salsify.engines.statsmodels.quasi_newton import MAXITER, bfgs_options, named_columns, results_at
from salsify.engines.statsmodels.results import checked_later
from salsify.glm.problem import LinearFit, OriginalFit
from salsify.likelihoods.ordinal import CumulativeLink

DISTRIBUTIONS = {
    "logistic": "logistic",
    "probit": "norm",
    "cloglog": "gumbel_l",
    "loglog": "gumbel_r",
    "cauchit": "cauchy",
}


def _model(y: Any, x: Any, design: Design, problem: CumulativeLink) -> Any:
    distribution = getattr(scipy.stats, DISTRIBUTIONS[problem.link])
    # The thresholds stand in for the intercept, so indicators that add up to one would have been aliased.
    return OrderedModel(y, x if x.shape[1] else None, design.offset, distribution, hasconst=False)


def _increments(coef: Floats, n_slopes: int) -> Floats:
    """It takes the first threshold, and then the logarithms of the gaps between them."""
    return np.append(coef[: n_slopes + 1], np.log(np.diff(coef[n_slopes:])))


def fit_ordinal(design: Design, problem: CumulativeLink, *, maxiter: int = MAXITER) -> LinearFit:
    n_slopes, options = design.n_columns - 1, bfgs_options(maxiter)
    with quietly():
        model = _model(design.outcome, design.dense()[:, 1:], design, problem)
        params = model.fit(_increments(problem.likelihood(design).start(), n_slopes), **options).params
    coef = np.append(params[:n_slopes], model.transform_threshold_params(params)[1:-1])
    return LinearFit(coef, restate=lambda fit: checked_later(_results, fit, WITH_OUR_LAST_STEPS))


def _results(fit: OriginalFit) -> Any:
    design, values = fit.design, fit.coef[0]
    x = named_columns(design, np.append(np.nan, values[: design.n_columns - 1]))
    classes = Factor(np.asarray(design.outcome, dtype=np.intp), fit.classes, ordered=True).to_pandas()
    with quietly():
        model = _model(pd.Series(classes, name=fit.outcome), x, design, fit.problem)
        return results_at(model, _increments(values[~np.isnan(values)], x.shape[1]))


def describe_ordinal(problem: CumulativeLink, *, maxiter: int) -> str:
    model = f"OrderedModel(y, X, offset, distr=scipy.stats.{DISTRIBUTIONS[problem.link]})"
    return call_text(f"statsmodels.miscmodels.ordinal_model.{model}.fit", bfgs_options(maxiter), "start")
