"""Fit and predict through a workflow, against the bare library call on a ready matrix."""

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn import discriminant_analysis, ensemble, impute, naive_bayes, neighbors, svm, tree
from sklearn.calibration import CalibratedClassifierCV

import salsify as s
from tests.benchmarks.harness import benchmark, race

R, C = "regression", "classification"


def overhead(spec, n_rows, bare):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n_rows, 20))
    y = x[:, 0] * x[:, 1] + np.sin(x[:, 2]) + x[:, 3] + rng.normal(size=n_rows)
    y = y if spec.mode == R else (y > 0).astype(int)
    data, flow = pd.DataFrame(x).add_prefix("x").assign(y=y), s.workflow("y ~ .", spec)
    race(
        f"{spec.model.name}, {spec.mode}, {n_rows:,} rows by 20",
        {spec.engine: lambda: flow.fit(data).predict(data)},
        {type(bare).__name__: lambda: bare.fit(x, y).predict(x)},
        repeats=2,
        compare=False,
    )


@benchmark
def tree_models():
    grown = {"min_samples_split": 20, "min_samples_leaf": 7, "max_depth": 30}
    overhead(s.decision_tree(R), 50_000, tree.DecisionTreeRegressor(**grown))
    overhead(s.bag_tree(R, seed=1), 10_000, ensemble.RandomForestRegressor(11, max_depth=30))
    forest = ensemble.RandomForestRegressor(10, max_features="sqrt", min_samples_split=5)
    overhead(s.rand_forest(R, trees=10, seed=1), 40_000, forest)


@benchmark
def boosting():
    settings = {"max_depth": 6, "learning_rate": 0.3}
    histogram = ensemble.HistGradientBoostingRegressor(
        max_iter=15, max_leaf_nodes=None, min_samples_leaf=1, l2_regularization=1, early_stopping=False, **settings
    )
    overhead(s.boost_tree(R), 400_000, histogram)
    overhead(s.boost_tree(R, "xgboost"), 400_000, xgboost.XGBRegressor(n_estimators=15, **settings))
    overhead(s.boost_tree(R, "lightgbm", trees=15), 400_000, lightgbm.LGBMRegressor(n_estimators=15, verbosity=-1))


@benchmark
def other_models():
    overhead(s.nearest_neighbor(R), 15_000, neighbors.KNeighborsRegressor())
    overhead(s.svm_rbf(C, rbf_sigma=0.05), 4_000, CalibratedClassifierCV(svm.SVC(gamma=0.05), cv=3, ensemble=False))
    overhead(s.discrim_linear(), 400_000, discriminant_analysis.LinearDiscriminantAnalysis())
    overhead(s.discrim_quad(), 400_000, discriminant_analysis.QuadraticDiscriminantAnalysis())
    overhead(s.naive_Bayes().set_engine("sklearn", usekernel=False), 400_000, naive_bayes.GaussianNB())


@benchmark
def imputing_a_wide_frame():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(2_000, 100))).add_prefix("x").mask(rng.random((2_000, 100)) < 0.1)
    steps = s.recipe("~ .", data).step_impute_knn(s.all_predictors())
    race(
        "step_impute_knn, 2,000 rows by 100, a tenth missing",
        {"": lambda: steps.prep().bake(None)},
        {"KNNImputer": lambda: impute.KNNImputer().fit_transform(data)},
        repeats=3,
        compare=False,
    )
