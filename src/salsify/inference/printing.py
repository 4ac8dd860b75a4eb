"""Estimates and tests as text, laid out as R prints them."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from salsify.core.arrays import Floats
from salsify.core.errors import counted
from salsify.core.printing import text_table
from salsify.optimization.point import Status

MOST_TERMS_IN_BRIEF = 30
NOTES = {
    "separated": "There is separation, so the likelihood has no maximum and some estimates mean little.",
    "at the edge": "Some fitted means are at the edge of the family's range, so standard errors and tests mean little.",
    "not converged": "The fit did not converge, so these estimates are not at the optimum.",
}
_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
_LEGEND = "---\nSignif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"


def coefficient_text(table: pd.DataFrame, letter: str, names: Sequence[str] | None = None) -> str:
    """A `tidy()` table as `summary()` shows it, with any `df` and `p.value`. `letter` is "t" or "z"."""
    numbers = aligned_numbers(np.concatenate([table["estimate"], table["std.error"]]))
    columns = {
        "": table["term"].tolist() if names is None else list(names),
        "Estimate": numbers[: len(table)],
        "Std. Error": numbers[len(table) :],
    }
    if "df" in table:
        columns["df"] = aligned_numbers(table["df"].to_numpy(float))
    columns[f"{letter} value"] = ["NA" if math.isnan(value) else f"{value:.3f}" for value in table["statistic"]]
    if "p.value" in table:
        columns[f"Pr(>|{letter}|)"] = [p_value_text(p) for p in table["p.value"]]
        columns[" "] = [stars(p).ljust(3) for p in table["p.value"]]
    text = text_table(list(columns), list(zip(*columns.values(), strict=True)))
    return f"{text}\n{_LEGEND}" if "p.value" in table else text


def aligned_numbers(values: Floats, digits: int = 4) -> list[str]:
    """Numbers with their points in line and enough digits for the smallest, or all in scientific notation."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    decimals = max(digits - 1 - math.floor(math.log10(sizes.min())), 0) if len(sizes) else 0
    is_wide = len(sizes) and decimals + max(math.log10(sizes.max()), 0) > 9
    style = f".{digits - 1}e" if is_wide else f".{decimals}f"
    return ["NA" if math.isnan(value) else format(value, style) for value in values]


def p_value_text(p: float) -> str:
    return "NA" if math.isnan(p) else "< 2e-16" if p < 2.2e-16 else f"{p:.2e}" if p < 1e-4 else f"{p:#.3g}"


def stars(p: float) -> str:
    return next((marks for limit, marks in _STARS if p < limit), "")


def coefficient_table(coefficients: Floats, terms: Sequence[str], classes: Sequence[str]) -> str:
    shown = coefficients[:, :MOST_TERMS_IN_BRIEF]
    table = text_table(
        ["", *(classes if len(shown) > 1 else ["Estimate"])],
        list(zip(terms, *map(aligned_numbers, shown), strict=False)),
    )
    hidden = len(terms) - shown.shape[1]
    return f"{table}\n... and {counted(hidden, 'more term')}: see tidy()" if hidden else table


def quartile_lines(title: str, quartiles: Floats) -> list[str]:
    table = text_table(["Min", "1Q", "Median", "3Q", "Max"], [aligned_numbers(quartiles)], left=0)
    return [title, table]


def paragraphs(*groups: Sequence[str]) -> str:
    return "\n\n".join(filter(None, ("\n".join(filter(None, lines)) for lines in groups)))


def notes(n_incomplete: int, status: Status) -> list[str]:
    dropped = f"  ({counted(n_incomplete, 'observation')} deleted due to missingness)"
    return [dropped if n_incomplete else "", NOTES.get(status, "")]
