"""A regression's residuals and influence measures, under broom's names."""

import numpy as np

from salsify.core.arrays import Floats
from salsify.models.regression.revisit import Revisit


def diagnose(fit: Revisit) -> dict[str, Floats]:
    """As in broom, a GLM's `.fitted` is the linear predictor and its `.resid` the deviance residual."""
    influence, statistics = fit.influence, fit.statistics
    leverage, residuals = influence.leverage, influence.deviance_residuals
    # A row with a leverage of one is fitted exactly, and has no standardised residual.
    rest = np.where(leverage < 1, 1 - leverage, np.nan)
    with np.errstate(all="ignore"):
        without_row = statistics.deviance - np.where(leverage == 1, 0, residuals**2 / rest)
        return {
            ".fitted": influence.eta[0],
            ".resid": fit.likelihood.outcome - influence.eta[0] if fit.problem.is_least_squares else residuals,
            ".hat": leverage,
            ".sigma": np.sqrt(without_row / (statistics.df_residual - 1 or np.nan)),
            ".cooksd": standardised_pearson(fit) ** 2 * leverage / (rest * statistics.rank),
            ".std.resid": residuals / np.sqrt(statistics.dispersion * rest),
        }


def standardised_pearson(fit: Revisit) -> Floats:
    """What R plots for a GLM. In a linear model these are the standardised residuals."""
    leverage = fit.influence.leverage
    with np.errstate(all="ignore"):
        spread = np.sqrt(fit.statistics.dispersion * np.where(leverage < 1, 1 - leverage, np.nan))
        return np.asarray(fit.influence.pearson_residuals / spread)
