"""Boosted trees with scikit-learn's histogram boosting, set up as xgboost is."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from attrs import evolve
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from salsify.core.arguments import is_number, refuse
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError
from salsify.design.design import Design
from salsify.engines.arguments import column_groups
from salsify.engines.learnt import fit_largest
from salsify.engines.matrices import stacked
from salsify.engines.problems import Boosting
from salsify.engines.sklearn.estimator import EstimatorCall
from salsify.engines.sklearn.fitted_boosting import MOST_BINS, FittedBoosting
from salsify.engines.trees.factors import GrowingColumn, growing_columns, on_predictors
from salsify.engines.trees.precision import outcome_shift

# Gradients are in single precision, which holds the squares of outcomes of these sizes.
SAFE_SCALES = (1e-15, 1e15)

_GROUP_SIZES = {"no_interactions": 1, "pairwise": 2}
_OWNERS = {
    "max_iter": "trees",
    "max_depth": "tree_depth",
    "learning_rate": "learn_rate",
    "min_samples_leaf": "min_n",
    "max_features": "mtry",
    "early_stopping": "stop_iter",
    "n_iter_no_change": "stop_iter",
    "validation_fraction": "validation",
}


def boosting_call(problem: Boosting, **given: Any) -> EstimatorCall:
    ours: dict[str, Any] = {
        "max_iter": problem.trees,
        "max_depth": problem.tree_depth,
        "learning_rate": problem.learn_rate,
        "min_samples_leaf": problem.min_n,
        "max_leaf_nodes": None,
        "l2_regularization": 1.0,
        "early_stopping": problem.stop_iter is not None,
        "random_state": problem.seed,
    }
    if problem.stop_iter is not None:
        # Its usual tolerance is in the units of the loss.
        ours |= {"n_iter_no_change": problem.stop_iter, "validation_fraction": problem.validation or None, "tol": 0}
    if problem.mtry is not None:
        ours["max_features"] = problem.mtry / len(problem.n_levels) if problem.n_levels else "mtry / predictors"
    if not isinstance(given.get("loss", ""), str):
        raise refuse("loss", given["loss"], "the name of one of scikit-learn's losses")
    if given.get("quantile") is not None and given.get("loss") != "quantile":
        raise ArgumentError("`quantile` is for loss='quantile'.", "Set that too, or leave it out.")
    maker = HistGradientBoostingClassifier if problem.is_classification else HistGradientBoostingRegressor
    return EstimatorCall(maker, ours, given, _OWNERS)


def fit_boosting(design: Design, problem: Boosting, **given: Any) -> FittedBoosting:
    call, n_bins = boosting_call(problem, **given), given.get("max_bins")
    columns = growing_columns(design, problem, n_bins if isinstance(n_bins, int) else MOST_BINS)
    recoded, unit = _for_columns(call, design, problem, columns), 1.0
    if not problem.is_classification:
        unit = _outcome_unit(np.asarray(design.outcome), given.get("loss"))
        design = evolve(design, outcome=np.asarray(design.outcome) / unit)
    if given.get("loss") == "poisson":
        recoded |= {name: given[name] / unit for name in ("l2_regularization", "tol") if is_number(given.get(name))}
    model = call.fit(call.make(problem, **recoded), stacked([column.values for column in columns], "F"), design)

    fit = FittedBoosting.of(model, call.parameters)
    fit = evolve(fit, trees=on_predictors(fit.trees, columns, problem.n_levels)).times(unit)
    if problem.stop_iter is None:
        return fit
    scores = model.validation_score_ if problem.validation else model.train_score_
    return fit.first(int(np.argmax(scores[1:])) + 1)


def _for_columns(
    call: EstimatorCall, design: Design, problem: Boosting, columns: list[GrowingColumn]
) -> dict[str, Any]:
    """The arguments that speak of predictors, for the columns that stand for them."""
    sources = np.array([column.source for column in columns])
    factors = [place for place, column in enumerate(columns) if column.is_categorical]
    recoded: dict[str, Any] = {"categorical_features": factors or None}
    if problem.mtry is not None:
        # It rounds the share up to a count.
        recoded["max_features"] = (max(problem.mtry * len(columns) // design.n_columns, 1) - 0.5) / len(columns)
    if (signs := call.monotone_signs(design, problem)) is not None:
        recoded["monotonic_cst"] = signs[sources]
    if (groups := call.given.get("interaction_cst")) is not None:
        if isinstance(groups, str) and groups in _GROUP_SIZES:
            groups = list(combinations(range(design.n_columns), _GROUP_SIZES[groups]))
        recoded["interaction_cst"] = column_groups("interaction_cst", groups, design.names, sources)
    return recoded


def _outcome_unit(y: Floats, loss: object) -> float:
    """The Poisson loss weighs its curvature against constants that suit counts, so rates are brought to a mean of 1."""
    if loss == "poisson" and np.any(y % 1) and y.mean() > 0:
        return float(y.mean())
    scale = outcome_shift(y).scale
    return 1.0 if SAFE_SCALES[0] < scale < SAFE_SCALES[1] else scale


def fit_many_boosting(design: Design, problems: Sequence[Boosting], **given: Any) -> list[FittedBoosting]:
    if any(problem.stop_iter for problem in problems):
        return [fit_boosting(design, problem, **given) for problem in problems]
    return fit_largest(problems, "trees", lambda p: fit_boosting(design, p, **given), lambda fit, p: fit.first(p.trees))
