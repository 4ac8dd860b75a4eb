"""Comparing nested regressions: R's `anova(small, large)`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import ArgumentError, DataError
from salsify.data.factors import Factor
from salsify.data.frames import frame_of
from salsify.glm.problem import Glm
from salsify.inference.ratios import chi_squared_tests, falls_along, tests_of
from salsify.models.inputs.source import FittedRows
from salsify.models.regression.anova import n_observations
from salsify.models.regression.revisit import Revisit

_SAME_ROWS = "Fit every model to the same rows. Where values are missing, drop those rows from the data first."


def compare(fits: Sequence[Revisit], rows: Sequence[FittedRows], test: str) -> pd.DataFrame:
    """Each model against the one before it, scaled by the dispersion of the largest."""
    check_comparable([fit.problem for fit in fits], rows)
    problem, largest = fits[0].problem, max((fit.statistics for fit in fits), key=lambda each: each.rank)
    df_residual = np.array([n_observations(fit) - fit.statistics.rank for fit in fits])
    df, labels = falls_along(df_residual), {"term": [own.training.label for own in rows], "df.residual": df_residual}
    if problem.distribution.has_theta:
        # Each model has its own theta, so their deviances are not comparable and their likelihoods are.
        log_likelihoods = np.array([fit.statistics.log_likelihood for fit in fits])
        ratios, thetas = falls_along(-2 * log_likelihoods), np.array([fit.problem.theta for fit in fits])
        table = {"theta": thetas, "logLik": log_likelihoods, "df": df, "statistic": ratios}
        return frame_of(labels | table | chi_squared_tests(ratios, df))
    deviances = np.array([fit.statistics.deviance for fit in fits])
    falls = falls_along(deviances)
    left, fall = ("rss", "sumsq") if problem.is_least_squares else ("residual.deviance", "deviance")
    tests = tests_of(falls, df, largest.dispersion, largest.df_residual, test)
    return frame_of(labels | {left: deviances, "df": df, fall: falls} | tests)


def check_comparable(problems: Sequence[Glm], rows: Sequence[FittedRows]) -> None:
    for number, (problem, own) in enumerate(zip(problems[1:], rows[1:], strict=True), 2):
        _check_same_family(problems[0], problem, number)
        check_same_rows(rows[0], own, number)


def _check_same_family(first: Glm, other: Glm, number: int) -> None:
    one, another = (f"the {problem.family_name} family with link={problem.link!r}" for problem in (first, other))
    if one != another:
        raise ArgumentError(
            f"anova() compares models of one family and link. Model 1 has {one}, and model {number} {another}.",
            "Compare them by the AIC of glance().",
        )


def check_same_rows(first: FittedRows, other: FittedRows, number: int) -> None:
    one, another = first.prepared.design, other.prepared.design
    if one.n_rows != another.n_rows:
        raise DataError(
            f"The models were fitted to different rows: {one.n_rows:,} for model 1, and {another.n_rows:,} for model "
            f"{number}.",
            _SAME_ROWS,
        )
    if _are_other_rows(first, other):
        raise DataError(f"Models 1 and {number} were fitted to as many rows, but to different rows.", _SAME_ROWS)
    observed, observed_again = _observations(first), _observations(other)
    for values, again, what in zip(observed, observed_again, ("outcomes", "case weights"), strict=True):
        if values.shape[:-1] != again.shape[:-1] or not np.allclose(values, again, rtol=1e-12, atol=0):
            raise DataError(
                f"Models 1 and {number} have different {what}, or different rows.",
                f"Fit every model to the same rows in the same order, with the same {what}.",
            )


def _are_other_rows(first: FittedRows, other: FittedRows) -> bool:
    """Labels may have been reset between the fits, so they count only where the frames differ in other ways too."""
    frames = first.frame, other.frame
    if first.labels.equals(other.labels):
        return False
    if frames[0].index.equals(frames[1].index):
        return True
    shared = [name for name in first.prepared.encoder.predictor_columns if all(name in f.columns for f in frames)]
    return any(not np.array_equal(_ranks(first, name), _ranks(other, name)) for name in shared)


def _ranks(rows: FittedRows, name: str) -> Ints:
    """A column's values by their order, which rescaling it between the fits leaves alone."""
    return Factor.of(rows.frame[name].take(rows.places)).without_unused().codes


def _observations(rows: FittedRows) -> tuple[Floats, Floats]:
    design = rows.prepared.design
    return np.asarray(design.outcome), np.ones(1) if design.weights is None else design.weights
