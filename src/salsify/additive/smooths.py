"""From margins to a smooth: their tensor product, its centring, and a basis in which every penalty is diagonal."""

import math
from collections.abc import Sequence

import numpy as np
from attrs import evolve, frozen

from salsify.additive.bases import Margin, MarginBasis, TensorProduct, row_products
from salsify.core.arrays import Floats

# A singular value of a penalty's root below this share of the largest is rounding error.
UNPENALIZED = 1e-11
# Penalties' shares of a column that differ by less than this are equal, and a share below `NO_SHARE` is none.
EQUAL_SHARES, NO_SHARE = 1e-9, 1e-13
# In a shrinkage basis, the penalty on a straight line as a share of the least on any curve.
SHRINKAGE = 0.1


@frozen(eq=False)
class Smooth:
    """A smooth on the training rows.

    Attributes:
        basis: Its functions.
        columns: Their values.
        penalties: For each smoothing parameter, the diagonal of its penalty.
        natural: Turns its coefficients into those of the basis before the penalties were made diagonal, mgcv's own.
    """

    basis: MarginBasis | TensorProduct
    columns: Floats
    penalties: Floats
    natural: Floats


def with_shrinkage(margin: Margin) -> Margin:
    """The margin with a small penalty on what had none, so that enough smoothing removes it."""
    _, sizes, axes = np.linalg.svd(margin.root)
    sizes = sizes[sizes > UNPENALIZED * sizes[0]]
    return evolve(margin, root=np.concatenate([margin.root, math.sqrt(SHRINKAGE) * sizes[-1] * axes[len(sizes) :]]))


def centering(columns: Floats) -> Floats:
    """Orthonormal combinations of the columns that each sum to zero."""
    return np.asarray(np.linalg.qr(columns.mean(axis=1, keepdims=True), mode="complete")[0][:, 1:])


def by_values(margin: Margin, x: Floats) -> Margin:
    """The margin with its values at evenly spaced points as coefficients, which a tensor product then smooths."""
    values = margin.basis(np.linspace(x.min(), x.max(), len(margin.columns))[None]).T
    return margin.combined(np.asarray(np.linalg.inv(values))) if np.linalg.cond(values) * UNPENALIZED < 1 else margin


def smooth_of(
    margins: Sequence[Margin], sizes: Sequence[int], penalized: Sequence[bool], *, centered: bool, select: bool
) -> Smooth:
    """The tensor product of margins of so many variables each (Wood 2006), with a penalty along each `penalized` one.

    `select` adds a penalty on the functions that the others leave free (Marra and Wood 2011).
    """
    columns, widths = row_products([each.columns for each in margins]), [len(each.columns) for each in margins]
    allowed = centering(columns) if centered else np.eye(len(columns))
    roots = [
        np.kron(np.kron(np.eye(math.prod(widths[:place])), margin.root), np.eye(math.prod(widths[place + 1 :])))
        @ allowed
        for place, margin in enumerate(margins)
        if penalized[place]
    ]
    natural, penalties = diagonalized(roots, allowed.shape[1])
    is_free = penalties.sum(axis=0) == 0
    if select and roots and is_free.any():
        penalties = np.concatenate([penalties, is_free[None]])
    weights, bases = allowed @ natural, tuple(margin.basis for margin in margins)
    basis = bases[0].combined(weights) if len(bases) == 1 else TensorProduct(bases, tuple(sizes), weights)
    return Smooth(basis, weights.T @ columns, penalties, natural)


def diagonalized(roots: list[Floats], width: int) -> tuple[Floats, Floats]:
    """Columns of length one that make each penalty diagonal, with the unpenalised ones last, and those diagonals.

    Once their sum is scaled to the identity, a tensor product's penalties commute. So the eigenvectors of one uneven
    blend of them serve for all. A diagonal penalty loses no digits however large its smoothing parameter grows.
    """
    if not roots:
        return np.eye(width), np.zeros((0, width))
    roots = [root / np.linalg.norm(root) for root in roots]
    _, sizes, axes = np.linalg.svd(np.concatenate(roots))
    rank = int((sizes > UNPENALIZED * sizes[0]).sum())
    scaled = axes[:rank].T / sizes[:rank]
    blend = np.concatenate([root @ scaled * math.log(place + 2) for place, root in enumerate(roots)])
    values, vectors = np.linalg.eigh(blend.T @ blend)
    # Any columns will do among those that the penalties share out alike, and orthogonal ones are the best behaved.
    ties = np.flatnonzero((np.diff(values) > EQUAL_SHARES) & (len(roots) > 1)) + 1
    groups = np.split(scaled @ vectors, ties, axis=1)
    penalized = np.hstack([np.linalg.svd(group, full_matrices=False)[0] for group in groups])
    diagonals = np.array([((root @ penalized) ** 2).sum(axis=0) for root in roots])
    diagonals[diagonals < NO_SHARE * diagonals.sum(axis=0)] = 0
    natural = np.hstack([penalized, axes[rank:].T])
    natural *= np.sign(np.exp(np.linspace(0, 1, len(natural))) @ natural)
    return natural, np.pad(diagonals, ((0, 0), (0, width - rank)))
