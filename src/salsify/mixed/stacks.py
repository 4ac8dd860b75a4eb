"""Many small matrices at once. The last axis runs over the matrices, so that each entry is one long vector."""

import math
from collections.abc import Sequence

import numpy as np

from salsify.core.arrays import Floats, Ints, index_add


def product(left: Floats, right: Floats) -> Floats:
    """`left @ right` for each pair."""
    return np.einsum("ijg,jkg->ikg", left, right)  # type: ignore[no-any-return]


def transposed(stack: Floats) -> Floats:
    return stack.swapaxes(0, 1)


def sandwiched(matrix: Floats, stack: Floats) -> Floats:
    """`matrix' @ each @ matrix`."""
    half = (matrix.T @ stack.reshape(len(stack), -1)).reshape(-1, *stack.shape[1:])
    return matrix.T @ half


def sum_by(stack: Floats, codes: Ints, size: int) -> Floats:
    """The sums along the last axis, over the `size` groups that `codes` numbers."""
    rows = stack.reshape(math.prod(stack.shape[:-1]), len(codes))
    return np.asarray(index_add(rows, codes, size)).reshape(*stack.shape[:-1], size)


def inverse_cholesky(stack: Floats) -> tuple[Floats, float]:
    """For each `M`, the inverse of the lower Cholesky factor of `I + M`, and the sum of their log-determinants.

    The sum is not finite if some `I + M` is not positive definite.
    """
    size = len(stack)
    lower, inverse, determinants = np.empty(stack.shape), np.zeros(stack.shape), 1.0
    for j in range(size):
        column = stack[j:, j] - np.einsum("ikg,kg->ig", lower[j:, :j], lower[j, :j]) if j else stack[:, 0]
        pivot = column[0] + 1
        determinants = determinants * pivot
        inverse[j, j] = reciprocal = 1 / np.sqrt(pivot)
        lower[j + 1 :, j] = column[1:] * reciprocal
        if j:
            inverse[j, :j] = np.einsum("kg,kig->ig", lower[j, :j], inverse[:j, :j]) * -reciprocal
    return inverse, float(np.log(determinants).sum())


def block_diagonal(blocks: Sequence[Floats]) -> Floats:
    """SciPy's `block_diag` takes longer than the rest of a small model's deviance."""
    size = sum(map(len, blocks))
    matrix, start = np.zeros((size, size)), 0
    for block in blocks:
        matrix[start : start + len(block), start : start + len(block)] = block
        start += len(block)
    return matrix
