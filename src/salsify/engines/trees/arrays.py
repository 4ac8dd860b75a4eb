"""The nodes of one or many trees, in flat arrays."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from attrs import evolve, field, frozen

from salsify.core.arrays import Array, Floats, Ints, Mask
from salsify.core.threads import in_threads
from salsify.engines.moments import Shift

NONE = -1
# A block's columns stay in the cache while every tree reads them.
ROWS_AT_ONCE, CELLS_AT_ONCE = 4096, 2**21
# A step down a tree takes about as long as this many operations on an array, and a row takes several.
WORK_OF_A_WALK = 20

_FOR_EACH_NODE = ("children", "column", "threshold", "missing_left", "subset", "values")


def _indices(values: Array) -> Array:
    return np.ascontiguousarray(values, dtype=np.int32)


@frozen(eq=False)
class TreeArrays:
    """A tree's nodes are consecutive, and each comes before its children.

    Attributes:
        n_columns: How many columns the trees read.
        roots: Each tree's first node.
        children: Each node's left and right child. A leaf has `NONE`.
        column: The column that a node splits, or `NONE` for a leaf.
        threshold: A value up to this goes left.
        missing_left: Whether a missing value goes left.
        subset: For a split of a factor's levels, its row of `subsets`, and otherwise `NONE`.
        subsets: Whether each code goes left. A code past the end counts as missing.
        values: Each node's value for one output, or for all. With one, the trees take the outputs in turn.
        statistics: What else the library records of each node, by its names. Prediction needs none of it.
    """

    n_columns: int
    roots: Array = field(converter=_indices)
    children: Array = field(converter=_indices)
    column: Array = field(converter=_indices)
    threshold: Floats
    missing_left: Mask
    subset: Array = field(converter=_indices)
    subsets: Mask
    values: Floats
    statistics: dict[str, Array]

    @classmethod
    def joined(
        cls, n_columns: int, sizes: Sequence[int], left: Array, right: Array, column: Array, **rest: Any
    ) -> Self:
        """From trees of these sizes, laid end to end, each of which numbers its nodes from 0."""
        roots = np.cumsum(sizes) - sizes
        children = np.stack([left, right], axis=1) + np.repeat(roots, sizes)[:, None]
        children[column < 0] = NONE
        rest = {"subset": np.full(len(column), NONE), "subsets": np.empty((0, 0), dtype=bool), **rest}
        return cls(n_columns, roots, children, np.maximum(column, NONE), **rest)

    @property
    def is_split(self) -> Mask:
        return np.asarray(self.column != NONE)

    def spans(self) -> list[slice]:
        """Each tree's nodes."""
        return [slice(*ends) for ends in zip(self.roots, [*self.roots[1:], len(self.column)], strict=True)]

    def layers(self) -> list[Ints]:
        """The nodes that split, by depth."""
        layers, nodes = [], self.roots
        while len(nodes := nodes[self.column[nodes] != NONE]):
            layers.append(nodes)
            nodes = self.children[nodes].ravel()
        return layers

    def depths(self) -> Ints:
        depths = np.zeros(len(self.column), dtype=np.intp)
        for depth, nodes in enumerate(self.layers(), start=1):
            depths[self.children[nodes]] = depth
        return depths

    def nodes(self, kept: slice | Mask, roots: Array) -> Self:
        """Only these nodes. The caller renumbers `children` if it must."""
        statistics = {name: each[kept] for name, each in self.statistics.items()}
        parts = {name: getattr(self, name)[kept] for name in _FOR_EACH_NODE}
        return evolve(self, roots=roots, statistics=statistics, **parts)

    def first(self, n_trees: int) -> Self:
        return self if n_trees >= len(self.roots) else self.nodes(slice(self.roots[n_trees]), self.roots[:n_trees])

    def before_shifts(self, shifts: Mapping[int, Shift]) -> Self:
        """The trees for the columns as they were before these were applied."""
        threshold = self.threshold.copy()
        for place, shift in shifts.items():
            undone = shift.undo(threshold[self.column == place])
            # A value that was exactly on a threshold must stay left of it, however the two conversions round.
            threshold[self.column == place] = undone + 2 * np.finfo(float).eps * (np.abs(undone) + abs(shift.center))
        return evolve(self, threshold=threshold)

    def totals(self, columns: Sequence[Floats], n_outputs: int) -> Floats:
        """For each row and output, the sum of the leaves' values."""
        # The compiled loop checks no index.
        if len(columns) != self.n_columns or n_outputs < 1 or self.values.shape[1] not in (1, n_outputs):
            raise ValueError(f"The trees were not grown for {len(columns)} columns and {n_outputs} outputs.")
        n_rows, size = len(columns[0]), max(min(ROWS_AT_ONCE, CELLS_AT_ONCE // len(columns)), 256)
        totals = np.zeros((n_rows, n_outputs))

        def add_block(start: int) -> None:
            x = np.array([column[start : start + size] for column in columns], dtype=np.float64)
            self.add_values(x, np.arange(x.shape[1], dtype=np.uint32), totals[start : start + size])

        in_threads(add_block, range(0, n_rows, size), n_numbers=WORK_OF_A_WALK * n_rows * len(self.roots))
        return totals

    def add_values(self, x: Floats, rows: Array, totals: Floats, trees: slice = slice(None)) -> None:
        """Add some trees' values to the `totals` of some rows. `x` has a row for each column."""
        from salsify.engines.trees.walk import add_leaf_values

        splits = (self.children, self.column, self.threshold, self.missing_left, self.subset, self.subsets)
        add_leaf_values(x, rows, self.roots[trees], *splits, self.values, totals)

    def find_fault(self) -> str | None:
        """What would take the compiled loop out of its arrays, or round in a circle."""
        n_nodes, splits = len(self.column), np.flatnonzero(self.is_split)
        flat = (self.column, self.threshold, self.missing_left, self.subset)
        if (
            any(part.shape != (n_nodes,) for part in flat)
            or self.children.shape != (n_nodes, 2)
            or self.values.shape[:-1] != (n_nodes,)
            or (self.roots.ndim, self.subsets.ndim) != (1, 2)
        ):
            return "a tree's count of nodes is wrong"
        below = self.children[splits]
        if np.any((below <= splits[:, None]) | (below >= n_nodes)) or np.any(
            (self.roots < 0) | (self.roots >= n_nodes)
        ):
            return "a tree's node index is out of range"
        if np.any(np.bincount(np.append(below, self.roots), minlength=n_nodes) != 1):
            return "a tree's node indices do not form a tree"
        if np.any((self.column < NONE) | (self.column >= self.n_columns)):
            return "a tree's node has the index of a column that the model lacks"
        return "a tree's node names an absent set of levels" if np.any(self.subset >= len(self.subsets)) else None
