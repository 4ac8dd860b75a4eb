"""A regression as text, laid out as R users know it."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from salsify.core.arrays import Floats
from salsify.glm.problem import Glm
from salsify.inference.printing import (
    aligned_numbers,
    coefficient_table,
    coefficient_text,
    notes,
    p_value_text,
    paragraphs,
    quartile_lines,
)
from salsify.models.outcomes.base import Outcome
from salsify.models.outcomes.classes import ClassOutcome
from salsify.models.outcomes.numbers import NumericOutcome
from salsify.models.outcomes.trials import CountOutcome
from salsify.models.regression.statistics import Statistics
from salsify.optimization.point import Status


def in_brief(
    coefficients: Floats, terms: Sequence[str], problem: Glm, outcome: Outcome, statistics: Statistics, status: Status
) -> str:
    if problem.is_least_squares:
        fit = _residual_error(statistics)
    else:
        fit = f"Residual deviance: {statistics.deviance:.6g}, from {statistics.null_deviance:.6g} with no predictors"
    table = coefficient_table(coefficients, terms, outcome.labels[1:])
    return paragraphs(
        [family_line(problem)],
        [heading(outcome, problem.link, 0), table],
        [fit, *notes(statistics.n_incomplete, status)],
    )


def of_linear(
    table: pd.DataFrame, quartiles: Floats | None, is_weighted: bool, statistics: Statistics, status: Status
) -> str:
    row = statistics.of_linear()
    tests = [
        f"Multiple R-squared: {row['r.squared']:.4g},  Adjusted R-squared: {row['adj.r.squared']:.4g}",
        f"F-statistic: {row['statistic']:.4g} on {row['df']} and {statistics.df_residual} DF,  "
        f"p-value: {p_value_text(row['p.value'])}",
    ]
    return paragraphs(
        [] if quartiles is None else quartile_lines("Weighted Residuals:" if is_weighted else "Residuals:", quartiles),
        _coefficients(table, NumericOutcome(""), "identity", "t"),
        [_residual_error(statistics), *(tests if row["df"] > 0 else []), *notes(statistics.n_incomplete, status)],
    )


def of_glm(table: pd.DataFrame, problem: Glm, outcome: Outcome, statistics: Statistics, status: Status) -> str:
    null, residual = aligned_numbers(np.array([statistics.null_deviance, statistics.deviance]), digits=5)
    is_multinomial = problem.is_multinomial
    fit = [
        f"    Null deviance: {null}" + ("" if is_multinomial else f"  on {statistics.df_null}  degrees of freedom"),
        f"Residual deviance: {residual:>{len(null)}}"
        + ("" if is_multinomial else f"  on {statistics.df_residual}  degrees of freedom"),
        "AIC: NA" if problem.quasi else f"AIC: {statistics.of_glm(problem)['AIC']:.6g}",
    ]
    dispersion = f"(Dispersion parameter for {problem.family_name} family taken to be {statistics.dispersion:.7g})"
    if problem.distribution.has_theta:
        error = "NA" if math.isnan(statistics.theta_error) else f"{statistics.theta_error:.4g}"
        fit.append(f"Theta: {problem.theta:.4g},  Std. Err.: {error}")
    if is_multinomial and isinstance(outcome, ClassOutcome) and outcome.ordered:
        fit.append(f"The classes of {outcome.name} are ordered, which this model ignores. See ordinal_reg().")
    return paragraphs(
        [family_line(problem)],
        _coefficients(table, outcome, problem.link, "t" if problem.has_dispersion else "z"),
        ["" if is_multinomial else dispersion],
        [*fit, *notes(statistics.n_incomplete, status)],
    )


def family_line(problem: Glm) -> str:
    theta = f" (theta {problem.theta:.4g})" if problem.distribution.has_theta else ""
    return (
        "" if problem.is_plain and not problem.quasi else f"Family: {problem.family_name}{theta}, link: {problem.link}"
    )


def heading(outcome: Outcome, link: str, n_aliased: int) -> str:
    labels = outcome.labels
    about = ""
    if labels and not isinstance(outcome, CountOutcome):
        scale = "log odds of" if link == "logit" else "for"
        about = f" ({scale} {labels[1] if len(labels) == 2 else 'each class'} against {labels[0]})"
    return f"Coefficients{about}:" + (f" ({n_aliased} not defined because of singularities)" if n_aliased else "")


def _coefficients(table: pd.DataFrame, outcome: Outcome, link: str, letter: str) -> list[str]:
    names = (table["y.level"] + ":" + table["term"] if len(outcome.levels) > 2 else table["term"]).tolist()
    return [heading(outcome, link, int(table["estimate"].isna().sum())), coefficient_text(table, letter, names)]


def _residual_error(statistics: Statistics) -> str:
    sigma = math.sqrt(statistics.residual_variance)
    return f"Residual standard error: {sigma:.4g} on {statistics.df_residual} degrees of freedom"
