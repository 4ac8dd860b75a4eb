"""scikit-learn's estimators, through skops."""

import copy
import io
from collections.abc import Iterator
from typing import Any
from zipfile import ZipFile

import numpy as np
import sklearn
import skops.io
from sklearn.base import BaseEstimator

from salsify.core.arrays import Array, Floats
from salsify.engines.quiet import quietly
from salsify.storage.catalogue import library_of
from salsify.storage.codec import Attachment, Codec
from salsify.storage.errors import StorageError, Unsavable
from salsify.storage.indices import check_sound, check_tree, within
from salsify.storage.probes import agree, made_up_rows, misread

# skops trusts scikit-learn's estimators and plain data. These it leaves to us, and `_check_indices` earns it.
_TREE = "sklearn.tree._tree.Tree"
_BOOSTED_TREE = "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"
_TRUSTED = [_TREE, _BOOSTED_TREE]
# Only training reads these, and most have a value for each of its rows.
_LEFT_OUT = ("_sample_weight", "oob_prediction_", "oob_decision_function_", "_optimizer")


def _split(estimator: Any) -> dict[str, Any]:
    estimator = copy.copy(estimator)
    for name in vars(estimator).keys() & _LEFT_OUT:
        setattr(estimator, name, None)
    content = skops.io.dumps(estimator)
    if unlisted := sorted({*skops.io.get_untrusted_types(data=content)} - {*_TRUSTED}):
        raise Unsavable(f"a {type(estimator).__name__} with a {unlisted[0]}", "Loading builds no such type.")
    splits = [found for part, _ in _parts(estimator) if (found := _splits(part))]
    try:
        rows = made_up_rows(
            max([estimator.n_features_in_, *(columns.max(initial=0) + 1 for columns, _ in splits)]), splits
        )
        expected = _predictions(estimator, rows)
    except (AttributeError, TypeError, ValueError):
        # It is one in the user's own step, and is not fitted or takes no plain numbers.
        rows, expected = None, None
    return {"model": Attachment(content, "skops"), "version": sklearn.__version__, "rows": rows, "expected": expected}


def _join(model: bytes, version: str, rows: Floats | None, expected: Floats) -> Any:
    unpacked = sum(entry.file_size for entry in ZipFile(io.BytesIO(model)).infolist())
    check_sound(unpacked <= len(model), "an estimator is larger than it was saved")
    try:
        with quietly():
            estimator = skops.io.loads(model, trusted=_TRUSTED)
        for part, n_columns in _parts(estimator):
            _check_indices(part, n_columns)
        is_same = rows is None or agree(_predictions(estimator, rows), expected)
    except StorageError:
        raise
    except Exception as error:
        # What another version of the library raises cannot be foreseen.
        raise misread("scikit-learn", version, sklearn.__version__, f"fails on it with {error!r:.200}") from error
    if not is_same:
        raise misread("scikit-learn", version, sklearn.__version__, "gives it other predictions")
    return estimator


def _predictions(estimator: Any, rows: Floats) -> Floats:
    """Distances and scores where there are any, since rounding can break a tie between neighbours or classes."""
    with quietly():
        if hasattr(estimator, "kneighbors"):
            return np.asarray(estimator.kneighbors(rows)[0])
        methods = [name for name in ("predict_proba", "decision_function", "predict") if hasattr(estimator, name)]
        return np.asarray(getattr(estimator, [*methods, "transform"][0])(rows), dtype=np.float64)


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
    """A tree's columns and thresholds."""
    if _kind(part) == _TREE:
        return part.feature[part.children_left != -1], part.threshold[part.children_left != -1]
    if _kind(part) == _BOOSTED_TREE:
        nodes = part.nodes[part.nodes["is_leaf"] == 0]
        return nodes["feature_idx"], nodes["num_threshold"]
    return None


def _check_indices(part: Any, n_columns: int) -> None:
    if _kind(part) == _TREE:
        check_sound(part.node_count == part.capacity, "a tree's count of nodes is wrong")
        check_tree(part.children_left, part.children_right, part.feature, part.children_left != -1, n_columns)
    elif _kind(part) == _BOOSTED_TREE:
        nodes, bitsets = part.nodes, part.raw_left_cat_bitsets
        check_tree(nodes["left"], nodes["right"], nodes["feature_idx"], nodes["is_leaf"] == 0, n_columns)
        used = nodes["bitset_idx"][(nodes["is_leaf"] == 0) & (nodes["is_categorical"] != 0)]
        check_sound(
            bitsets.shape[1:] == (8,) and within(used, len(bitsets)), "a tree's node names an absent set of levels"
        )
    elif hasattr(part, "support_vectors_"):
        _check_support_vectors(part)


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


def _is_stock(value: object) -> bool:
    return isinstance(value, BaseEstimator) and library_of(type(value)) == "sklearn"


CODECS = (Codec("sklearn.estimator", _is_stock, _split, _join),)
