"""Boosted trees with scikit-learn's histogram boosting, set up as xgboost is."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import frozen
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from salsify.core.arrays import Floats
from salsify.core.errors import counted
from salsify.design.design import Design
from salsify.engines.learnt import Learnt, fit_largest
from salsify.engines.matrices import columns_of, stacked
from salsify.engines.problems import Boosting
from salsify.engines.sklearn.estimator import Call, Estimator

MOST_BINS = 255

_OWNERS = {
    "max_iter": "trees",
    "max_depth": "tree_depth",
    "learning_rate": "learn_rate",
    "min_samples_leaf": "min_n",
    "max_features": "mtry",
    "early_stopping": "stop_iter",
    "n_iter_no_change": "stop_iter",
    "validation_fraction": "validation",
    "categorical_features": "",
}


@frozen(eq=False)
class Boosted(Estimator):
    """The library has no public view of its trees, so these methods read `_predictors`, a list for each round."""

    def importance(self) -> Floats:
        """Each column's share of the gain of all splits."""
        nodes = np.concatenate([tree.nodes for trees in self.model._predictors for tree in trees])
        splits = nodes[nodes["is_leaf"] == 0]
        gains = np.bincount(splits["feature_idx"], splits["gain"], self.model.n_features_in_).astype(np.float64)
        if self.model.is_categorical_ is not None:
            # The trees number the factors first.
            gains[np.argsort(~self.model.is_categorical_, kind="stable")] = gains.copy()
        return np.asarray(gains / (gains.sum() or 1))

    def report(self) -> str:
        return f"{counted(self.model.n_iter_, 'round')} of boosting"

    def first(self, rounds: int) -> "Boosted":
        model = copy.copy(self.model).set_params(max_iter=rounds)
        model._predictors = self.model._predictors[:rounds]
        return Boosted(model)


def boosting_call(problem: Boosting, **given: Any) -> Call:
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
        ours |= {"n_iter_no_change": problem.stop_iter, "validation_fraction": problem.validation or None}
    if problem.mtry is not None:
        # It rounds the share up to a count.
        ours["max_features"] = (problem.mtry - 0.5) / len(problem.n_levels) if problem.n_levels else "mtry / predictors"
    bins = given["max_bins"] if isinstance(given.get("max_bins"), int) else MOST_BINS
    if factors := [at for at, count in enumerate(problem.n_levels) if 2 < count <= bins and at not in problem.ordered]:
        ours["categorical_features"] = factors
    maker = HistGradientBoostingClassifier if problem.n_classes else HistGradientBoostingRegressor
    return Call(maker, ours, given, _OWNERS)


def fit_boosting(design: Design, problem: Boosting, **given: Any) -> Boosted:
    # It cannot bin a column that has no value at all.
    columns = [np.zeros(len(c)) if np.isnan(c[0]) and np.isnan(c).all() else c for c in columns_of(design)]
    fit = Boosted(boosting_call(problem, **given).fit(stacked(columns, "F"), design))
    if problem.stop_iter is None:
        return fit
    scores = fit.model.validation_score_ if problem.validation else fit.model.train_score_
    return fit.first(int(np.argmax(scores[1:])) + 1)


def fit_many_boosting(design: Design, problems: Sequence[Boosting], **given: Any) -> list[Learnt]:
    if any(problem.stop_iter for problem in problems):
        return [fit_boosting(design, problem, **given) for problem in problems]
    return fit_largest(problems, "trees", lambda p: fit_boosting(design, p, **given), lambda fit, p: fit.first(p.trees))
