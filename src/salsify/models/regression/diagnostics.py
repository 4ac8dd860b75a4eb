"""A regression's residuals and influence measures, under broom's names."""

import numpy as np

from salsify.core.arrays import Floats
from salsify.glm.influence import Influence
from salsify.models.regression.revisit import Revisit


def diagnose(fit: Revisit) -> dict[str, Floats]:
    """As in broom, a GLM's `.fitted` is the linear predictor and its `.resid` the deviance residual."""
    influence, statistics = fit.influence, fit.statistics
    leverage, residuals = influence.leverage, influence.deviance_residuals
    with np.errstate(all="ignore"):
        without_row = statistics.deviance - np.where(leverage == 1, 0, standardised(residuals, leverage) ** 2)
        sigma = np.sqrt(without_row / (statistics.df_residual - 1 or np.nan))
    return {
        ".fitted": influence.eta[0],
        ".resid": fit.likelihood.outcome - influence.eta[0] if fit.problem.is_least_squares else residuals,
        ".hat": leverage,
        ".sigma": sigma,
        **influence_columns(influence, leverage, statistics.dispersion, statistics.rank),
    }


def influence_columns(influence: Influence, leverage: Floats, dispersion: float, rank: float) -> dict[str, Floats]:
    """Each row's leverage, Cook's distance and standardised deviance residual, in any model with a family."""
    pearson = standardised(influence.pearson_residuals, leverage, dispersion)
    with np.errstate(all="ignore"):
        cooks = pearson**2 * leverage / ((1 - leverage) * (rank or np.nan))
    residuals = standardised(influence.deviance_residuals, leverage, dispersion)
    return {".hat": leverage, ".cooksd": cooks, ".std.resid": residuals}


def standardised(residuals: Floats, leverage: Floats, dispersion: float = 1.0) -> Floats:
    """A row with a leverage of one is fitted exactly, and has no standardised residual."""
    with np.errstate(all="ignore"):
        return np.asarray(residuals / np.sqrt(dispersion * np.where(leverage < 1, 1 - leverage, np.nan)))
