"""Survival fits as text, laid out as R's survival package prints them."""

import math

import numpy as np
import pandas as pd

from salsify.core.errors import counted
from salsify.core.printing import text_table
from salsify.inference.printing import MOST_TERMS_IN_BRIEF, aligned_numbers, coefficient_text, p_value_text, paragraphs

_TESTS = {
    "log": "Likelihood ratio test",
    "wald": "Wald test",
    "sc": "Score (logrank) test",
    "robust": "Robust score test",
}


def estimates(table: pd.DataFrame) -> list[str]:
    return ["Coefficients:", coefficient_text(table, "z")] if len(table) else []


def _numbers_table(terms: "pd.Series[str]", columns: dict[str, "pd.Series[float]"]) -> str:
    cells = [
        [*map(p_value_text, column)] if name == "p" else aligned_numbers(np.asarray(column, dtype=np.float64))
        for name, column in columns.items()
    ]
    return text_table(["", *columns], list(zip(terms, *cells, strict=True))) if len(terms) else ""


def _exp(logs: "pd.Series[float]") -> "pd.Series[float]":
    with np.errstate(over="ignore"):
        return pd.Series(np.exp(logs))


def _counts(glance: "pd.Series[float]") -> str:
    return f"n = {glance['n']:,.0f}, number of events = {glance['nevent']:,.0f}"


def chi_squared(title: str, statistic: float, df: float, p_value: float) -> str:
    p = f"p = {p_value_text(p_value)}".replace("= <", "<")
    return "" if math.isnan(p_value) else f"{title} = {statistic:.4g} on {df:.0f} df, {p}"


def _test(glance: "pd.Series[float]", name: str, df: int) -> str:
    title = _TESTS[name].ljust(max(map(len, _TESTS.values())))
    return chi_squared(title, glance[f"statistic.{name}"], df, glance[f"p.value.{name}"])


def cox_in_brief(table: pd.DataFrame, glance: "pd.Series[float]", df: int, notes: list[str]) -> str:
    shown, hidden = table.iloc[:MOST_TERMS_IN_BRIEF], len(table) - MOST_TERMS_IN_BRIEF
    columns = {"coef": shown["estimate"], "exp(coef)": _exp(shown["estimate"]), "se(coef)": shown["std.error"]}
    body = _numbers_table(shown["term"], columns | {"z": shown["statistic"], "p": shown["p.value"]})
    more = f"... and {counted(hidden, 'more term')}: see tidy()" if hidden > 0 else ""
    return paragraphs([body, more], [_test(glance, "log", df), _counts(glance), *notes])


def cox_summary(table: pd.DataFrame, glance: "pd.Series[float]", df: int, notes: list[str]) -> str:
    """`table` has the tests and their 95% intervals."""
    logs = {"exp(coef)": table["estimate"], "exp(-coef)": -table["estimate"]}
    logs |= {"lower .95": table["conf.low"], "upper .95": table["conf.high"]}
    concordance = f"Concordance = {glance['concordance']:.3f} (se = {glance['std.error.concordance']:.3f})"
    return paragraphs(
        [_counts(glance), *notes],
        estimates(table),
        [_numbers_table(table["term"], {name: _exp(column) for name, column in logs.items()})],
        [concordance, *(_test(glance, name, df) for name in _TESTS)],
    )


def parametric_fit(glance: "pd.Series[float]", df: int) -> list[str]:
    statistic, log_likelihood = glance["statistic"], glance["logLik"]
    return [
        f"Loglik(model) = {log_likelihood:.1f}, Loglik(intercept only) = {log_likelihood - statistic / 2:.1f}",
        chi_squared("Chisq", statistic, df, glance["p.value"]),
        f"n = {glance['nobs']:,.0f}",
    ]
