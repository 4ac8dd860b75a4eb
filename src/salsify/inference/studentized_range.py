"""The upper tail of the studentised range, for many values at once."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.special import log_ndtr, logsumexp

from salsify.core.arrays import Floats

# The range of normal values exceeds this with a probability too small for a float.
WIDEST_RANGE = 56.0
# The tail bends sharply only at short ranges, and beyond them its log is close to a parabola.
RANGES = np.concatenate([np.arange(0, 12, 0.05), np.arange(12, WIDEST_RANGE + 0.1, 0.5)])
# The largest value lies within this of half the range. The step resolves the maximum of thousands of values.
LARGEST_VALUES = np.arange(-9, 9.05, 0.1)
# The sum over the scale stops where its log density has fallen this far, and takes steps of at most this in its log.
LOG_DENSITY_FALL = 43.0
LONGEST_STEP = 0.06
# Past these degrees of freedom the scale is one to all its digits.
MOST_DF = 1e15


def range_tail(q: Floats, n_means: float, df: Floats) -> Floats:
    """`P(Q > q)`: the tail W of the range of normal values, averaged over the scale s, as `∫ W(q s) f(s) ds`.

    The trapezoid rule runs over `log s`, about the peak that the integrand has when W is taken for `exp(-w² / 4)`.
    So a far tail keeps its relative accuracy.
    """
    if not len(q):
        return np.zeros(0)
    q, df = np.minimum(q, 1e150)[:, None], np.minimum(df, MOST_DF)[:, None]
    fall = LOG_DENSITY_FALL / df
    low, high = -(fall + np.sqrt(fall)), np.log1p(2 * fall + 2 * np.sqrt(fall)) / 2
    n_steps = math.ceil(((high - low) * np.sqrt(4 * df + LONGEST_STEP**-2)).max())
    offsets = low + (high - low) * np.linspace(0, 1, n_steps + 1)
    log_scales = offsets - np.log1p(q**2 / (2 * df)) / 2

    def log_density(log_scale: Floats) -> Floats:
        return np.asarray(df * (log_scale - np.expm1(2 * log_scale) / 2))

    log_tails = _log_tail_of_normals(n_means)(np.minimum(q * np.exp(log_scales), WIDEST_RANGE))
    total = np.exp(log_density(log_scales) + log_tails).sum(axis=1)
    return np.asarray(np.minimum(total / np.exp(log_density(offsets)).sum(axis=1), 1))


@lru_cache(maxsize=32)
def _log_tail_of_normals(n_means: float) -> Callable[[Floats], Floats]:
    """A spline of `log W(w)`, where `W(w) = k ∫ φ(z) (Φ(z)^(k-1) - (Φ(z) - Φ(z - w))^(k-1)) dz` for k values."""
    ranges = RANGES[1:, None]
    largest = ranges / 2 + LARGEST_VALUES
    log_below = log_ndtr(largest)
    share_too_low = np.exp(log_ndtr(largest - ranges) - log_below)
    with np.errstate(divide="ignore"):
        log_any_too_low = np.log(-np.expm1((n_means - 1) * np.log1p(-share_too_low)))
    sums = logsumexp(-(largest**2) / 2 + (n_means - 1) * log_below + log_any_too_low, axis=1)
    step = LARGEST_VALUES[1] - LARGEST_VALUES[0]
    log_tails = np.append(0, sums + math.log(n_means * step / math.sqrt(2 * math.pi)))
    return make_interp_spline(RANGES, log_tails, k=5)
