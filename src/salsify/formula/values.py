"""The values of R expressions, and R's conversions between them. Plain numbers are float64 vectors, with NaN for NA."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.core.arrays import Array, Floats, Mask, all_finite
from salsify.core.errors import FormulaError, listing
from salsify.data.columns import (
    SECONDS_PER_DAY,
    Column,
    Kind,
    clock_time,
    has_time_zone,
    kind_of,
    numbers,
    time_numbers,
    time_unit,
    wrong_kind,
)
from salsify.data.factors import MISSING, Factor, sorted_levels
from salsify.data.frames import as_column
from salsify.data.labels import Level, level_text
from salsify.data.table import Coded


class Unusable(FormulaError):
    """A value does not suit a function. The evaluator adds the expression in which that happened."""


@frozen(eq=False)
class Logical:
    """1 for TRUE, 0 for FALSE and NaN for NA."""

    values: Floats

    def __len__(self) -> int:
        return len(self.values)


@frozen(eq=False)
class Dates:
    """Time since 1970, in units of `unit` seconds. `local` is the same on the clocks of its time zone, if any."""

    values: Floats
    unit: int
    local: Floats | None = None

    @property
    def clock_seconds(self) -> Floats:
        return (self.values if self.local is None else self.local) * self.unit

    def __len__(self) -> int:
        return len(self.values)

    def to_pandas(self) -> "pd.DatetimeIndex":
        return pd.DatetimeIndex((self.values * self.unit * 1e6).round().astype("datetime64[us]"))


@frozen(eq=False)
class Text(Factor):
    """Text, whose levels were sorted and not declared."""


@frozen(eq=False)
class Matrix:
    """Several numeric columns, one in each row of `values`, and what each adds to the term's name."""

    values: Floats
    names: tuple[str, ...]

    @classmethod
    def numbered(cls, values: Floats) -> "Matrix":
        return cls(values, tuple(str(place + 1) for place in range(len(values))))

    def __len__(self) -> int:
        return int(self.values.shape[1])


@frozen(eq=False)
class RunColumns(Matrix):
    """The columns of a `ColumnRun`, under their own names. `values` may be a SciPy sparse matrix."""

    values: Array
    names: tuple[str, ...]

    @cached_property
    def doubtful(self) -> dict[str, Floats]:
        """The columns whose sum is not finite, which take in all that have a missing or infinite value."""
        with np.errstate(all="ignore"):
            places = np.flatnonzero(~np.isfinite(self.values @ np.ones(len(self))))
        columns = self.values[places]
        columns = columns if isinstance(columns, np.ndarray) else columns.toarray()
        return {self.names[place]: column for place, column in zip(places, columns, strict=True)}


Value: TypeAlias = Floats | Coded | Logical | Dates | Factor | Matrix


def as_numbers(value: Value) -> Floats:
    """The numbers in a value. A matrix gives a two-dimensional array."""
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, Factor):
        raise Unusable(
            f"it needs numbers, and found text or a factor, with values such as {listing(value.levels[:3])}",
            "Convert the column with pd.to_numeric(), or use as.numeric() for a factor's codes.",
        )
    if not isinstance(value, Coded | Logical | Dates | Matrix):
        raise Unusable("it needs numbers, and found none")
    return value.values


def as_vector(value: Value) -> Floats:
    values = as_numbers(value)
    if values.ndim > 1 and len(values) > 1:
        raise Unusable(f"it needs one column, and found {len(values)}")
    return values.reshape(-1)


def as_positions(x: Value) -> Floats:
    """Numbers as they are, and dates as seconds on their own clocks."""
    return x.clock_seconds if isinstance(x, Dates) else as_vector(x)


def as_logical(value: Value) -> Floats:
    return np.abs(np.sign(as_vector(value)))


def as_factor(value: Value) -> Factor:
    if isinstance(value, Factor):
        return value
    if isinstance(value, Logical):
        return Factor(np.nan_to_num(value.values, nan=MISSING).astype(np.intp), (False, True))
    return Factor.of(pd.Series(value.to_pandas()) if isinstance(value, Dates) else as_vector(value))


def as_text(value: Value) -> Text:
    factor = as_factor(value)
    return Text(factor.codes, tuple(factor.labels)).recoded(sorted_levels(factor.labels))


def logical(condition: Mask, missing: Mask) -> Logical:
    return Logical(np.where(missing, np.nan, condition))


def missing_rows(value: Value) -> Mask:
    if isinstance(value, Factor):
        return value.missing
    if isinstance(value, RunColumns):
        return np.asarray(np.isnan([np.zeros(len(value)), *value.doubtful.values()]).any(axis=0))
    if isinstance(value, Coded) and not np.isnan(value.by_level).any():
        return value.source.missing
    missing: Mask = np.isnan(as_numbers(value))
    return missing if missing.ndim == 1 else missing.any(axis=0)  # type: ignore[return-value]


def is_clean(value: Value) -> bool:
    """Whether no value is missing or infinite. That is the usual case, and one quick pass tells it."""
    if isinstance(value, Factor):
        return bool(value.codes.min(initial=0) >= 0)
    if isinstance(value, RunColumns):
        return not value.doubtful
    return value.is_finite if isinstance(value, Coded) else all_finite(as_numbers(value))


def named_parts(value: Value, name: str) -> Mapping[str, Value]:
    """What a message about missing or infinite values speaks of: a variable, or each such column of a run."""
    return value.doubtful if isinstance(value, RunColumns) else {name: value}


def shaped_like(values: Floats, *sources: Value) -> Value:
    """The result of arithmetic, which is a matrix with a source's names if a source was one."""
    if values.ndim == 1:
        return values
    return next(evolve(s, values=values) for s in sources if isinstance(s, Matrix) and len(s.values) == len(values))


def common_length(*values: Value) -> int:
    """The length of vectors that are used together. Only single values are recycled."""
    lengths = {len(value) for value in values} - {1}
    widths = {len(value.values) for value in values if isinstance(value, Matrix)} - {1}
    if len(lengths) > 1 or len(widths) > 1:
        sizes = listing(sorted(lengths if len(lengths) > 1 else widths))
        raise Unusable(f"its parts have different sizes, {sizes}", "To test against several values, use %in%.")
    return lengths.pop() if lengths else 1


def one_number(value: Value, name: str) -> float:
    values = as_vector(value)
    if len(values) != 1 or math.isnan(values[0]):
        raise Unusable(f"`{name}` must be one number")
    return float(values[0])


def one_count(value: Value, name: str, least: int = 1, most: int = 10_000) -> int:
    number = one_number(value, name)
    if not (least <= number <= most and number.is_integer()):
        raise Unusable(f"`{name}` must be a whole number from {least} to {most:,}, not {number:g}")
    return int(number)


def one_flag(value: Value | bool, name: str) -> bool:
    return value if isinstance(value, bool) else bool(one_number(value, name))


def level_values(value: Value) -> list[Level]:
    """The elements of a short vector, without the missing ones."""
    factor = as_factor(value)
    return [factor.levels[code] for code in factor.codes if code != MISSING]


def one_text(value: Value, name: str) -> str:
    if len(value) != 1 or not (found := level_values(value)):
        raise Unusable(f"`{name}` must be one string")
    return level_text(found[0])


def text_of(strings: Sequence[str | None]) -> Text:
    return Text.of(np.array(strings, dtype=object))


def from_column(column: Column, kind: Kind, unit: int | None = None) -> Value:
    """A column of a frame as an R vector. `unit` is the one that a date or a duration had in training."""
    match kind:
        case "numeric" | "empty":
            return numbers(column)
        case "logical":
            return Logical(numbers(column))
        case "nominal":
            return (Factor if isinstance(column.dtype, pd.CategoricalDtype) else Text).of(column)
        case "date" | "duration":
            unit = unit or time_unit(column, kind)
            elapsed = time_numbers(column, kind, unit)
            if kind == "duration":
                return elapsed
            is_zoned = unit == 1 and has_time_zone(column)
            return Dates(elapsed, unit, time_numbers(pd.Series(clock_time(column)), kind, unit) if is_zoned else None)
    raise wrong_kind(column, "numbers, booleans, text or dates", fix="Convert it to one type, or leave it out.")


def from_python(value: Any, name: str) -> Value:
    """A variable of the caller's, or what a function of theirs returned."""
    if isinstance(value, pd.DataFrame) or (isinstance(value, np.ndarray) and value.ndim == 2):
        table = pd.DataFrame(value)
        if not table.shape[1]:
            raise Unusable(f"{name} has no columns")
        values = np.array([as_vector(from_python(column, name)) for _, column in table.items()])
        return Matrix(values, tuple(map(str, table.columns))) if hasattr(value, "columns") else Matrix.numbered(values)
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    elif isinstance(value, np.ndarray):
        value = np.atleast_1d(value)
    elif isinstance(value, str | dict) or not hasattr(value, "__len__"):
        value = [value]
    column = as_column(value, argument=name).rename(name)
    return from_column(column, kind_of(column))


def to_python(value: Value) -> Any:
    """A value as a pandas Series, or a DataFrame for a matrix. It never shares memory with the user's data."""
    if isinstance(value, Matrix):
        return pd.DataFrame(value.values.T, columns=value.names, copy=True)
    if isinstance(value, Text):
        return pd.Series(value.spread(value.levels, None))
    if isinstance(value, Logical):
        return pd.Series(value.values).astype("boolean" if np.isnan(value.values).any() else bool)
    return pd.Series(value.to_pandas() if isinstance(value, Factor | Dates) else as_numbers(value), copy=True)


def as_dates(value: Value, unit: int = SECONDS_PER_DAY) -> Dates:
    """Dates in the given unit, from dates, ISO text, or numbers that already count it."""
    if isinstance(value, Dates):
        return Dates(value.values * value.unit / unit, unit)
    if not isinstance(value, Factor):
        return Dates(as_vector(value), unit)
    parsed = pd.Series(pd.to_datetime(value.labels, format="ISO8601", errors="coerce", utc=True))
    if parsed.isna().any():
        raise Unusable(f"{value.labels[parsed.isna().argmax()]!r} is not a date", "Write dates as 2024-01-31.")
    return Dates(value.spread(time_numbers(parsed, "date", unit), np.nan), unit)
