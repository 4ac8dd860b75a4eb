"""Hard designs for mixed models: small, unbalanced, badly scaled and near a boundary.

`python -m tests.mixed.simulated` compares our deviance with lme4's on all of them, and the tests on the first hundred.
With `record`, it first fits them with lme4's defaults and stores each deviance in lme4.json.
"""

import json
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from salsify import EdgeWarning, linear_reg, logistic_reg, poisson_reg

ANSWERS = Path(__file__).with_name("lme4.json")
N_DESIGNS = 400

RANDOM_PARTS = (
    "(1 | g)",
    "(x | g)",
    "(x || g)",
    "(0 + x | g)",
    "(x + z | g)",
    "(0 + f | g)",
    "(1 | top/g)",
    "(1 | g) + (1 | item)",
    "(x | g) + (z | item)",
    "(x | top) + (1 | top:g) + (1 | item)",
)

# lme4's default tolerance for the modes leaves its deviance up to 0.01 off, so it is taken again with a tight one.
R_PROGRAM = """
suppressMessages(library(lme4))
folder <- commandArgs(TRUE)[1]
jobs <- read.csv(file.path(folder, "jobs.csv"))
deviance_of <- function(seed, formula, family, reml) {
  data <- read.csv(file.path(folder, paste0(seed, ".csv")))
  data[c("g", "top", "item")] <- lapply(data[c("g", "top", "item")], factor)
  formula <- as.formula(formula)
  if (family == "gaussian") return(-2 * c(logLik(lmer(formula, data, REML = as.logical(reml), weights = w))))
  model <- glmer(formula, data, family)
  exact <- glmer(formula, data, family, devFunOnly = TRUE, control = glmerControl(tolPwrss = 1e-13))
  exact(c(getME(model, "theta"), fixef(model)))
}
quietly <- function(...) tryCatch(suppressMessages(suppressWarnings(deviance_of(...))), error = function(e) NA)
cat(jsonlite::toJSON(unname(mapply(quietly, jobs$seed, jobs$formula, jobs$family, jobs$reml)), digits = 8, na = "null"))
"""


class Simulated(NamedTuple):
    data: pd.DataFrame
    formula: str
    family: str
    reml: bool


def simulate(seed):
    # NumPy promises that this generator's stream never changes.
    random = np.random.RandomState(seed)
    n_groups = random.choice([4, 6, 10, 20, 40])
    sizes = 3 + random.geometric(1 / random.choice([2, 5, 12]), n_groups)
    sizes[random.rand(n_groups) < 0.15] = 1
    sizes[0] += random.choice([4, 8, 60])
    g = np.repeat(np.arange(n_groups), sizes)
    n, top, item = len(g), g % max(n_groups // 4, 2), random.randint(random.choice([3, 8]), size=len(g))
    x, z = random.normal(size=(2, n)) + random.choice([0, 1]) * random.normal(size=(2, n_groups))[:, g]
    f = random.randint(3, size=n)
    family = random.choice(["gaussian", "binomial", "poisson"], p=[0.8, 0.1, 0.1])
    spreads = [0, 0.1, 0.5, 1, 5] if family == "gaussian" else [0, 0.2, 0.6]
    eta = 0.5 + 0.4 * x - 0.3 * z
    for codes, columns in ((g, [np.ones(n), x, z, f == 1]), (top, [np.ones(n), x]), (item, [np.ones(n), z])):
        shared = random.normal(size=codes.max() + 1)
        for column in columns:
            mix = random.choice([0, 0.7, 1])
            effects = mix * shared + np.sqrt(1 - mix**2) * random.normal(size=len(shared))
            eta = eta + random.choice(spreads) * (random.rand() < 0.7) * effects[codes] * column
    w = np.ones(n)
    if family == "gaussian":
        w = random.lognormal(size=n) if random.rand() < 0.2 else w
        y = (eta + random.normal(size=n) / np.sqrt(w)) * random.choice([1, 1, 1e-3, 1e4])
    else:
        y = random.poisson(np.exp(eta.clip(max=5))) if family == "poisson" else 1 * (random.logistic(size=n) < eta)
    x = x * random.choice([1, 1, 1, 1e-3, 100]) + random.choice([0, 0, 0, 3, 2000])
    data = pd.DataFrame({"y": y, "x": x, "z": z, "f": np.array([*"abc"])[f], "g": g, "top": top, "item": item, "w": w})
    formula = f"y ~ x + z + {RANDOM_PARTS[seed % len(RANDOM_PARTS)]}"
    return Simulated(data, formula, str(family), bool(family == "gaussian" and random.rand() < 0.7))


def ask_lme4(seeds):
    """Each design's deviance, or None where lme4 refuses it or breaks down."""
    with tempfile.TemporaryDirectory() as name:
        folder, jobs = Path(name), []
        for seed in seeds:
            data, *job = simulate(seed)
            data.to_csv(folder / f"{seed}.csv", index=False)
            jobs.append((seed, *job))
        pd.DataFrame(jobs, columns=["seed", "formula", "family", "reml"]).to_csv(folder / "jobs.csv", index=False)
        (folder / "fit.R").write_text(R_PROGRAM)
        command = [os.environ.get("RSCRIPT", "Rscript"), folder / "fit.R", folder]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def our_deviance(seed):
    data, formula, family, reml = simulate(seed)
    if family == "gaussian":
        fitted = linear_reg().set_engine("torch", REML=reml).fit(formula, data, case_weights="w")
    else:
        fitted = (logistic_reg if family == "binomial" else poisson_reg)().fit(formula, data)
    return -2 * fitted.glance()["logLik"].item()


def excess_over_lme4(seeds):
    theirs = json.loads(ANSWERS.read_text())
    return {seed: our_deviance(seed) - theirs[seed] for seed in seeds if theirs[seed] is not None}


if __name__ == "__main__":
    if sys.argv[1:] == ["record"]:
        ANSWERS.write_text(json.dumps(ask_lme4(range(N_DESIGNS)), indent=0) + "\n")
    with warnings.catch_warnings(action="ignore", category=EdgeWarning):
        excess = pd.Series(excess_over_lme4(range(N_DESIGNS)))
    print(
        f"Of {len(excess)} designs, ours is lower by 0.001 or more in {(excess <= -1e-3).sum()}. Its largest excesses:"
    )
    print(excess.nlargest(3))
