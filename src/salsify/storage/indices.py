"""Checks on the indices in a model. Compiled code follows them unchecked, so a wrong one would crash or hang Python."""

import numpy as np

from salsify.core.arrays import Array, Mask
from salsify.storage.errors import StorageError


def check_sound(condition: object, fault: str) -> None:
    if not condition:
        raise StorageError(f"The file has been altered: {fault}.", "Copy it again, or save the fit again.")


def within(indices: Array, size: int) -> bool:
    return bool(np.all((indices >= 0) & (indices < size)))


def check_tree(left: Array, right: Array, columns: Array, is_split: Mask, n_columns: int) -> None:
    """No node has two parents and the root has none, so every path from the root ends at a leaf."""
    check_sound(len(left) > 0, "a tree has no nodes")
    children = np.concatenate([left[is_split], right[is_split]]).astype(np.int64)
    check_sound(within(children, len(left)), "a tree's node index is out of range")
    check_sound(np.bincount(np.append(children, 0)).max() == 1, "a tree's node indices do not form a tree")
    check_sound(within(columns[is_split], n_columns), "a tree's node has the index of a column that the model lacks")
