"""statsmodels' results for a fit, on the user's columns and under their names."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.base.elastic_net import RegularizedResults, RegularizedResultsWrapper

from salsify.core.arrays import Floats
from salsify.core.errors import DataError
from salsify.core.quiet import quietly
from salsify.data.labels import level_text
from salsify.design.design import Design
from salsify.engines.assisted import Assisted
from salsify.engines.native import Deferred
from salsify.engines.statsmodels.models import COPIES, model_of
from salsify.glm.problem import OriginalFit


def restate(fit: OriginalFit, assisted: str = "") -> Deferred:
    return checked_later(_results, fit, assisted)


def checked_later(build: Callable[[OriginalFit], object], fit: OriginalFit, assisted: str = "") -> Deferred:
    """The design shares the user's memory, so it is checked for changes when the results are asked for.

    `assisted` says what part salsify had in the estimates, if it had any.
    """
    checked = partial(_if_unchanged, build, fit, _checksum(fit.design))
    return Assisted(checked, assisted) if assisted else Deferred(checked)


def _checksum(design: Design) -> Floats:
    probe = np.cos(np.arange(design.n_rows))
    vectors = [each for each in (design.outcome, design.weights, design.offset) if isinstance(each, np.ndarray)]
    return np.concatenate([design.t_dot(probe[None])[0], [vector @ probe for vector in vectors]])


def _if_unchanged(build: Callable[[OriginalFit], object], fit: OriginalFit, checksum: Floats) -> object:
    if not np.allclose(_checksum(fit.design), checksum, rtol=1e-8, atol=0):
        raise DataError("The training data has been changed in place since the fit.", "Fit the model again.")
    return build(fit)


def _results(fit: OriginalFit) -> Any:
    problem, kept = fit.problem, np.flatnonzero(~np.isnan(fit.coef[0]))
    design, coef = fit.design.columns(kept), fit.coef[:, kept]
    x, y = pd.DataFrame(design.dense(COPIES), columns=design.names), pd.Series(design.outcome, name=fit.outcome)
    if problem.is_multinomial:
        y = pd.Series(
            pd.Categorical.from_codes(y.astype(int), pd.Index([*map(level_text, fit.classes)])), name=fit.outcome
        )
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
