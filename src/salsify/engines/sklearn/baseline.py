"""The model with no predictors, with scikit-learn's dummy estimators."""

from typing import Any

import numpy as np
from attrs import frozen
from sklearn.dummy import DummyClassifier, DummyRegressor

from salsify.core.arrays import Floats
from salsify.design.design import Design
from salsify.engines.learnt import Learnt
from salsify.engines.problems import Baseline
from salsify.engines.sklearn.estimator import Call, Estimator


@frozen(eq=False)
class Constant(Estimator):
    def matrix(self, design: Design) -> Floats:
        return np.empty((design.n_rows, 0))


def baseline_call(problem: Baseline, **given: Any) -> Call:
    if problem.n_classes:
        return Call(DummyClassifier, {}, given, {"strategy": "", "constant": "", "random_state": ""})
    return Call(DummyRegressor, {}, given)


def fit_baseline(design: Design, problem: Baseline, **given: Any) -> Learnt:
    return Constant(baseline_call(problem, **given).fit(np.empty((design.n_rows, 0)), design))
