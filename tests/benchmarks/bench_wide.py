"""Penalised fits on many columns, classes and levels, from a data frame to the result."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

from salsify import linear_reg, logistic_reg, mn_log_loss, multinom_reg, rmse, tune, tune_grid, vfold_cv, workflow
from tests.benchmarks.glmnet import cv_glmnet, glmnet
from tests.benchmarks.harness import benchmark, race

MODELS = {"gaussian": linear_reg, "binomial": logistic_reg, "multinomial": multinom_reg}


def wide_data(n_rows, n_columns, n_classes=0):
    """Neighbouring columns are correlated, on mixed scales, and 25 of them matter."""
    rng = np.random.default_rng(1)
    z = lfilter([0.8], [1, -0.6], rng.normal(size=(n_rows, n_columns)))
    signal = z[:, rng.choice(n_columns, 25, replace=False)] @ rng.normal(scale=0.5, size=(25, n_classes or 1))
    y = (signal + rng.gumbel(size=signal.shape)).argmax(axis=1) if n_classes else rng.normal(signal[:, 0])
    return pd.DataFrame(z * 10 ** rng.uniform(-1, 1, n_columns)).add_prefix("x").assign(y=y)


def level_data(n_rows, sizes):
    """Every level occurs, and some are far commoner than others."""
    rng, columns, eta = np.random.default_rng(1), {}, -0.5
    for size in sizes:
        codes = rng.permutation(np.append(np.arange(size), size * rng.random(n_rows - size) ** 1.5).astype(int))
        columns[f"g{size}"] = pd.Categorical(codes)
        eta = eta + (rng.normal(size=size) * (rng.random(size) < 0.3))[codes]
    return pd.DataFrame(columns).assign(y=rng.binomial(1, expit(eta)))


def cross_validation(title, data, family, largest, mixture=1):
    penalties, folds = np.geomspace(largest / 100, largest, 30), vfold_cv(data, v=5, seed=1)

    def ours():
        flow = workflow("y ~ .", MODELS[family](penalty=tune(), mixture=mixture))
        metric = rmse if family == "gaussian" else mn_log_loss
        tuned = tune_grid(flow, folds, pd.DataFrame({"penalty": penalties}), metric, verbose=False)
        scores = tuned.collect_metrics(summarize=False)
        return (scores[".estimate"] ** (2 if family == "gaussian" else 1)).groupby(scores["penalty"]).mean()

    peer = cv_glmnet(data, folds, penalties, family, mixture)
    race(f"{title}, 5 folds by 30 penalties", {"": ours}, {}, measured={"R cv.glmnet": peer})


@benchmark
def wide_lasso():
    cross_validation("Lasso, 400 by 25,000", wide_data(400, 25_000), "gaussian", 1.2)


@benchmark
def wide_multinomial_lasso():
    cross_validation("Multinomial lasso, 1,500 by 2,500, 8 classes", wide_data(1_500, 2_500, 8), "multinomial", 0.1)


@benchmark
def many_levels_elastic_net():
    title = "Logistic elastic net, 300,000 rows, factors of 14,000 and 7,000 levels"
    cross_validation(title, level_data(300_000, (14_000, 7_000)), "binomial", 0.02, mixture=0.5)


def against_first(coef, family):
    """With an even number of classes a lasso's coefficients are unique only in their differences."""
    return np.reshape(coef, (4, -1)) - np.reshape(coef, (4, -1))[0] if family == "multinomial" else coef


@benchmark
def wide_single_fits():
    for title, data, family, penalty, mixture in (
        ("Lasso, 200 by 20,000", wide_data(200, 20_000), "gaussian", 0.1, 1),
        ("Ridge, 200 by 20,000", wide_data(200, 20_000), "gaussian", 100, 0),
        ("Multinomial lasso, 200 by 2,000, 4 classes", wide_data(200, 2_000, 4), "multinomial", 0.02, 1),
        ("Logistic ridge, 100,000 rows, a factor of 5,000 levels", level_data(100_000, [5_000]), "binomial", 0.01, 0),
    ):
        spec = MODELS[family](penalty=penalty, mixture=mixture)
        ours = {"": lambda spec=spec, data=data, family=family: against_first(spec.fit("y ~ .", data).coef(), family)}
        peer = glmnet(data, penalty, family, mixture)
        race(title, ours, {}, measured={"R glmnet, thresh=1e-14": peer and (peer[0], against_first(peer[1], family))})
