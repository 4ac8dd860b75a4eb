"""Metrics for a numeric outcome."""

import numpy as np

from salsify.core.arrays import Floats
from salsify.scoring.kinds import numeric_metric


def mean(values: Floats, weights: Floats) -> Floats:
    """The weighted mean along the last axis, with no temporary."""
    return np.asarray(np.einsum("...i,i", values, weights) / weights.sum())


def _centred(values: Floats, weights: Floats) -> Floats:
    """Shifting by the first value makes a constant exactly zero."""
    shifted = values - values[..., :1]
    shifted -= mean(shifted, weights)[..., None]
    return shifted


@numeric_metric(direction="minimize")
def rmse(truth: Floats, estimate: Floats, weights: Floats) -> Floats:
    """Root mean squared error, in the units of the outcome."""
    return np.sqrt(mean((estimate - truth) ** 2, weights))


@numeric_metric(direction="maximize", undefined="the truth or the estimate is constant")
def rsq(truth: Floats, estimate: Floats, weights: Floats) -> Floats:
    """The squared correlation of the truth and the estimate."""
    truth, estimate = _centred(truth, weights), _centred(estimate, weights)
    return mean(truth * estimate, weights) ** 2 / (mean(truth**2, weights) * mean(estimate**2, weights))


@numeric_metric(direction="minimize")
def mae(truth: Floats, estimate: Floats, weights: Floats) -> Floats:
    """Mean absolute error, in the units of the outcome."""
    return mean(np.abs(estimate - truth), weights)
