"""The upper tail of the largest of several correlated t statistics."""

from typing import Self

import numpy as np
from attrs import frozen
from scipy.special import chdtrc, fdtrc, ndtri

from salsify.core.arrays import Floats
from salsify.inference.coefficients import REDUNDANT
from salsify.inference.wald import two_sided_p

# These give probabilities to about 1e-4, where R's random method promises 1e-3.
N_DIRECTIONS = 2**16
DIRECTIONS_AT_ONCE = 2**12
N_BINS = 1024


@frozen(eq=False)
class LargestT:
    """The spherical-radial form of the multivariate t, after Genz and Bretz.

    The statistics are `A u` times a radius, for a uniform direction u in r dimensions, and the squared radius over r
    is F. So `P(max |T| > t)` is the mean over u of `P(F > t² / (r max|A u|²))`. The directions are a Sobol sequence,
    so the result is not random, and one histogram of `max|A u|` serves every t.

    Attributes:
        rank: r.
        n_statistics: The number of rows of A.
        largest: The number of directions whose `max|A u|` is in each bin.
        each: The same for all the entries of `|A u|`.
    """

    rank: int
    n_statistics: int
    largest: Floats
    each: Floats

    @classmethod
    def of(cls, correlations: Floats) -> Self:
        from scipy.stats.qmc import Sobol

        variances, axes = np.linalg.eigh(correlations)
        distinct = variances > REDUNDANT
        loadings = (axes[:, distinct] * np.sqrt(variances[distinct]))[:, ::-1]
        sequence, (largest, each) = Sobol(loadings.shape[1], seed=0), np.zeros((2, N_BINS))
        for _ in range(N_DIRECTIONS // DIRECTIONS_AT_ONCE):
            normals = ndtri(sequence.random(DIRECTIONS_AT_ONCE) + 2.0**-32)
            sizes = np.abs(normals @ loadings.T) / np.linalg.norm(normals, axis=1, keepdims=True)
            bins = np.minimum((sizes * N_BINS).astype(np.intp), N_BINS - 1)
            largest += np.bincount(bins.max(axis=1), minlength=N_BINS)
            each += np.bincount(bins.ravel(), minlength=N_BINS)
        return cls(loadings.shape[1], len(correlations), largest, each)

    def tail(self, t: Floats, df: Floats) -> Floats:
        """`P(max |T| > t)`, as a share of Bonferroni's bound, which is known exactly and so keeps a far tail right."""
        used = np.flatnonzero(self.each)
        radii, df_column = (t[:, None] * N_BINS / (used + 0.5)) ** 2, df[:, None]
        beyond = chdtrc(self.rank, radii) if np.isinf(df).all() else fdtrc(self.rank, df_column, radii / self.rank)
        of_largest, of_each = beyond @ self.largest[used], beyond @ self.each[used]
        share = np.divide(of_largest, of_each, out=np.ones(len(t)), where=of_each > 0)
        return np.asarray(np.minimum(share * self.n_statistics * two_sided_p(t, df), 1))
