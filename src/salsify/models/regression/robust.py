"""Robust and clustered covariances of a regression's coefficients."""

from collections.abc import Sequence
from functools import reduce
from itertools import combinations

import numpy as np

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import ArgumentError, warn
from salsify.glm.sandwich import LEVERAGE_POWERS, meat_of_clusters, meat_of_rows
from salsify.models.regression.revisit import Revisit


def robust_covariance(fit: Revisit, type: str | None, clusters: Sequence[Ints]) -> Floats:
    """The covariance of the coefficients that are not aliased. With clusters and no type, the type is sandwich's."""
    type = type or ("HC1" if fit.problem.is_least_squares else "HC0")
    if type in LEVERAGE_POWERS and fit.problem.is_multinomial:
        raise ArgumentError(
            f"vcov={type!r} needs each row's leverage, which multinom_reg() does not have.", 'Use "HC0" or "HC1".'
        )
    influence, size = fit.influence, fit.coef.size
    meat = _clustered(fit, type, clusters) if clusters else meat_of_rows(influence, type)
    if type in LEVERAGE_POWERS and np.isnan(meat).any() and not np.isnan(influence.root).any():
        warn(
            f"vcov={type!r} is undefined here, since some {'cluster' if clusters else 'row'} alone determines a "
            'coefficient and so has a leverage of 1. Use "HC1", or pool rare levels.'
        )
    bread = fit.basis.to_original(influence.root.reshape(size, *fit.coef.shape)).reshape(size, size)
    covariance = bread.T @ meat @ bread
    if len(clusters) > 1 and (covariance.diagonal() < 0).any():
        warn("Clustering in several ways gave a negative variance, so some standard errors are missing.")
    return np.asarray((covariance + covariance.T) / 2)


def _clustered(fit: Revisit, type: str, clusters: Sequence[Ints]) -> Floats:
    """Several clusterings are added, and what they count twice is taken away."""
    crossings = (chosen for count in range(len(clusters)) for chosen in combinations(clusters, count + 1))
    meats = (
        (-1) ** (len(chosen) + 1) * meat_of_clusters(fit.influence, type, reduce(_crossed, chosen))
        for chosen in crossings
    )
    return np.asarray(sum(meats))


def _crossed(first: Ints, second: Ints) -> Ints:
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]
