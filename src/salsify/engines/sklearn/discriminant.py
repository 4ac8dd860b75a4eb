"""Linear and quadratic discriminant analysis with scikit-learn, on MASS's estimates of covariance."""

from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import DataError, SalsifyError, counted, listing
from salsify.design.design import Design
from salsify.engines.learnt import Learnt
from salsify.engines.matrices import columns_of, stacked
from salsify.engines.problems import Discriminant
from salsify.engines.sklearn.estimator import Call
from salsify.engines.sklearn.fitted_discriminant import FittedLda, FittedQda

# The columns come in moderate units, so a variance below this is rounding.
SINGULAR = 1e-12

_FIX = 'Drop some predictors, or use regularization_method="shrink_cov".'


def discriminant_call(problem: Discriminant, **given: Any) -> Call:
    shrinkage = "auto" if problem.regularization_method else problem.penalty
    owners = {"shrinkage": "regularization_method", "solver": "", "covariance_estimator": "", "n_components": ""}
    if problem.quadratic:
        ours: dict[str, Any] = {"tol": SINGULAR} | ({"solver": "eigen", "shrinkage": shrinkage} if shrinkage else {})
        return Call(QuadraticDiscriminantAnalysis, ours, given, owners)
    ours = {"solver": "lsqr", "shrinkage": shrinkage} if shrinkage else {}
    return Call(LinearDiscriminantAnalysis, ours, given, owners | {"shrinkage": "penalty"})


def fit_discriminant(design: Design, problem: Discriminant, **given: Any) -> Learnt:
    call, x = discriminant_call(problem, **given), stacked(columns_of(design), "C")
    classes = np.asarray(design.outcome, dtype=np.intp)
    counts, fitted = np.bincount(classes), FittedQda.of if problem.quadratic else FittedLda.of
    if problem.penalty or problem.regularization_method or given.get("reg_param"):
        return fitted(call.fit(call.make(problem), x, design), call.parameters)
    _check_spread(x, classes, counts, design.names, problem.quadratic)
    try:
        model = call.fit(call.make(problem), x, design)
    except SalsifyError as error:
        if "not full rank" not in error.found:
            raise
        raise DataError("Within one of the classes, some predictors are constant or collinear.", _FIX) from None
    (_unbias_each if problem.quadratic else _unbias_pooled)(model, x, classes, counts)
    return fitted(model, call.parameters)


def _unbias_pooled(model: Any, x: Floats, classes: Ints, counts: Ints) -> None:
    """MASS divides by the degrees of freedom. What the library divides by is measured, so as not to depend on it."""
    if not model.scalings_.size:
        return
    direction = model.scalings_[:, 0]
    residuals = x @ direction - (model.means_ @ direction)[classes]
    ratio, priors = (len(x) - len(counts)) / (residuals @ residuals), np.log(model.priors_)
    priors = np.diff(priors) if len(counts) == 2 else priors
    model.coef_, model.intercept_ = ratio * model.coef_, ratio * (model.intercept_ - priors) + priors
    model.scalings_ = model.scalings_ * np.sqrt(ratio)


def _unbias_each(model: Any, x: Floats, classes: Ints, counts: Ints) -> None:
    smallest = np.argmin(counts)
    divisor = ((x[classes == smallest] - model.means_[smallest]) ** 2).sum() / model.scalings_[smallest].sum()
    lost = np.rint(counts[smallest] - divisor)
    model.scalings_ = [each * (n - lost) / (n - 1) for each, n in zip(model.scalings_, counts, strict=True)]


def _check_spread(x: Floats, classes: Ints, counts: Ints, names: tuple[str, ...], quadratic: bool) -> None:
    if quadratic and counts.min() <= len(names):
        raise DataError(
            f"The smallest class has {counted(int(counts.min()), 'row')}, and a covariance of its own needs more "
            f"than the {counted(len(names), 'predictor')}.",
            _FIX,
        )
    if not any(np.ptp(column[:100]) or np.ptp(column) for column in x.T):
        raise DataError("No predictor varies.", "Add one that does, or use null_model().")
    # The library would leave out, in silence, a column that tells the classes apart on its own.
    anchors = np.zeros(len(counts), dtype=np.intp)
    anchors[classes] = np.arange(len(classes))
    suspects = np.flatnonzero((x[:100] == x[anchors[classes[:100]]]).all(axis=0) & (np.ptp(x[anchors], axis=0) > 0))
    if fixed := [names[place] for place in suspects if (x[:, place] == x[anchors, place][classes]).all()]:
        raise DataError(f"{listing(fixed, quote=False)} does not vary within any class.", "Take it out of the model.")
