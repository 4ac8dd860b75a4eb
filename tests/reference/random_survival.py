"""Compare random survival analyses with R's: `python -m tests.reference.random_survival [count] [seed]`.

It needs R, at the path in RSCRIPT, and prints the largest relative gap in each result.
"""

import json
import os
import subprocess
import sys
import tempfile
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from salsify import SeparationWarning, proportional_hazards, survdiff, survfit, survival_reg

DISTRIBUTIONS = ["weibull", "exponential", "lognormal", "loglogistic"]
R_PROGRAM = """
library(survival)
jobs <- jsonlite::read_json("jobs.json")
answers <- lapply(jobs, function(job) {
  d <- as.data.frame(lapply(job$data, unlist), stringsAsFactors = TRUE)
  d$w <- as.numeric(d$w)
  f <- function(...) as.formula(paste(...), env = parent.frame())
  model <- f(job$left, "~", job$right, job$strata)
  cox <- coxph(model, d, weights = w, ties = job$ties, eps = 1e-11, iter.max = 100, model = TRUE)
  clustered <- coxph(model, d, weights = w, ties = job$ties, eps = 1e-11, iter.max = 100, cluster = id)
  glance <- broom::glance(cox)
  # R leaves the offset out of the robust score test, and not out of the others.
  if (grepl("offset", job$right)) glance$statistic.robust <- NA
  km <- survfit(f(job$left, "~ g"), d, weights = w, conf.type = job$conf_type)
  curve <- summary(km, censored = TRUE)
  found <- list(
    coef = coef(cox), vcov = vcov(cox), clustered = vcov(clustered), wald = cox$wald.test,
    glance = unlist(glance[c("statistic.log", "statistic.sc", "statistic.robust", "concordance",
                             "std.error.concordance", "r.squared.max", "BIC")]),
    zph = cox.zph(cox, job$transform)$table[, "chisq"],
    survival = sapply(1:3, function(i) summary(survfit(cox, d[i, ], se.fit = FALSE), times = 1:2, extend = TRUE)$surv),
    km = cbind(curve$time, curve$n.risk, curve$n.event, curve$surv),
    # With fractional weights, R can leave a rounding error where a curve is zero.
    km_limits = cbind(curve$std.err, curve$lower, curve$upper)[curve$surv > 1e-12 & curve$surv < 1, ],
    km_glance = summary(km)$table[, c("rmean", "se(rmean)", "median")]
  )
  for (type in c("martingale", "deviance", "score", "dfbeta")) found[[type]] <- residuals(cox, type)
  found$scaledsch <- apply(residuals(cox, "scaledsch"), 2, sort)
  if (!job$late) {
    found$log_rank <- survdiff(f(job$left, "~ g", job$strata), d, rho = job$rho)$chisq
    aft <- function(...) survreg(f(job$left, "~", job$right), d, weights = w, dist = job$dist,
                                 rel.tolerance = 1e-13, ...)
    fit <- aft()
    found <- c(found, list(aft_coef = coef(fit), aft_vcov = vcov(fit), aft_loglik = fit$loglik[2],
                           aft_robust = vcov(aft(robust = TRUE))))
    for (type in c("response", "deviance", "working")) found[[paste0("aft_", type)]] <- residuals(fit, type)
  }
  lapply(found, as.numeric)
})
jsonlite::write_json(answers, "answers.json", digits = NA, na = "null")
"""


def random_job(rng):
    n = int(rng.integers(40, 160))
    data = pd.DataFrame({"x": rng.normal(size=n), "z": rng.gamma(2, size=n) * 10 + 50, "o": rng.normal(size=n) / 4})
    data = data.assign(
        g=rng.choice(list("abc"), n), s=rng.integers(0, rng.integers(2, 6), n), id=rng.integers(0, n // 3, n)
    )
    ends = rng.exponential(4 * np.exp(-0.6 * data["x"] + 0.3 * (data["g"] == "b")))
    leaves, step = rng.exponential(8, n), rng.choice([1e-4, 0.125, 1])
    data["stop"], data["status"] = np.ceil(np.minimum(ends, leaves) / step) * step, (ends <= leaves) * 1
    data["start"] = np.floor(data["stop"] * rng.uniform(size=n) * rng.integers(0, 2, n) / step) * step
    data["w"] = [np.ones(n), rng.integers(1, 4, n), rng.uniform(0.3, 3, n)][rng.integers(3)]
    late = bool(rng.uniform() < 0.35)
    return {
        "data": data.to_dict("list"),
        "late": late,
        "left": "Surv(start, stop, status)" if late else "Surv(stop, status)",
        "right": rng.choice(["x + z", "x + g", "x * z + g", "x + z + offset(o)"]),
        "strata": rng.choice(["", "+ strata(s)"]),
        "ties": rng.choice(["efron", "breslow"]),
        "transform": rng.choice(["km", "rank", "identity", "log"]),
        "conf_type": rng.choice(["log", "log-log", "plain", "logit", "arcsin"]),
        "rho": float(rng.choice([0, 0.5, 1])),
        "dist": rng.choice(DISTRIBUTIONS),
    }


def our_answers(job):
    data, left = pd.DataFrame(job["data"]), job["left"]
    model = f"{left} ~ {job['right']} {job['strata']}"
    cox = proportional_hazards().set_engine("torch", ties=job["ties"]).fit(model, data, "w")
    km = survfit(f"{left} ~ g", data, "w", conf_type=job["conf_type"])
    curve, glance = km.tidy(), cox.glance()
    if "offset" in job["right"]:
        glance["statistic.robust"] = np.nan
    statistics = ["statistic.log", "statistic.sc", "statistic.robust", "concordance", "std.error.concordance"]
    found = {
        "coef": cox.coef(),
        "vcov": cox.vcov(),
        "clustered": cox.vcov(cluster="id"),
        "wald": glance["statistic.wald"],
        "glance": glance[[*statistics, "r.squared.max", "BIC"]],
        "zph": cox.cox_zph(job["transform"])["chisq"],
        "survival": cox.predict(data[:3], type="survival", eval_time=[1, 2]).T,
        "km": curve[["time", "n.risk", "n.event", "estimate"]],
        "km_limits": curve.loc[curve["estimate"].between(0, 1, "neither"), ["std.error", "conf.low", "conf.high"]],
        "km_glance": km.glance()[["rmean", "rmean.std.error", "median"]],
        "scaledsch": np.sort(cox.residuals("scaledsch"), axis=0),
    }
    found |= {type: cox.residuals(type) for type in ("martingale", "deviance", "score", "dfbeta")}
    if (data["w"] == 1).all():
        found["coef (statsmodels)"] = (
            proportional_hazards().set_engine("statsmodels", ties=job["ties"]).fit(model, data).coef()
        )
    if not job["late"]:
        found["log_rank"] = survdiff(f"{left} ~ g {job['strata']}", data, job["rho"]).glance()["statistic"]
        aft = survival_reg(dist=job["dist"]).fit(f"{left} ~ {job['right']}", data, "w")
        found |= {"aft_coef": aft.coef(), "aft_vcov": aft.vcov(), "aft_robust": aft.vcov("HC0")}
        found["aft_loglik"] = aft.glance()["logLik"]
        found |= {f"aft_{type}": aft.residuals(type) for type in ("response", "deviance", "working")}
    return found


def answers_of_r(jobs):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "jobs.json").write_text(json.dumps(jobs))
        Path(folder, "run.R").write_text(R_PROGRAM)
        subprocess.run([os.environ.get("RSCRIPT", "Rscript"), "run.R"], cwd=folder, check=True)
        return json.loads(Path(folder, "answers.json").read_text())


def gap(ours, theirs):
    ours, theirs = np.asarray(ours, dtype=float).ravel("F"), np.array(theirs, dtype=float)
    if ours.shape != theirs.shape or (np.isnan(ours) != np.isnan(theirs)).any():
        return np.inf
    return np.nanmax(np.abs(ours - theirs) / (np.abs(theirs) + 1e-3 * np.nanmax(np.abs(theirs))))


def compare(count=300, seed=0):
    rng, gaps = np.random.default_rng(seed), defaultdict(dict)
    jobs = [random_job(rng) for _ in range(count)]
    for number, (job, theirs) in enumerate(zip(jobs, answers_of_r(jobs), strict=True)):
        try:
            with warnings.catch_warnings(action="error", category=SeparationWarning):
                for name, ours in our_answers(job).items():
                    gaps[name][number] = gap(ours, theirs[name.split()[0]])
        except SeparationWarning:
            print(f"Job {number} has no optimum to compare.")
    table = pd.DataFrame(gaps)
    print(table.agg(["count", "max", "idxmax"]).T.assign(over=(table > 1e-6).sum()).to_string())
    return jobs, table


if __name__ == "__main__":
    compare(*map(int, sys.argv[1:]))
