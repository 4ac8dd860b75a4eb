"""Wald's test and interval for single estimates."""

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from salsify.core.arrays import Floats


def two_sided_p(statistic: Floats, df: Floats | float = np.inf) -> Floats:
    """The p-value from the t distribution, which is the normal at infinite degrees of freedom."""
    below = -np.abs(statistic)
    return np.asarray(2 * (ndtr(below) if np.all(np.isinf(df)) else stdtr(df, below)))


def critical_value(level: Floats | float, df: Floats | float = np.inf) -> Floats:
    """How many standard errors an interval reaches to each side."""
    tail = (1 - np.asarray(level)) / 2
    return np.asarray(-np.where(np.isinf(df), ndtri(tail), stdtrit(df, tail)))


def wald_columns(
    estimate: Floats, std_error: Floats, df: Floats | float = np.inf, conf_level: float | None = None, null: float = 0.0
) -> dict[str, Floats]:
    """broom's `estimate`, `std.error`, `statistic` and `p.value`, and with a level `conf.low` and `conf.high`."""
    with np.errstate(all="ignore"):
        statistic = (estimate - null) / std_error
        columns = {"estimate": estimate, "std.error": std_error, "statistic": statistic}
        columns["p.value"] = two_sided_p(statistic, df)
        if conf_level is not None:
            margin = critical_value(conf_level, df) * std_error
            columns |= {"conf.low": estimate - margin, "conf.high": estimate + margin}
    return columns


def exponentiated(columns: dict[str, Floats]) -> dict[str, Floats]:
    """The estimates and their intervals as ratios. As in broom, the standard errors stay on the log scale."""
    with np.errstate(over="ignore"):
        ratios = {name: np.exp(columns[name]) for name in ("estimate", "conf.low", "conf.high") if name in columns}
    return columns | ratios
