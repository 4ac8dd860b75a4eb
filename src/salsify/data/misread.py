"""Noticing what went wrong in reading a file: a misplaced header, numbers read as text, levels spelt two ways."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from salsify.core.errors import ColumnError, listing, warn

# With more number-like levels than this, the column is surely a measurement.
MOST_NUMBER_LEVELS = 20

_SEPARATORS = ";\t|,"
_UNNAMED = re.compile(r"Unnamed: \d+")
_DATE_LIKE = re.compile(
    r"\s*(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/. ])(\d\d?|[A-Z][a-z]{2,8})\3\d\d(\d\d)?|[A-Z][a-z]{2,8} \d\d?, \d{4})"
    r"([ T]\d\d?:\d\d.*)?\s*"
)
_WHOLE = re.compile(r"-?[0-9]+")
_PLAIN = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_NUMBER_LIKE = re.compile(r"\s*[-+−(]?[$€£]?\s?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?\s?[%€)]?\s*")


def misread_file_fix(name: str, data: pd.DataFrame) -> str:
    """How to read the file again, if the column `name` seems to have been lost in reading it."""
    names = data.columns.tolist()
    for header in names:
        for separator in _SEPARATORS:
            if separator in header and name in _fields(header, separator):
                commas = ", and with decimal=',' if its numbers have decimal commas" if separator == ";" else ""
                return f"It is part of the name {header[:60]!r}. Read the file with sep={separator!r}{commas}."
    # Under a title with fewer fields than the rows, pandas puts the first columns in the index.
    top = data.iloc[:20, :200]
    for label, row in zip(top.index, top.to_numpy(dtype=object), strict=True):
        cells = [cell for cell in (*(label if isinstance(label, tuple) else [label]), *row) if isinstance(cell, str)]
        if any(name in _fields(cell, separator) for cell in cells for separator in _SEPARATORS):
            return "It is among the first rows' values. If the file has lines above its header, read it with skiprows=."
    if names and sum(bool(_UNNAMED.fullmatch(header)) for header in names) > len(names) / 2:
        return f"The columns are {listing(names)}. If the file has lines above its header, read it with skiprows=."
    return ""


def _fields(line: str, separator: str) -> list[str]:
    return [part.strip(' "') for part in line.split(separator)]


def check_unnamed(names: Sequence[str]) -> None:
    """Check the columns that a formula's dot is about to take."""
    if unnamed := [name for name in names if _UNNAMED.fullmatch(name)]:
        warn(
            f"The dot takes in {listing(unnamed)}, which had no name in the file: a saved index, a separator at the "
            "end of each line, or a title above the header. Drop it, or read the file with index_col= or skiprows=."
        )


def check_text_levels(levels: Sequence[str], name: str, n_rows: int | None = None) -> None:
    """Check the distinct values of a text column that is about to be used as a factor."""
    is_many = len(levels) > MOST_NUMBER_LEVELS
    if sum(1 for level in levels if _DATE_LIKE.fullmatch(level)) < 0.75 * len(levels):
        _check_numbers(levels, name)
        if is_many and len(levels) == n_rows:
            warn(
                f"The column {name!r} has a different value in each of its {n_rows:,} rows, like an identifier, so it "
                "can predict no new row. Leave it out, or in a recipe give it another role with update_role()."
            )
    elif is_many:
        warn(
            f"The column {name!r} looks like dates that were read as text, such as {listing(levels[:3])}, and counts "
            f"as a factor of {len(levels):,} levels. Convert it with pd.to_datetime(), or make it categorical."
        )
    spellings = defaultdict(list)
    for level in levels:
        spellings[plain_spelling(level)].append(level)
    if alike := next((group for group in spellings.values() if len(group) > 1), None):
        warn(
            f"The column {name!r} has levels that differ only in case, spaces, encoding or a final full stop, such "
            f"as {listing(alike)}. They count as different levels. Clean the column, or make it categorical if they "
            "are meant so."
        )


def plain_spelling(level: object) -> str:
    """A level apart from its case, outer spaces, encoding and any final full stop."""
    return unicodedata.normalize("NFKC", str(level)).strip().removesuffix(".").casefold()


def _check_numbers(levels: Sequence[str], name: str) -> None:
    number_like = sum(1 for level in levels if _NUMBER_LIKE.fullmatch(level))
    # Whole numbers alone are codes that were made text on purpose.
    if number_like < max(0.75 * len(levels), 2) or all(_WHOLE.fullmatch(level) for level in levels):
        return
    odd = [level for level in levels if not _PLAIN.fullmatch(level)]
    found = f"The column {name!r} looks like numbers that were read as text" + (
        f", because these values are not plain numbers: {listing(odd)}." if odd else f", such as {listing(levels[:3])}."
    )
    fix = (
        "Read the file with decimal=, thousands= or na_values=, or convert the column with pd.to_numeric(). "
        f"If its {len(levels):,} values are meant as levels, make it categorical."
    )
    if number_like > MOST_NUMBER_LEVELS:
        raise ColumnError(found, fix)
    warn(f"{found} {fix}")
