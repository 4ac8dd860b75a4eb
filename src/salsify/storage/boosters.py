"""xgboost's boosters, in its own JSON format."""

import json
from typing import Any

import numpy as np

from salsify.core.arrays import Array, Floats
from salsify.core.quiet import quietly
from salsify.storage.codec import Attachment, Codec
from salsify.storage.errors import StorageError
from salsify.storage.indices import check_sound, check_tree, within
from salsify.storage.probes import agree, made_up_rows, misread

_FOR_EACH_NODE = ("left_children", "right_children", "split_indices", "split_conditions", "default_left", "parents")


def _is_booster(value: object) -> bool:
    import xgboost

    return isinstance(value, xgboost.Booster)


def _split(booster: Any) -> dict[str, Any]:
    import xgboost

    content = bytes(booster.save_raw("json"))
    rows = made_up_rows(booster.num_features(), _checked_splits(content))
    return {
        "model": Attachment(content, "xgboost.json"),
        "version": xgboost.__version__,
        "rows": rows,
        "expected": _margins(booster, rows),
    }


def _join(model: bytes, version: str, rows: Floats, expected: Floats) -> Any:
    try:
        import xgboost
    except ImportError:
        raise StorageError(
            "The fit needs xgboost, which is not installed.", f"pip install xgboost=={version}"
        ) from None
    _checked_splits(model)
    try:
        with quietly():
            booster = xgboost.Booster(model_file=bytearray(model))
        is_same = agree(_margins(booster, rows), expected)
    except xgboost.core.XGBoostError as error:
        raise misread("xgboost", version, xgboost.__version__, "fails on it") from error
    if not is_same:
        raise misread("xgboost", version, xgboost.__version__, "gives it other predictions")
    return booster


def _margins(booster: Any, rows: Floats) -> Floats:
    import xgboost

    margins = booster.predict(xgboost.DMatrix(rows), output_margin=True, validate_features=False)
    return np.asarray(margins, dtype=np.float64)


def _checked_splits(content: bytes) -> list[tuple[Array, Array]]:
    """Each tree's columns and thresholds, once its indices are known to be sound."""
    learner = json.loads(content)["learner"]
    sizes, booster = learner["learner_model_param"], learner["gradient_booster"]
    model, splits = booster.get("gbtree", booster)["model"], []
    n_outputs = max(int(sizes["num_class"]), int(sizes["num_target"]))
    check_sound(within(np.array(model.get("tree_info", [])), n_outputs), "a tree has the index of an absent class")
    trees = model.get("trees", [])
    check_sound([tree["id"] for tree in trees] == list(range(len(trees))), "the trees' indices are out of order")
    for tree in trees:
        n_nodes = int(tree["tree_param"]["num_nodes"])
        check_sound(all(len(tree[name]) == n_nodes for name in _FOR_EACH_NODE), "a tree's count of nodes is wrong")
        left, right, columns, thresholds, _, parents = (np.array(tree[name]) for name in _FOR_EACH_NODE)
        is_split = left != -1
        check_tree(left, right, columns, is_split, int(sizes["num_feature"]))
        # It finds a right child by adding one to the left.
        check_sound(
            np.all((right == left + 1)[is_split]) and within(parents[1:], n_nodes), "a tree's node index is wrong"
        )
        ends = np.add(tree["categories_segments"], tree["categories_sizes"])
        check_sound(within(ends, len(tree["categories"]) + 1), "a tree's node names an absent set of levels")
        splits.append((columns[is_split], thresholds[is_split].astype(np.float64)))
    return splits


CODECS = (Codec("xgboost.booster", _is_booster, _split, _join),)
