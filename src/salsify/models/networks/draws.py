"""Arithmetic on a network's draws."""

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri, softmax

from salsify.core.arrays import Floats

MOST_SCALINGS, SCALING_TOLERANCE = 200, 1e-10
TINY = 1e-300


def with_means_of(wanted: Floats, draws: Floats) -> Floats:
    """Move each row's draws together, so that their mean rate or probabilities are those of `wanted`.

    Both are draws by outputs by rows, of log rates or of logits. Logits are moved by iterative proportional fitting.
    """
    if draws.shape[1] == 1:
        return np.asarray(draws + logsumexp(wanted, axis=0) - logsumexp(draws, axis=0))
    target, chances = softmax(wanted, axis=1).mean(axis=0) + TINY, softmax(draws, axis=1) + TINY
    rows = np.arange(draws.shape[2])
    for _ in range(MOST_SCALINGS):
        ratios = target[:, rows] / (chances[..., rows].mean(axis=0) + TINY)
        is_off = np.abs(ratios - 1).max(axis=0) > SCALING_TOLERANCE
        if not (rows := rows[is_off]).size:
            break
        scaled = chances[..., rows] * ratios[:, is_off]
        chances[..., rows] = scaled / scaled.sum(axis=1, keepdims=True)
    return np.asarray(np.log(chances + TINY))


def mixture_quantile(means: Floats, sigma: Floats, share: float) -> Floats:
    """The quantile of an even mixture of normals, one about each draw. It needs no random numbers of its own."""
    if not sigma.all():
        return np.asarray(np.quantile(means, share, axis=0))
    low, high = means.min(axis=0) + sigma * ndtri(share), means.max(axis=0) + sigma * ndtri(share)
    guess = np.clip(means.mean(axis=0) + np.sqrt(means.var(axis=0) + sigma**2) * ndtri(share), low, high)
    for _ in range(100):
        z = (guess - means) / sigma
        excess, density = ndtr(z).mean(axis=0) - share, np.exp(-(z**2) / 2).mean(axis=0) / (sigma * np.sqrt(2 * np.pi))
        if np.all(np.abs(excess) < 1e-12):
            break
        low, high = np.where(excess < 0, guess, low), np.where(excess < 0, high, guess)
        # Newton's step where it stays in the bracket, and bisection where it does not.
        newton = guess - excess / density
        guess = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
    return np.asarray(guess)
