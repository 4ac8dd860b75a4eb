"""A mixed model as text, laid out as lmerTest does."""

import math

import numpy as np

from salsify.core.arrays import Floats
from salsify.core.printing import text_table
from salsify.inference.printing import (
    aligned_numbers,
    coefficient_table,
    coefficient_text,
    notes,
    paragraphs,
    quartile_lines,
)
from salsify.mixed.solution import spread_of
from salsify.models.mixed.parts import MixedParts
from salsify.models.regression.summary import family_line, heading

# Past this many fixed effects their correlations are left to vcov(), as in lme4.
MOST_CORRELATED = 12


def in_brief(fit: MixedParts) -> str:
    fixed = [_fixed_heading(fit), coefficient_table(fit.coefficients, fit.terms, ())] if fit.terms else []
    return paragraphs(_method(fit), _random(fit, with_variances=False), fixed, _notes(fit))


def in_full(fit: MixedParts, residuals: Floats | None) -> str:
    """`residuals` are Pearson's, if the fit still has its rows."""
    scaled = []
    if residuals is not None:
        quartiles = np.quantile(residuals / fit.statistics.sigma, [0, 0.25, 0.5, 0.75, 1])
        scaled = quartile_lines("Scaled residuals:", quartiles)
    table, letter = fit.fixed_effects.tidy(), "z" if fit.df is None else "t"
    fixed = [_fixed_heading(fit), coefficient_text(table, letter)] if fit.terms else []
    method = _method(fit, "" if fit.df is None else "; t-tests use Satterthwaite's method")
    return paragraphs(
        method, _criteria(fit), scaled, _random(fit, with_variances=True), fixed, _correlations(fit), _notes(fit)
    )


def _method(fit: MixedParts, tests: str = "") -> list[str]:
    if fit.problem.is_least_squares:
        return [f"Fitted by {'REML' if fit.reml else 'maximum likelihood'}{tests}"]
    integral = "Laplace approximation" if fit.n_nodes == 1 else f"adaptive quadrature, nAGQ = {fit.n_nodes}"
    has_own = fit.problem.has_dispersion and not fit.has_residual_term
    dispersion = f"Dispersion: {fit.statistics.sigma**2:.4g}" if has_own else ""
    return [f"Fitted by maximum likelihood ({integral})", family_line(fit.problem), dispersion]


def _criteria(fit: MixedParts) -> list[str]:
    own = fit.statistics
    if fit.reml:
        return [f"REML criterion at convergence: {-2 * own.log_likelihood:.1f}"]
    values = [
        f"{value:.1f}"
        for value in (own.criteria["AIC"], own.criteria["BIC"], own.log_likelihood, -2 * own.log_likelihood)
    ]
    header = ["AIC", "BIC", "logLik", "-2*log(L)", "df.resid"]
    return [text_table(header, [[*values, str(own.n_rows - own.n_parameters)]], left=0)]


def _random(fit: MixedParts, *, with_variances: bool) -> list[str]:
    rows = [
        (term.label if i == 0 else "", name, term.effects.covariance[i, i], _before(term.effects.covariance, i))
        for term in fit.random
        for i, name in enumerate(term.names)
    ]
    if fit.has_residual_term:
        rows.append(("Residual", "", fit.statistics.sigma**2, ""))
    groups, names, variances, correlations = zip(*rows, strict=True)
    columns = {"Groups": groups, "Name": names}
    if with_variances:
        columns["Variance"] = tuple(aligned_numbers(np.array(variances)))
    columns["Std.Dev."] = tuple(aligned_numbers(np.sqrt(variances)))
    if width := max(map(len, correlations)):
        columns[" Corr".ljust(width)] = tuple(text.ljust(width) for text in correlations)
    counts = "; ".join(dict.fromkeys(f"{term.group}, {len(term.grouping):,}" for term in fit.random))
    table = text_table(list(columns), list(zip(*columns.values(), strict=True)), left=2)
    return ["Random effects:", table, f"Number of obs: {fit.statistics.n_rows:,}, groups: {counts}"]


def _before(covariance: Floats, row: int, digits: int = 2) -> str:
    """One row's correlations with those before it."""
    values = (spread_of(covariance, row, column) for column in range(row))
    return " ".join(("NA" if math.isnan(value) else f"{value:.{digits}f}").rjust(digits + 3) for value in values)


def _fixed_heading(fit: MixedParts) -> str:
    n_aliased = int(np.isnan(fit.coefficients).sum())
    return heading(fit.outcome, fit.problem.link, n_aliased).replace("Coefficients", "Fixed effects", 1)


def _correlations(fit: MixedParts) -> list[str]:
    names = [name for name, kept in zip(fit.terms, fit.fixed_effects.kept, strict=True) if kept]
    if not 1 < len(names) <= MOST_CORRELATED:
        return []
    covariance, size = fit.covariance.covariance(), len(names)
    rows = [[names[row], *_before(covariance, row, 3).split(), *[""] * (size - 1 - row)] for row in range(1, size)]
    return ["Correlation of fixed effects:", text_table(["", *names[:-1]], rows)]


def _notes(fit: MixedParts) -> list[str]:
    return [*notes(fit.statistics.n_incomplete, fit.status), *fit.notes]
