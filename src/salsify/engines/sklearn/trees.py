"""Decision trees, bagged trees and random forests with scikit-learn."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from salsify.core.arguments import is_number
from salsify.core.arrays import Ints
from salsify.core.errors import ArgumentError
from salsify.core.random import settled_seed
from salsify.design.design import Design
from salsify.engines.learnt import fit_largest
from salsify.engines.matrices import columns_of, stacked
from salsify.engines.moments import Shift
from salsify.engines.problems import Bagging, Cart, Forest, Learning
from salsify.engines.sklearn.estimator import EstimatorCall
from salsify.engines.sklearn.fitted_trees import FittedTrees, impurity_unit
from salsify.engines.trees.out_of_bag import out_of_bag_statistics, permutation_importance
from salsify.engines.trees.precision import Spacing, double_thresholds, outcome_shift, tied_share

_OF_A_TREE = {"max_depth": "tree_depth", "min_samples_split": "min_n", "ccp_alpha": "cost_complexity"}
_OF_A_FOREST = {"n_estimators": "trees", "max_features": "mtry", "min_samples_split": "min_n"}


def _grown(call: EstimatorCall, design: Design, problem: Learning) -> tuple[FittedTrees, Any]:
    """The trees on the design's own values, and the library's model, which worked in single precision."""
    columns, spacings, parameters = columns_of(design), {}, call.parameters
    for place, column in enumerate(columns):
        if not problem.n_levels[place] and tied_share(column):
            spacings[place], columns[place] = Spacing.learn(column)
    shift, recoded = Shift(), {"monotonic_cst": call.monotone_signs(design, problem)}
    if not problem.is_classification:
        shift = outcome_shift(np.asarray(design.outcome), may_center=parameters.get("criterion") != "poisson")
        design = evolve(design, outcome=shift.apply(np.asarray(design.outcome)))
        recoded |= _in_working_units(parameters, shift)
    model = call.fit(call.make(problem, **recoded), stacked(columns, "F", np.float32), design)
    fit = FittedTrees.of(model, parameters).before_shift(shift)

    # As in rpart, a value that is exactly on the cut goes with those above it.
    trees, goes_left = fit.trees, not isinstance(problem, Cart)
    threshold = double_thresholds(trees.threshold, on_cut_goes_left=goes_left)
    for place, spacing in spacings.items():
        nodes = np.flatnonzero(trees.column == place)
        threshold[nodes] = spacing.thresholds(trees.threshold[nodes], on_cut_goes_left=goes_left)
    return evolve(fit, trees=evolve(trees, threshold=threshold)), model


def _in_working_units(parameters: dict[str, Any], shift: Shift) -> dict[str, Any]:
    """The arguments that are in the outcome's units."""
    unit, names = impurity_unit(parameters, shift), ("min_impurity_decrease", "ccp_alpha")
    recoded = {name: parameters[name] / unit for name in names if is_number(parameters.get(name))}
    if callable(score := parameters.get("oob_score")):
        recoded["oob_score"] = lambda truth, estimate: score(shift.undo(truth), shift.undo(estimate))
    return recoded


def _growth(problem: Cart) -> dict[str, Any]:
    # rpart's `minbucket` follows its `minsplit`.
    least = {"min_samples_split": max(problem.min_n, 2), "min_samples_leaf": max(round(problem.min_n / 3), 1)}
    return {"max_depth": problem.tree_depth, **least}


def cart_call(problem: Cart, **given: Any) -> EstimatorCall:
    maker = DecisionTreeClassifier if problem.is_classification else DecisionTreeRegressor
    # The seed only breaks ties between splits, and a single tree should not be random.
    return EstimatorCall(maker, _growth(problem) | {"random_state": 0}, given, _OF_A_TREE | {"random_state": ""})


def fit_cart(design: Design, problem: Cart, **given: Any) -> FittedTrees:
    return fit_many_cart(design, [problem], **given)[0]


def fit_many_cart(design: Design, problems: Sequence[Cart], **given: Any) -> list[FittedTrees]:
    """One tree is grown for every `cost_complexity`."""

    return fit_largest(
        problems,
        "cost_complexity",
        lambda problem: _grown(cart_call(problem, **given), design, problem)[0],
        lambda grown, problem: grown.pruned(problem.cost_complexity),
    )


def _forest_call(
    problem: Bagging | Forest, ours: Mapping[str, Any], given: Mapping[str, Any], owners: Any
) -> EstimatorCall:
    maker = RandomForestClassifier if problem.is_classification else RandomForestRegressor
    return EstimatorCall(maker, {**ours, "random_state": problem.seed}, given, owners)


def bagging_call(problem: Bagging, **given: Any) -> EstimatorCall:
    ours = _growth(problem) | {"n_estimators": problem.times, "max_features": None}
    if problem.class_cost != 1:
        ours["class_weight"] = {problem.classes[0] if problem.classes else "the first class": problem.class_cost}
    owners = _OF_A_TREE | {"n_estimators": "times", "class_weight": "class_cost", "oob_score": ""}
    return _forest_call(problem, ours, given, owners)


def fit_bagging(design: Design, problem: Bagging, **given: Any) -> FittedTrees:
    return _grown(bagging_call(problem, **given), design, problem)[0].pruned(problem.cost_complexity)


def forest_call(problem: Forest, **given: Any) -> EstimatorCall:
    min_n = max(problem.min_n or (10 if problem.is_classification else 5), 2)
    ours = {"n_estimators": problem.trees, "max_features": problem.mtry or "sqrt", "min_samples_split": min_n}
    return _forest_call(problem, ours, given, _OF_A_FOREST)


def grow_forest(design: Design, problem: Forest, **given: Any) -> FittedTrees:
    """The trees alone, with nothing measured out of bag."""
    return _grown(forest_call(problem, **given), design, problem)[0]


def fit_forest(design: Design, problem: Forest, **given: Any) -> FittedTrees:
    fit, model = _grown(forest_call(problem, **given), design, problem)
    if not model.bootstrap:
        if problem.importance == "permutation":
            raise ArgumentError("Importance by permutation needs rows that are out of bag.", "Leave bootstrap on.")
        return evolve(fit, measure=problem.importance)

    def sample(number: int) -> Ints:
        # The whole forest would draw every tree's rows at once.
        alone = copy.copy(model)
        alone.estimators_ = model.estimators_[number : number + 1]
        return np.asarray(alone.estimators_samples_[0])

    data = (fit.trees, np.array(columns_of(design), dtype=np.float64), np.asarray(design.outcome), sample)
    rises = permutation_importance(*data, settled_seed(problem.seed)) if problem.importance == "permutation" else None
    return evolve(fit, out_of_bag=out_of_bag_statistics(*data), measure=problem.importance, by_permutation=rises)


def fit_many_forest(design: Design, problems: Sequence[Forest], **given: Any) -> list[FittedTrees]:
    """A forest's first trees are the smaller forest of the same seed, though not with what is measured out of bag."""
    if given.get("oob_score") or problems[0].importance == "permutation":
        return [fit_forest(design, problem, **given) for problem in problems]
    return fit_largest(problems, "trees", lambda p: fit_forest(design, p, **given), lambda fit, p: fit.first(p.trees))
