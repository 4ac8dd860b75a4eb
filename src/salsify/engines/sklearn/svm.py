"""Support vector machines with scikit-learn's libsvm, in kernlab's terms."""

from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC, SVR

from salsify.core.errors import ConvergenceWarning, warn
from salsify.core.random import Seed
from salsify.design.design import Design
from salsify.engines.learnt import Learnt
from salsify.engines.matrices import columns_of, stacked
from salsify.engines.problems import Svm
from salsify.engines.sklearn.estimator import EstimatorCall
from salsify.engines.sklearn.fitted_svm import CALIBRATION_FOLDS, FittedSvm

_OWNERS = {"C": "cost", "epsilon": "margin", "kernel": "", "probability": "", "decision_function_shape": ""}
_BY_KERNEL = {
    "linear": {"gamma": "", "degree": "", "coef0": ""},
    "rbf": {"gamma": "rbf_sigma", "degree": "", "coef0": ""},
    "poly": {"gamma": "scale_factor", "degree": "degree"},
}


def svm_call(problem: Svm, **given: Any) -> EstimatorCall:
    kernel: dict[str, dict[str, Any]] = {
        "linear": {},
        "rbf": {"gamma": problem.rbf_sigma or "estimated from the data"},
        "poly": {"degree": problem.degree, "gamma": problem.scale_factor, "coef0": 1.0},
    }
    ours = {"kernel": problem.kernel, "C": problem.cost, **kernel[problem.kernel]}
    owners = _OWNERS | _BY_KERNEL[problem.kernel]
    if problem.is_classification:
        return EstimatorCall(SVC, ours, given, owners)
    return EstimatorCall(SVR, ours | {"epsilon": problem.margin}, given, owners)


def fit_svm(design: Design, problem: Svm, **given: Any) -> Learnt:
    call = svm_call(problem, **given)
    model = call.make(problem)
    if problem.is_classification:
        model = CalibratedClassifierCV(model, cv=calibration_folds(design, problem.seed), ensemble=False)
    call.fit(model, stacked(columns_of(design), "C"), design)
    if (model.calibrated_classifiers_[0].estimator if problem.is_classification else model).fit_status_:
        warn("The sklearn engine stopped before the SVM had converged. Raise max_iter.", ConvergenceWarning)
    return FittedSvm.of(model, call.parameters)


def calibration_folds(design: Design, seed: Seed) -> list[Any]:
    """A class of one row cannot be held out, so then the calibration is on the training rows."""
    classes = np.asarray(design.outcome, dtype=np.intp)
    count = min(CALIBRATION_FOLDS, int(np.bincount(classes).min()))
    if count < 2:
        return [(np.arange(len(classes)),) * 2]
    return list(StratifiedKFold(count, shuffle=True, random_state=seed).split(classes, classes))
