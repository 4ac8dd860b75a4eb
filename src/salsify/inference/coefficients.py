"""`Coefficients`: a model's estimates with their covariance and degrees of freedom."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
from attrs import frozen
from scipy.special import chdtrc, fdtrc

from salsify.core.arrays import Floats, Ints, Mask
from salsify.data.frames import frame_of
from salsify.inference.wald import exponentiated, wald_columns

# A combination is estimable if this share of its terms, at most, fails to cancel along each dependency.
ESTIMABLE = 1e-6
# What rounding leaves of an exact zero in a dependency, as a share of the dependency's largest entry.
ROUNDING = 1e-12
# Combinations whose correlation matrix has an eigenvalue below this are taken to repeat one another.
REDUNDANT = 1e-10


class Covariance(Protocol):
    """The covariance V of the coefficients that are not aliased. `rows` is a matrix L with a column for each.

    `optimization.factorization.Root` is one that keeps its digits on collinear columns.
    """

    def of(self, rows: Floats) -> Floats:
        """`L V L'`."""

    def variances(self, rows: Floats) -> Floats:
        """The diagonal of `L V L'`."""


@frozen(eq=False)
class CovarianceMatrix:
    matrix: Floats

    def of(self, rows: Floats) -> Floats:
        return rows @ self.matrix @ rows.T

    def variances(self, rows: Floats) -> Floats:
        return np.asarray(np.einsum("ij,ij->i", rows @ self.matrix, rows))


class JointTest(NamedTuple):
    """`statistic` is F, or chi-squared where `df_residual` is infinite."""

    statistic: float
    df: int
    df_residual: float
    p_value: float


@frozen(eq=False)
class Coefficients:
    """All that Wald's tests need of a model. Methods take `rows`: combinations, with a column for each coefficient.

    Attributes:
        names: The name of each coefficient, as `coef()` gives it.
        values: The estimates. An aliased one is NaN.
        covariance: That of the coefficients that are not aliased.
        df: The degrees of freedom of a t test, infinite for a z test. A function gives them for each of some `rows`
            over the coefficients that are not aliased, as Satterthwaite's method does.
        dependencies: For each aliased coefficient, a direction in which the coefficients move without changing the
            fit. With none given, nothing that involves an aliased coefficient is estimable.
        chi_squared: Whether a joint test is chi-squared even though `df` is finite.
    """

    names: tuple[str, ...]
    values: Floats
    covariance: Covariance
    df: float | Callable[[Floats], Floats] = math.inf
    dependencies: Floats | None = None
    chi_squared: bool = False

    @cached_property
    def kept(self) -> Mask:
        """The coefficients that are not aliased."""
        return ~np.isnan(self.values)

    @cached_property
    def filled(self) -> Floats:
        """The values, with zero for an aliased one, as predictions take it."""
        return np.where(self.kept, self.values, 0.0)

    def _of_kept(self, rows: Floats) -> Floats:
        return rows if self.kept.all() else rows[:, self.kept]

    def covariance_of(self, rows: Floats) -> Floats:
        return self.covariance.of(self._of_kept(rows))

    def std_errors(self, rows: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.sqrt(self.covariance.variances(self._of_kept(rows)))

    def each_std_error(self) -> Floats:
        """That of each coefficient, which is missing for an aliased one."""
        errors = np.full(len(self.values), np.nan)
        errors[self.kept] = self.std_errors(np.eye(len(errors))[self.kept])
        return errors

    def df_of(self, rows: Floats) -> Floats:
        return self.df(self._of_kept(rows)) if callable(self.df) else np.full(len(rows), float(self.df))

    def is_estimable(self, rows: Floats) -> Mask:
        """Whether each combination would be the same had other columns been taken for the aliased ones."""
        if self.kept.all():
            return np.ones(len(rows), dtype=bool)
        directions = np.eye(len(self.kept))[~self.kept] if self.dependencies is None else self.dependencies
        sizes = np.abs(directions)
        allowed = np.abs(rows) @ (ESTIMABLE * sizes + ROUNDING * sizes.max(axis=1, keepdims=True)).T
        return np.asarray((np.abs(rows @ directions.T) <= allowed).all(axis=1))

    def tidy(self, conf_level: float | None = None, exponentiate: bool = False) -> pd.DataFrame:
        """broom's table of Wald tests. Where the degrees of freedom vary, they are a column before `p.value`."""
        df = np.full(len(self.values), np.nan)
        df[self.kept] = self.df_of(np.eye(len(df))[self.kept])
        columns = wald_columns(self.values.copy(), self.each_std_error(), df, conf_level)
        table = frame_of({"term": list(self.names)} | (exponentiated(columns) if exponentiate else columns))
        if callable(self.df):
            table.insert(list(table.columns).index("p.value"), "df", df)
        return table

    def vcov(self) -> pd.DataFrame:
        """The covariance matrix, with missing rows and columns for aliased coefficients."""
        matrix = np.full((len(self.values),) * 2, np.nan)
        matrix[np.ix_(self.kept, self.kept)] = self.covariance.of(np.eye(self.kept.sum()))
        return pd.DataFrame(matrix, index=list(self.names), columns=list(self.names))

    def joint_test(self, rows: Floats, estimates: Floats | None = None) -> JointTest:
        """Wald's test that some estimates, whose gradients are `rows`, are all zero. They are `rows @ values` if None.

        The statistic is `e' (L V L')⁻¹ e`, over its degrees of freedom for F. Rows that repeat others count once.
        """
        estimates = rows @ self.filled if estimates is None else estimates
        covariance = self.covariance_of(rows)
        if not (len(rows) and np.isfinite(covariance).all() and (covariance.diagonal() > 0).all()):
            return JointTest(math.nan, len(rows), self._joint_df(rows[:0]), math.nan)
        errors = np.sqrt(covariance.diagonal())
        variances, axes = np.linalg.eigh(covariance / np.outer(errors, errors))
        distinct = variances > REDUNDANT
        chi_squared = float((((estimates / errors) @ axes[:, distinct]) ** 2 / variances[distinct]).sum())
        df = int(distinct.sum())
        df_residual = self._joint_df(rows, df)
        if math.isinf(df_residual):
            return JointTest(chi_squared, df, df_residual, float(chdtrc(df, chi_squared)))
        return JointTest(chi_squared / df, df, df_residual, float(fdtrc(df, df_residual, chi_squared / df)))

    def test_of_zero(self, places: Ints) -> JointTest:
        """Wald's test that the coefficients in these places are all zero. Aliased ones do not count."""
        return self.joint_test(np.eye(len(self.values))[places[self.kept[places]]])

    def _joint_df(self, rows: Floats, rank: int = 0) -> float:
        """Fai and Cornelius's: the F with the same mean as the average of independent squared t statistics."""
        if self.chi_squared:
            return math.inf
        if not callable(self.df):
            return self.df
        if not rank:
            return math.nan
        each = self.df_of(np.linalg.eigh(self.covariance_of(rows))[1][:, -rank:].T @ rows)
        if np.allclose(each, each[0], rtol=1e-8):
            return float(each[0])
        # A t with two degrees of freedom or fewer has no variance to match.
        return 2.0 if (each <= 2).any() else float(2 + rank / (1 / (each - 2)).sum())
