"""Noticing text columns that are not the factors they seem: numbers read as text, and levels spelt two ways."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from salsify.core.errors import ColumnError, listing, warn

# With more number-like levels than this, the column is surely a measurement.
MOST_NUMBER_LEVELS = 20

_WHOLE = re.compile(r"-?[0-9]+")
_PLAIN = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_NUMBER_LIKE = re.compile(r"\s*[-+−(]?[$€£]?\s?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?\s?[%€)]?\s*")


def check_text_levels(levels: Sequence[str], name: str) -> None:
    """Check the distinct values of a text column that is about to be used as a factor."""
    _check_numbers(levels, name)
    spellings = defaultdict(list)
    for level in levels:
        spellings[unicodedata.normalize("NFKC", level).strip().casefold()].append(level)
    if alike := next((group for group in spellings.values() if len(group) > 1), None):
        warn(
            f"The column {name!r} has levels that differ only in case, spaces or encoding, such as {listing(alike)}. "
            "They count as different levels. Clean the column, or make it categorical if they are meant so."
        )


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
