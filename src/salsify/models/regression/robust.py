"""Robust and clustered covariances of a regression's coefficients."""

from collections.abc import Sequence
from functools import reduce
from itertools import combinations

import numpy as np

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import ArgumentError, warn
from salsify.glm.sandwich import LEVERAGE_POWERS, meat_of_clusters, meat_of_rows
from salsify.glm.sparse_sandwich import MeatTerm, SparseSandwich
from salsify.models.regression.revisit import Revisit
from salsify.optimization.factorization import Elimination, factorize


def robust_covariance(fit: Revisit, type: str | None, clusters: Sequence[Ints]) -> Floats | SparseSandwich:
    """The covariance of the coefficients that are not aliased. With clusters and no type, the type is sandwich's."""
    type = type or ("HC1" if fit.problem.is_least_squares else "HC0")
    if type in LEVERAGE_POWERS and fit.problem.is_multinomial:
        raise ArgumentError(
            f"vcov={type!r} needs each row's leverage, which multinom_reg() does not have.", 'Use "HC0" or "HC1".'
        )
    groupings, influence = signed_groupings(clusters), fit.influence
    factor = factorize(influence.information)
    covariance: Floats | SparseSandwich
    # The leverage of a cluster is a matrix, for which there is no sparse form.
    if isinstance(factor, Elimination) and not (clusters and type in LEVERAGE_POWERS):
        meat = [MeatTerm.of_clusters(influence, type, groups, sign) for sign, groups in groupings]
        covariance = SparseSandwich(
            factor.inverse_root(), meat or [MeatTerm.of_rows(influence, type)], fit.basis.change
        )
    else:
        covariance = _dense_sandwich(fit, type, groupings)
    if type in LEVERAGE_POWERS and factor is not None and np.isnan(covariance.diagonal()).any():
        warn(
            f"vcov={type!r} is undefined here, since some {'cluster' if clusters else 'row'} alone determines a "
            'coefficient and so has a leverage of 1. Use "HC1", or pool rare levels.'
        )
    if len(clusters) > 1 and (covariance.diagonal() < 0).any():
        warn("Clustering in several ways gave a negative variance, so some standard errors are missing.")
    return covariance


def _dense_sandwich(fit: Revisit, type: str, groupings: Sequence[tuple[int, Ints]]) -> Floats:
    influence, size = fit.influence, fit.coef.size
    if groupings:
        meat = sum(sign * meat_of_clusters(influence, type, groups) for sign, groups in groupings)
    else:
        meat = meat_of_rows(influence, type)
    bread = fit.basis.to_original(influence.root.reshape(size, *fit.coef.shape)).reshape(size, size)
    covariance = bread.T @ meat @ bread
    return np.asarray((covariance + covariance.T) / 2)


def signed_groupings(clusters: Sequence[Ints]) -> list[tuple[int, Ints]]:
    """Several clusterings are added, and what they count twice is taken away: each crossing of them, with its sign."""
    crossings = (chosen for count in range(len(clusters)) for chosen in combinations(clusters, count + 1))
    return [((-1) ** (len(chosen) + 1), reduce(_crossed, chosen)) for chosen in crossings]


def _crossed(first: Ints, second: Ints) -> Ints:
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]
