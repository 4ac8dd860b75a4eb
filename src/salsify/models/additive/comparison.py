"""`anova()` of additive models: Wald tests of one fit's terms, and changes in deviance between fits."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from salsify.core.arguments import check_choice
from salsify.data.frames import frame_of
from salsify.formula.encoder import Encoder
from salsify.inference.ratios import falls_along, tests_of
from salsify.inference.terms import model_terms, wald_anova, wald_of_each
from salsify.models.additive.fitted_smooths import FittedSmooths
from salsify.models.additive.statistics import smooth_table
from salsify.models.estimate import Estimate, Reread
from salsify.models.regression.comparison import check_comparable
from salsify.models.regression.estimate import GlmEstimate


def term_tests(fit: FittedSmooths, encoder: Encoder, type: int | None, test: str | None) -> pd.DataFrame:
    """Each plain term and each smooth. With no `type`, a term's own coefficients are tested, as in mgcv."""
    check_choice("test", test or "Wald", ("Wald", "F" if fit.problem.has_dispersion else "Chisq"))
    coefficients, terms = fit.inference, model_terms(encoder)
    if type is None:
        plain = wald_of_each(coefficients, terms)
    else:
        plain = wald_anova(coefficients, encoder, type, np.arange(fit.n_plain)[None])
    plain["edf"] = plain["ref.df"] = plain["df"]
    smooths = smooth_table(fit.smooths, fit.test_df)
    numbers = {name: np.concatenate([plain[name], smooths[name]]) for name in smooths.columns[1:]}
    return frame_of({"term": [*(term.label for term in terms), *smooths["term"]]} | numbers)


def compare(given: Sequence[tuple[Estimate, Reread]], test: str | None) -> pd.DataFrame:
    """Each fit against the one before it. A plain regression may be among them, and they then go from the smallest."""
    fits: list[tuple[FittedSmooths | GlmEstimate, Reread]] = []
    for estimate, reread in given:
        if not isinstance(estimate, FittedSmooths | GlmEstimate):
            raise estimate.lacks("anova")
        fits.append((estimate, reread))
    if any(isinstance(fit, GlmEstimate) for fit, _ in fits):
        fits.sort(key=lambda pair: -_df_residual(pair[0]))
    estimates, rows = [fit for fit, _ in fits], [reread() for _, reread in fits]
    check_comparable([fit.problem for fit in estimates], rows)
    problem, df_residual = estimates[0].problem, np.array([_df_residual(fit) for fit in estimates])
    test = test or ("F" if problem.has_dispersion else "Chisq")
    check_choice("test", test, ("F", "Chisq") if problem.has_dispersion else ("Chisq",))
    # Each negative binomial has its own theta, so their deviances are not comparable and their likelihoods are.
    has_theta, statistics = problem.distribution.has_theta, [fit.statistics for fit in estimates]
    deviances = np.array([-2 * each.log_likelihood if has_theta else each.deviance for each in statistics])
    df, falls, largest = falls_along(df_residual), falls_along(deviances), df_residual.argmin()
    table = {"df.residual": df_residual, "residual.deviance": deviances, "df": df, "deviance": falls}
    tests = tests_of(falls, df, statistics[largest].dispersion, df_residual[largest], test)
    return frame_of({"term": [own.training.label for own in rows]} | table | tests)


def _df_residual(fit: FittedSmooths | GlmEstimate) -> float:
    """With both of mgcv's allowances: for the bias of smoothing, and for estimating the smoothness."""
    if isinstance(fit, GlmEstimate):
        return fit.statistics.df_residual
    statistics = fit.statistics
    return statistics.n_rows - statistics.reference_df - (statistics.corrected_df - statistics.edf)
