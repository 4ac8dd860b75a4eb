"""Looking inside scikit-learn's estimators, whose contents skops does not check."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from salsify.core.arrays import Array
from salsify.core.quiet import quietly
from salsify.storage.catalogue import library_of
from salsify.storage.indices import check_sound, check_tree, within

TREE = "sklearn.tree._tree.Tree"
BOOSTED_TREE = "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"


def check_indices(estimator: Any) -> None:
    for part, n_columns in _parts(estimator):
        _check_part(part, n_columns)


def splits_of(estimator: Any) -> list[tuple[Array, Array]]:
    """The columns and thresholds of each tree inside."""
    return [splits for part, _ in _parts(estimator) if (splits := _splits(part))]


def _parts(value: Any, widths: tuple[int, ...] = ()) -> Iterator[tuple[Any, int]]:
    """Each of scikit-learn's objects inside, with the fewest columns that its owner, or the owner's, may give it."""
    if library_of(type(value)) == "sklearn" and not isinstance(value, dict):
        yield value, min(widths[-2:], default=0)
        widths += (value.n_features_in_,) if hasattr(value, "n_features_in_") else ()
        value = getattr(value, "__dict__", None)
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = value.ravel().tolist()
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parts(item, widths)


def _kind(part: object) -> str:
    return f"{type(part).__module__}.{type(part).__name__}"


def _splits(part: Any) -> tuple[Array, Array] | None:
    if _kind(part) == TREE:
        return part.feature[part.children_left != -1], part.threshold[part.children_left != -1]
    if _kind(part) == BOOSTED_TREE:
        nodes = part.nodes[part.nodes["is_leaf"] == 0]
        return nodes["feature_idx"], nodes["num_threshold"]
    return None


def _check_part(part: Any, n_columns: int) -> None:
    if _kind(part) == TREE:
        check_sound(part.node_count == part.capacity, "a tree's count of nodes is wrong")
        check_tree(part.children_left, part.children_right, part.feature, part.children_left != -1, n_columns)
    elif _kind(part) == BOOSTED_TREE:
        nodes, bitsets = part.nodes, part.raw_left_cat_bitsets
        check_tree(nodes["left"], nodes["right"], nodes["feature_idx"], nodes["is_leaf"] == 0, n_columns)
        used = nodes["bitset_idx"][(nodes["is_leaf"] == 0) & (nodes["is_categorical"] != 0)]
        check_sound(
            bitsets.shape[1:] == (8,) and within(used, len(bitsets)), "a tree's node names an absent set of levels"
        )
    elif hasattr(part, "_predictors"):
        _check_boosting(part)
    elif hasattr(part, "support_vectors_"):
        _check_support_vectors(part)


def _check_boosting(model: Any) -> None:
    """Its trees read the columns that its own preprocessor makes, and look up the levels of those that are factors."""
    is_factor, n_columns = model._bin_mapper.is_categorical_, model.n_features_in_
    with quietly():
        made = model._preprocess_X(np.zeros((1, n_columns)), reset=False).shape[1]
    check_sound(made == n_columns == len(is_factor), "the trees have another count of columns than their model")
    for nodes in (tree.nodes for trees in model._predictors for tree in trees):
        by_level = nodes["feature_idx"][(nodes["is_leaf"] == 0) & (nodes["is_categorical"] != 0)]
        check_sound(np.isin(by_level, np.flatnonzero(is_factor)).all(), "a tree's node takes a number for a factor")


def _check_support_vectors(svm: Any) -> None:
    counts, n_vectors = svm._n_support, len(svm.support_)
    n_pairs = len(counts) * (len(counts) - 1) // 2
    check_sound(
        svm.support_vectors_.shape == (n_vectors, svm.n_features_in_)
        and svm._dual_coef_.shape == (len(counts) - 1, n_vectors)
        and svm._intercept_.shape == (n_pairs,)
        and svm._probA.shape == svm._probB.shape in ((0,), (n_pairs,))
        and (svm._impl not in ("c_svc", "nu_svc") or (counts.min() >= 0 and counts.sum() == n_vectors)),
        "the sizes of an SVM's parts disagree",
    )
