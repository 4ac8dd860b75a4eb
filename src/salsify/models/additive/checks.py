"""Checks on the residuals of an additive model: whether `k` is large enough, and each row's influence."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import ndtri

from salsify.additive.bases import TensorProduct
from salsify.core.arrays import Floats, Ints
from salsify.core.random import Seed, settled_seed
from salsify.data.frames import frame_of
from salsify.glm.influence import Influence
from salsify.models.additive.fitted_smooths import FittedSmooths
from salsify.models.additive.statistics import FittedSmooth
from salsify.models.inputs.source import FittedRows
from salsify.models.inputs.training import Prepared
from salsify.models.regression.diagnostics import influence_columns
from salsify.models.regression.plots import normal_shares, plot_panels

if TYPE_CHECKING:
    from plotnine import ggplot

# These four are mgcv's: the rows that are looked at, the shuffles, each row's neighbours in several variables, and the
# share of a variable's range over which a slope is taken.
MOST_ROWS, SHUFFLES, NEIGHBORS, SLOPE_STEP = 5_000, 400, 3, 1e-3


def k_check(fit: FittedSmooths, prepared: Prepared, seed: Seed) -> pd.DataFrame:
    """The variance of the residuals from the differences between neighbours, over their whole variance.

    It is below one where a pattern is left. The p-value is the share of shuffled residuals that give less.
    """
    random, residuals = np.random.default_rng(settled_seed(seed)), fit.training_rows(prepared).deviance_residuals
    rows = np.sort(random.permutation(len(residuals))[:MOST_ROWS])
    residuals = residuals[rows] / math.sqrt(np.mean(residuals[rows] ** 2) or math.nan)
    shuffled = random.permuted(np.tile(residuals, (SHUFFLES, 1)), axis=1)
    indices, p_values = np.full((2, len(fit.smooths)), np.nan)
    for place, smooth in enumerate(fit.smooths):
        if not (term := fit.smooth_terms[smooth.term]).is_random:
            first, second = _neighbors(fit, smooth, term.points(prepared.specials[smooth.term].values)[:, rows])
            indices[place] = np.mean((residuals[first] - residuals[second]) ** 2) / 2
            p_values[place] = np.mean(
                np.mean((shuffled[:, first] - shuffled[:, second]) ** 2, axis=1) / 2 < indices[place]
            )
    sizes = {"k'": np.array([each.width for each in fit.smooths]), "edf": np.array([each.edf for each in fit.smooths])}
    return frame_of({"term": [each.label for each in fit.smooths]} | sizes | {"k-index": indices, "p.value": p_values})


def _neighbors(fit: FittedSmooths, smooth: FittedSmooth, x: Floats) -> tuple[Ints, Ints]:
    """Pairs of rows that lie close. A tensor product's variables have no common unit, so its slopes give them one."""
    from scipy.spatial import KDTree

    if len(x) == 1:
        order = np.argsort(x[0], kind="stable")
        return order[:-1], order[1:]
    if isinstance(basis := fit.smooth_terms[smooth.term].basis, TensorProduct):
        coef, ranges = np.nan_to_num(fit.coefficients[0, smooth.columns]), np.ptp(x, axis=1)
        values = coef @ basis(x)
        rises = np.array(
            [np.abs(coef @ basis(x + step[:, None]) - values).mean() for step in np.diag(SLOPE_STEP * ranges)]
        )
        x = x * (rises / ranges**2)[:, None]
    nearest, rows = np.asarray(KDTree(x.T).query(x.T, NEIGHBORS + 1)[1]), np.arange(x.shape[1])
    # Among tied points, a row need not be the first of its own neighbours.
    others = np.where(nearest[:, 1:] == rows[:, None], nearest[:, :1], nearest[:, 1:])
    return np.repeat(rows, NEIGHBORS), others.ravel()


def diagnose(fit: FittedSmooths, rows: Influence) -> dict[str, Floats]:
    """As for a GLM, with the leverages of the penalised fit and its effective degrees of freedom."""
    statistics = fit.statistics
    with np.errstate(all="ignore"):
        leverage = rows.working_weights * fit.variances(rows.design) / statistics.dispersion
    columns = influence_columns(rows, leverage, statistics.dispersion, statistics.edf)
    return {".fitted": rows.eta[0], ".resid": rows.deviance_residuals} | columns


def plot_diagnostics(fit: FittedSmooths, fitted_rows: FittedRows) -> "ggplot":
    columns = diagnose(fit, fit.training_rows(fitted_rows.prepared))
    eta, residuals, spread = columns[".fitted"], columns[".resid"], columns[".std.resid"]
    panels = {
        "Residuals vs Fitted\ndeviance residual by linear predictor": (eta, residuals, residuals),
        "Q-Q Residuals\nstd. residual by normal quantile": (ndtri(normal_shares(spread)), spread, spread),
        "Scale-Location\n√|std. residual| by linear predictor": (eta, np.sqrt(np.abs(spread)), spread),
        "Residuals vs Leverage\nstd. residual by leverage": (columns[".hat"], spread, columns[".cooksd"]),
    }
    return plot_panels(panels, fitted_rows.labels, round(fit.statistics.edf))
