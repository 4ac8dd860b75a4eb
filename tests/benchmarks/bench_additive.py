"""Additive models, against mgcv's `bam`."""

import numpy as np
import pandas as pd

from salsify import gen_additive_mod
from tests.benchmarks.harness import benchmark, race
from tests.benchmarks.in_r import timed_in_r

FORMULA = "y ~ s(a) + s(b) + s(c) + s(d) + g"


@benchmark
def additive_logistic():
    rng, n_rows = np.random.default_rng(3), 120_000
    data = pd.DataFrame(rng.random((n_rows, 4)), columns=list("abcd")).round(8)
    data["g"] = rng.choice(list("pqrst"), n_rows)
    eta = np.sin(6 * data.a) + np.exp(data.b) - 2 + 3 * (data.c - 0.5) ** 2 + 0.4 * data.d + 0.5 * (data.g == "p")
    data["y"] = rng.binomial(1, 1 / (1 + np.exp(-eta)))
    spec = gen_additive_mod("classification").set_engine("torch", method="REML")
    ours = {"": lambda: spec.fit(FORMULA, data).tidy(parametric=True)["estimate"]}
    bam = timed_in_r(data, "mgcv", f"summary(mgcv::bam({FORMULA}, binomial, data))$p.coeff")
    race("Additive logistic by REML, 120,000 rows, four smooths and a factor", ours, {}, measured={"mgcv bam": bam})
