"""Tests of whole terms: R's `anova` and `drop1`, under broom's column names."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from salsify.core.arguments import check_choice
from salsify.core.arrays import Floats, Ints
from salsify.core.errors import ArgumentError, ConvergenceWarning, warn
from salsify.data.frames import frame_of
from salsify.glm.basis import Basis
from salsify.glm.likelihood import Likelihood
from salsify.glm.newton import solve
from salsify.glm.problem import Glm
from salsify.models.regression.revisit import Revisit


class Reduced(NamedTuple):
    """A model with some of the columns."""

    rank: int
    deviance: float


def choose_test(problem: Glm, test: str | None) -> str:
    """R's default: F where the dispersion is estimated, and chi-squared where it is known."""
    usual = "F" if problem.has_dispersion else "Chisq"
    check_choice("test", usual if test is None else test, ("F", "Chisq"))
    if test not in (None, usual) and (problem.is_least_squares or not problem.has_dispersion):
        model = "a linear model" if problem.is_least_squares else f"the {problem.family} family, whose dispersion is 1"
        raise ArgumentError(f"test={test!r} does not suit {model}.", f"Use test={usual!r}, which is the default.")
    return test or usual


def tests_of(falls: Floats, df: Floats, dispersion: float, df_residual: int, test: str) -> dict[str, Floats]:
    """The test of each fall in deviance. As in R there is none where it has no degrees of freedom, or is a rise."""
    with np.errstate(all="ignore"):
        scaled = np.where((df != 0) & (falls * df >= 0), np.abs(falls) / dispersion, np.nan)
        if test == "Chisq":
            return {"p.value": chdtrc(np.abs(df), scaled)}
        ratios = scaled / np.abs(df)
        return {"statistic": ratios, "p.value": np.asarray(fdtrc(np.abs(df), df_residual, ratios))}


def n_observations(fit: Revisit) -> int:
    """A multinomial row is an observation for each linear predictor."""
    return fit.statistics.n_rows * len(fit.coefficients)


def falls_along(values: Any) -> Floats:
    return np.asarray(-np.diff(np.asarray(values, dtype=float), prepend=np.nan) + 0.0)


def sequential(fit: Revisit, test: str) -> pd.DataFrame:
    """Each term, added to those before it."""
    if fit.problem.is_least_squares:
        return _sequential_squares(fit)
    statistics, columns = fit.statistics, fit.term_columns()
    labels = [fit.prepared.encoder.terms.label(term) for term in columns]
    models = [Reduced(statistics.intercept * len(fit.coefficients), statistics.null_deviance)]
    for label, own in zip(labels, columns.values(), strict=True):
        is_aliased = not np.isin(own, fit.basis.kept).any()
        models.append(models[-1] if is_aliased else _refit(fit, np.arange(own[-1] + 1), f"up to {label}"))
    ranks, deviances = map(np.array, zip(*models, strict=True))
    df, falls = falls_along(-ranks), np.maximum(falls_along(deviances), 0)
    table = {"df": df, "deviance": falls, "df.residual": n_observations(fit) - ranks, "residual.deviance": deviances}
    tests = tests_of(falls, df, statistics.dispersion, statistics.df_residual, test)
    return frame_of({"term": ["NULL", *labels]} | table | tests)


def _sequential_squares(fit: Revisit) -> pd.DataFrame:
    """One triangular factor holds the sum of squares that each column adds, so nothing is refitted."""
    statistics, kept = fit.statistics, fit.basis.kept
    squares = np.linalg.solve(fit.influence.root.T, fit.coef[0]) ** 2
    chosen = {term: np.isin(kept, own) for term, own in fit.term_columns().items()}
    chosen = {term: own for term, own in chosen.items() if own.any()}
    df = np.array([*(own.sum() for own in chosen.values()), statistics.df_residual])
    sums = np.array([*(squares[own].sum() for own in chosen.values()), statistics.deviance])
    tests = tests_of(np.append(sums[:-1], np.nan), df, statistics.dispersion, statistics.df_residual, "F")
    labels = [*map(fit.prepared.encoder.terms.label, chosen), "Residuals"]
    return frame_of({"term": labels, "df": df, "sumsq": sums, "meansq": sums / np.where(df, df, np.nan)} | tests)


def deletions(fit: Revisit, test: str) -> pd.DataFrame:
    """Each term that no interaction holds, taken out of the whole model."""
    problem, statistics, columns = fit.problem, fit.statistics, fit.term_columns()
    crossed = [set(term) for term in columns if len(term) > 1]
    free = [term for term in columns if not any(set(term) < other for other in crossed)]
    labels = [fit.prepared.encoder.terms.label(term) for term in free]
    df, rises = _rises(fit, [columns[term] for term in free], labels)
    deviances, n_rows = statistics.deviance + rises, statistics.n_rows
    with np.errstate(all="ignore"):
        is_gaussian = problem.family == "gaussian"
        ratios = n_rows * np.log1p(rises / statistics.deviance) if is_gaussian else rises / statistics.dispersion
        aic = _criterion(fit) + ratios - 2 * df
    df[0] = rises[0] = ratios[0] = math.nan
    if problem.is_least_squares:
        table = {"df": df, "sumsq": rises, "rss": deviances, "AIC": aic}
    else:
        table = {"df": df, "deviance": deviances} | ({} if problem.quasi else {"AIC": aic})
    if test == "F":
        # Here R takes the mean deviance for the dispersion, and not Pearson's estimate.
        table |= tests_of(rises, df, statistics.residual_variance, statistics.df_residual, test)
    else:
        table |= {"scaled.dev." if problem.has_dispersion else "LRT": ratios} | tests_of(ratios, df, 1, 0, test)
    return frame_of({"term": ["<none>", *labels]} | table)


def _criterion(fit: Revisit) -> float:
    """R's `extractAIC`. It drops a linear model's constants, and does not count a negative binomial's theta."""
    statistics = fit.statistics
    if fit.problem.is_least_squares:
        return float(statistics.n_rows * np.log(statistics.deviance / statistics.n_rows) + 2 * statistics.rank)
    if fit.problem.family == "multinomial":
        return statistics.of_multinomial()["AIC"]
    return statistics.of_glm(fit.problem)["AIC"] - 2 * (fit.problem.family == "negative_binomial")


def _rises(fit: Revisit, dropped: Sequence[Ints], labels: Sequence[str]) -> tuple[Floats, Floats]:
    """The rank lost and the deviance gained by dropping nothing, and then each set of columns."""
    statistics, everything = fit.statistics, np.arange(fit.prepared.design.n_columns)
    changes = [(0.0, 0.0)]
    if fit.problem.is_least_squares and statistics.rank == len(everything):
        # With nothing aliased, the rise is Wald's quadratic form.
        root = fit.basis.to_original(fit.influence.root)
        for own in dropped:
            whitened = np.linalg.solve(np.linalg.qr(root[:, own]).R.T, fit.coefficients[0, own])
            changes.append((len(own), float(whitened @ whitened)))
    else:
        for own, label in zip(dropped, labels, strict=True):
            rank, deviance = _refit(fit, np.delete(everything, own), f"without {label}")
            changes.append((statistics.rank - rank, max(deviance - statistics.deviance, 0) * (rank < statistics.rank)))
    df, rises = np.array(changes).T
    return df, rises


def _refit(fit: Revisit, columns: Ints, about: str) -> Reduced:
    """The model with these columns, on the same rows. A negative binomial keeps its theta, as in R."""
    if np.isin(fit.basis.kept, columns).all():
        return Reduced(fit.statistics.rank, fit.statistics.deviance)
    design = fit.prepared.design.columns(columns)
    if fit.basis.rank.rotation is None and len(fit.basis.kept) == fit.prepared.design.n_columns:
        design = fit.basis.design.columns(columns)
    elif len(columns):
        design = Basis.of(design, fit.problem).design
    likelihood = Likelihood(design, fit.likelihood.family)
    if not design.n_columns:
        return Reduced(0, likelihood.at(np.zeros(likelihood.shape), information=False).deviance)
    solution = solve(likelihood)
    if solution.status == "not converged":
        warn(f"The model {about} did not converge, so its deviance may be too large.", ConvergenceWarning)
    return Reduced(solution.coef.size, solution.deviance)
