"""Compare ordinal, zero-heavy, quantile and Firth's regressions with R on random data. It needs R, so pytest skips it.

RSCRIPT=Rscript python -m tests.reference.random_outcomes [data sets] [first seed]

Ours is "better than R" where R stops short: clm with the Cauchy link, and a weighted negative binomial in zeroinfl.
"""

import json
import os
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import salsify as sf

R_PROGRAM = """
options(warn = -1)
answer <- function(job) {
  d <- read.csv(job$path); f <- as.formula(job$formula)
  if (job$kind == "ordinal") {
    d$rank <- factor(d$rank); link <- sub("logistic", "logit", job$link)
    m <- ordinal::clm(f, data = d, weights = w, link = link, control = list(gradTol = 1e-10))
    order <- c(names(m$beta), names(m$alpha))
    return(list(estimate = coef(m)[order], error = sqrt(diag(vcov(m)))[order], fit = m$logLik))
  }
  if (job$kind == "zeros") {
    fit <- if (job$zeros == "hurdle") pscl::hurdle else pscl::zeroinfl
    m <- fit(f, d, weights = w, dist = sub("negative_binomial", "negbin", job$family), link = job$link, reltol = 1e-15)
    table <- do.call(rbind, summary(m)$coefficients)
    return(list(estimate = table[, 1], error = table[, 2], fit = m$loglik))
  }
  if (job$kind == "quantile") {
    m <- quantreg::rq(f, job$level, d, weights = w)
    error <- tryCatch(summary(m, se = "nid")$coefficients[, 2], error = function(e) NA * coef(m))
    return(list(estimate = coef(m), error = error, fit = -sum(d$w * resid(m) * (job$level - (resid(m) < 0)))))
  }
  m <- do.call(logistf::logistf, list(f, d, weights = d$w,
    control = logistf::logistf.control(maxit = 2000, lconv = 1e-12, gconv = 1e-10, xconv = 1e-10),
    plcontrol = logistf::logistpl.control(maxit = 5000, lconv = 1e-10, xconv = 1e-10)))
  error <- c(sqrt(diag(vcov(m))), m$prob, m$ci.lower, m$ci.upper)
  list(estimate = coef(m), error = error, fit = m$loglik[["full"]])
}
paths <- commandArgs(TRUE)
answers <- lapply(jsonlite::read_json(paths[1]), function(job) tryCatch(answer(job), error = function(e) list()))
jsonlite::write_json(answers, paths[2], digits = NA, na = "null")
"""


def simulated(rng):
    n_rows = int(rng.choice([40, 120, 400, 1500, 6000], p=[0.2, 0.3, 0.3, 0.15, 0.05]))
    x, z, g = rng.normal(size=n_rows), rng.gamma(2, size=n_rows), rng.choice(4, n_rows, p=[0.4, 0.3, 0.2, 0.1])
    eta = rng.normal(0, 0.7) * x + rng.normal(0, 0.2) * z + rng.normal(0, 0.5, 4)[g]
    theta, latent = rng.choice([0.4, 2, 10]), eta + rng.logistic(size=n_rows)
    counts = rng.poisson(np.exp(rng.uniform(0, 2.5) + eta) * rng.gamma(theta, 1 / theta, n_rows))
    columns = {
        "rank": np.digitize(latent, np.quantile(latent, np.sort(rng.uniform(0.05, 0.95, rng.integers(2, 7))))),
        "count": counts * (rng.logistic(size=n_rows) > rng.uniform(-2, 1) + rng.normal(0, 0.7) * x),
        "y": (eta + rng.standard_t(3, n_rows) * (1 + z / 3)) * 10 ** rng.uniform(-1, 4),
        "event": (rng.choice([1, 5]) * eta + rng.logistic(size=n_rows) > 1).astype(int),
        "x": x * 10 ** rng.uniform(-0.5, 0.5) + rng.normal(),
        "z": z,
        "g": np.array(list("abcd"))[g],
        "t": rng.uniform(-0.5, 0.5, n_rows),
        "w": rng.uniform(0.5, 3, n_rows) if rng.random() < 0.4 else np.ones(n_rows),
    }
    return pd.DataFrame(columns)


def jobs_for(rng):
    right, offset = rng.choice(["x + z", "x + z + g", "x * z + g"]), rng.choice(["", " + offset(t)"])
    link = rng.choice(["logistic", "probit", "cloglog", "loglog", "cauchit"])
    yield {"kind": "ordinal", "formula": f"rank ~ {right}{offset}", "link": link}
    for zeros in ("inflated", "hurdle"):
        formula = f"count ~ {right}{offset}{rng.choice(['', ' | x', ' | 1', ' | x + z'])}"
        family, link = rng.choice(["poisson", "negative_binomial"]), rng.choice(["logit", "logit", "probit", "cloglog"])
        yield {"kind": "zeros", "formula": formula, "zeros": zeros, "family": family, "link": link}
    yield {"kind": "quantile", "formula": f"y ~ {right}", "level": round(rng.uniform(0.05, 0.95), 3)}
    yield {"kind": "firth", "formula": f"event ~ {right}"}


def ours(job, data):
    """The estimates, the standard errors and what else R gives with them, and the value that is maximised."""
    match job["kind"]:
        case "ordinal":
            spec, options = sf.ordinal_reg(ordinal_link=job["link"]), {}
        case "zeros":
            spec = sf.poisson_reg().set_engine("torch", zeros=job["zeros"], family=job["family"], link=job["link"])
            options = {"type": "all"}
        case "quantile":
            spec, options = sf.linear_reg().set_mode("quantile regression", quantile_levels=job["level"]), {}
        case _:
            spec, options = sf.logistic_reg().set_engine("torch", firth=True), {"conf_int": True}
    fitted = spec.fit(job["formula"], data, case_weights="w")
    table, value = fitted.tidy(**options), fitted.glance()["logLik"].item()
    if job["kind"] == "quantile":
        value = -fitted.augment(data).pipe(sf.pinball_loss, "y", case_weights="w")[".estimate"].item() * data["w"].sum()
    others = ["std.error", "p.value", "conf.low", "conf.high"] if job["kind"] == "firth" else ["std.error"]
    return table["estimate"].to_numpy(), table[others].to_numpy().T.ravel(), value


def verdict(job, data, theirs):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            estimate, error, value = ours(job, data)
        except sf.SalsifyError as refusal:
            return f"DIFFERS: {refusal}" if theirs else "both refuse"
    said = "".join(sorted({f", {each.category.__name__}" for each in caught}))
    if not theirs:
        return f"R fails{said}"
    expected, spread, (best,) = (np.array(theirs[name], dtype=float) for name in ("estimate", "error", "fit"))
    if abs(value - best) > 1e-5 + 1e-9 * abs(best):
        return f"better than R{said}" if value > best else f"DIFFERS: worse by {best - value:.2g}{said}"
    if said:
        return f"as good as R{said}"
    if np.abs((estimate - expected) / error[: len(estimate)]).max() > 1e-3:
        return "DIFFERS: estimates"
    gap = np.abs(error - spread) / np.maximum(np.abs(spread), 0.01)
    return "same" if gap.max() < 2e-3 else f"DIFFERS: errors, by {gap.max():.2g} at {gap.argmax()}"


def main(count=100, first=0):
    jobs, frames, tally = [], {}, Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first, first + count):
            rng, path = np.random.default_rng(seed), f"{folder}/{seed}.csv"
            frames[seed] = simulated(rng)
            frames[seed].to_csv(path, index=False)
            jobs += [job | {"seed": seed, "path": path} for job in jobs_for(rng)]
        paths = [Path(folder, name) for name in ("program.R", "jobs.json", "answers.json")]
        paths[0].write_text(R_PROGRAM)
        paths[1].write_text(json.dumps(jobs))
        subprocess.run([os.environ.get("RSCRIPT", "Rscript"), *paths], check=True)
        answers = json.loads(paths[2].read_text())
    for job, theirs in zip(jobs, answers, strict=True):
        found = verdict(job, data := frames[job["seed"]], theirs)
        tally[job.get("zeros", job["kind"]), found.partition(":")[0]] += 1
        if found.startswith("DIFFERS") or "Convergence" in found:
            print(found, len(data), "rows", {name: str(value) for name, value in job.items() if name != "path"})
    for (kind, found), times in sorted(tally.items()):
        print(f"{kind:<10}{times:>5}  {found}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
