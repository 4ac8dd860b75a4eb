"""Average slopes and Tukey's pairs, from a fitted model to the table."""

from importlib.util import find_spec

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from scipy.special import expit

from salsify import linear_reg, logistic_reg
from tests.benchmarks.harness import benchmark, race
from tests.benchmarks.in_r import timed_in_r

EMMEANS = """
model <- lm(y ~ level * group, data)
invisible(summary(pairs(emmeans::emmeans(lm(breaks ~ tension, warpbreaks), ~ tension))))
"""


@benchmark
def average_slopes(n_rows=100_000):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({f"x{place}": rng.normal(size=n_rows) for place in range(6)})
    data = data.assign(arm=rng.choice(["a", "b"], n_rows), site=rng.choice(list("pqrst"), n_rows))
    data["y"] = rng.binomial(1, expit(data.x0 * data.x1 / 2 + data.x2 * (data.arm == "b") - data.x3 / 3))
    formula, names = "y ~ x0 * x1 + x2 * arm + x3 * site + x4 + x5", sorted(data.columns.drop("y"))
    fitted, peers = logistic_reg().fit(formula, data), {}
    if find_spec("smmargins"):
        from smmargins import Margins

        theirs = smf.logit(formula, data).fit(disp=False)
        peers["smmargins"] = lambda: Margins(theirs).dydx(names).se
    title = f"Average slopes with errors, logistic with interactions, {n_rows:,} rows"
    race(title, {"": lambda: fitted.avg_slopes()["std.error"]}, peers, repeats=1)


def emmeans_p_values(data):
    """R's own time for the pairs of a fitted model, and their p-values."""
    return timed_in_r(data, "emmeans", "summary(pairs(emmeans::emmeans(model, ~ level | group)))$p.value", EMMEANS)


@benchmark
def tukey_pairs():
    rng, n_rows = np.random.default_rng(0), 7_200
    levels, groups = rng.integers(30, size=n_rows), rng.integers(12, size=n_rows)
    data = pd.DataFrame({"level": [f"l{n:02}" for n in levels], "group": [f"g{n:02}" for n in groups]})
    data["y"] = levels / 20 + rng.normal(size=n_rows)
    fitted = linear_reg().fit("y ~ level * group", data)
    race(
        "Tukey's pairs for 30 levels in 12 groups",
        {"": lambda: fitted.emmeans("~ level | group").pairs().tidy()["adj.p.value"]},
        {},
        measured={"R's emmeans": emmeans_p_values(data)},
    )
