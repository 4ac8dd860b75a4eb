"""Thin plate regression splines (Wood 2003): the best approximation of rank `k` to a thin plate spline."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.linalg

from salsify.additive.bases import Margin, MarginBasis, PiecewisePolynomial, ThinPlate, monomials, radial
from salsify.core.arrays import Floats
from salsify.core.random import RStream

# Of more distinct points than this, a fixed sample serves as the knots, as in mgcv.
MOST_KNOTS = 2_000
# With this many knots for each eigenvector, Lanczos' method is quicker than a full decomposition.
KNOTS_FOR_LANCZOS = 10


def sampled_knots(distinct: Floats) -> Floats:
    count = distinct.shape[1]
    return distinct if count <= MOST_KNOTS else distinct[:, np.sort(RStream(1).sample(count, MOST_KNOTS))]


def thin_plate_spline(x: Floats, knots: Floats, k: int, order: int) -> Margin:
    """`E U Z` beside the monomials `T`, with the penalty `Z' D Z`, and each column scaled to a mean square of one.

    `E` holds the radial functions, and `U D U'` is the part with the `k` largest eigenvalues of their matrix on the
    knots, which are sorted. The columns of `Z` span the coefficients for which `T' U Z` is zero.
    """
    center = x.mean(axis=1)
    centered = knots - center[:, None]
    if len(x) == 1:
        times = partial(_signed_sums, centered[0], 2 * order - 1, (-1) ** order)
    else:
        times = partial(np.matmul, radial(centered, centered, order))
    values, vectors = _largest_eigenpairs(times, knots.shape[1], k)
    trends = monomials(centered, order)
    # Reflecting from the last row, as mgcv does, gives its own basis, on which a few of its numbers depend.
    allowed = np.linalg.qr((trends @ vectors).T[::-1], mode="complete")[0][::-1, : len(trends) - 1 : -1]
    sizes, axes = np.linalg.eigh(allowed.T @ (values[:, None] * allowed))
    root = np.pad(np.sqrt(np.abs(sizes))[:, None] * axes.T, ((0, 0), (0, len(trends))))
    basis: MarginBasis
    if len(x) == 1:
        basis = PiecewisePolynomial(knots[0], _taylor(centered[0], vectors @ allowed, order), order)
    else:
        basis = ThinPlate(center, centered, order, scipy.linalg.block_diag(vectors @ allowed, np.eye(len(trends))))
    columns = basis(x)
    scales = np.sqrt(np.einsum("ij,ij->i", columns, columns) / x.shape[1])
    return Margin(basis, columns, root).combined(np.diag(1 / np.where(scales > 0, scales, 1)))


def _largest_eigenpairs(times: Callable[[Floats], Floats], size: int, k: int) -> tuple[Floats, Floats]:
    """The `k` eigenvalues that are furthest from zero, in falling order, of the matrix that `times` multiplies by."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    if size < KNOTS_FOR_LANCZOS * k:
        values, vectors = np.linalg.eigh(times(np.eye(size)))
    else:
        matrix = LinearOperator((size, size), lambda vector: times(vector.reshape(-1, 1)), dtype=np.float64)
        values, vectors = eigsh(matrix, k, v0=np.random.default_rng(0).normal(size=size))
    largest = np.argsort(-np.abs(values))[:k]
    largest = largest[np.argsort(-values[largest])]
    values, vectors = values[largest], vectors[:, largest]
    # An eigenvector's sign is arbitrary, and the coefficients should not depend on the library's choice.
    return values, vectors * np.where(np.exp(np.linspace(0, 1, size)) @ vectors < 0, -1, 1)


def _signed_sums(knots: Floats, power: int, factor: float, weights: Floats) -> Floats:
    """`factor Σ_j ±(x_i - x_j)^power w_j` at each sorted knot, where the sign is minus for the knots after it.

    Expanding the power leaves running sums, so no matrix of distances is needed.
    """
    x, total = knots[:, None], np.zeros_like(weights)
    for inner in range(power + 1):
        running = np.cumsum(weights, axis=0)
        total = total * x + math.comb(power, inner) * (2 * running - running[-1])
        weights = weights * -x
    return factor * total


def _taylor(knots: Floats, weights: Floats, order: int) -> Floats:
    """In one variable the radial functions and the monomials are polynomials between the knots."""
    degree, trends = 2 * order - 1, np.arange(order)
    by_power = []
    for power in range(degree + 1):
        radials = _signed_sums(knots, degree - power, (-1) ** order * math.comb(degree, power), weights)
        ways = np.array([math.comb(trend, power) for trend in range(order)])
        by_power.append(np.hstack([radials, ways * knots[:, None] ** np.maximum(trends - power, 0)]))
    return np.array(by_power)
