"""rpart's pruning. scikit-learn's own `ccp_alpha` counts Gini impurity where rpart counts errors."""

import numpy as np
from attrs import evolve

from salsify.core.arrays import Floats
from salsify.engines.trees.arrays import NONE, TreeArrays

# A split that saves less than this share of its node's cost is favoured only by rounding.
ROUNDING = 1e-10


def prune(trees: TreeArrays, errors: Floats, cost_complexity: float) -> TreeArrays:
    """Cut each tree down to the smallest that minimises error + `cost_complexity` * the root's error * leaves."""
    layers, sizes = trees.layers(), np.diff(trees.roots, append=len(errors))
    cost = errors + cost_complexity * np.repeat(errors[trees.roots], sizes)
    splits, kept = np.zeros((2, len(errors)), dtype=bool)
    for nodes in reversed(layers):
        below = cost[trees.children[nodes]].sum(axis=1)
        splits[nodes] = below < cost[nodes] * (1 - ROUNDING)
        cost[nodes] = np.minimum(below, cost[nodes])
    kept[trees.roots] = True
    for nodes in layers:
        kept[trees.children[nodes[kept[nodes] & splits[nodes]]]] = True

    numbers = np.cumsum(kept) - 1
    children = np.where(splits[:, None], numbers[trees.children], NONE)
    cut = evolve(trees, children=children, column=np.where(splits, trees.column, NONE))
    return cut.nodes(kept, numbers[trees.roots])
