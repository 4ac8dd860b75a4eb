"""Linear and quadratic discriminant analysis with scikit-learn, on MASS's estimates of covariance."""

from typing import Any

import numpy as np
from attrs import evolve
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import DataError, SalsifyError, counted, listing
from salsify.core.memory import require_memory
from salsify.design.design import Design
from salsify.engines.learnt import Learnt
from salsify.engines.matrices import CELLS_IN_CACHE, columns_of, stacked
from salsify.engines.problems import Discriminant
from salsify.engines.sklearn.estimator import EstimatorCall
from salsify.engines.sklearn.fitted_discriminant import FittedLda, FittedQda

# The columns come in moderate units, so a variance below this is rounding.
SINGULAR = 1e-12

# The library's decompositions hold about this many copies of the data, and this many square matrices.
ROW_COPIES, SQUARE_COPIES = 7, 5
# With this many rows for each column, summing them up first is quicker than the library's decomposition.
TALL = 20
# Most checks of a column are settled by so many rows.
FIRST_ROWS = 100

_FIX = 'Drop some predictors, or use regularization_method="shrink_cov".'


def discriminant_call(problem: Discriminant, **given: Any) -> EstimatorCall:
    shrinkage = "auto" if problem.regularization_method else problem.penalty
    owners = {"shrinkage": "regularization_method", "solver": "", "covariance_estimator": "", "n_components": ""}
    if problem.quadratic:
        ours: dict[str, Any] = {"tol": SINGULAR} | ({"solver": "eigen", "shrinkage": shrinkage} if shrinkage else {})
        return EstimatorCall(QuadraticDiscriminantAnalysis, ours, given, owners)
    ours = {"solver": "lsqr", "shrinkage": shrinkage} if shrinkage else {}
    return EstimatorCall(LinearDiscriminantAnalysis, ours, given, owners | {"shrinkage": "penalty"})


def fit_discriminant(design: Design, problem: Discriminant, **given: Any) -> Learnt:
    require_memory(
        design.n_columns * (ROW_COPIES * design.n_rows + (problem.n_classes + SQUARE_COPIES) * design.n_columns),
        f"A discriminant of {design.n_rows:,} rows by {design.n_columns:,} columns",
        "Leave out identifiers, and pool rare levels with step_other().",
    )
    call, columns = discriminant_call(problem, **given), columns_of(design)
    classes, fitted = np.asarray(design.outcome, dtype=np.intp), FittedQda.of if problem.quadratic else FittedLda.of
    model, counts = call.make(problem), np.bincount(classes)
    if problem.penalty or problem.regularization_method or given.get("reg_param"):
        return fitted(call.fit(model, stacked(columns, "C"), design), call.parameters)

    # One row of each class.
    anchors = np.zeros(len(counts), dtype=np.intp)
    anchors[classes] = np.arange(len(classes))
    _check_spread(columns, classes, anchors, design.names, problem.quadratic)
    if problem.quadratic or given.get("store_covariance") or design.n_rows < TALL * design.n_columns:
        x = stacked(columns, "C")
    else:
        x, classes = _equivalent_rows(columns, classes, anchors)
        if given.get("priors") is None:
            model.set_params(priors=counts / counts.sum())
    try:
        call.fit(model, x, evolve(design, outcome=classes))
    except SalsifyError as error:
        if "not full rank" not in error.found:
            raise
        raise DataError("Within one of the classes, some predictors are constant or collinear.", _FIX) from None
    (_unbias_each if problem.quadratic else _unbias_pooled)(model, x, classes, counts)
    return fitted(model, call.parameters)


def _equivalent_rows(columns: list[Floats], classes: Ints, anchors: Ints) -> tuple[Floats, Ints]:
    """A few rows, and their classes, with the data's class means and pooled scatter, which are all that LDA reads.

    They are the means, and the first mean plus and minus each row of a square root of half the scatter.
    """
    origins, counts = np.array([column[anchors] for column in columns]), np.bincount(classes)
    size = max(CELLS_IN_CACHE // len(columns), 256)

    sums, scatter = np.zeros_like(origins), np.zeros((len(columns), len(columns)))
    for start in range(0, len(classes), size):
        codes = classes[start : start + size]
        block = np.array([column[start : start + size] for column in columns]) - origins.take(codes, axis=1)
        sums += [np.bincount(codes, row, len(counts)) for row in block]
        scatter += block @ block.T
    scatter -= (sums / counts) @ sums.T
    means, spreads = (origins + sums / counts).T, np.sqrt(np.maximum(np.diag(scatter), 0))
    units = np.where(spreads > 0, spreads, 1)
    values, vectors = np.linalg.eigh(scatter / np.outer(units, units))
    root = (vectors * np.sqrt(np.maximum(values, 0) / 2)).T * spreads
    codes = np.append(np.arange(len(means)), np.zeros(2 * len(root), dtype=np.intp))
    return np.vstack([means, means[0] + root, means[0] - root]), codes


def _unbias_pooled(model: Any, x: Floats, classes: Ints, counts: Ints) -> None:
    """MASS divides by the degrees of freedom. What the library divides by is measured, so as not to depend on it."""
    if not model.scalings_.size:
        return
    direction = model.scalings_[:, 0]
    residuals = x @ direction - (model.means_ @ direction)[classes]
    ratio, priors = (counts.sum() - len(counts)) / (residuals @ residuals), np.log(model.priors_)
    priors = np.diff(priors) if len(counts) == 2 else priors
    model.coef_, model.intercept_ = ratio * model.coef_, ratio * (model.intercept_ - priors) + priors
    model.scalings_ = model.scalings_ * np.sqrt(ratio)


def _unbias_each(model: Any, x: Floats, classes: Ints, counts: Ints) -> None:
    smallest = np.argmin(counts)
    divisor = ((x[classes == smallest] - model.means_[smallest]) ** 2).sum() / model.scalings_[smallest].sum()
    lost = np.rint(counts[smallest] - divisor)
    model.scalings_ = [each * (n - lost) / (n - 1) for each, n in zip(model.scalings_, counts, strict=True)]


def _check_spread(columns: list[Floats], classes: Ints, anchors: Ints, names: tuple[str, ...], quadratic: bool) -> None:
    if quadratic and (smallest := int(np.bincount(classes).min())) <= len(names):
        raise DataError(
            f"The smallest class has {counted(smallest, 'row')}, and a covariance of its own needs more "
            f"than the {counted(len(names), 'predictor')}.",
            _FIX,
        )
    if not any(np.ptp(column[:FIRST_ROWS]) or np.ptp(column) for column in columns):
        raise DataError("No predictor varies.", "Add one that does, or use null_model().")

    def is_set_by_class(column: Floats) -> bool:
        values, parts = column[anchors], (slice(FIRST_ROWS), slice(None))
        return bool(np.ptp(values)) and all((column[rows] == values[classes[rows]]).all() for rows in parts)

    # The library would leave out, in silence, a column that tells the classes apart on its own.
    if fixed := [name for name, column in zip(names, columns, strict=True) if is_set_by_class(column)]:
        raise DataError(f"{listing(fixed, quote=False)} does not vary within any class.", "Take it out of the model.")
