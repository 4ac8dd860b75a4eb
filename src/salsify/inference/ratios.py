"""Tests of nested models, by their deviances or their likelihoods, for every kind of model."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from salsify.core.arrays import Floats
from salsify.data.frames import frame_of


class NestedModel(NamedTuple):
    """A model in a table of likelihood ratios, with the number of parameters that it estimates."""

    log_likelihood: float
    rank: int


def information_criteria(log_likelihood: Any, n_parameters: float, n_observations: float) -> dict[str, Any]:
    """broom's `logLik`, `AIC` and `BIC`, of one likelihood or of an array of them."""
    return {
        "logLik": log_likelihood,
        "AIC": 2 * n_parameters - 2 * log_likelihood,
        "BIC": math.log(n_observations) * n_parameters - 2 * log_likelihood,
    }


def falls_along(values: Any) -> Floats:
    """How far each value is below the one before it. The first is missing."""
    return np.asarray(-np.diff(np.asarray(values, dtype=float), prepend=np.nan) + 0.0)


def tests_of(falls: Floats, df: Floats, dispersion: float, df_residual: float, test: str) -> dict[str, Floats]:
    """The test of each fall in deviance. As in R there is none where it has no degrees of freedom, or is a rise."""
    with np.errstate(all="ignore"):
        scaled = np.where((df != 0) & (falls * df >= 0), np.abs(falls) / dispersion, np.nan)
        if test == "Chisq":
            return {"p.value": chdtrc(np.abs(df), scaled)}
        ratios = scaled / np.abs(df)
        return {"statistic": ratios, "p.value": np.asarray(fdtrc(np.abs(df), df_residual, ratios))}


def chi_squared_tests(ratios: Floats, df: Floats) -> dict[str, Floats]:
    """The `p.value` of each likelihood ratio."""
    return tests_of(ratios, df, dispersion=1, df_residual=math.inf, test="Chisq")


def successive_ratios(models: Sequence[NestedModel]) -> dict[str, Floats]:
    """Each model's `logLik` and `rank`, with the `statistic`, `df` and `p.value` of its test against the one before."""
    log_likelihoods, ranks = np.array(models).T
    ratios, df = falls_along(-2 * log_likelihoods), falls_along(-ranks)
    return {"logLik": log_likelihoods, "rank": ranks, "statistic": ratios, "df": df} | chi_squared_tests(ratios, df)


def deletion_table(whole: NestedModel, labels: Sequence[str], without_each: Sequence[NestedModel]) -> pd.DataFrame:
    """The table of R's `drop1`, from the whole model and the model without each term."""
    log_likelihoods, ranks = np.array([whole, *without_each]).T
    ratios, df = np.maximum(2 * (log_likelihoods[0] - log_likelihoods), 0), ranks[0] - ranks
    ratios[0] = df[0] = np.nan
    table = {"term": ["<none>", *labels], "df": df, "AIC": 2 * (ranks - log_likelihoods), "LRT": ratios}
    return frame_of(table | chi_squared_tests(ratios, df))
