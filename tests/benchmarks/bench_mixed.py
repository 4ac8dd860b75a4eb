"""Mixed models, from a data frame to the table of fixed effects with their standard errors."""

import time
from importlib.util import find_spec

import numpy as np
import pandas as pd

from salsify import linear_reg, logistic_reg
from tests.benchmarks.harness import benchmark, race
from tests.benchmarks.in_r import timed_in_r

CROSSED = "y ~ x1 + x2 + x3 + (1 | a) + (1 | b)"
SLOPES = "y ~ x1 + x2 + (1 + x1 + x2 | g)"
LMERTEST = """
suppressMessages(library(lmerTest))
sets <- split(data, ~ set)
fit <- function(data) coef(summary(suppressMessages(lmer(y ~ x1 + x2 + (1 + x1 | g), data))))[, "Estimate"]
invisible(fit(sets[[1]]))
"""


def crossed_data(n_rows, n_a, n_b):
    """The outcome is the linear predictor, without noise."""
    rng = np.random.default_rng(1)
    a, b, x = rng.integers(n_a, size=n_rows), rng.integers(n_b, size=n_rows), rng.normal(size=(3, n_rows))
    eta = 0.3 + [0.5, -0.3, 0.2] @ x + rng.normal(0, 0.8, n_a)[a] + rng.normal(0, 0.5, n_b)[b]
    return pd.DataFrame({"y": eta, "x1": x[0], "x2": x[1], "x3": x[2], "a": a, "b": b}), rng


def slopes_data(n_groups, seed):
    rng, g = np.random.default_rng(seed), np.repeat(np.arange(n_groups), 8)
    effects = (np.array([[1, 0, 0], [0.2, 0.5, 0], [-0.1, 0.1, 0.3]]) @ rng.normal(size=(3, n_groups)))[:, g]
    x1, x2, noise = rng.normal(size=(3, len(g)))
    y = 1 + effects[0] + (0.5 + effects[1]) * x1 + (effects[2] - 0.3) * x2 + noise
    return pd.DataFrame({"y": y, "x1": x1, "x2": x2, "g": g})


def fixed_effects(spec, formula, data):
    return spec.fit(formula, data).tidy().query("effect == 'fixed'")["estimate"]


def with_glmm(data, formula, family):
    import glmm

    return glmm.fit(data, formula, family).beta


def with_gpboost(data, family):
    import gpboost

    model = gpboost.GPModel(group_data=data[["a", "b"]].to_numpy(), likelihood=family)
    model.fit(y=data["y"].to_numpy(), X=np.column_stack([np.ones(len(data)), data[["x1", "x2", "x3"]]]))
    return np.asarray(model.get_coef(std_err=True))[0]


def once(package, job, *arguments):
    """A slow peer's time and answer, or None if it is not installed."""
    if not find_spec(package):
        return None
    __import__(package)
    start = time.perf_counter()
    answer = job(*arguments)
    return time.perf_counter() - start, answer


def race_crossed(title, spec, data, glmm_family, gpboost_family):
    peers = {
        "glmm": once("glmm", with_glmm, data, CROSSED, glmm_family),
        "gpboost": once("gpboost", with_gpboost, data, gpboost_family),
    }
    race(title, {"": lambda: fixed_effects(spec, CROSSED, data)}, {}, repeats=2, measured=peers)


@benchmark
def mixed_crossed():
    data, rng = crossed_data(160_000, 6_000, 1_800)
    data["y"] += rng.normal(size=len(data))
    race_crossed("Crossed intercepts, 160,000 rows, 6,000 and 1,800 levels", linear_reg(), data, "gaussian", "gaussian")


@benchmark
def mixed_slopes():
    data = slopes_data(150_000, 1)
    race(
        "Three correlated effects, 150,000 groups of 8 rows",
        {"": lambda: fixed_effects(linear_reg(), SLOPES, data)},
        {"glmm": lambda: with_glmm(data, SLOPES, "gaussian")} if find_spec("glmm") else {},
    )


@benchmark
def mixed_logistic():
    data, rng = crossed_data(80_000, 3_000, 900)
    data["y"] = (rng.logistic(size=len(data)) < data["y"]).astype(float)
    title = "Logistic, crossed intercepts, 80,000 rows, 3,000 and 900 levels"
    race_crossed(title, logistic_reg(), data, "binomial", "bernoulli_logit")


def with_lmertest(sets):
    data = pd.concat(sets, keys=range(len(sets)), names=["set", "row"]).reset_index()
    return timed_in_r(data, "lmerTest", "suppressWarnings(sapply(sets, fit))", LMERTEST)


@benchmark
def mixed_small_fits():
    sets, formula = [slopes_data(25, seed) for seed in range(100)], "y ~ x1 + x2 + (1 + x1 | g)"
    race(
        "100 fits of a random slope, 25 groups of 8 rows, with Satterthwaite's df",
        {"": lambda: [linear_reg().fit(formula, data).tidy()["estimate"][:3] for data in sets]},
        {},
        measured={"R lmerTest": with_lmertest(sets)},
    )
