"""Average slopes and Tukey's pairs, from a fitted model to the table."""

import os
import shutil
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from scipy.special import expit

from salsify import linear_reg, logistic_reg
from tests.benchmarks.harness import benchmark, race

EMMEANS = """
model <- lm(y ~ level * group, read.csv("data.csv", stringsAsFactors = TRUE))
invisible(summary(pairs(emmeans::emmeans(lm(breaks ~ tension, warpbreaks), ~ tension))))
time <- system.time(table <- summary(pairs(emmeans::emmeans(model, ~ level | group))))
cat(time[["elapsed"]], table$p.value)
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
    """R's own time for the pairs of a fitted model, and their p-values. None if R is not installed."""
    if not (rscript := os.environ.get("RSCRIPT") or shutil.which("Rscript")):
        return None
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(Path(folder, "data.csv"), index=False)
        output = subprocess.run([rscript, "-e", EMMEANS], cwd=folder, capture_output=True, text=True, check=True).stdout
    seconds, *p_values = map(float, output.split())
    return seconds, p_values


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
