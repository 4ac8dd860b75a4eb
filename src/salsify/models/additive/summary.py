"""An additive model as text, laid out as mgcv prints it."""

import numpy as np
import pandas as pd

from salsify.core.printing import text_table
from salsify.inference.printing import coefficient_text, notes, p_value_text, paragraphs, stars
from salsify.models.additive.fitted_smooths import FittedSmooths
from salsify.models.additive.statistics import smooth_table
from salsify.models.regression.summary import heading

# A smooth that uses more than this share of its basis might use more if it could.
NEARLY_FULL = 0.9


def in_brief(fit: FittedSmooths) -> str:
    statistics, rows = fit.statistics, [(smooth.label, f"{smooth.edf:.2f}") for smooth in fit.smooths]
    table = text_table(["", "edf"], [*rows, ("whole model", f"{statistics.edf:.2f}")])
    return paragraphs(
        _family(fit),
        ["Estimated degrees of freedom:", table],
        [f"{statistics.criterion} score: {statistics.score:.7g}", *notes(statistics.n_incomplete, fit.status)],
    )


def in_full(fit: FittedSmooths, plain: pd.DataFrame) -> str:
    statistics, has_dispersion = fit.statistics, fit.problem.has_dispersion
    title = heading(fit.outcome, fit.problem.link, int(plain["estimate"].isna().sum()))
    with np.errstate(all="ignore"):
        explained = 1 - np.float64(statistics.deviance) / statistics.null_deviance
    sign = "-" if statistics.criterion.endswith("ML") else ""
    return paragraphs(
        _family(fit),
        [
            title.replace("Coefficients", "Parametric coefficients", 1),
            coefficient_text(plain, "t" if has_dispersion else "z"),
        ]
        if len(plain)
        else [],
        ["Approximate significance of smooth terms:", _smooth_text(fit)] if fit.smooths else [],
        [
            f"R-sq.(adj) = {statistics.r_squared:.3g}   Deviance explained = {100 * explained:.3g}%",
            f"{sign}{statistics.criterion} = {statistics.score:.5g}   Scale est. = {statistics.dispersion:.5g}   "
            f"n = {statistics.n_rows}",
            *notes(statistics.n_incomplete, fit.status),
        ],
        [_size_note(fit)],
    )


def _family(fit: FittedSmooths) -> list[str]:
    theta = f" (theta {fit.problem.theta:.4g})" if fit.problem.distribution.has_theta else ""
    return [f"Family: {fit.problem.family_name}{theta}", f"Link function: {fit.problem.link}"]


def _smooth_text(fit: FittedSmooths) -> str:
    rows = [
        [
            label,
            f"{edf:.3f}",
            f"{df:.3f}",
            "NA" if np.isnan(value) else f"{value:.3f}",
            p_value_text(p),
            stars(p).ljust(3),
        ]
        for label, edf, df, value, p in smooth_table(fit.smooths, fit.test_df).itertuples(index=False)
    ]
    return text_table(["", "edf", "Ref.df", "F" if fit.problem.has_dispersion else "Chi.sq", "p-value", " "], rows)


def _size_note(fit: FittedSmooths) -> str:
    """A smooth with fixed degrees of freedom always uses its whole basis, and a random effect has no `k`."""
    full = [
        smooth.label
        for smooth in fit.smooths
        if NEARLY_FULL * smooth.width < smooth.edf < smooth.width and not fit.smooth_terms[smooth.term].is_random
    ]
    return f"The edf is near the limit that k sets for {', '.join(full)}. See k_check()." if full else ""
