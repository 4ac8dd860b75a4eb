"""rpart's pruning, for scikit-learn's trees. Their own `ccp_alpha` counts Gini impurity where rpart counts errors."""

from typing import Any

import numpy as np

from salsify.core.arrays import Floats, Ints

LEAF, UNDEFINED = -1, -2


def prune(model: Any, cost_complexity: float) -> None:
    """Cut a fitted tree down to the smallest that minimises error + `cost_complexity` * the root's error * leaves."""
    tree = model.tree_
    left, right, layers = tree.children_left, tree.children_right, _layers(tree)
    errors = _errors(tree)
    price = cost_complexity * errors[0]
    cost, splits = errors + price, np.zeros(tree.node_count, dtype=bool)
    for nodes in reversed(layers):
        below = cost[left[nodes]] + cost[right[nodes]]
        # A split that only rounding favours saves nothing.
        splits[nodes] = below < cost[nodes] * (1 - 1e-10)
        cost[nodes] = np.minimum(below, cost[nodes])
    kept, depth = np.arange(tree.node_count) == 0, 0
    for nodes in layers:
        parents = nodes[kept[nodes] & splits[nodes]]
        kept[left[parents]] = kept[right[parents]] = True
        depth += bool(len(parents))

    # A tree's arrays can be replaced only through its pickling state.
    maker, shape, state = tree.__reduce__()
    nodes, numbers, splits = state["nodes"][kept], np.cumsum(kept) - 1, splits[kept]
    for side in ("left_child", "right_child"):
        nodes[side] = np.where(splits, numbers[nodes[side]], LEAF)
    nodes["feature"][~splits] = UNDEFINED
    # As in rpart, a value that is exactly on the cut goes with those above it.
    nodes["threshold"] = np.where(splits, np.nextafter(nodes["threshold"], -np.inf), UNDEFINED)
    model.tree_ = maker(*shape)
    model.tree_.__setstate__(
        state | {"nodes": nodes, "values": state["values"][kept], "node_count": len(nodes), "max_depth": depth}
    )


def _layers(tree: Any) -> list[Ints]:
    """The nodes that split, by depth."""
    left, right, layers, nodes = tree.children_left, tree.children_right, [], np.zeros(1, dtype=np.intp)
    while len(nodes := nodes[left[nodes] != LEAF]):
        layers.append(nodes)
        nodes = np.concatenate([left[nodes], right[nodes]])
    return layers


def _errors(tree: Any) -> Floats:
    """Each node's sum of squares, or its weight outside its largest class."""
    share = np.maximum(tree.impurity, 0) if tree.max_n_classes == 1 else 1 - tree.value[:, 0].max(axis=1)
    return np.asarray(share * tree.weighted_n_node_samples)
