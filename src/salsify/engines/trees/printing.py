"""One tree in words: its nodes in rpart's order, for printing and drawing."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from salsify.core.arrays import Floats
from salsify.core.errors import counted
from salsify.data.labels import level_text
from salsify.engines.learnt import Labels
from salsify.engines.trees.arrays import NONE, TreeArrays

MOST_PRINTED = 200
# A cut that is this short when written out is exact. A longer one is the rounding of single precision.
LONGEST_EXACT_CUT = 14


class TreeNode(NamedTuple):
    """The root's `number` is 1, and node k has the children 2k and 2k + 1. `values` is a mean, or shares."""

    number: int
    condition: str
    n_rows: int
    error: float
    values: Floats
    is_leaf: bool

    @property
    def depth(self) -> int:
        return self.number.bit_length() - 1

    def prediction(self, labels: Labels, digits: int) -> str:
        return level_text(labels.classes[self.values.argmax()]) if labels.classes else f"{self.values[0]:.{digits}g}"


def nodes_of(tree: TreeArrays, errors: Floats, labels: Labels) -> Iterator[TreeNode]:
    """Each node before its children. As in rpart, the child with the lower mean, or the earlier classes, is first."""
    n_rows, means = tree.statistics["n_node_samples"], tree.values[:, 0]
    if labels.classes:
        means = tree.values @ np.arange(len(labels.classes))
    waiting: list[tuple[int, int, str, dict[int, list[int]]]] = [(0, 1, "root", {})]
    while waiting:
        node, number, condition, levels_left = waiting.pop()
        column = int(tree.column[node])
        yield TreeNode(number, condition, int(n_rows[node]), float(errors[node]), tree.values[node], column == NONE)
        if column != NONE:
            sides = _sides(column, float(tree.threshold[node]), levels_left, labels)
            first, second = sorted(zip(tree.children[node], sides, strict=True), key=lambda side: means[side[0]])
            waiting += [(second[0], 2 * number + 1, *second[1]), (first[0], 2 * number, *first[1])]


def _sides(
    column: int, threshold: float, levels_left: dict[int, list[int]], labels: Labels
) -> list[tuple[str, dict[int, list[int]]]]:
    """The condition of the left and of the right child, and the levels of each factor that can still reach it."""
    name = labels.names[column]
    if threshold >= np.finfo(float).max:
        return [(f"{name} is not missing", levels_left), (f"{name} is missing", levels_left)]
    if column not in labels.levels:
        cut = f"{threshold:.15g}"
        cut = cut if len(cut) <= LONGEST_EXACT_CUT else f"{threshold:.6g}"
        return [(f"{name}< {cut}", levels_left), (f"{name}>={cut}", levels_left)]
    levels = labels.levels[column]
    goes_left = labels.ranks.get(column, np.arange(len(levels))) <= threshold
    sides = [
        [code for code in levels_left.get(column, range(len(levels))) if goes_left[code] == side] for side in (1, 0)
    ]
    return [
        (f"{name}={','.join(level_text(levels[code]) for code in side)}", levels_left | {column: side})
        for side in sides
    ]


def tree_text(nodes: Iterator[TreeNode], n_nodes: int, labels: Labels) -> str:
    lines = [f"node), split, n, {'loss, yval, (yprob)' if labels.classes else 'deviance, yval'}"]
    lines += ["      * denotes terminal node", ""]
    for node in islice(nodes, MOST_PRINTED):
        cells = [f"{node.number})", node.condition, str(node.n_rows), f"{node.error:.7g}", node.prediction(labels, 7)]
        if labels.classes:
            cells.append(f"({' '.join(f'{share:.4f}' for share in node.values)})")
        lines.append("  " * node.depth + " ".join(cells) + (" *" if node.is_leaf else ""))
    if n_nodes > MOST_PRINTED:
        lines.append(f"... and {counted(n_nodes - MOST_PRINTED, 'more node')}")
    return "\n".join(lines)
