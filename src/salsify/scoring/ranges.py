"""The values that our metrics can take, so that a plot draws none beyond them."""

import math

_SHARES = (
    "accuracy average_precision bal_accuracy brier_class brier_survival brier_survival_integrated "
    "concordance_survival detection_prevalence f_meas npv ppv pr_auc precision recall roc_auc roc_auc_survival "
    "roc_aunp roc_aunu rsq sens sensitivity spec specificity demographic_parity equal_opportunity equalized_odds"
)
_RANGES = {
    _SHARES: (0.0, 1.0),
    "ccc gain_capture iic j_index kap mcc": (-1.0, 1.0),
    "rsq_trad": (-math.inf, 1.0),
    "huber_loss huber_loss_pseudo mae mape mase mn_log_loss poisson_log_loss rmse rpd rpiq smape": (0.0, math.inf),
}


def metric_range(name: str) -> tuple[float, float]:
    """The least and the greatest value. A user's own metric has no known bounds."""
    return next((ends for names, ends in _RANGES.items() if name in names.split()), (-math.inf, math.inf))
