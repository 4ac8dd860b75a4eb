"""Fitted histogram boosting: scikit-learn's arrays in ours, and back. It has no public view of its trees."""

import copy
from typing import Any, Self

import numpy as np
from attrs import evolve, frozen
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from salsify.core.arrays import Array, Floats, Ints, Mask
from salsify.core.errors import counted
from salsify.design.design import Design
from salsify.engines.learnt import Answer, Labels, Learnt
from salsify.engines.matrices import columns_of
from salsify.engines.sklearn.estimator import blank, restore
from salsify.engines.trees.arrays import NONE, TreeArrays

MOST_BINS = 255
LOG_LOSSES = ("poisson", "gamma")

_STATISTICS = ("gain", "count", "depth")


@frozen(eq=False)
class FittedBoosting(Learnt):
    """A baseline plus the sum of trees, on the scale of the link.

    Attributes:
        trees: Each round has a tree for each value of `baseline`.
        baseline: One value, or one for each of three or more classes.
        link: "identity", "log", "logit" or "softmax".
        parameters: The estimator's arguments.
        scores: Its `train_score_` and `validation_score_`.
    """

    trees: TreeArrays
    baseline: Floats
    link: str
    parameters: dict[str, Any]
    scores: dict[str, Floats]

    @classmethod
    def of(cls, model: Any, parameters: dict[str, Any]) -> Self:
        members = [tree for trees in model._predictors for tree in trees]
        nodes, sizes = np.concatenate([tree.nodes for tree in members]), [len(tree.nodes) for tree in members]
        is_split, missing_left = nodes["is_leaf"] == 0, nodes["missing_go_to_left"].astype(bool)
        # The trees number the factors first.
        is_factor = np.zeros(model.n_features_in_, bool) if model.is_categorical_ is None else model.is_categorical_
        columns = np.where(is_split, np.argsort(~is_factor, kind="stable")[nodes["feature_idx"]], NONE)
        by_level = is_split & (nodes["is_categorical"] != 0)
        trees = TreeArrays.joined(
            model.n_features_in_,
            sizes,
            nodes["left"],
            nodes["right"],
            columns,
            threshold=nodes["num_threshold"].copy(),
            missing_left=missing_left,
            subset=np.where(by_level, np.cumsum(by_level) - 1, NONE),
            subsets=_subsets(model, members, nodes["feature_idx"][by_level], missing_left[by_level]),
            values=nodes["value"][:, None].copy(),
            statistics={name: nodes[name].copy() for name in _STATISTICS},
        )
        if hasattr(model, "classes_"):
            link = "logit" if len(model.classes_) == 2 else "softmax"
        else:
            link = "log" if model.loss in LOG_LOSSES else "identity"
        scores = {"train_score_": model.train_score_, "validation_score_": model.validation_score_}
        return cls(trees, model._baseline_prediction[0], link, parameters, scores)

    def times(self, unit: float) -> Self:
        """The fit for an outcome that many times as large. The scores are not those of that outcome, so they go."""
        if unit == 1:
            return self
        if self.link == "log":
            return evolve(self, baseline=self.baseline + np.log(unit), scores={})
        trees = evolve(self.trees, values=self.trees.values * unit)
        return evolve(self, trees=trees, baseline=self.baseline * unit, scores={})

    def first(self, rounds: int) -> Self:
        trees = self.trees.first(rounds * len(self.baseline))
        return evolve(self, trees=trees, parameters=self.parameters | {"max_iter": rounds})

    def predict(self, design: Design) -> Answer:
        margins = self.baseline + self.trees.totals(columns_of(design), len(self.baseline))
        if self.link == "softmax":
            return Answer(softmax(margins, axis=1))
        if self.link == "logit":
            second = expit(margins[:, 0])
            return Answer(np.stack([1 - second, second]).T)
        return Answer(np.exp(margins[:, 0]) if self.link == "log" else margins[:, 0])

    def importance(self) -> Floats:
        """Each column's share of the gain of all splits."""
        trees, splits = self.trees, self.trees.is_split
        gains = np.bincount(trees.column[splits], trees.statistics["gain"][splits], trees.n_columns)
        return np.asarray(gains / (gains.sum() or 1))

    def report(self) -> str:
        return f"{counted(len(self.trees.roots) // len(self.baseline), 'round')} of boosting"

    def engine_object(self, labels: Labels) -> BaseEstimator:
        """It takes a factor as the user has it, unless there are more levels than it allows."""
        factors = tuple(place for place, levels in sorted(labels.levels.items()) if len(levels) <= MOST_BINS)
        maker = HistGradientBoostingClassifier if labels.classes else HistGradientBoostingRegressor
        loss = {name: self.parameters[name] for name in ("loss", "quantile") if name in self.parameters}
        parameters = {"categorical_features": [labels.names[place] for place in factors] or None}
        model = blank(maker(max_iter=1, random_state=0, **loss, **parameters), labels, by_level=factors)

        trees, baseline = self.trees.before_shifts(labels.shifts), self.baseline
        outputs = labels.class_order if self.link == "softmax" else np.zeros(1, dtype=np.intp)
        if self.link == "logit" and labels.class_order[0] == 1:
            trees, baseline = evolve(trees, values=-trees.values), -baseline
        members = _library_trees(trees, model._predictors[0][0], {place: labels.levels[place] for place in factors})
        rounds = [[members[start + output] for output in outputs] for start in range(0, len(members), len(outputs))]
        coded = {name: levels for name, levels in labels.named_levels.items() if len(levels) > MOST_BINS}
        learnt = {"_predictors": rounds, "_baseline_prediction": baseline[None, outputs], "levels_": coded}
        return restore(model, self.parameters | parameters, **learnt, **self.scores)


def _subsets(model: Any, members: list[Any], factors: Ints, missing_left: Mask) -> Mask:
    """For each split of a factor, whether each of our codes goes left. One that training lacked counts as missing."""
    if not len(factors):
        return np.empty((0, 0), dtype=bool)
    bitsets = np.concatenate([tree.raw_left_cat_bitsets[_bitset_numbers(tree.nodes)] for tree in members])
    goes_left = np.unpackbits(bitsets.astype("<u4").view(np.uint8), axis=1, bitorder="little")
    # The library numbers afresh the codes that it saw.
    seen = [codes[~np.isnan(codes)].astype(np.intp) for codes in model._preprocessor.transformers_[0][1].categories_]
    subsets = np.repeat(missing_left[:, None], max(codes.max(initial=0) for codes in seen) + 1, axis=1)
    for factor, codes in enumerate(seen):
        subsets[np.ix_(factors == factor, codes)] = goes_left[factors == factor, : len(codes)]
    return subsets


def _bitset_numbers(nodes: Array) -> Array:
    return nodes["bitset_idx"][(nodes["is_leaf"] == 0) & (nodes["is_categorical"] != 0)]


def _library_trees(trees: TreeArrays, model_tree: Any, factors: dict[int, tuple[Any, ...]]) -> list[Any]:
    """Every split of one of the `factors` becomes a set of its levels, which the library numbers in sorted order."""
    is_split, by_level = trees.is_split, np.isin(trees.column, list(factors))
    bits = np.zeros((np.count_nonzero(by_level), MOST_BINS + 1), dtype=bool)
    for row, node in enumerate(np.flatnonzero(by_level)):
        codes = np.argsort(factors[trees.column[node]])
        if trees.subset[node] == NONE:
            bits[row, : len(codes)] = codes <= trees.threshold[node]
        else:
            known = np.append(trees.subsets[trees.subset[node]], trees.missing_left[node])
            bits[row, : len(codes)] = known.take(codes, mode="clip")
    bitsets, rows = np.packbits(bits, axis=1, bitorder="little").view("<u4"), np.cumsum(by_level) - 1

    nodes = np.zeros(len(is_split), dtype=model_tree.nodes.dtype)
    positions = np.argsort(np.argsort(~np.isin(np.arange(trees.n_columns), list(factors)), kind="stable"))
    nodes["feature_idx"], nodes["num_threshold"] = np.where(is_split, positions[trees.column], 0), trees.threshold
    nodes["is_leaf"], nodes["is_categorical"] = ~is_split, by_level
    nodes["value"], nodes["missing_go_to_left"] = trees.values[:, 0], trees.missing_left
    for name in _STATISTICS:
        nodes[name] = trees.statistics[name]
    made = []
    for span in trees.spans():
        own, tree = nodes[span], copy.copy(model_tree)
        own["left"], own["right"] = np.where(is_split[span], trees.children[span].T - span.start, 0)
        own["bitset_idx"][by_level[span]] = np.arange(np.count_nonzero(by_level[span]))
        tree.nodes = own
        tree.raw_left_cat_bitsets = tree.binned_left_cat_bitsets = bitsets[rows[span][by_level[span]]]
        made.append(tree)
    return made
