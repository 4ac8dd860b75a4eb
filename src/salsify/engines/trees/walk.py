"""The compiled loop that takes rows down trees. Importing it loads numba."""

import numpy as np
from numba import njit

from salsify.core.arrays import Array, Floats, Mask


@njit(cache=True, nogil=True)
def add_leaf_values(
    x: Floats,
    rows: Array,
    roots: Array,
    children: Array,
    column: Array,
    threshold: Floats,
    missing_left: Mask,
    subset: Array,
    subsets: Mask,
    values: Floats,
    totals: Floats,
) -> None:
    """Add to `totals` the leaves' values of these `rows`. `x` has a row for each column; the rest is `TreeArrays`.

    All rows take one step before any takes the next, so the processor never waits for one comparison.
    """
    n_rows, width, has_subsets = len(rows), values.shape[1], len(subsets) > 0
    # Unsigned indices spare numba the test for a negative one.
    node_of, walking = np.empty(x.shape[1], np.uint32), np.empty(n_rows, np.uint32)
    for tree, root in enumerate(roots):
        for place, row in enumerate(rows):
            node_of[row], walking[place] = root, row
        n_walking = n_rows if column[root] >= 0 else 0
        while n_walking:
            n_left = 0
            for place in range(n_walking):
                row = walking[place]
                node = node_of[row]
                value = x[np.uint32(column[node]), row]
                goes_left = value <= threshold[node]
                if has_subsets and subset[node] >= 0:
                    goes_left = (
                        subsets[subset[node], int(value)] if 0 <= value < subsets.shape[1] else missing_left[node]
                    )
                elif np.isnan(value):
                    goes_left = missing_left[node]
                node = np.uint32(children[node, np.uint32(not goes_left)])
                node_of[row], walking[np.uint32(n_left)] = node, row
                n_left += column[node] >= 0
            n_walking = n_left
        first = tree * width % totals.shape[1]
        for row in rows:
            for output in range(width):
                totals[row, first + output] += values[node_of[row], output]
