"""One fit's columns of a model table: its coefficients and its statistics, as text."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from salsify.inference.forest import PART_COLUMNS, is_slope_or_intercept
from salsify.models.fits.fitted import Fitted
from salsify.models.fits.viewed import Cluster
from salsify.reports.model_tables.labels import Piece, Pieces, term_labels

REFERENCE = "Ref."
STARS = {"***": 0.001, "**": 0.01, "*": 0.05, "+": 0.1}
STATISTICS = {
    "conf.int": "confidence intervals in brackets",
    "std.error": "standard errors in parentheses",
    "statistic": "test statistics in parentheses",
    "p.value": "p-values in parentheses",
}
# The columns of glance() that are shown if no others are asked for, with their labels and decimals.
FIT_STATISTICS = {
    "nobs": ("Num.Obs.", 0),
    "nevent": ("Events", 0),
    "r.squared": ("R2", 3),
    "adj.r.squared": ("R2 Adj.", 3),
    "concordance": ("Concordance", 3),
    "AIC": ("AIC", 1),
    "BIC": ("BIC", 1),
    "logLik": ("Log.Lik.", 3),
}
# Separation can give a ratio of hundreds of digits.
LARGEST_FIXED = 1e9


@frozen
class Style:
    """How one fit's numbers are worked out and written."""

    exponentiate: bool
    statistics: tuple[str, ...]
    conf_level: float
    vcov: str | None
    cluster: Cluster
    decimals: int
    stars: bool

    def number(self, value: float) -> str:
        return number_text(value, self.decimals)


@frozen(eq=False)
class CoefficientColumn:
    """The cells of one linear predictor by term and then by statistic. A fit with several names each as a `part`."""

    part: str | None
    cells: dict[Pieces, dict[str, str]]
    raw_names: dict[Pieces, str]
    trailing: set[Pieces]


def coefficient_columns(fitted: Fitted, style: Style) -> Iterator[CoefficientColumn]:
    has_intervals = "conf.int" in style.statistics and fitted.linear_model(None, None, {}) is not None
    table = fitted.coefficient_rows(style.conf_level if has_intervals else None, style.vcov, style.cluster)
    table = table.assign(is_ratio=is_slope_or_intercept(table))
    labels = term_labels(fitted)
    by = next((name for name in (*PART_COLUMNS, "class") if name in table and table[name].nunique() > 1), None)
    for part, rows in table.groupby(by, sort=False, observed=True) if by else [(None, table)]:
        column = CoefficientColumn(None if part is None else str(part), {}, {}, set())
        records: list[dict[Any, Any]] = rows.to_dict("records")
        pieces = [labels.pieces.get(row["term"]) or _other_term(row) for row in records]
        counts = Counter(pieces)
        for row, own in zip(records, pieces, strict=True):
            # Two codings of one factor would share a label, and keep their own names.
            own = own if counts[own] == 1 else (Piece(row["term"]),)
            if row["term"] in labels.references:
                column.cells.setdefault(labels.references[row["term"]], {"estimate": REFERENCE})
            column.cells[own], column.raw_names[own] = _cells(row, style), row["term"]
            if not row["is_ratio"]:
                column.trailing.add(own)
        yield column


def _other_term(row: Mapping[str, Any]) -> Pieces:
    """A row that is no column of the formula: the intercept, a threshold, or a mixed model's variance."""
    if row.get("effect", "fixed") == "fixed":
        return (Piece(row["term"]),)
    kind, _, name = row["term"].partition("__")
    about = (
        "Observations" if row["group"] == "Residual" else f"{name.replace('(Intercept)', 'Intercept')} {row['group']}"
    )
    return (Piece(f"{'SD' if kind == 'sd' else 'Cor'} ({about})"),)


def _cells(row: Mapping[str, Any], style: Style) -> dict[str, str]:
    estimate, low, high, p = (row.get(name, math.nan) for name in ("estimate", "conf.low", "conf.high", "p.value"))
    error = row.get("robust.se", row.get("std.error", math.nan))
    if style.exponentiate and row["is_ratio"]:
        with np.errstate(over="ignore", invalid="ignore"):
            estimate, low, high = np.exp([estimate, low, high])
            # As in modelsummary, the error is that of the ratio, by the delta method.
            error *= estimate
    marks = next((marks for marks, limit in STARS.items() if p < limit), "") if style.stars else ""
    least = 10.0 ** -max(style.decimals, 1)
    cells = {"estimate": style.number(estimate) + marks}
    if not (math.isnan(low) and math.isnan(high)):
        cells["conf.int"] = f"[{style.number(low)}, {style.number(high)}]"
    for name, value in {"std.error": error, "statistic": row.get("statistic", math.nan), "p.value": p}.items():
        if not math.isnan(value):
            cells[name] = f"(<{least:g})" if name == "p.value" and value < least else f"({style.number(value)})"
    return cells


def fit_statistics(fitted: Fitted) -> dict[str, float]:
    """The numbers of `glance()`. A Cox model's `nobs` counts its events, and its R² is not a share of variance."""
    if "glance" not in fitted.extract_fit_parsnip().estimate.verbs:
        return {}
    row = {str(name): column.iloc[0] for name, column in fitted.glance().select_dtypes("number").items()}
    if "nevent" in row:
        row = {name: value for name, value in row.items() if not name.startswith("r.squared")} | {"nobs": row["n"]}
    return {name: float(value) for name, value in row.items() if pd.notna(value)}


def number_text(value: float, decimals: int) -> str:
    if not math.isfinite(value):
        return "NA" if math.isnan(value) else "Inf" if value > 0 else "-Inf"
    return f"{value:.2e}" if abs(value) >= LARGEST_FIXED else f"{value:z.{decimals}f}"
