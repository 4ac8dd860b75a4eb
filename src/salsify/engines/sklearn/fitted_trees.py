"""A fitted tree or forest: scikit-learn's arrays in ours, and back."""

import copy
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from attrs import evolve, field, frozen
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from salsify.core.arrays import Floats
from salsify.core.errors import counted
from salsify.design.design import Design
from salsify.engines.learnt import Answer, Labels, Learnt
from salsify.engines.matrices import columns_of
from salsify.engines.moments import Shift
from salsify.engines.sklearn.estimator import blank, restore
from salsify.engines.trees.arrays import NONE, TreeArrays
from salsify.engines.trees.printing import TreeNode, nodes_of, tree_text
from salsify.engines.trees.pruning import prune

# What scikit-learn gives a leaf for its column and its threshold.
UNDEFINED = -2

_STATISTICS = ("impurity", "n_node_samples", "weighted_n_node_samples")
_OUT_OF_BAG = {
    "oob.mse": "Out-of-bag mean squared error",
    "oob.r.squared": "Out-of-bag R squared",
    "oob.brier": "Out-of-bag Brier score",
    "oob.accuracy": "Out-of-bag accuracy",
}
_FOR_EACH_ROW = ("oob_prediction_", "oob_decision_function_", "_sample_weight")
_OF_THE_BOOTSTRAP = ("oob_score_", "_n_samples", "_n_samples_bootstrap", *_FOR_EACH_ROW)


def impurity_unit(parameters: dict[str, Any], shift: Shift) -> float:
    """What a regression tree's impurity is divided by, when its outcome is shifted."""
    return shift.scale if parameters.get("criterion") in ("poisson", "absolute_error") else shift.scale * shift.scale


@frozen(eq=False)
class FittedTrees(Learnt):
    """The average of trees.

    Attributes:
        trees: Their values are means, or the share of each class.
        parameters: The estimator's arguments. A single tree has no "n_estimators".
        seeds: Each tree's own, which drew its sample.
        bootstrap: A forest's attributes that speak of its samples, such as `oob_score_`.
        out_of_bag: A forest's errors on the rows that each tree was not grown on.
        measure: The kind of importance that it reports.
        by_permutation: That importance, if it is by permutation.
    """

    trees: TreeArrays
    parameters: dict[str, Any]
    seeds: tuple[int, ...]
    bootstrap: dict[str, Any]
    out_of_bag: dict[str, float] = field(factory=dict)
    measure: str = "impurity"
    by_permutation: Floats | None = None

    @classmethod
    def of(cls, model: Any, parameters: dict[str, Any]) -> Self:
        """The thresholds are still those of single precision."""
        members = getattr(model, "estimators_", [model])

        def gathered(name: str) -> Any:
            return np.concatenate([getattr(member.tree_, name) for member in members])

        trees = TreeArrays.joined(
            model.n_features_in_,
            [member.tree_.node_count for member in members],
            *map(gathered, ("children_left", "children_right", "feature")),
            threshold=gathered("threshold"),
            missing_left=gathered("missing_go_to_left").astype(bool),
            values=np.ascontiguousarray(gathered("value")[:, 0]),
            statistics={name: gathered(name) for name in _STATISTICS},
        )
        bootstrap = {name: value for name in _OF_THE_BOOTSTRAP if (value := getattr(model, name, None)) is not None}
        return cls(trees, parameters, tuple(member.random_state for member in members), bootstrap)

    def before_shift(self, shift: Shift) -> Self:
        """The fit for the outcome as it was before `shift` was applied."""
        if shift == Shift():
            return self
        impurity = self.trees.statistics["impurity"] * impurity_unit(self.parameters, shift)
        statistics, bootstrap = self.trees.statistics | {"impurity": impurity}, dict(self.bootstrap)
        if "oob_prediction_" in bootstrap:
            bootstrap["oob_prediction_"] = shift.undo(bootstrap["oob_prediction_"])
        trees = evolve(self.trees, values=shift.undo(self.trees.values), statistics=statistics)
        return evolve(self, trees=trees, bootstrap=bootstrap)

    def errors(self) -> Floats:
        """Each node's sum of squares, or its weight outside its largest class."""
        values, statistics = self.trees.values, self.trees.statistics
        share = np.maximum(statistics["impurity"], 0) if values.shape[1] == 1 else 1 - values.max(axis=1)
        return np.asarray(share * statistics["weighted_n_node_samples"])

    def pruned(self, cost_complexity: float) -> Self:
        return evolve(self, trees=prune(self.trees, self.errors(), cost_complexity))

    def first(self, n_trees: int) -> Self:
        parameters = self.parameters | {"n_estimators": n_trees}
        out_of_bag = self.out_of_bag if n_trees == len(self.seeds) else {}
        trees, seeds = self.trees.first(n_trees), self.seeds[:n_trees]
        return evolve(self, trees=trees, parameters=parameters, seeds=seeds, out_of_bag=out_of_bag)

    def predict(self, design: Design) -> Answer:
        n_outputs = self.trees.values.shape[1]
        means = self.trees.totals(columns_of(design), n_outputs) / len(self.trees.roots)
        return Answer(means if n_outputs > 1 else means[:, 0])

    def importance(self) -> Floats | None:
        """The fall in the sum of squares, or in Gini impurity times rows, at a column's splits in the average tree."""
        if self.measure != "impurity":
            return self.by_permutation
        trees, splits = self.trees, self.trees.is_split
        impurity = trees.statistics["impurity"] * trees.statistics["weighted_n_node_samples"]
        falls = impurity[splits] - impurity[trees.children[splits]].sum(axis=1)
        return np.bincount(trees.column[splits], falls, trees.n_columns) / len(trees.roots)

    def report(self) -> str:
        n_trees = len(self.trees.roots)
        leaves = f"{np.count_nonzero(~self.trees.is_split) / n_trees:,.0f}{' on average' if n_trees > 1 else ''}"
        return f"{counted(n_trees, 'tree')}. Leaves: {leaves}. Depth: {len(self.trees.layers())}"

    def printout(self, labels: Labels) -> str:
        lines = [self.report(), *(f"{_OUT_OF_BAG[name]}: {value:.4g}" for name, value in self.out_of_bag.items())]
        if nodes := self.tree_nodes(labels):
            lines += ["", tree_text(nodes, len(self.trees.column), labels)]
        return "\n".join(lines)

    def glance(self) -> dict[str, float]:
        return self.out_of_bag

    def tree_nodes(self, labels: Labels) -> Iterator[TreeNode] | None:
        if "n_estimators" in self.parameters:
            return None
        fit = self.before_shift(labels.target)
        return nodes_of(fit.trees.before_shifts(labels.shifts), fit.errors(), labels)

    def without_rows(self) -> Self:
        return evolve(self, bootstrap={name: v for name, v in self.bootstrap.items() if name not in _FOR_EACH_ROW})

    def engine_object(self, labels: Labels) -> BaseEstimator:
        fit = self.before_shift(labels.target)
        trees = fit.trees.before_shifts(labels.shifts)
        attributes: dict[str, Any] = {**fit.bootstrap, "levels_": labels.named_levels}
        if labels.classes:
            trees = evolve(trees, values=trees.values[:, labels.class_order])
        if "oob_decision_function_" in attributes:
            attributes["oob_decision_function_"] = attributes["oob_decision_function_"][:, labels.class_order]

        if "n_estimators" not in self.parameters:
            model = blank(DecisionTreeClassifier() if labels.classes else DecisionTreeRegressor(), labels)
            return restore(model, self.parameters, tree_=_library_trees(trees, model.tree_)[0], **attributes)
        maker = RandomForestClassifier if labels.classes else RandomForestRegressor
        model = blank(maker(1, max_features=self.parameters["max_features"], bootstrap=False, random_state=0), labels)
        member = restore(model.estimators_[0], self.parameters)
        members = [
            restore(copy.copy(member), {"random_state": seed}, tree_=tree)
            for seed, tree in zip(self.seeds, _library_trees(trees, member.tree_), strict=True)
        ]
        return restore(model, {"bootstrap": True} | self.parameters, estimators_=members, **attributes)


def _library_trees(trees: TreeArrays, model_tree: Any) -> list[Any]:
    """A tree's arrays can be set only through its pickling state. `model_tree` shows the installed version's."""
    maker, arguments, state = model_tree.__reduce__()
    is_split, depths, made = trees.is_split, trees.depths(), []
    # The model's root splits and its last node is a leaf, so they fill in any field that we do not know.
    nodes = state["nodes"][np.where(is_split, 0, -1)]
    nodes["feature"] = np.where(is_split, trees.column, UNDEFINED)
    nodes["threshold"] = np.where(is_split, trees.threshold, UNDEFINED)
    nodes["missing_go_to_left"] = trees.missing_left
    for name in _STATISTICS:
        nodes[name] = trees.statistics[name]
    for span in trees.spans():
        own, values = nodes[span], np.ascontiguousarray(trees.values[span, None])
        own["left_child"], own["right_child"] = np.where(is_split[span], trees.children[span].T - span.start, NONE)
        made.append(maker(*arguments))
        made[-1].__setstate__(
            state | {"nodes": own, "values": values, "node_count": len(own), "max_depth": depths[span].max()}
        )
    return made
