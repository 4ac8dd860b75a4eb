"""The preconditioned conjugate gradient method of Hestenes and Stiefel."""

from collections.abc import Callable

import numpy as np

from salsify.core.arrays import Floats


def conjugate_gradients(
    times: Callable[[Floats], Floats],
    precondition: Callable[[Floats], Floats],
    right: Floats,
    is_close: Callable[[Floats, float], bool],
    max_steps: int,
) -> tuple[Floats, Floats]:
    """An approximate `x` of `A x = right`, and its residual. It stops early if `A` shows no positive curvature.

    Args:
        times: The product with the symmetric matrix `A`.
        precondition: The product with a matrix that is like the inverse of `A`.
        right: The right side.
        is_close: Whether to stop, given the residual and the share of its first length that is left. That length is in
            the preconditioner's metric, which no scaling of a column changes.
        max_steps: The most products with `A` to take.
    """
    solution, residual, direction = np.zeros(len(right)), right.copy(), precondition(right)
    first = size = float(residual @ direction)
    for _ in range(max_steps):
        product = times(direction)
        if not (curvature := direction @ product) > 0:
            break
        solution += size / curvature * direction
        residual -= size / curvature * product
        preconditioned = precondition(residual)
        last, size = size, float(residual @ preconditioned)
        if size <= 0 or is_close(residual, (size / first) ** 0.5):
            break
        direction = preconditioned + size / last * direction
    return solution, residual
