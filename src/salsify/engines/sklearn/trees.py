"""Decision trees, bagged trees and random forests with scikit-learn."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import frozen
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from salsify.core.arrays import Floats
from salsify.core.errors import counted
from salsify.design.design import Design
from salsify.engines.learnt import Learnt, fit_largest
from salsify.engines.matrices import columns_of, stacked
from salsify.engines.problems import Bagging, Cart, Forest
from salsify.engines.sklearn.estimator import Call, Estimator
from salsify.engines.sklearn.pruning import prune

_OF_A_TREE = {"max_depth": "tree_depth", "min_samples_split": "min_n", "ccp_alpha": "cost_complexity"}
_OF_A_FOREST = {"n_estimators": "trees", "max_features": "mtry", "min_samples_split": "min_n"}


@frozen(eq=False)
class Trees(Estimator):
    @property
    def trees(self) -> list[Any]:
        return [each.tree_ for each in getattr(self.model, "estimators_", [self.model])]

    def matrix(self, design: Design) -> Floats:
        largest = np.finfo(np.float32).max
        x = stacked(columns_of(design), "C", np.float32)
        return np.clip(x, -largest, largest, out=x)

    def importance(self) -> Floats:
        """The fall in the sum of squares, or in Gini impurity times rows, at a column's splits in the average tree."""
        falls = [t.compute_feature_importances(normalize=False) * t.weighted_n_node_samples[0] for t in self.trees]
        return np.asarray(np.mean(falls, axis=0))

    def report(self) -> str:
        trees = self.trees
        leaves, depth = np.mean([tree.n_leaves for tree in trees]), max(tree.max_depth for tree in trees)
        size = f"Leaves: {leaves:,.0f}{' on average' * (len(trees) > 1)}. Depth: {depth}"
        return f"{counted(len(trees), 'tree')}. {size}"


def _grown(call: Call, design: Design) -> Any:
    return call.fit(stacked(columns_of(design), "F", np.float32), design)


def _growth(problem: Cart) -> dict[str, Any]:
    # rpart's `minbucket` follows its `minsplit`.
    least = {"min_samples_split": max(problem.min_n, 2), "min_samples_leaf": max(round(problem.min_n / 3), 1)}
    return {"max_depth": problem.tree_depth, **least}


def cart_call(problem: Cart, **given: Any) -> Call:
    maker = DecisionTreeClassifier if problem.n_classes else DecisionTreeRegressor
    # The seed only breaks ties between splits, and a single tree should not be random.
    return Call(maker, _growth(problem) | {"random_state": 0}, given, _OF_A_TREE | {"random_state": ""})


def fit_cart(design: Design, problem: Cart, **given: Any) -> Learnt:
    return fit_many_cart(design, [problem], **given)[0]


def fit_many_cart(design: Design, problems: Sequence[Cart], **given: Any) -> list[Learnt]:
    """One tree is grown for every `cost_complexity`."""

    def pruned(grown: Any, problem: Cart) -> Learnt:
        prune(model := copy.copy(grown), problem.cost_complexity)
        return Trees(model)

    return fit_largest(problems, "cost_complexity", lambda p: _grown(cart_call(p, **given), design), pruned)


def _forest_call(problem: Bagging | Forest, ours: Mapping[str, Any], given: Mapping[str, Any], owners: Any) -> Call:
    maker = RandomForestClassifier if problem.n_classes else RandomForestRegressor
    return Call(maker, {**ours, "random_state": problem.seed}, given, owners)


def bagging_call(problem: Bagging, **given: Any) -> Call:
    ours = _growth(problem) | {"n_estimators": problem.times, "max_features": None}
    if problem.class_cost != 1:
        ours["class_weight"] = dict.fromkeys(range(problem.n_classes), 1.0) | {0: problem.class_cost}
    owners = _OF_A_TREE | {"n_estimators": "times", "class_weight": "class_cost", "oob_score": ""}
    return _forest_call(problem, ours, given, owners)


def fit_bagging(design: Design, problem: Bagging, **given: Any) -> Learnt:
    model = _grown(bagging_call(problem, **given), design)
    for each in model.estimators_:
        prune(each, problem.cost_complexity)
    return Trees(model)


def forest_call(problem: Forest, **given: Any) -> Call:
    min_n = max(problem.min_n or (10 if problem.n_classes else 5), 2)
    ours = {"n_estimators": problem.trees, "max_features": problem.mtry or "sqrt", "min_samples_split": min_n}
    return _forest_call(problem, ours, given, _OF_A_FOREST)


def fit_forest(design: Design, problem: Forest, **given: Any) -> Learnt:
    return Trees(_grown(forest_call(problem, **given), design))


def fit_many_forest(design: Design, problems: Sequence[Forest], **given: Any) -> list[Learnt]:
    """A forest's first trees are the smaller forest of the same seed, though not with its out-of-bag score."""
    if given.get("oob_score"):
        return [fit_forest(design, problem, **given) for problem in problems]

    def first_trees(forest: Any, problem: Forest) -> Learnt:
        model = copy.copy(forest).set_params(n_estimators=problem.trees)
        model.estimators_ = forest.estimators_[: problem.trees]
        return Trees(model)

    return fit_largest(problems, "trees", lambda p: _grown(forest_call(p, **given), design), first_trees)
