"""Covariances that hold when the variance is misspecified or rows are clustered, as in R's sandwich package.

Each function gives the meat in the coordinates where the bread is the identity: those of `Influence.root`.
"""

import numpy as np

from salsify.core.arrays import Floats, Ints
from salsify.glm.influence import FULL_LEVERAGE, Influence

TYPES = ("HC0", "HC1", "HC2", "HC3")
# The power of one minus the leverage that divides a residual.
LEVERAGE_POWERS = {"HC2": 0.5, "HC3": 1.0}


def meat_of_rows(influence: Influence, type: str) -> Floats:
    """`sandwich::meatHC`."""
    design, scores, root = influence.design, corrected_scores(influence, type), influence.root
    return np.asarray(
        root @ np.block([[design.gram(first * second) for second in scores] for first in scores]) @ root.T
    )


def corrected_scores(influence: Influence, type: str) -> Floats:
    """Each row's score, raised by as much as fitting is expected to have shrunk it."""
    if type in LEVERAGE_POWERS:
        rest = np.where(influence.leverage < 1, 1 - influence.leverage, np.nan)
        return np.asarray(influence.scores / rest ** LEVERAGE_POWERS[type])
    return influence.scores * (_over_residual_df(influence.design.n_rows, influence) ** 0.5 if type == "HC1" else 1)


def meat_of_clusters(influence: Influence, type: str, groups: Ints) -> Floats:
    """`sandwich::meatCL`, for groups that are numbered from zero with no gaps."""
    n_groups = int(groups.max()) + 1
    if type in LEVERAGE_POWERS:
        members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
        sums = np.array([_corrected_sum(influence, rows, LEVERAGE_POWERS[type]) for rows in members])
        return np.asarray(sums.T @ sums)
    by_predictor = [influence.design.sums_by(groups, n_groups, scores) for scores in influence.scores]
    sums = (influence.root @ np.concatenate(by_predictor)).T
    return np.asarray(sums.T @ sums * cluster_correction(influence, type, n_groups))


def cluster_correction(influence: Influence, type: str, n_groups: int) -> float:
    correction = _over_residual_df(influence.design.n_rows - 1, influence) if type == "HC1" else 1
    return n_groups / (n_groups - 1) * correction


def _over_residual_df(count: int, influence: Influence) -> float:
    df = influence.design.n_rows - influence.coef.size
    return count / df if df > 0 else np.nan


def _corrected_sum(influence: Influence, rows: Ints, power: float) -> Floats:
    """A cluster's score, with its residuals times `(I - H) ** -power` for its block H of the hat matrix.

    H has the eigenvalues of a matrix no larger than the number of coefficients, so it is never formed.
    """
    columns, scores = influence.design.rows(rows).dot(influence.root), influence.scores[0, rows]
    roots = np.sqrt(influence.working_weights[rows])
    axes, sizes, along = np.linalg.svd(columns * roots, full_matrices=False)
    leverages = sizes**2
    if leverages.max(initial=0) > FULL_LEVERAGE:
        return np.full(len(columns), np.nan)
    gains = np.expm1(-power * np.log1p(-leverages)) / np.maximum(sizes, 1e-150)
    return np.asarray(columns @ (scores + (axes @ (gains * (along @ (roots * scores)))) @ columns))
