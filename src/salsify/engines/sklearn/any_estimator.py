"""The user's own estimator, on a frame of their columns and on their outcome's own values."""

from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV

from salsify.core.arrays import Array, Floats, Ints
from salsify.design.design import Design
from salsify.engines.learnt import Answer, Learnt
from salsify.engines.matrices import DENSE_COPIES, spelt_out, spelt_out_names, stacked
from salsify.engines.passing import calling
from salsify.engines.problems import AnyEstimator
from salsify.engines.sklearn.fitted_svm import CALIBRATION_FOLDS
from salsify.engines.sklearn.svm import calibration_folds


@frozen(eq=False)
class FittedEstimator(Learnt):
    """An estimator, with what it was given.

    Attributes:
        model: The estimator, or the calibration around a classifier that has no probabilities of its own.
        is_calibrated: Whether it is the second.
        names: Its columns.
        n_levels: For each predictor, the number of its indicators, or 0.
        sources: For each column, its predictor.
        classes: What it was given for each class code.
    """

    model: Any
    is_calibrated: bool
    names: list[str]
    n_levels: tuple[int, ...]
    sources: Ints
    classes: Array

    @property
    def native(self) -> Any:
        return self.model.calibrated_classifiers_[0].estimator if self.is_calibrated else self.model

    def predict(self, design: Design) -> Answer:
        x = _frame(spelt_out(design, self.n_levels, copies=DENSE_COPIES)[0], self.names)
        with calling("sklearn", {}, action="predict"):
            predicted = np.ravel(self.native.predict(x))
            if not len(self.classes):
                return Answer(predicted.astype(np.float64))
            shares = np.asarray(self.model.predict_proba(x), dtype=np.float64)
        order = pd.Index(self.model.classes_).get_indexer(pd.Index(self.classes))
        return Answer(shares[:, order], pd.Index(self.classes).get_indexer(pd.Index(predicted)))

    def importance(self) -> Floats | None:
        values = getattr(self.native, "feature_importances_", None)
        return None if values is None else np.asarray(np.bincount(self.sources, values), dtype=np.float64)

    def report(self) -> str:
        return repr(self.native)


def _frame(columns: list[Floats], names: list[str]) -> pd.DataFrame:
    return pd.DataFrame(stacked(columns, "F"), columns=names, copy=False)


def estimator_call(problem: AnyEstimator) -> str:
    return f"{problem.estimator!r}.fit(X, y)"


def fit_estimator(design: Design, problem: AnyEstimator) -> FittedEstimator:
    model, (columns, sources) = clone(problem.estimator), spelt_out(design, problem.n_levels, copies=DENSE_COPIES)
    # With no seed of its own it would draw from NumPy's global state, which is the user's.
    unseeded = [name for name, value in model.get_params().items() if name.endswith("random_state") and value is None]
    model.set_params(**dict.fromkeys(unseeded, problem.seed))
    names = spelt_out_names(design.names, {place: own for place, own in enumerate(problem.levels) if own})
    y, classes = np.asarray(design.outcome), pd.Series(problem.classes).to_numpy()
    if type(model).__module__.startswith("xgboost"):
        # It takes classes only as 0, 1 and so on.
        classes = np.arange(len(classes))
    is_calibrated = problem.is_classification and not hasattr(model, "predict_proba")
    if is_calibrated:
        model = CalibratedClassifierCV(model, cv=calibration_folds(design, 0), ensemble=False)
    with calling("sklearn", {}):
        weights = {} if design.weights is None else {"sample_weight": design.weights}
        model.fit(_frame(columns, names), classes[y.astype(np.intp)] if problem.is_classification else y, **weights)
    if is_calibrated:
        # The folds have a number for each row.
        model.set_params(cv=CALIBRATION_FOLDS)
    return FittedEstimator(model, is_calibrated, names, problem.n_levels, sources, classes)
