"""What a column holds, whatever way it is stored."""

from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from salsify.core.arrays import Floats
from salsify.core.errors import ColumnError, listing

Column: TypeAlias = pd.Series
Kind: TypeAlias = Literal["numeric", "logical", "nominal", "date", "duration", "tokens", "empty", "other"]

SECONDS_PER_DAY = 86_400

KIND_WORDS: dict[Kind, str] = {
    "numeric": "numbers",
    "logical": "booleans",
    "nominal": "text or categories",
    "date": "dates",
    "duration": "durations",
    "tokens": "tokens",
    "empty": "only missing values",
    "other": "values of mixed or unusable types",
}
_BY_DTYPE: dict[str, Kind] = {
    "f": "numeric",
    "i": "numeric",
    "u": "numeric",
    "b": "logical",
    "U": "nominal",
    "M": "date",
    "m": "duration",
}
_BY_VALUES: dict[str, Kind] = {
    "string": "nominal",
    "categorical": "nominal",
    "integer": "numeric",
    "floating": "numeric",
    "mixed-integer-float": "numeric",
    "decimal": "numeric",
    "boolean": "logical",
    "date": "date",
    "datetime": "date",
    "datetime64": "date",
    "timedelta": "duration",
    "empty": "empty",
}


def kind_of(column: Column) -> Kind:
    if isinstance(dtype := column.dtype, pd.CategoricalDtype):
        return "nominal"
    kind = _BY_DTYPE.get(dtype.kind) or _BY_VALUES.get(infer_dtype(column, skipna=True))
    # NaN and NaT among other objects hide their type from pandas.
    return kind or _BY_VALUES.get(infer_dtype(column.dropna().astype(object)), "other")


def is_empty(column: Column) -> bool:
    """Whether it has no values, so that the way it is stored says nothing of its kind."""
    return bool(column.isna().all())


def numbers(column: Column) -> Floats:
    """Numbers or booleans as float64, with NaN where missing. The array may share the column's memory."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return np.asarray(column.to_numpy(), dtype=np.float64)
    return column.to_numpy(dtype=np.float64, na_value=np.nan)


def has_fractions(x: Floats) -> bool:
    return bool(np.any(x > np.floor(x)))


def has_time_zone(column: Column) -> bool:
    """Whether its dates have a time zone. Python's own objects may each have a different one."""
    if column.dtype != object:
        return pd.DatetimeIndex(column.iloc[:1]).tz is not None
    found = {getattr(value, "tzinfo", None) is not None for value in column.dropna().tolist()}
    if len(found) > 1:
        raise ColumnError(
            f"The column {column.name!r} has some times with a time zone and some without.",
            "Give them all one, or convert the column with pd.to_datetime(..., utc=True).",
        )
    return True in found


def clock_time(column: Column) -> "pd.DatetimeIndex":
    """Dates as their own clocks show them, with no time zone."""
    if column.dtype == object and has_time_zone(column):
        return pd.DatetimeIndex([None if pd.isna(value) else value.replace(tzinfo=None) for value in column.tolist()])
    return pd.DatetimeIndex(column).tz_localize(None)


def utc_time(column: Column) -> "pd.DatetimeIndex":
    """Dates in UTC, with no time zone. Those that have none are taken to be in UTC already."""
    if not has_time_zone(column):
        return clock_time(column)
    return pd.DatetimeIndex(pd.to_datetime(column, utc=True) if column.dtype == object else column).tz_convert(None)


def time_unit(column: Column, kind: Kind) -> int:
    """The seconds in one unit of a date or duration: a day if every value is a whole day, and otherwise one."""
    return 1 if has_fractions(time_numbers(column, kind, SECONDS_PER_DAY)) else SECONDS_PER_DAY


def time_numbers(column: Column, kind: Kind, unit: int) -> Floats:
    """A duration, or the time since 1970, in units of `unit` seconds. Days are calendar days; seconds are UTC."""
    if kind == "duration":
        elapsed = pd.TimedeltaIndex(column).to_numpy()
    else:
        moments = clock_time(column) if unit == SECONDS_PER_DAY else utc_time(column)
        elapsed = moments.to_numpy() - np.datetime64(0, "s")
    return np.asarray(elapsed / np.timedelta64(unit, "s"), dtype=np.float64)


def wrong_kind(column: Column, wanted: str, *, role: str = "The column", fix: str = "") -> ColumnError:
    """The error for a column that does not hold what is wanted, with some of its values."""
    kind = kind_of(column)
    present = column.dropna()
    shown = present.groupby(present.map(type).astype(str).to_numpy()).head(1) if kind == "other" else present.head(50)
    examples = list(dict.fromkeys(repr(value)[:40] for value in shown.tolist()))[:3]
    such_as = f", such as {listing(examples, quote=False)}" if examples else ""
    return ColumnError(
        f"{role} {column.name!r} must hold {wanted}, but it holds {KIND_WORDS[kind]}{such_as}.",
        fix or "Convert the column, or use another.",
    )


def require_numbers(column: Column, *, role: str = "The column") -> Floats:
    if kind_of(column) not in ("numeric", "logical", "empty"):
        raise wrong_kind(column, "numbers", role=role, fix="Convert it with pd.to_numeric(), or use another column.")
    return numbers(column)
