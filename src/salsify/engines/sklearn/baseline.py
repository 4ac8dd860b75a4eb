"""The model with no predictors, with scikit-learn's dummy estimators."""

from typing import Any, Self

import numpy as np
from attrs import frozen
from sklearn.dummy import DummyClassifier, DummyRegressor

from salsify.core.arrays import Floats
from salsify.design.design import Design
from salsify.engines.learnt import Answer, Labels, Learnt
from salsify.engines.problems import Baseline
from salsify.engines.sklearn.estimator import EstimatorCall, blank, restore


@frozen(eq=False)
class FittedBaseline(Learnt):
    """`values` is one number, or the share of each class."""

    values: Floats
    parameters: dict[str, Any]

    @classmethod
    def of(cls, model: Any, parameters: dict[str, Any]) -> Self:
        return cls(model.class_prior_ if hasattr(model, "classes_") else model.constant_[0].astype(float), parameters)

    def predict(self, design: Design) -> Answer:
        repeated = np.tile(self.values, (design.n_rows, 1))
        return Answer(repeated if len(self.values) > 1 else repeated[:, 0])

    def printout(self, labels: Labels) -> str:
        if labels.classes:
            return f"Probabilities in every row: {labels.by_class(self.values)}"
        return f"Prediction in every row: {labels.target.undo(self.values)[0]:.6g}"

    def engine_object(self, labels: Labels) -> object:
        if labels.classes:
            return restore(blank(DummyClassifier(), labels), {}, class_prior_=self.values[labels.class_order])
        return restore(blank(DummyRegressor(), labels), self.parameters, constant_=np.array([self.values]))


def baseline_call(problem: Baseline, **given: Any) -> EstimatorCall:
    if problem.is_classification:
        return EstimatorCall(DummyClassifier, {}, given, {"strategy": "", "constant": "", "random_state": ""})
    return EstimatorCall(DummyRegressor, {}, given)


def fit_baseline(design: Design, problem: Baseline, **given: Any) -> Learnt:
    call = baseline_call(problem, **given)
    return FittedBaseline.of(call.fit(call.make(problem), np.empty((design.n_rows, 0)), design), call.parameters)
