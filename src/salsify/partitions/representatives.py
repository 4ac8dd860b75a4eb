"""Representatives: a few rows that teach a formula what all the rows would, such as one row of each level.

The ordinary code for a frame in memory then does the learning and the checking. Each function here picks rows by
position. Applied to the rows that it picked, it picks them all again, so partitions can be merged in any grouping.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from salsify.core.arrays import Floats, Ints, Mask
from salsify.core.errors import DataError
from salsify.data.columns import SECONDS_PER_DAY, kind_of, time_numbers
from salsify.data.factors import Factor
from salsify.formula.assembly import MAX_COLUMNS
from salsify.formula.values import Value, as_numbers, missing_rows


def first(condition: Mask) -> Ints:
    return np.array([condition.argmax()] if condition.any() else [], dtype=np.intp)


def distinct(values: "Floats | Ints | pd.Series[str]") -> Ints:
    """The first row of each value, a missing one too."""
    return np.flatnonzero(~pd.Series(values, copy=False).duplicated().to_numpy())


def of_levels(values: "Floats | Ints | pd.Series[str]", name: str) -> Ints:
    if len(rows := distinct(values)) > MAX_COLUMNS:
        raise DataError(
            f"{name} has more than {MAX_COLUMNS:,} distinct values, the limit for a factor in a Dask DataFrame.",
            "Leave out identifiers, pool rare levels, and check that no column of numbers was read as text.",
        )
    return rows


def of_columns(rows: pd.DataFrame, as_factors: Iterable[str]) -> Iterator[Ints]:
    """What settles each column's kind, a date's unit, and the levels of those among `as_factors` that have any."""
    as_factors = set(as_factors)
    for name in rows.columns:
        column, kind = rows[name], kind_of(rows[name])
        if kind not in ("numeric", "logical") or column.dtype == object:
            yield first(column.notna().to_numpy())
        if kind == "nominal" and name in as_factors:
            yield of_levels(column, f"The column {name!r}")
        elif kind in ("date", "duration"):
            yield first(time_numbers(column, kind, SECONDS_PER_DAY) % 1 > 0)


def of_range(value: Value, among: Ints | None = None) -> Iterator[Ints]:
    """For each column of numbers: the least, the greatest, a missing one and a fraction."""
    if isinstance(value, Factor):
        return
    among = np.arange(len(value)) if among is None else among
    for column in np.atleast_2d(as_numbers(value))[:, among]:
        if not (missing := np.isnan(column)).all():
            yield among[[np.nanargmin(column), np.nanargmax(column)]]
        yield among[first(missing)]
        yield among[first(~missing & (column != np.rint(column)))]


def of_gaps(value: Value) -> Iterator[Ints]:
    """A row where the value is missing, and one where it is not."""
    missing = missing_rows(value)
    yield first(missing)
    yield first(~missing)
