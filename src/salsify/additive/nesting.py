"""Smooths that share a variable, as in `s(x) + te(x, z)`: the larger gives up what the smaller already holds."""

from collections.abc import Sequence

import numpy as np
import scipy.linalg

from salsify.additive.smooths import Smooth, diagonalized
from salsify.core.arrays import Floats

# A column repeats others if they leave less than this share of the largest squared length.
REPEATED = 1e-11


def without_repeats(smooth: Smooth, smaller: Sequence[Smooth]) -> Smooth:
    """The smooth without the columns of mgcv's basis that the others make redundant, even counting the penalties.

    Which columns go changes no prediction, but it shares the fit out among the terms. They are the last that a
    pivoted factorisation reaches, as in mgcv, so the terms' tests are its own.
    """
    columns, roots, gram = _in_natural_basis(smooth)
    others = [_in_natural_basis(each) for each in smaller]
    stacked = np.concatenate([own for own, _, _ in others])
    among = stacked @ stacked.T + scipy.linalg.block_diag(*(penalty for _, _, penalty in others))
    crossed, gram = stacked @ columns.T, gram + columns @ columns.T
    left = gram - crossed.T @ np.linalg.lstsq(among, crossed, rcond=None)[0]
    _, pivots, rank, _ = scipy.linalg.lapack.dpstrf(left, tol=REPEATED * gram.diagonal().max())
    if rank in (0, len(gram)):
        return smooth
    kept = np.sort(pivots[:rank] - 1)
    natural, penalties = diagonalized([root[:, kept] for root in roots], rank)
    weights = np.linalg.inv(smooth.natural)[:, kept] @ natural
    return Smooth(smooth.basis.combined(weights), weights.T @ smooth.columns, penalties, natural)


def _in_natural_basis(smooth: Smooth) -> tuple[Floats, list[Floats], Floats]:
    """The columns, the penalties' roots, and the sum of the penalties, each scaled to the size of the columns."""
    change = np.linalg.inv(smooth.natural)
    columns, roots = change.T @ smooth.columns, [np.sqrt(each)[:, None] * change for each in smooth.penalties]
    total = np.zeros_like(change)
    for root in roots:
        penalty = root.T @ root
        total += penalty * np.abs(columns).mean() ** 2 / np.abs(penalty).mean()
    return columns, roots, total
