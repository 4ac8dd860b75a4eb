"""A table of results: a DataFrame that prints every column, to about four significant digits."""

import html
import math
import shutil
from typing import Any, ClassVar

import numpy as np
import pandas as pd

DIGITS = 4
# A wider table is a matrix and no summary, so it prints as pandas would print it.
MOST_COLUMNS = 40
# Below the precision of a double, a p-value's digits mean nothing.
SMALLEST_P_VALUE = 2e-16


class ResultTable(pd.DataFrame):
    """It holds its full values, and whatever is made from it is a plain DataFrame. `_note` is printed under it."""

    _metadata: ClassVar[list[str]] = ["_note"]
    _note = ""

    def _shown(self) -> tuple[pd.DataFrame, int | None]:
        """The cells as text, and how many rows to show if not all. Of a long table, only the ends are written out."""
        most = pd.get_option("display.max_rows")
        shown = (pd.get_option("display.min_rows") or most) if most and len(self) > most else None
        rows = self if shown is None else pd.concat([self.iloc[:shown], self.iloc[-shown:]])
        cells = rows.copy()
        for place, (name, column) in enumerate(rows.items()):
            if column.dtype == np.float64:
                cells.isetitem(place, column_text(column.tolist(), is_p_value=str(name).endswith("p.value")))
        return cells, shown

    def _footer(self, shown: int | None) -> list[str]:
        size = [] if shown is None else [f"[{len(self)} rows x {self.shape[1]} columns]"]
        return [*size, self._note] if self._note else size

    def __repr__(self) -> str:
        if self.shape[1] > MOST_COLUMNS or self.empty:
            return super().__repr__()
        cells, shown = self._shown()
        text = cells.to_string(max_rows=shown, line_width=shutil.get_terminal_size((120, 24)).columns)
        return "\n".join([text, *self._footer(shown)])

    def _repr_html_(self) -> str | None:
        if self.shape[1] > MOST_COLUMNS or self.empty:
            return pd.DataFrame(self)._repr_html_()  # type: ignore[no-any-return, operator]
        cells, shown = self._shown()
        table = cells.to_html(max_rows=shown, border=0)
        return "".join([table, *(f"<p>{html.escape(line)}</p>" for line in self._footer(shown))])


def as_results(table: pd.DataFrame, note: str = "") -> pd.DataFrame:
    if isinstance(table, ResultTable) and not note:
        return table
    results: Any = ResultTable(table, copy=False)
    results.attrs, results._note = table.attrs, note
    return results  # type: ignore[no-any-return]


def column_text(values: list[float], *, is_p_value: bool = False) -> list[str]:
    """Numbers as text. A column of whole numbers, such as degrees of freedom, gets no decimals."""
    if is_p_value:
        return [_p_value_text(value) for value in values]
    is_whole = all(value.is_integer() for value in values if math.isfinite(value))
    return [_number_text(value, is_whole) for value in values]


def _number_text(value: float, is_whole: bool) -> str:
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else str(value)
    if value == 0 or (is_whole and abs(value) < 1e15):
        return str(int(value))
    magnitude = int(f"{value:.{DIGITS - 1}e}".partition("e")[2])
    if not -DIGITS <= magnitude < 9:
        return f"{value:.{DIGITS - 1}e}"
    # Deviances and AICs are compared by their differences, so a large number keeps one decimal.
    return f"{value:.{max(DIGITS - 1 - magnitude, 1)}f}"


def _p_value_text(value: float) -> str:
    if math.isnan(value):
        return "NaN"
    if value < SMALLEST_P_VALUE:
        return f"<{SMALLEST_P_VALUE:g}"
    return f"{value:.1e}" if value < 10.0**-DIGITS else f"{value:.{DIGITS}f}" if value >= 0.001 else f"{value:.5f}"
