"""LightGBM's boosters, in its own text format."""

import re
from typing import Any

import numpy as np

from salsify.core.arrays import Array, Floats
from salsify.storage.codec import Attachment, Codec
from salsify.storage.errors import StorageError
from salsify.storage.indices import check_sound, check_tree, within
from salsify.storage.probes import agree, made_up_rows, misread

_FOR_EACH_SPLIT = ("left_child", "right_child", "split_feature", "threshold", "decision_type")


def _is_booster(value: object) -> bool:
    import lightgbm

    return isinstance(value, lightgbm.Booster)


def _split(booster: Any) -> dict[str, Any]:
    import lightgbm

    text = booster.model_to_string()
    rows = made_up_rows(booster.num_feature(), _checked_splits(text))
    model, expected = Attachment(text.encode(), "lightgbm.txt"), booster.predict(rows, raw_score=True)
    return {"model": model, "version": lightgbm.__version__, "rows": rows, "expected": expected}


def _join(model: bytes, version: str, rows: Floats, expected: Floats) -> Any:
    try:
        import lightgbm
    except ImportError:
        raise StorageError("The fit needs lightgbm, which is not installed.", "pip install lightgbm") from None
    _checked_splits(text := model.decode())
    try:
        # Without the trees' lengths it reads them in turn, as they were checked.
        booster = lightgbm.Booster(model_str=re.sub(r"^tree_sizes=.*\n", "", text, flags=re.MULTILINE))
    except lightgbm.basic.LightGBMError as error:
        raise misread("lightgbm", version, lightgbm.__version__, "fails on it") from error
    if not agree(np.asarray(booster.predict(rows, raw_score=True)), expected):
        raise misread("lightgbm", version, lightgbm.__version__, "gives it other predictions")
    return booster


def _checked_splits(text: str) -> list[tuple[Array, Array]]:
    """Each tree's columns and thresholds, once its indices are known to be sound."""
    blocks = text.partition("\nend of trees")[0].split("\nTree=")
    header, *trees = (dict(re.findall(r"^(\w+)=(.*)$", block, flags=re.MULTILINE)) for block in blocks)
    splits = []
    for tree in trees:
        n_splits, is_plain = int(tree["num_leaves"]) - 1, tree.get("is_linear", "0") == "0"
        left, right, columns, thresholds, kinds = (
            np.array(tree[name].split(), dtype=float) for name in _FOR_EACH_SPLIT
        )
        lengths = {
            len(left),
            len(right),
            len(columns),
            len(thresholds),
            len(kinds),
            len(tree["leaf_value"].split()) - 1,
        }
        check_sound(is_plain and lengths == {n_splits}, "a tree's count of nodes is wrong")
        # It numbers the leaves -1, -2 and so on. Here they follow the splits.
        is_split, ends = np.arange(2 * n_splits + 1) < n_splits, (0, n_splits + 1)
        check_sound(np.all(np.append(left, right) < n_splits), "a tree's node index is out of range")
        left, right = (np.pad(np.where(side < 0, n_splits - side - 1, side), ends) for side in (left, right))
        check_tree(left, right, np.pad(columns, ends), is_split, int(header["max_feature_idx"]) + 1)
        by_level, bounds = kinds % 2 == 1, np.array(tree.get("cat_boundaries", "0").split(), dtype=np.int64)
        is_listed = within(thresholds[by_level], int(tree["num_cat"])) and len(bounds) == int(tree["num_cat"]) + 1
        n_words = len(tree.get("cat_threshold", "").split())
        check_sound(is_listed and within(bounds, n_words + 1), "a tree's node names an absent set of levels")
        splits.append((columns[~by_level].astype(np.intp), thresholds[~by_level]))
    return splits


CODECS = (Codec("lightgbm.booster", _is_booster, _split, _join),)
