"""Reads what skops wrote as plain data. No class of scikit-learn's is built, so its version does not matter."""

import io
import json
from types import SimpleNamespace
from typing import Any
from zipfile import ZipFile

import numpy as np

from salsify.storage.indices import check_sound

# The public name of each field of a tree's nodes that has another.
_PUBLIC = {"left_child": "children_left", "right_child": "children_right"}


def read_estimator(content: bytes) -> Any:
    """Each object becomes a namespace of its attributes. Functions, types and generators become None."""
    archive = ZipFile(io.BytesIO(content))
    check_sound(sum(each.file_size for each in archive.infolist()) <= len(content), "an estimator is larger than saved")

    def read(node: dict[str, Any]) -> Any:
        match node["__loader__"]:
            case "JsonNode":
                return json.loads(node["content"])
            case "NdArrayNode" if node["type"] == "numpy":
                return np.load(io.BytesIO(archive.read(node["file"])), allow_pickle=False)[()]
            case "ListNode" | "TupleNode" | "SetNode":
                return [read(item) for item in node["content"]]
            case "DictNode":
                return {name: read(item) for name, item in node["content"].items()}
            case "ObjectNode" if isinstance(state := "content" in node and read(node["content"]), dict):
                return SimpleNamespace(**state)
            case "TreeNode":
                tree = read(node["content"])
                fields = {_PUBLIC.get(name, name): tree["nodes"][name] for name in tree["nodes"].dtype.names}
                return SimpleNamespace(**fields, value=tree["values"], node_count=len(tree["nodes"]))
        return None

    return read(json.loads(archive.read("schema.json")))


def parameters_of(estimator: Any) -> dict[str, Any]:
    """Those of its arguments that are plain numbers or words, and so speak of no column or class by its code."""
    given = {name: value for name, value in vars(estimator).items() if not name.startswith("_") and name[-1] != "_"}
    return {name: value for name, value in given.items() if isinstance(value, int | float | str | np.number | None)}
