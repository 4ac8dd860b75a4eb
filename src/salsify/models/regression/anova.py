"""Tests of whole terms: R's `anova` and `drop1`, and car's `Anova`, under broom's column names."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from salsify.core.arguments import check_choice
from salsify.core.arrays import Floats, Ints
from salsify.core.errors import ArgumentError, ConvergenceWarning, warn
from salsify.data.frames import frame_of
from salsify.glm.problem import Glm
from salsify.inference.ratios import chi_squared_tests, falls_along, tests_of
from salsify.inference.terms import (
    TYPE_3_FIX,
    ModelTerm,
    TermScope,
    contributors,
    model_terms,
    refuse_aliased,
    terms_to_drop,
    type_3_hypothesis,
)
from salsify.models.regression.revisit import Reduced, Revisit


class Rise(NamedTuple):
    """The rank that a model loses with a term, and the deviance that it gains."""

    df: int
    deviance: float


def choose_test(problem: Glm, test: str | None) -> str:
    """R's default: F where the dispersion is estimated, and chi-squared where it is known."""
    usual = "F" if problem.has_dispersion else "Chisq"
    check_choice("test", usual if test is None else test, ("F", "Chisq"))
    if test not in (None, usual) and (problem.is_least_squares or not problem.has_dispersion):
        model = "a linear model" if problem.is_least_squares else f"the {problem.family} family, whose dispersion is 1"
        raise ArgumentError(f"test={test!r} does not suit {model}.", f"Use test={usual!r}, which is the default.")
    return test or usual


def n_observations(fit: Revisit) -> int:
    """A multinomial row is an observation for each linear predictor."""
    return fit.statistics.n_rows * len(fit.coefficients)


def sequential(fit: Revisit, test: str) -> pd.DataFrame:
    """Tests each term as it is added to those before it."""
    if fit.problem.is_least_squares:
        return _sequential_squares(fit)
    statistics, labels = fit.statistics, [term.label for term in model_terms(fit.prepared.encoder)]
    models = _growing_models(fit)
    ranks, deviances = np.array([model.rank for model in models]), np.array([model.deviance for model in models])
    df, falls = falls_along(-ranks), np.maximum(falls_along(deviances), 0)
    table = {"df": df, "deviance": falls, "df.residual": n_observations(fit) - ranks, "residual.deviance": deviances}
    tests = tests_of(falls, df, statistics.dispersion, statistics.df_residual, test)
    return frame_of({"term": ["NULL", *labels]} | table | tests)


def _growing_models(fit: Revisit) -> list[Reduced]:
    """The model with no terms, and then with each one more."""
    null = Reduced(fit.statistics.intercept * len(fit.coefficients), fit.statistics.null_deviance)
    terms = model_terms(fit.prepared.encoder)
    return [null, *_refit(fit, [(f"up to {term.label}", np.arange(term.columns[-1] + 1)) for term in terms])]


def _sequential_squares(fit: Revisit) -> pd.DataFrame:
    statistics, kept, terms = fit.statistics, fit.basis.kept, model_terms(fit.prepared.encoder)
    chosen = [np.isin(kept, term.columns) for term in terms]
    if _has_closed_form(fit):
        # One triangular factor holds the sum of squares that each column adds, so nothing is refitted.
        by_column = np.linalg.solve(fit.influence.root.T, fit.coef[0]) ** 2
        squares = np.array([by_column[own].sum() for own in chosen])
    else:
        squares = np.maximum(falls_along([model.deviance for model in _growing_models(fit)])[1:], 0)
    shown = [place for place, own in enumerate(chosen) if own.any()]
    df = np.array([*(chosen[place].sum() for place in shown), statistics.df_residual])
    sums = np.append(squares[shown], statistics.deviance)
    tests = tests_of(np.append(sums[:-1], np.nan), df, statistics.dispersion, statistics.df_residual, "F")
    labels = [*(terms[place].label for place in shown), "Residuals"]
    return frame_of({"term": labels, "df": df, "sumsq": sums, "meansq": sums / np.where(df, df, np.nan)} | tests)


def _has_closed_form(fit: Revisit) -> bool:
    """Least squares needs no refitting, unless a large factor rules out a square matrix of all the columns."""
    return fit.problem.is_least_squares and fit.basis.design.largest_factor is None


def deletions(fit: Revisit, test: str, scope: TermScope = None) -> pd.DataFrame:
    """Tests each term of the scope by dropping it from the whole model."""
    problem, statistics, terms = fit.problem, fit.statistics, terms_to_drop(fit.prepared.encoder, scope)
    labels = [term.label for term in terms]
    df, rises = np.array([(0, 0), *_rises(fit, terms, [[] for _ in terms])], dtype=float).T
    deviances, n_rows = statistics.deviance + rises, statistics.n_rows
    with np.errstate(all="ignore"):
        is_gaussian = problem.distribution.has_constant_variance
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
        table |= {"scaled.dev." if problem.has_dispersion else "LRT": ratios} | chi_squared_tests(ratios, df)
    return frame_of({"term": ["<none>", *labels]} | table)


def partial_tests(fit: Revisit, type: int, test: str) -> pd.DataFrame:
    """car's tests of type 2 or 3: the deviance that each term saves, over the whole model's dispersion."""
    statistics, terms = fit.statistics, model_terms(fit.prepared.encoder)
    if type == 3:
        refuse_aliased("A type 3 test", fit.prepared.design.names, ~np.isnan(fit.coefficients[0]), TYPE_3_FIX)
        df, rises = np.array(_type_3_rises(fit, terms), dtype=float).reshape(-1, 2).T
    else:
        outer = [[other for other in terms if term.is_inside(other)] for term in terms]
        df, rises = np.array(_rises(fit, terms, outer), dtype=float).reshape(-1, 2).T
    labels, rises = [term.label for term in terms], np.where(df > 0, rises, np.nan)
    tests = tests_of(rises, df, statistics.dispersion, statistics.df_residual, test)
    if test == "Chisq":
        return frame_of({"term": labels, "statistic": rises / statistics.dispersion, "df": df} | tests)
    table = {"term": [*labels, "Residuals"], "sumsq": np.append(rises, statistics.dispersion * statistics.df_residual)}
    table["df"] = np.append(df, statistics.df_residual)
    return frame_of(table | {name: np.append(column, np.nan) for name, column in tests.items()})


def _criterion(fit: Revisit) -> float:
    """R's `extractAIC`. It drops a linear model's constants, and does not count a negative binomial's theta."""
    statistics = fit.statistics
    if fit.problem.is_least_squares:
        return float(statistics.n_rows * np.log(statistics.deviance / statistics.n_rows) + 2 * statistics.rank)
    if fit.problem.is_multinomial:
        return statistics.of_multinomial()["AIC"]
    return statistics.of_glm(fit.problem)["AIC"] - 2 * fit.problem.distribution.has_theta


def _rises(fit: Revisit, terms: Sequence[ModelTerm], absent: Sequence[Sequence[ModelTerm]]) -> list[Rise]:
    """What dropping each term costs a model that already lacks the terms in `absent`."""
    everything = np.arange(fit.prepared.design.n_columns)
    larger = [np.delete(everything, [column for other in own for column in other.columns]) for own in absent]
    if _has_closed_form(fit) and fit.statistics.rank == len(everything):
        root = fit.basis.to_original(fit.influence.root)
        dropped = [np.append(np.delete(everything, kept), t.columns) for kept, t in zip(larger, terms, strict=True)]
        return [
            _wald_rise(root[:, own], fit.coefficients[0, own], len(term.columns))
            for term, own in zip(terms, dropped, strict=True)
        ]
    sets = [
        (f"{about} {term.label}", columns)
        for term, kept in zip(terms, larger, strict=True)
        for about, columns in (("with", kept), ("without", np.setdiff1d(kept, term.columns)))
    ]
    models = _refit(fit, sets)
    return [_rise(*pair) for pair in zip(models[::2], models[1::2], strict=True)]


def _rise(larger: Reduced, smaller: Reduced) -> Rise:
    df = larger.rank - smaller.rank
    return Rise(df, max(smaller.deviance - larger.deviance, 0.0) if df else 0.0)


def _wald_rise(root: Floats, estimates: Floats, df: int) -> Rise:
    """What the last `df` estimates add to `e' (root' root)⁻¹ e`, which in least squares is their sum of squares."""
    whitened = np.linalg.solve(np.linalg.qr(root).R.T, estimates)[-df:]
    return Rise(df, float(whitened @ whitened))


def _type_3_rises(fit: Revisit, terms: list[ModelTerm]) -> list[Rise]:
    """A term inside an interaction is tested by a constraint on the coefficients, and any other by dropping it."""
    encoder, whole = fit.prepared.encoder, Reduced(fit.statistics.rank, fit.statistics.deviance)
    inner = {term: type_3_hypothesis(term, terms, encoder) for term in terms if contributors(term, terms, encoder)}
    if _has_closed_form(fit):
        root, coef = fit.basis.to_original(fit.influence.root), fit.coefficients[0]
        rises = {term: _wald_rise(root @ rows.T, rows @ coef, len(rows)) for term, rows in inner.items()}
    else:
        models = zip(inner, fit.refit_under(list(inner.values())), strict=True)
        rises = {term: _rise(whole, _checked(model, f"without {term.label}")) for term, model in models}
    others = [term for term in terms if term not in inner]
    rises.update(zip(others, _rises(fit, others, [[] for _ in others]), strict=True))
    return [rises[term] for term in terms]


def _refit(fit: Revisit, sets: Sequence[tuple[str, Ints]]) -> list[Reduced]:
    """The model with each set of columns, which comes with the words for it."""
    models = fit.refit([columns for _, columns in sets])
    return [_checked(model, about) for model, (about, _) in zip(models, sets, strict=True)]


def _checked(model: Reduced, about: str) -> Reduced:
    if model.status == "not converged":
        warn(f"The model {about} did not converge, so its deviance may be too large.", ConvergenceWarning)
    return model
