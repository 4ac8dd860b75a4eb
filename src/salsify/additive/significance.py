"""Tests that a smooth is zero, from Wood's two papers of 2013."""

import math

import numpy as np
from attrs import frozen
from scipy.special import chdtrc, fdtrc

from salsify.additive.posterior import Posterior
from salsify.additive.quadratic_forms import upper_tail
from salsify.core.arrays import Floats, Ints, Mask

# A variance below this share of the largest is rounding error.
NO_VARIANCE = 1e-14
# The same for the weights of a random effect's test, which are squares of products and so less exact.
NO_WEIGHT = 1e-11


@frozen(eq=False)
class SmoothTest:
    """Under the null hypothesis, each of `statistics` is a sum of chi-squared variables with these `weights`.

    The first is the one that is reported, and the p-value is the mean of theirs.
    """

    reference_df: float
    statistics: tuple[float, ...]
    weights: Floats

    def p_value(self, df_residual: float) -> float:
        """`df_residual` is infinite where the dispersion is known."""
        count, first = len(self.weights), self.statistics[0]
        if not count or math.isnan(first):
            return math.nan
        if (self.weights == 1).all():
            return float(chdtrc(count, first) if math.isinf(df_residual) else fdtrc(count, df_residual, first / count))
        # mgcv rounds these degrees of freedom.
        df = max(float(np.rint(df_residual)), 1.0)
        return float(np.mean([upper_tail(statistic, self.weights, df) for statistic in self.statistics]))


_UNTESTED = SmoothTest(0.0, (math.nan,), np.zeros(0))


def significance(posterior: Posterior, columns: Ints, natural: Floats, is_random: Mask) -> SmoothTest:
    """The test of the smooth with these original columns. `is_random` marks the columns of all random effects."""
    sources = posterior.fit.columns.sources
    is_own = np.isin(sources, columns)
    if not is_own.any() or not posterior.dispersion > 0:
        return _UNTESTED
    if posterior.penalty[is_own].all():
        return _variance_test(posterior, is_own, is_random[sources] & ~is_own)
    return _wald_test(
        posterior, columns, float(posterior.reference_df[is_own].sum()), natural[np.ix_(columns, columns)]
    )


def _root(matrix: Floats) -> Floats:
    """`R` with `R' R` the matrix, which may be singular. It is scaled first, to keep small columns' digits."""
    scales = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1))
    values, vectors = np.linalg.eigh(matrix / np.outer(scales, scales))
    return np.asarray(np.sqrt(np.where(values > NO_VARIANCE * values[-1], values, 0))[:, None] * vectors.T * scales)


def _wald_test(posterior: Posterior, columns: Ints, rank: float, natural: Floats) -> SmoothTest:
    """`u' V⁻ u` for the smooth's fitted values `u`, with an inverse of their covariance that has a fractional rank.

    With `z` the standardised principal components of `u` and a rank of `k + f`, that is
    `z_1² + … + z_k² + f z_(k+1)² ± √(2 f (1 - f)) z_k z_(k+1)`.
    """
    working = posterior.fit.columns
    units = np.zeros((len(columns), len(working.free) + len(working.penalized)))
    units[:, columns] = np.eye(len(columns))
    units = working.to_working(units)
    upper = _root(units @ posterior.information @ units.T)
    spread = upper @ working.to_original(posterior.inverse.root.dense)[:, columns].T
    axes, errors, _ = np.linalg.svd(spread, full_matrices=False)
    # mgcv reports the sign for which each component rises with the first function of its basis.
    axes = axes * np.where(upper @ np.linalg.inv(natural)[:, 0] @ axes < 0, -1, 1)
    count = int((errors**2 > NO_VARIANCE * errors[0] ** 2).sum())
    z = (upper @ working.to_original(posterior.coef)[columns] @ axes)[:count] / errors[:count]
    z, rank = z / math.sqrt(posterior.dispersion), min(max(rank, 1.0), count)
    whole, part = int(rank), rank % 1
    total, weights = float(z[:whole] @ z[:whole]), np.ones(math.ceil(rank))
    if not part:
        return SmoothTest(float(rank), (total,), weights)
    total, crossed = total + part * z[whole] ** 2, math.sqrt(2 * part * (1 - part)) * z[whole - 1] * z[whole]
    weights[-2:] = (1 + part + np.array([1, -1]) * math.sqrt(1 - part**2)) / 2
    return SmoothTest(rank, (float(total + crossed), float(total - crossed)), weights)


def _variance_test(posterior: Posterior, is_own: Mask, is_other_random: Mask) -> SmoothTest:
    """The likelihood ratio test of a smooth that its penalties can remove: `b' P b / φ`, with `P` its precision.

    The weights are the eigenvalues of `P` times the sampling covariance of `b`. Other random effects count as part of
    the noise, so they leave the model and add `F_.r S_r⁻¹ F_r.` to the information `F`.
    """
    penalty, information = posterior.penalty, posterior.information
    crossed = information[is_other_random] / np.sqrt(penalty[is_other_random])[:, None]
    information = information + crossed.T @ crossed
    rest = np.flatnonzero(~is_own & ~is_other_random)
    order = np.concatenate([rest, np.flatnonzero(is_own)])
    root, shrunk = _root(information), np.diag(np.sqrt(posterior.fit.trial.fit.fit.penalty))
    upper = np.asarray(np.linalg.qr(np.concatenate([root, shrunk])[:, order], mode="r"))[len(rest) :, len(rest) :]
    weights = np.linalg.svd(upper @ posterior.inverse.matrix[is_own] @ root.T, compute_uv=False) ** 2
    weights = weights[weights > NO_WEIGHT * weights[0]]
    statistic = float(np.sum((upper @ posterior.coef[is_own]) ** 2)) / posterior.dispersion
    return SmoothTest(float(len(weights)), (statistic,), weights)
