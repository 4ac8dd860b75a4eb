"""Support vector machines with scikit-learn's libsvm, in kernlab's terms."""

from typing import Any

import numpy as np
from attrs import frozen
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC, SVR

from salsify.core.errors import ConvergenceWarning, counted, warn
from salsify.design.design import Design
from salsify.engines.learnt import Answer, Learnt
from salsify.engines.matrices import columns_of, stacked
from salsify.engines.problems import Svm
from salsify.engines.sklearn.estimator import Call, Estimator

CALIBRATION_FOLDS = 3

_OWNERS = {"C": "cost", "epsilon": "margin", "kernel": "", "probability": "", "decision_function_shape": ""}
_BY_KERNEL = {
    "linear": {"gamma": "", "degree": "", "coef0": ""},
    "rbf": {"gamma": "rbf_sigma", "degree": "", "coef0": ""},
    "poly": {"gamma": "scale_factor", "degree": "degree"},
}


@frozen(eq=False)
class Machine(Estimator):
    """For classes, `model` is the calibration around the machine."""

    @property
    def machine(self) -> Any:
        is_calibrated = isinstance(self.model, CalibratedClassifierCV)
        return self.model.calibrated_classifiers_[0].estimator if is_calibrated else self.model

    def predict(self, design: Design) -> Answer:
        x = self.matrix(design)
        if self.machine is self.model:
            return Answer(self.model.predict(x))
        # As in kernlab, the class comes from the machine and not from the probabilities.
        if len(self.model.classes_) > 2:
            return Answer(self.model.predict_proba(x), self.machine.predict(x))
        # With two classes one pass over the support vectors gives both.
        margins = self.machine.decision_function(x)
        second = self.model.calibrated_classifiers_[0].calibrators[0].predict(margins)
        return Answer(np.stack([1 - second, second]).T, (margins > 0).astype(np.intp))

    def report(self) -> str:
        machine = self.machine
        sigma = f", rbf_sigma {machine.gamma:.4g}" * (machine.kernel == "rbf") if machine.gamma != "scale" else ""
        return f"{counted(len(machine.support_), 'support vector')}, with cost {machine.C:.4g}{sigma}"


def svm_call(problem: Svm, **given: Any) -> Call:
    kernel: dict[str, dict[str, Any]] = {
        "linear": {},
        "rbf": {"gamma": problem.rbf_sigma or "estimated from the data"},
        "poly": {"degree": problem.degree, "gamma": problem.scale_factor, "coef0": 1.0},
    }
    ours = {"kernel": problem.kernel, "C": problem.cost, **kernel[problem.kernel]}
    owners = _OWNERS | _BY_KERNEL[problem.kernel]
    if problem.n_classes:
        return Call(SVC, ours, given, owners)
    return Call(SVR, ours | {"epsilon": problem.margin}, given, owners)


def fit_svm(design: Design, problem: Svm, **given: Any) -> Learnt:
    call, x = svm_call(problem, **given), stacked(columns_of(design), "C")
    calibrated = None
    if problem.n_classes:
        calibrated = CalibratedClassifierCV(call.make(), cv=_folds(design, problem), ensemble=False)
    fit = Machine(call.fit(x, design, calibrated))
    if calibrated is not None:
        calibrated.set_params(cv=CALIBRATION_FOLDS)
    if fit.machine.fit_status_:
        warn("The sklearn engine stopped before the SVM had converged. Raise max_iter.", ConvergenceWarning)
    return fit


def _folds(design: Design, problem: Svm) -> list[Any]:
    """A class of one row cannot be held out, so then the calibration is on the training rows."""
    classes = np.asarray(design.outcome, dtype=np.intp)
    count = min(CALIBRATION_FOLDS, int(np.bincount(classes).min()))
    if count < 2:
        return [(np.arange(len(classes)),) * 2]
    return list(StratifiedKFold(count, shuffle=True, random_state=problem.seed).split(classes, classes))
