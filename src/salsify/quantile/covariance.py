"""Hendricks and Koenker's sandwich, which is quantreg's `se="nid"`.

The coefficients of levels s and t have the covariance (min(s, t) - s t) B_s X'X B_t, where B is the inverse of X'FX.
F has each row's density at the quantile, from the gap between the fits at two neighbouring levels.
"""

import math
from functools import cached_property

import numpy as np
from attrs import frozen
from scipy.special import ndtri

from salsify.core.arrays import Floats
from salsify.core.threads import one_blas_thread
from salsify.glm.rank import clearly_independent
from salsify.optimization.factorization import factorize
from salsify.quantile.solver import QuantileSolver

# A gap below this share of the outcome's spread is rounding error. As where the fits cross, the density counts as zero.
NO_GAP = 1.5e-8
# The significance level that Hall and Sheather's bandwidth is tuned for.
ALPHA = 0.05


def bandwidth(level: float, n_rows: int) -> float:
    """Hall and Sheather's (1988), halved until both neighbouring levels are between 0 and 1."""
    z = ndtri(level)
    shape = 1.5 * math.exp(-(z**2)) / (2 * math.pi) / (2 * z**2 + 1)
    width = float((ndtri(1 - ALPHA / 2) ** 2 * shape / n_rows) ** (1 / 3))
    while width >= min(level, 1 - level):
        width /= 2
    return width


@frozen(eq=False)
class QuantileCovariance:
    """`roots[k]' roots[l]` is `B_k X'X B_l`, on the user's columns. A level with too few densities has NaN."""

    levels: tuple[float, ...]
    roots: Floats

    def of(self, rows: Floats) -> Floats:
        whitened = self._whitened(rows)
        return np.asarray(np.tensordot(whitened, whitened, axes=([0, 2], [0, 2])))

    def variances(self, rows: Floats) -> Floats:
        return np.asarray((self._whitened(rows) ** 2).sum(axis=(0, 2)))

    def _whitened(self, rows: Floats) -> Floats:
        """Levels by combinations by columns. A level that a combination leaves out adds nothing, even if it is NaN."""
        levels = np.array(self.levels)
        by_level = rows.reshape(len(rows), len(levels), self.roots.shape[1]).swapaxes(0, 1)
        own = np.where(by_level.any(axis=2, keepdims=True), by_level @ self.roots.mT, 0)
        mixing = np.linalg.cholesky(np.minimum.outer(levels, levels) - np.outer(levels, levels))
        return np.asarray(np.tensordot(mixing.T, own, axes=1))


@frozen(eq=False)
class PendingCovariance:
    """It needs two more fits for each level, so it waits until it is asked for, or the fit is to lose its rows.

    The working coefficients times `jacobian` are those of the user's columns.
    """

    solver: QuantileSolver
    levels: tuple[float, ...]
    jacobian: Floats

    @cached_property
    def found(self) -> QuantileCovariance:
        design = self.solver.design
        with one_blas_thread(design.n_columns):
            # As in R, a case weight multiplies its row.
            upper = np.linalg.cholesky(design.gram(self.solver.weights**2)).T
            roots = [upper @ self._bread(level) @ self.jacobian for level in self.levels]
        return QuantileCovariance(self.levels, np.array(roots))

    def _bread(self, level: float) -> Floats:
        solver, design, width = self.solver, self.solver.design, bandwidth(level, self.solver.design.n_rows)
        low, high = (solver.solve(level + side * width).coef for side in (-1, 1))
        gaps = design.dot((high - low)[None])[0]
        densities = np.divide(2 * width, gaps, out=np.zeros(len(gaps)), where=gaps > NO_GAP * solver.spread)
        gram = design.gram(solver.weights * densities)
        is_regular = clearly_independent(gram, gram.diagonal(), np.zeros(len(gram)), max_inflation=1e12)
        if not is_regular or (factor := factorize(gram)) is None:
            return np.full(gram.shape, np.nan)
        return factor.inverse_root().covariance()

    def without_rows(self) -> QuantileCovariance:
        return self.found
