"""statsmodels' results for a fit, on the user's columns and under their names."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.base.elastic_net import RegularizedResults, RegularizedResultsWrapper

from salsify.core.errors import DataError
from salsify.core.quiet import quietly
from salsify.engines.native import Deferred
from salsify.engines.statsmodels.models import model_of
from salsify.glm.problem import OriginalFit


def restate(fit: OriginalFit) -> Deferred:
    return Deferred(partial(_results, fit, _checksum(fit)))


def _checksum(fit: OriginalFit) -> float:
    """The design shares the user's memory, and may be changed in place before the results are asked for."""
    return float(fit.design.t_dot(np.asarray(fit.design.outcome)[None] + np.pi).sum())


def _results(fit: OriginalFit, checksum: float) -> Any:
    if not np.isclose(_checksum(fit), checksum, rtol=1e-9, atol=0):
        raise DataError("The training data has been changed in place since the fit.", "Fit the model again.")
    problem, kept = fit.problem, np.flatnonzero(~np.isnan(fit.coef[0]))
    design, coef = fit.design.columns(kept), fit.coef[:, kept]
    x, y = pd.DataFrame(design.dense(), columns=design.names), pd.Series(design.outcome, name=fit.outcome)
    if problem.is_multinomial:
        y = pd.Series(pd.Categorical.from_codes(y.astype(int), pd.Index(fit.classes)), name=fit.outcome)
    with quietly():
        model = model_of(design, problem, x, y)
        if problem.penalty:
            return RegularizedResultsWrapper(RegularizedResults(model, coef[0]))
        # It would take the rank again, by a test that columns of very different sizes fail.
        model.df_model = float(coef.size - design.intercept * len(coef))
        model.df_resid = float(design.n_rows - coef.size)
        if problem.is_least_squares:
            results = model.fit(method="qr")
        elif problem.is_multinomial:
            results = model.fit(coef.ravel(), method="newton", maxiter=2 if fit.converged else 0, disp=False)
        else:
            scale = "X2" if problem.has_dispersion else None
            results = model.fit(coef[0], maxiter=2 if fit.converged else 1, scale=scale, wls_method="qr")
        # Where there is no optimum, those steps have left the estimates that `tidy()` reports.
        results.initialize(model, coef.T if problem.is_multinomial else coef[0])
    return results
