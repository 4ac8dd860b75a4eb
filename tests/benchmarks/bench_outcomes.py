"""Ordinal, zero-inflated and quantile regressions, from a frame to the result."""

import importlib.util

import numpy as np
import pandas as pd

from salsify import linear_reg, ordinal_reg, poisson_reg
from tests.benchmarks.harness import benchmark, race
from tests.benchmarks.in_r import timed_in_r


def in_r(package, table, data):
    """R's own time, and the estimates and errors of a table of coefficients."""
    return timed_in_r(data, package, f"({table})[, 1:2]")


def predictors(n_rows, n_columns):
    rng = np.random.default_rng(7)
    x = rng.normal(size=(n_columns, n_rows))
    return rng, pd.DataFrame({f"x{place}": column for place, column in enumerate(x)}), rng.normal(0, 0.3, n_columns) @ x


def estimates_and_errors(table):
    return table[["estimate", "std.error"]].T


@benchmark
def ordinal():
    rng, data, eta = predictors(100_000, 15)
    data["y"] = np.digitize(eta + rng.logistic(size=len(data)), [-2, -0.7, 0.5, 2])
    clm = in_r("ordinal", "coef(summary(ordinal::clm(factor(y) ~ ., data = data)))[c(5:19, 1:4), ]", data)
    ours = {"": lambda: estimates_and_errors(ordinal_reg().fit("y ~ .", data).tidy())}
    race("Ordinal, 100,000 by 15, five classes", ours, {}, measured={"R clm": clm})


@benchmark
def zero_inflated():
    from statsmodels.discrete.count_model import ZeroInflatedNegativeBinomialP

    rng, data, eta = predictors(40_000, 8)
    counts = rng.poisson(np.exp(1 + eta) * rng.gamma(2, 1 / 2, len(data)))
    data["y"] = counts * (rng.logistic(size=len(data)) > 0.6 * data["x0"] - 1)
    spec = poisson_reg().set_engine("torch", zeros="inflated", family="negative_binomial")

    def statsmodels():
        x = np.column_stack([np.ones(len(data)), data.drop(columns="y")])
        found = ZeroInflatedNegativeBinomialP(data["y"].to_numpy(), x, x[:, :3]).fit(maxiter=500, disp=False)
        return found.params[3:-1], found.bse[3:-1]

    race(
        "Zero-inflated negative binomial, 40,000 rows, 8 and 2 predictors",
        {"": lambda: estimates_and_errors(spec.fit("y ~ . | x0 + x1", data).tidy()[:-1])},
        {"statsmodels": statsmodels},
        repeats=1,
        measured={
            "R pscl": in_r(
                "pscl", 'coef(summary(pscl::zeroinfl(y ~ . | x0 + x1, data, dist = "negbin")))$count[1:9, ]', data
            )
        },
    )


@benchmark
def one_quantile():
    rng, data, eta = predictors(1_600_000, 15)
    data["y"] = eta + rng.standard_t(5, len(data)) * (1 + np.abs(data["x0"]) / 5)
    spec = linear_reg().set_mode("quantile regression", quantile_levels=[0.75])

    def pinball():
        from pinball import QuantileRegressor

        return (
            QuantileRegressor(tau=0.75, method="pfn").fit(data.drop(columns="y").to_numpy(), data["y"].to_numpy()).coef_
        )

    ours, title = {"": lambda: spec.fit("y ~ .", data).coef()[1:]}, "One quantile, 1,600,000 by 15"
    if importlib.util.find_spec("pinball"):
        race(title, ours, {"pinball-qr, pfn": pinball})
    else:
        race(title, ours, {}, measured={"pinball-qr, pfn": None})
