"""Resampling and tuning, from a data frame to the table of metrics."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegressionCV
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from salsify import (
    all_nominal_predictors,
    all_numeric_predictors,
    fit_resamples,
    initial_split,
    linear_reg,
    logistic_reg,
    mn_log_loss,
    recipe,
    rmse,
    tune,
    tune_grid,
    vfold_cv,
    workflow,
)
from tests.benchmarks.bench_regression import factor_data, numeric_data
from tests.benchmarks.glmnet import cv_glmnet
from tests.benchmarks.harness import benchmark, race, timed


def row_pairs(folds):
    return [(split.analysis_rows, split.assessment_rows) for split in folds]


@benchmark
def lasso_cross_validation():
    from glum import GeneralizedLinearRegressorCV

    data, penalties = numeric_data(50_000, 100), np.geomspace(1e-4, 0.05, 50)
    x, y, folds = data.drop(columns="y"), data["y"], vfold_cv(data, v=10, seed=1)

    def ours():
        flow = workflow("y ~ .", logistic_reg(penalty=tune(), mixture=1))
        grid = pd.DataFrame({"penalty": penalties})
        return tune_grid(flow, folds, grid, mn_log_loss, verbose=False).collect_metrics()["mean"]

    def glum():
        model = GeneralizedLinearRegressorCV(
            family="binomial", l1_ratio=1, alphas=penalties[::-1], scale_predictors=True, cv=row_pairs(folds)
        )
        return model.fit(x, y).deviance_path_.mean(axis=0).ravel()[::-1] / 2

    def sklearn():
        model = LogisticRegressionCV(
            Cs=1 / (penalties[::-1] * len(folds[0].analysis_rows)),
            l1_ratios=[1],
            solver="saga",
            cv=row_pairs(folds),
            scoring="neg_log_loss",
            use_legacy_attributes=False,
        )
        return -model.fit(StandardScaler().fit_transform(x), y).scores_.mean(axis=0).ravel()[::-1]

    race(
        "Logistic lasso, 10 folds by 50 penalties, 50,000 by 100",
        {"": ours},
        {"glum": glum, "scikit-learn saga": sklearn},
        measured={"R cv.glmnet": cv_glmnet(data, folds, penalties, "binomial")},
    )


@benchmark
def recipe_cross_validation():
    data = numeric_data(3_000, 10).drop(columns="y").join(factor_data(3_000, (8, 5, 3)))
    data.loc[::17, "x1"] = np.nan
    folds, x = vfold_cv(data, v=10, seed=1), data.drop(columns="y")

    def ours():
        steps = recipe("y ~ .", data).step_impute_mean(all_numeric_predictors())
        steps = steps.step_normalize(all_numeric_predictors()).step_dummy(all_nominal_predictors())
        return fit_resamples(workflow(steps, linear_reg()), folds, rmse).collect_metrics()["mean"]

    def sklearn():
        columns = make_column_transformer(
            (make_pipeline(SimpleImputer(), StandardScaler()), list(x.select_dtypes("number"))),
            (OneHotEncoder(drop="first", sparse_output=False), list(x.select_dtypes("category"))),
        )
        model = make_pipeline(columns, LinearRegression())
        return -cross_val_score(model, x, data["y"], cv=row_pairs(folds), scoring="neg_root_mean_squared_error").mean()

    race("A recipe and a linear model, 10 folds, 3,000 rows", {"": ours}, {"cross_val_score": sklearn}, repeats=10)


@benchmark
def splitting():
    print()
    for split in (initial_split, vfold_cv):
        frames = [pd.DataFrame({"x": np.zeros(n_rows)}) for n_rows in (1_000_000, 10_000_000)]
        small, large = (timed(lambda data=data, split=split: split(data, seed=1), 1)[0] for data in frames)
        print(f"{split.__name__}: {large:.2f} s for 10,000,000 rows, {large / small:.1f} times its time for 1,000,000")
