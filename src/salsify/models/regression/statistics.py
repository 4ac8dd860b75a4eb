"""The statistics of a whole regression, under broom's names."""

import math

import numpy as np
from attrs import frozen
from scipy.special import fdtrc

from salsify.glm.problem import Glm
from salsify.inference.ratios import information_criteria


@frozen
class Statistics:
    """`n_rows` counts the rows with any weight, and `rank` the coefficients that are not aliased.

    `dispersion` is one unless the family estimates it, and `theta_error` is a negative binomial's standard error.
    """

    deviance: float
    null_deviance: float
    log_likelihood: float
    n_rows: int
    n_incomplete: int
    rank: int
    intercept: bool
    dispersion: float = 1.0
    theta_error: float = math.nan

    @property
    def df_residual(self) -> int:
        return self.n_rows - self.rank

    @property
    def df_null(self) -> int:
        return self.n_rows - self.intercept

    @property
    def residual_variance(self) -> float:
        return self.deviance / self.df_residual if self.df_residual else math.nan

    def _criteria(self, n_parameters: int) -> dict[str, float]:
        return {
            **information_criteria(self.log_likelihood, n_parameters, self.n_rows),
            "deviance": self.deviance,
            "df.residual": self.df_residual,
            "nobs": self.n_rows,
        }

    def of_linear(self) -> dict[str, float]:
        df = self.rank - self.intercept
        with np.errstate(all="ignore"):
            explained = np.maximum(self.null_deviance - self.deviance, 0) if df else np.float64(0)
            r_squared = explained / self.null_deviance if df else 0.0
            statistic = explained / df / self.residual_variance
            return {
                "r.squared": r_squared,
                "adj.r.squared": 1 - (1 - r_squared) * self.df_null / (self.df_residual or math.nan),
                "sigma": math.sqrt(self.residual_variance),
                "statistic": statistic,
                "p.value": fdtrc(df, self.df_residual, statistic),
                "df": df or math.nan,
            } | self._criteria(self.rank + 1)

    def of_glm(self, problem: Glm) -> dict[str, float]:
        n_parameters = self.rank + int(problem.has_dispersion or problem.distribution.has_theta)
        return {"null.deviance": self.null_deviance, "df.null": self.df_null} | self._criteria(n_parameters)

    def of_multinomial(self) -> dict[str, float]:
        return {"edf": self.rank, "deviance": self.deviance, "AIC": self.deviance + 2 * self.rank, "nobs": self.n_rows}
