"""Other families, robust errors and diagnostics, from a data frame to the table."""

import numpy as np
import statsmodels.api as sm
import statsmodels.formula.api as smf

from salsify import linear_reg, logistic_reg, poisson_reg
from tests.benchmarks.bench_regression import numeric_data
from tests.benchmarks.harness import benchmark, race

N_ROWS, N_COLUMNS = 200_000, 20
FORMULA = "y ~ " + " + ".join(f"x{place}" for place in range(N_COLUMNS))


@benchmark
def other_families():
    data, rng = numeric_data(N_ROWS, N_COLUMNS), np.random.default_rng(0)
    sizes = data.assign(y=rng.gamma(2, 1 + data.y))
    counts = data.assign(y=rng.poisson(sizes.y))
    links = sm.families.links
    for title, spec, rows, peer in [
        ("Probit", logistic_reg().set_engine("torch", link="probit"), data, sm.families.Binomial(links.Probit())),
        ("Gamma", linear_reg().set_engine("torch", family="gamma", link="log"), sizes, sm.families.Gamma(links.Log())),
    ]:
        race(
            f"{title}, {N_ROWS:,} x {N_COLUMNS}",
            {"": lambda spec=spec, rows=rows: spec.fit(FORMULA, rows).coef()},
            {"statsmodels": lambda peer=peer, rows=rows: smf.glm(FORMULA, rows, family=peer).fit().params},
            repeats=1,
        )
    race(
        f"Negative binomial, {N_ROWS:,} x {N_COLUMNS}",
        {"": lambda: poisson_reg().set_engine("torch", family="negative_binomial").fit(FORMULA, counts).coef()},
        {"statsmodels": lambda: smf.negativebinomial(FORMULA, counts).fit(method="newton", disp=False).params[:-1]},
        repeats=1,
    )


@benchmark
def robust_errors():
    data = numeric_data(N_ROWS, N_COLUMNS).assign(group=np.arange(N_ROWS) % 1000)
    for title, ours, theirs in [
        ("HC3", {"vcov": "HC3"}, {"cov_type": "HC3"}),
        ("Clustered", {"cluster": "group"}, {"cov_type": "cluster", "cov_kwds": {"groups": data.group}}),
    ]:
        race(
            f"{title} errors of a linear model, {N_ROWS:,} x {N_COLUMNS}",
            {"": lambda ours=ours: linear_reg().fit(FORMULA, data).tidy(**ours)["std.error"]},
            {"statsmodels": lambda theirs=theirs: smf.ols(FORMULA, data).fit(**theirs).bse},
            repeats=1,
        )


@benchmark
def diagnostics():
    data = numeric_data(N_ROWS, N_COLUMNS)
    race(
        f"Cook's distances of a linear model, {N_ROWS:,} x {N_COLUMNS}",
        {"": lambda: linear_reg().fit(FORMULA, data).diagnostics()[".cooksd"]},
        {"statsmodels": lambda: smf.ols(FORMULA, data).fit().get_influence().cooks_distance[0]},
        repeats=1,
    )
