"""Adjusting a family of tests and intervals for their number, with emmeans' methods."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
from attrs import evolve, frozen
from scipy.optimize import brentq
from scipy.special import chdtrc, fdtrc

from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError
from salsify.inference.multivariate_t import LargestT
from salsify.inference.studentized_range import range_tail
from salsify.inference.wald import critical_value, two_sided_p

STEPWISE = ("holm", "hochberg", "hommel", "fdr", "BH", "BY")
ADJUSTMENTS = ("none", "tukey", "bonferroni", "sidak", "scheffe", "dunnettx", "mvt", *STEPWISE)
MAX_MVT_TESTS = 2_000


@frozen(eq=False)
class FamilyOfTests:
    """Tests that are adjusted together.

    Attributes:
        method: One of `ADJUSTMENTS`.
        df: The degrees of freedom of each test.
        covariance: Gives that of the estimates, for "mvt".
        rank: Gives the dimension that they span, for "scheffe".
    """

    method: str
    df: Floats
    covariance: Callable[[], Floats]
    rank: Callable[[], int]

    @property
    def size(self) -> int:
        return len(self.df)

    def p_values(self, statistics: Floats) -> Floats:
        if self.method == "none" or self.size < 2:
            return two_sided_p(statistics, self.df)
        if self.method in STEPWISE:
            return _stepwise(two_sided_p(statistics, self.df), self.method)
        return self._tail(np.abs(statistics), self.df)

    def critical_values(self, level: float) -> Floats:
        """A stepwise method has no intervals of its own, and takes Bonferroni's."""
        if self.method == "none" or self.size < 2:
            return critical_value(level, self.df)
        if self.method in ("bonferroni", *STEPWISE):
            return critical_value(1 - (1 - level) / self.size, self.df)
        distinct, places = np.unique(self.df, return_inverse=True)
        return np.array([self._quantile(level, df) for df in distinct])[places]

    def _quantile(self, level: float, df: float) -> float:
        def excess(t: float) -> float:
            return float(self._tail(np.array([t]), np.array([df]))[0]) - (1 - level)

        high = float(critical_value(level, df))
        while excess(high) > 0:
            high *= 2
        return float(brentq(excess, 0, high, xtol=1e-11))

    def _tail(self, t: Floats, df: Floats) -> Floats:
        """The probability that any of the family's statistics is past t."""
        match self.method:
            case "bonferroni":
                return np.minimum(self.size * two_sided_p(t, df), 1)
            case "sidak":
                with np.errstate(divide="ignore"):
                    return np.asarray(-np.expm1(self.size * np.log1p(-two_sided_p(t, df))))
            case "tukey":
                return range_tail(math.sqrt(2) * t, means_in_pairs(self.size), df)
            case "scheffe":
                rank = self._rank
                return np.asarray(chdtrc(rank, t**2) if np.isinf(df).all() else fdtrc(rank, df, t**2 / rank))
            case "dunnettx":
                # Lenth's approximation to Dunnett's distribution is a mixture of Tukey's and Sidak's.
                tukey, sidak = (evolve(self, method=name) for name in ("tukey", "sidak"))
                return ((self.size - 1) * tukey._tail(t, df) + sidak._tail(t, df)) / self.size
        return self._largest.tail(t, df)

    @cached_property
    def _rank(self) -> int:
        return self.rank()

    @cached_property
    def _largest(self) -> LargestT:
        if self.size > MAX_MVT_TESTS:
            raise ArgumentError(
                f'A family of {self.size:,} tests is past the limit of {MAX_MVT_TESTS:,} for adjust="mvt".',
                'Use "tukey" for pairs, or "sidak".',
            )
        covariance = self.covariance()
        errors = np.sqrt(covariance.diagonal())
        return LargestT.of(covariance / np.outer(errors, errors))


def means_in_pairs(n_pairs: int) -> float:
    """How many means make so many pairs."""
    return (1 + math.sqrt(1 + 8 * n_pairs)) / 2


def _stepwise(p: Floats, method: str) -> Floats:
    """Holm's step-down method, and the step-up methods of Hochberg, of Benjamini with Hochberg and with Yekutieli."""
    order, count = np.argsort(p), len(p)
    ranks = np.arange(1, count + 1)
    if method == "hommel":
        from statsmodels.stats.multitest import multipletests

        return np.asarray(multipletests(p, method="hommel")[1])
    factors = count + 1.0 - ranks if method in ("holm", "hochberg") else count / ranks
    scaled = p[order] * factors * ((1 / ranks).sum() if method == "BY" else 1)
    adjusted = np.maximum.accumulate(scaled) if method == "holm" else np.minimum.accumulate(scaled[::-1])[::-1]
    return np.asarray(np.minimum(adjusted, 1)[np.argsort(order)])
