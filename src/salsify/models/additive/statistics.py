"""What is kept of each smooth and of the whole fit, and the tables that broom makes of them."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.additive.posterior import Posterior
from salsify.additive.significance import SmoothTest
from salsify.core.arrays import Floats, Ints
from salsify.data.frames import frame_of
from salsify.glm.distributions import Gamma
from salsify.glm.inference import log_likelihood, null_deviance
from salsify.inference.ratios import information_criteria
from salsify.models.inputs.training import Prepared


@frozen(eq=False)
class FittedSmooth:
    """It is the smooth numbered `level` of the `SmoothTerm` numbered `term`. `start` is its first column."""

    label: str
    term: int
    level: int
    start: int
    width: int
    edf: float
    test: SmoothTest

    @property
    def columns(self) -> Ints:
        return np.arange(self.start, self.start + self.width)


def smooth_table(smooths: Sequence[FittedSmooth], df_residual: float) -> pd.DataFrame:
    """The statistic is chi-squared where `df_residual` is infinite, and otherwise F."""
    reference_df = np.array([smooth.test.reference_df for smooth in smooths], dtype=float)
    statistics = np.array([smooth.test.statistics[0] for smooth in smooths], dtype=float)
    return frame_of(
        {
            "term": [smooth.label for smooth in smooths],
            "edf": np.array([smooth.edf for smooth in smooths], dtype=float),
            "ref.df": reference_df,
            "statistic": statistics if math.isinf(df_residual) else statistics / np.maximum(reference_df, 1),
            "p.value": np.array([smooth.test.p_value(df_residual) for smooth in smooths], dtype=float),
        }
    )


@frozen
class AdditiveStatistics:
    """The statistics of a whole fit.

    Attributes:
        edf: The effective degrees of freedom.
        reference_df: The same with an allowance for bias, for tests.
        corrected_df: The same with an allowance for estimating the smoothness by REML or ML, for the AIC.
        criterion: "GCV", "UBRE", "REML" or "ML".
        score: Its value, as mgcv prints it.
    """

    n_rows: int
    n_incomplete: int
    deviance: float
    null_deviance: float
    log_likelihood: float
    dispersion: float
    r_squared: float
    edf: float
    reference_df: float
    corrected_df: float
    criterion: str
    score: float

    @classmethod
    def of(cls, posterior: Posterior, prepared: Prepared, natural: Floats) -> Self:
        problem, likelihood = posterior.fit.criterion.problem, posterior.source.expected
        edf, deviance = float(posterior.edf.sum()), max(posterior.fit.trial.fit.fit.point.deviance, 0.0)
        log_likelihood = _log_likelihood(posterior, deviance, prepared.trials)
        return cls(
            n_rows=prepared.design.n_rows,
            n_incomplete=prepared.n_incomplete,
            deviance=deviance,
            null_deviance=null_deviance(likelihood, prepared.design.intercept),
            log_likelihood=log_likelihood,
            dispersion=posterior.dispersion,
            r_squared=_adjusted_r_squared(posterior),
            edf=edf,
            reference_df=float(posterior.reference_df.sum()),
            corrected_df=edf if problem.method == "GCV.Cp" else posterior.corrected_df(natural),
            criterion=problem.criterion,
            score=_score(posterior, log_likelihood + deviance / 2),
        )

    @property
    def df_residual(self) -> float:
        return self.n_rows - self.edf

    def glance(self, n_coefficients: int, n_others: int) -> pd.DataFrame:
        """`n_others` counts an estimated dispersion or theta."""
        row = {
            "df": self.edf,
            **information_criteria(self.log_likelihood, self.corrected_df + n_others, self.n_rows),
            "deviance": self.deviance,
            "df.residual": self.df_residual,
            "nobs": self.n_rows,
            "adj.r.squared": self.r_squared,
            "npar": n_coefficients,
        }
        return frame_of({name: np.array([value]) for name, value in row.items()})


def _log_likelihood(posterior: Posterior, deviance: float, trials: Floats | None) -> float:
    """Where the variance depends on the mean, mgcv takes the likelihood at its own estimate of the dispersion."""
    glm, likelihood, fit = posterior.source.glm, posterior.source.expected, posterior.fit
    solution = evolve(fit.trial.fit.fit.point, coef=posterior.coef[None], deviance=deviance).solution(fit.status, 0)
    if not glm.distribution.has_dispersion or glm.distribution.has_constant_variance or not deviance:
        return log_likelihood(glm, likelihood, solution, trials)
    dispersion = math.exp(fit.trial.coef[-1]) if fit.criterion.has_dispersion else posterior.dispersion
    value = log_likelihood(glm, likelihood, evolve(solution, deviance=dispersion * likelihood.total_weight), trials)
    # That takes the scaled deviance to be the total weight, as mgcv does for the inverse Gaussian alone.
    return value + (likelihood.total_weight - deviance / dispersion) / 2 if glm.distribution == Gamma() else value


def _adjusted_r_squared(posterior: Posterior) -> float:
    design = posterior.source.design
    y, roots = np.asarray(design.outcome), 1.0 if design.weights is None else np.sqrt(design.weights)
    left = np.var(roots * (y - posterior.source.expected.family.mean(posterior.eta)))
    total = np.var(roots * (y - np.average(y, weights=design.weights)))
    return float(1 - left / total * (design.n_rows - 1) / np.float64(posterior.df_residual))


def _score(posterior: Posterior, perfect_fit: float) -> float:
    """The criterion with the constants that the search can do without."""
    fit = posterior.fit
    problem, value, n_rows = fit.criterion.problem, fit.trial.deviance, fit.criterion.design.n_rows
    if problem.method == "GCV.Cp":
        return math.exp(value / n_rows) if problem.glm.has_dispersion else value / n_rows - 1
    if problem.method == "REML":
        change = fit.columns.basis.to_working(np.eye(fit.columns.n_free))
        value += 2 * float(np.log(np.abs(change.diagonal())).sum())
    is_counted = problem.glm.has_dispersion or problem.glm.distribution.has_theta
    return value / 2 if is_counted else value / 2 - perfect_fit / problem.gamma
