"""Thresholds, calibration and stacks, against scikit-learn."""

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import TunedThresholdClassifierCV

import salsify as sf
from tests.benchmarks.harness import benchmark, race

COLUMNS = [f"x{place}" for place in range(20)]


def simulated(n_rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n_rows, len(COLUMNS)))
    return pd.DataFrame(x, columns=COLUMNS).assign(y=x[:, :5].sum(axis=1) + 2 * rng.normal(size=n_rows))


def classes(n_rows, seed):
    return simulated(n_rows, seed).assign(y=lambda data: (data["y"] > 1).astype(int))


def pairs(folds):
    return [(split.analysis_rows, split.assessment_rows) for split in folds]


@benchmark
def tuned_threshold():
    data, thresholds = classes(100_000, 1), np.linspace(0.01, 0.99, 50)
    folds = sf.vfold_cv(data, 5, seed=1)
    flow = sf.workflow("y ~ .", sf.logistic_reg(), sf.tailor().adjust_probability_threshold(sf.tune()))

    def ours():
        tuned = sf.tune_grid(flow, folds, pd.DataFrame({"threshold": thresholds}), sf.bal_accuracy, verbose=False)
        return tuned.show_best()["mean"][0]

    def peer():
        search = TunedThresholdClassifierCV(LogisticRegression(C=np.inf), thresholds=thresholds, cv=pairs(folds))
        return search.fit(data[COLUMNS], data["y"]).best_score_

    race("50 thresholds on 5 folds, 100,000 x 20", {"": ours}, {"TunedThresholdClassifierCV": peer})


@benchmark
def isotonic_calibration():
    training, calibration, new = (classes(200_000, seed) for seed in (1, 2, 3))
    flow = sf.workflow("y ~ .", sf.logistic_reg(), sf.tailor().adjust_probability_calibration("isotonic"))

    def peer():
        model = FrozenEstimator(LogisticRegression(C=np.inf).fit(training[COLUMNS], training["y"]))
        calibrated = CalibratedClassifierCV(model, method="isotonic").fit(calibration[COLUMNS], calibration["y"])
        return calibrated.predict_proba(new[COLUMNS])[:, 1].mean()

    def ours():
        return flow.fit(training, calibration).predict(new, "prob")[".pred_1"].mean()

    race("Fit, calibrate and predict, 200,000 x 20 each", {"": ours}, {"CalibratedClassifierCV": peer})


@benchmark
def stack_of_ridges():
    """scikit-learn's blend has no penalty to tune, so ours tries one penalty on one sample."""
    data, penalties = simulated(50_000, 1), np.geomspace(0.01, 10, 20)
    folds, flow = sf.vfold_cv(data, 5, seed=1), sf.workflow("y ~ .", sf.linear_reg(penalty=sf.tune(), mixture=0))

    def ours():
        tuned = sf.tune_grid(flow, folds, pd.DataFrame({"penalty": penalties}), sf.rmse, save_pred=True, verbose=False)
        blend = sf.stacks().add_candidates(tuned).blend_predictions(1e-6, metric=sf.rmse, times=1, seed=1)
        return blend.fit_members().predict(data)[".pred"]

    def peer():
        members = [(str(place), Ridge(each * len(data) / data["y"].std())) for place, each in enumerate(penalties)]
        stack = StackingRegressor(members, LinearRegression(positive=True), cv=pairs(folds))
        return stack.fit(data[COLUMNS], data["y"]).predict(data[COLUMNS])

    race("A stack of 20 ridges on 5 folds, 50,000 x 20", {"": ours}, {"StackingRegressor": peer})
