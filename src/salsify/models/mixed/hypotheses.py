"""Tests of a mixed model's terms, and of one model against another."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from salsify.core.arguments import check_choice
from salsify.core.errors import ArgumentError
from salsify.data.frames import frame_of
from salsify.inference.ratios import chi_squared_tests, deletion_table, falls_along
from salsify.inference.terms import ModelTerm, wald_anova, wald_of_each
from salsify.models.estimate import Estimate, Reread
from salsify.models.inputs.training import Prepared
from salsify.models.mixed.parts import MixedParts, MixedStatistics
from salsify.models.mixed.revisit import MixedRevisit
from salsify.models.regression.comparison import check_comparable
from salsify.models.regression.estimate import GlmEstimate


def check_test(test: str | None, usual: str, what: str) -> None:
    check_choice("test", usual if test is None else test, ("F", "Chisq"))
    if test not in (None, usual):
        raise ArgumentError(f"test={test!r} does not suit {what}.", f"Use test={usual!r}, which is the default.")


def wald_tests(fit: MixedParts, type: int) -> pd.DataFrame:
    """lmerTest's table for a linear model, and car's for a generalised one."""
    table = wald_anova(fit.fixed_effects, fit.encoder, type)
    return table[["term", "df", "statistic", "p.value"]] if fit.df is None else _with_squares(fit, table)


def wald_deletions(fit: MixedParts, terms: Sequence[ModelTerm]) -> pd.DataFrame:
    """lmerTest's test that a term's own coefficients are zero."""
    return _with_squares(fit, wald_of_each(fit.fixed_effects, terms))


def _with_squares(fit: MixedParts, table: pd.DataFrame) -> pd.DataFrame:
    squares = table["statistic"] * fit.statistics.sigma**2
    columns = {"sumsq": squares * table["df"], "meansq": squares, "NumDF": table["df"], "DenDF": table["df.residual"]}
    return frame_of({"term": table["term"], **columns, "statistic": table["statistic"], "p.value": table["p.value"]})


def deletions(again: MixedRevisit, terms: Sequence[ModelTerm]) -> pd.DataFrame:
    """The likelihood ratio of a generalised model against its refit without each term."""
    everything = np.arange(len(again.fit.terms))
    models = [again.by_likelihood(np.delete(everything, term.columns)).nested for term in terms]
    return deletion_table(again.fit.statistics.nested, [term.label for term in terms], models)


def likelihood_ratios(fits: Sequence[tuple[Estimate, Reread]]) -> pd.DataFrame:
    """Each model against the next smaller, by maximum likelihood. A model may be one without random terms."""
    estimates, rows = [], [reread() for _, reread in fits]
    for estimate, _ in fits:
        if not isinstance(estimate, MixedParts | GlmEstimate):
            raise estimate.lacks("anova")
        estimates.append(estimate)
    check_comparable([estimate.problem for estimate in estimates], rows)
    models = [_by_likelihood(estimate, own.prepared) for estimate, own in zip(estimates, rows, strict=True)]
    order = sorted(range(len(models)), key=lambda place: models[place].n_parameters)
    table = pd.DataFrame([{"npar": models[place].n_parameters} | models[place].criteria for place in order])
    columns = {name: table[name].to_numpy() for name in ("npar", "AIC", "BIC", "logLik")}
    deviances, df = -2 * columns["logLik"], falls_along(-columns["npar"])
    ratios, labels = np.maximum(falls_along(deviances), 0), [rows[place].training.label for place in order]
    tests = {"statistic": ratios, "df": df} | chi_squared_tests(ratios, df)
    return frame_of({"term": labels, **columns, "minus2logL": deviances, **tests})


def _by_likelihood(estimate: MixedParts | GlmEstimate, prepared: Prepared) -> MixedStatistics:
    if isinstance(estimate, MixedParts):
        return MixedRevisit.of(estimate, prepared).by_likelihood()
    own, problem = estimate.statistics, estimate.problem
    n_parameters = own.rank + (problem.has_dispersion or problem.distribution.has_theta)
    sigma = math.sqrt(own.dispersion)
    return MixedStatistics(own.log_likelihood, own.deviance, sigma, own.n_rows, own.n_incomplete, n_parameters)
