"""Marginal means as text, with emmeans' headings and notes."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from salsify.core.arrays import Floats
from salsify.core.errors import counted, listing
from salsify.core.printing import text_table
from salsify.effects.columns import value_text
from salsify.inference.multiplicity import FamilyOfTests, means_in_pairs
from salsify.inference.printing import aligned_numbers

MOST_ROWS = 200


def means_text(
    labels: pd.DataFrame, by: Sequence[str], columns: Mapping[str, Floats], name: str, notes: Sequence[str]
) -> str:
    """Means with their intervals, or contrasts, which come with none, with their tests. Each group has its table."""
    columns, shown = {key: column[:MOST_ROWS] for key, column in columns.items()}, labels.head(MOST_ROWS)
    is_normal = not np.isfinite(columns["df"]).any()
    estimates = ["nonEst" if text == "NA" else text for text in aligned_numbers(columns["estimate"], 3)]
    cells = [(str(key), list(map(_short, column))) for key, column in shown.items() if key not in by]
    n_labels = len(cells)
    cells += [(name, estimates), ("SE", aligned_numbers(columns["std.error"], 3))]
    cells.append(
        ("df", ["NA" if np.isnan(df) else "Inf" if np.isinf(df) else f"{round(df, 1):.10g}" for df in columns["df"]])
    )
    if "conf.low" in columns:
        headings = ("asymp.LCL", "asymp.UCL") if is_normal else ("lower.CL", "upper.CL")
        cells += zip(headings, (aligned_numbers(columns[end], 3) for end in ("conf.low", "conf.high")), strict=True)
    else:
        if "null" in columns:
            cells.append(("null", _formatted(columns["null"], "g")))
        cells.append(("z.ratio" if is_normal else "t.ratio", _formatted(columns["statistic"], ".3f")))
        p_values = _formatted(columns["p.value"], ".4f")
        cells.append(("p.value", ["<0.0001" if text == "0.0000" else text for text in p_values]))
    rows = list(zip(*(texts for _, texts in cells), strict=True))
    header, *lines = text_table([heading for heading, _ in cells], rows, left=n_labels).split("\n")
    tables: dict[str, list[str]] = {}
    for place, line in enumerate(lines):
        title = ", ".join(f"{key} = {_short(shown[key].iloc[place])}" for key in by)
        tables.setdefault(title, [f"{title}:", header] if title else [header]).append(line)
    paragraphs = ["\n".join(table) for table in tables.values()]
    if hidden := len(labels) - len(shown):
        paragraphs.append(f"... and {counted(hidden, 'more row')}: see tidy()")
    return "\n\n".join([*paragraphs, "\n".join(notes)]).rstrip()


def adjustment_note(families: Sequence[FamilyOfTests]) -> str:
    method, sizes = families[0].method, sorted({family.size for family in families})
    if method == "tukey":
        counts = listing((f"{means_in_pairs(size):.3g}" for size in sizes), quote=False, last="or")
        return f"P value adjustment: tukey method for comparing a family of {counts} estimates"
    if method == "scheffe":
        ranks = sorted({family.rank() for family in families if family.size})
        return f"P value adjustment: scheffe method with rank {listing(ranks, last='or')}"
    return f"P value adjustment: {method} method for {listing(sizes, last='or')} tests"


def _short(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) and abs(value) < 1e4 else " ".join(value_text(value).splitlines())


def _formatted(values: Floats, style: str) -> list[str]:
    return ["NA" if np.isnan(value) else format(value, style) for value in values]
