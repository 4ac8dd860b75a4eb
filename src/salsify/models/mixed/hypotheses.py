"""Tests of a mixed model's terms, and of one model against another."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from salsify.core.arguments import check_choice
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError
from salsify.data.frames import frame_of
from salsify.inference.terms import ModelTerm, wald_anova
from salsify.models.estimate import Estimate, Reread
from salsify.models.inputs.training import Prepared
from salsify.models.mixed.parts import MixedParts, MixedStatistics
from salsify.models.mixed.revisit import MixedRevisit
from salsify.models.regression.anova import falls_along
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
    coefficients, picks = fit.fixed_effects, np.eye(len(fit.terms))
    tests = [coefficients.joint_test(picks[term.columns[coefficients.kept[term.columns]]]) for term in terms]
    table = pd.DataFrame(tests, columns=["statistic", "df", "df.residual", "p.value"], dtype=float)
    return _with_squares(fit, table.assign(term=[term.label for term in terms]))


def _with_squares(fit: MixedParts, table: pd.DataFrame) -> pd.DataFrame:
    squares = table["statistic"] * fit.statistics.sigma**2
    columns = {"sumsq": squares * table["df"], "meansq": squares, "NumDF": table["df"], "DenDF": table["df.residual"]}
    return frame_of({"term": table["term"], **columns, "statistic": table["statistic"], "p.value": table["p.value"]})


def deletions(again: MixedRevisit, terms: Sequence[ModelTerm]) -> pd.DataFrame:
    """The likelihood ratio of a generalised model against its refit without each term."""
    everything = np.arange(len(again.fit.terms))
    fits = [again.fit.statistics, *(again.by_likelihood(np.delete(everything, term.columns)) for term in terms)]
    counts, log_likelihoods = np.array([(fit.n_parameters, fit.log_likelihood) for fit in fits]).T
    df, ratios = counts[0] - counts, 2 * (log_likelihoods[0] - log_likelihoods)
    df[0] = ratios[0] = math.nan
    ratios, p_values = _chi_squared(ratios, df)
    table = {"df": df, "AIC": np.array([fit.aic for fit in fits]), "LRT": ratios, "p.value": p_values}
    return frame_of({"term": ["<none>", *(term.label for term in terms)]} | table)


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
    values = [(models[p].n_parameters, models[p].aic, models[p].bic, models[p].log_likelihood) for p in order]
    table = dict(zip(("npar", "AIC", "BIC", "logLik"), map(np.array, zip(*values, strict=True)), strict=True))
    table["minus2logL"], df = -2 * table["logLik"], falls_along(-table["npar"])
    ratios, p_values = _chi_squared(falls_along(table["minus2logL"]), df)
    labels = [rows[place].training.label for place in order]
    return frame_of({"term": labels, **table, "statistic": ratios, "df": df, "p.value": p_values})


def _by_likelihood(estimate: MixedParts | GlmEstimate, prepared: Prepared) -> MixedStatistics:
    if isinstance(estimate, MixedParts):
        return MixedRevisit.of(estimate, prepared).by_likelihood()
    own, problem = estimate.statistics, estimate.problem
    n_parameters = own.rank + (problem.has_dispersion or problem.distribution.has_theta)
    sigma = math.sqrt(own.dispersion)
    return MixedStatistics(own.log_likelihood, own.deviance, sigma, own.n_rows, own.n_incomplete, n_parameters)


def _chi_squared(ratios: Floats, df: Floats) -> tuple[Floats, Floats]:
    ratios = np.maximum(ratios, 0)
    return ratios, np.asarray(chdtrc(np.where(df > 0, df, np.nan), ratios))
