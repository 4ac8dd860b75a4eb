"""Compare tests, marginal means and effects with R's on random unbalanced designs. It needs R.

    python -m tests.reference.random_designs [COUNT]

Each design has unequal cells, and some have an empty cell, weights, missing rows or an ordered factor.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from salsify import SalsifyError, linear_reg, logistic_reg, poisson_reg
from salsify.core.quiet import quietly
from tests.reference.pairs import assert_same

RIGHT_SIDES = [
    "a * B + x",
    "a * B * c + x",
    "a * x + B * c",
    "a + B + c + poly(x, 2)",
    "(a + B + c)^2 + z",
    "a * B + a:x + x + log(z)",
    "a * B * x + c",
    "a + B * z + factor(k) + c",
    "0 + a * B + x",
]
MODELS = {"gaussian": linear_reg, "binomial": logistic_reg, "poisson": poisson_reg}
ADJUSTMENTS = ["tukey", "sidak", "scheffe", "holm", "hochberg", "hommel", "fdr", "BY", "bonferroni"]
METHODS = ["eff", "del.eff", "trt.vs.ctrl", "trt.vs.ctrlk", "poly", "revpairwise"]
WEIGHTS = ["equal", "proportional", "outer", "cells", "flat"]

R_PROGRAM = """
suppressMessages({library(emmeans); library(broom); library(marginaleffects)})
emm_options(msg.interaction = FALSE, msg.nesting = FALSE)
quiet <- function(code) suppressMessages(suppressWarnings(code))
run <- function(job) {
  data <- read.csv(job$file, stringsAsFactors = TRUE, na.strings = "")
  if (job$ordered) data$a <- as.ordered(data$a)
  fit <- function(...) {
    old <- options(...); on.exit(options(old))
    if (job$family == "gaussian") return(eval(parse(text = sprintf("lm(%s, data, weights = w)", job$formula))))
    # A tighter epsilon would hide aliased columns from glm, so it goes on from its own answer.
    call <- parse(text = sprintf("glm(%s, %s, data, weights = w, start = start)", job$formula, job$family))
    start <- NULL
    for (again in 1:3) {model <- eval(call); start <- replace(coef(model), is.na(coef(model)), 0)}
    model$call$start <- NULL
    model
  }
  model <- fit(contrasts = c("contr.treatment", "contr.poly"))
  summed <- fit(contrasts = c("contr.sum", "contr.poly"))
  plain <- structure(model, class = c("plain", class(model)))
  scope <- environment()
  lapply(job$calls, function(code) tryCatch(
    lapply(as.data.frame(quiet(eval(parse(text = code), scope))), function(x) I(as.vector(x))),
    error = function(e) NULL))
}
results <- lapply(jsonlite::read_json("jobs.json"), run)
jsonlite::write_json(results, "results.json", digits = I(12), na = "string", null = "null", auto_unbox = TRUE)
"""


def design(number):
    rng = np.random.default_rng(number)
    family, n_rows = list(MODELS)[number % 3], int(rng.integers(250, 500))

    def factor(levels):
        return rng.choice(levels, n_rows, p=rng.dirichlet(np.full(len(levels), 12)))

    data = pd.DataFrame(
        {"a": factor(list("pqrs")[: rng.integers(3, 5)]), "B": factor(["u", "v-1", "w"][: rng.integers(2, 4)])}
    )
    data = data.assign(c=factor(["no", "yes"]), k=factor([1, 2, 10]), x=rng.normal(3, 1, n_rows))
    data = data.assign(z=rng.gamma(3, 1, n_rows), w=rng.integers(1, 4, n_rows) if rng.random() < 0.4 else 1)
    eta = 0.4 * (data.a == "q") + 0.2 * (data.x - 3) * (data.B == "u") + 0.3 * (data.c == "yes")
    data["y"] = {
        "gaussian": eta + rng.normal(size=n_rows),
        "binomial": rng.binomial(1, 1 / (1 + np.exp(-eta))),
        "poisson": rng.poisson(np.exp(1 + eta)),
    }[family]
    if rng.random() < 0.2:
        data = data[(data.a != "r") | (data.B != "u")].reset_index(drop=True)
    if rng.random() < 0.3:
        data.loc[rng.choice(len(data), 10), "y"] = np.nan
    job = {"formula": f"y ~ {rng.choice(RIGHT_SIDES)}", "family": family, "ordered": bool(rng.random() < 0.2)}
    return data, job, calls(rng, job)


def calls(rng, job):
    """Each comparison by name: R's code, and ours as a function of the fit."""
    adjust, method, weights = (str(rng.choice(choices)) for choices in (ADJUSTMENTS, METHODS, WEIGHTS))
    type = str(rng.choice(["link", "response"]))
    wald = "" if job["family"] == "gaussian" else ', test.statistic = "Wald"'
    terms = 'subset(tidy(car::Anova({}, type = {}{})), term != "(Intercept)")'
    robust = ', vcov. = sandwich::vcovHC({}, "HC1")' + wald
    means = f'emmeans(model, {{}}, weights = "{weights}", type = "{type}", nesting = NULL, data = na.omit(data))'
    effects = 'as.data.frame({}(plain, by = "B", numderiv = "richardson", newdata = na.omit(data){}))[c(1:5)]'

    def our_means(fitted, specs):
        return fitted.emmeans(specs, weights=weights, type=type)

    return {
        "type 2": (terms.format("model", 2, ""), lambda f: f.anova(type=2)),
        "type 3": (terms.format("summed", 3, ""), lambda f: f.anova(type=3)),
        "robust type 2": (terms.format("model", 2, robust.format("model")), lambda f: f.anova(type=2, vcov="HC1")),
        "robust type 3": (terms.format("summed", 3, robust.format("summed")), lambda f: f.anova(type=3, vcov="HC1")),
        "vif": ("data.frame(gvif = as.matrix(car::vif(model))[, 1])", lambda f: f.vif()),
        "means": (
            f"tidy({means.format('~ a')}, conf.int = TRUE)",
            lambda f: our_means(f, "~ a").tidy(conf_int=True),
        ),
        "pairs": (
            f'tidy(pairs({means.format("~ a * B")}, adjust = "{adjust}"), conf.int = TRUE)',
            lambda f: our_means(f, "~ a * B").pairs(adjust).tidy(conf_int=True),
        ),
        "contrasts": (
            f'tidy(contrast({means.format("~ a | B")}, "{method}"), conf.int = TRUE)',
            lambda f: our_means(f, "~ a | B").contrast(method).tidy(conf_int=True),
        ),
        "slopes": (effects.format("avg_slopes", ""), lambda f: f.avg_slopes(by="B")),
        "ratios": (
            effects.format("avg_comparisons", ', comparison = "ratio", wts = "w"'),
            lambda f: f.avg_comparisons(by="B", comparison="ratio", wts="w"),
        ),
    }


def difference(fitted, ours, expected, name):
    """What differs from R's table, if anything. R's slopes and quantiles of Tukey's range have only four digits."""
    try:
        got = ours(fitted)
    except SalsifyError as error:
        return None if expected is None else f"refused: {error.found}"
    if expected is None:
        return None
    try:
        assert_same(got, expected, {"rtol": 1e-6 if "type" in name else 2e-4, "atol": 1e-6})
    except AssertionError as error:
        return str(error)


def main(count):
    designs = [design(number) for number in range(count)]
    with tempfile.TemporaryDirectory() as scratch:
        folder, jobs = Path(scratch), []
        for number, (data, job, own) in enumerate(designs):
            data.to_csv(folder / f"{number}.csv", index=False)
            # marginaleffects is slow, so it gets one design in four. With an empty cell, it gives numbers for effects
            # that cannot be estimated.
            has_effects = number % 4 == 0 and pd.crosstab(data.a, data.B).all(axis=None)
            asked = {name: code for name, (code, _) in own.items() if has_effects or "plain" not in code}
            jobs.append(job | {"file": f"{number}.csv", "calls": asked})
        (folder / "jobs.json").write_text(json.dumps(jobs))
        (folder / "run.R").write_text(R_PROGRAM)
        subprocess.run([os.environ.get("RSCRIPT", "Rscript"), "run.R"], cwd=folder, check=True)
        results = json.loads((folder / "results.json").read_text())
    n_tables = n_different = 0
    for number, ((data, job, own), tables) in enumerate(zip(designs, results, strict=True)):
        if job["ordered"]:
            data["a"] = pd.Categorical(data["a"], ordered=True)
        with quietly():
            fitted = MODELS[job["family"]](engine="statsmodels").fit(job["formula"], data, case_weights="w")
            for name, expected in tables.items():
                n_tables += expected is not None
                if found := difference(fitted, own[name][1], expected, name):
                    n_different += 1
                    aliased = fitted.coef().isna().sum()
                    print(f"{number} {job['family']} {job['formula']} ({aliased} aliased), {name}: {found}")
    print(f"{n_different} of {n_tables} tables differ, in {count} designs")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 120)
