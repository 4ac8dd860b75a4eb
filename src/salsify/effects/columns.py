"""What a reference grid needs to know of each training column: its mean, or its levels."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from attrs import frozen

from salsify.core.arguments import is_number
from salsify.core.errors import ArgumentError, did_you_mean, listing
from salsify.data.columns import Column, Kind, has_fractions, has_time_zone, kind_of, numbers, time_numbers, time_unit
from salsify.data.factors import Factor, as_level
from salsify.data.labels import Level, level_text
from salsify.formula.nodes import Call, Name, Node, walk

_FACTOR_FUNCTIONS = {"factor", "as.factor", "ordered", "as.ordered", "as.character", "interaction", "strata"}
_KEEPING_VALUES = {"pmin", "pmax", "abs", "as.integer", "as.numeric", "I"}
_EPOCH = pd.Timestamp(0)


@frozen(eq=False)
class ColumnSummary:
    """A predictor in the rows of a fit. It holds no row's value, so a saved fit can keep it.

    Attributes:
        name: The column's name.
        kind: What it holds.
        levels: The values of a factor, or of a number that has only two.
        counts: How many rows have each level.
        is_factor: Whether the model takes it for a factor, as it does a number inside `factor()`.
        mean: That of a number. For a date or a duration it counts units of time.
        sd: The standard deviation.
        is_whole: Whether every value is a whole number.
        unit: The seconds in one unit of time.
        has_time_zone: Whether its dates have one.
    """

    name: str
    kind: Kind
    levels: tuple[Level, ...] = ()
    counts: tuple[int, ...] = ()
    is_factor: bool = False
    mean: float = np.nan
    sd: float = np.nan
    is_whole: bool = False
    unit: int = 1
    has_time_zone: bool = False

    @classmethod
    def of(cls, column: Column, *, is_factor: bool = False) -> Self:
        name, kind = str(column.name), kind_of(column)
        if kind in ("empty", "other"):
            return cls(name, kind)
        if kind in ("nominal", "logical") or (is_factor and kind == "numeric"):
            counts = Factor.of(column).occurring()
            return cls(name, kind, tuple(counts), tuple(counts.values()), True)
        unit = 1 if kind == "numeric" else time_unit(column, kind)
        values = numbers(column) if kind == "numeric" else time_numbers(column, kind, unit)
        values = values[np.isfinite(values)]
        if not len(values):
            return cls(name, "empty")
        ends = values.min(), values.max()
        at_ends = tuple(int((values == end).sum()) for end in ends)
        has_two = kind == "numeric" and ends[0] < ends[1] and sum(at_ends) == len(values)
        return cls(
            name,
            kind,
            levels=tuple(map(as_level, ends)) if has_two else (),
            counts=at_ends if has_two else (),
            mean=float(values.mean()),
            sd=float(values.std(ddof=1)) if len(values) > 1 else 0.0,
            is_whole=not has_fractions(values),
            unit=unit,
            has_time_zone=kind == "date" and has_time_zone(column),
        )

    @property
    def is_discrete(self) -> bool:
        """Whether it has levels to compare, and no slope: a factor, or a number that is 0 or 1."""
        return self.is_factor or self.levels == (0, 1)

    @property
    def typical(self) -> Any:
        """marginaleffects' value for a column that is held: the mode, or the mean, rounded for whole numbers."""
        if self.is_discrete:
            return self.levels[int(np.argmax(self.counts))]
        return self.from_number(round(self.mean) if self.is_whole else self.mean)

    def from_number(self, number: float) -> Any:
        """A value of this column, from a number on the scale of `mean`."""
        if self.kind not in ("date", "duration"):
            return number
        elapsed = pd.Timedelta(seconds=round(number) * self.unit)
        if self.kind == "duration":
            return elapsed
        return (_EPOCH + elapsed).tz_localize("UTC" if self.has_time_zone else None)

    def to_numbers(self, column: Column) -> np.ndarray[Any, Any]:
        """A column's values on the scale of `mean`."""
        return time_numbers(column, self.kind, self.unit) if self.kind in ("date", "duration") else numbers(column)

    def checked(self, values: Any) -> list[Any]:
        """The distinct values that a user gave, one or many, as values that this column can take."""
        is_many = isinstance(values, Iterable) and not isinstance(values, str)
        given = list(values) if is_many else [values]
        if not given:
            raise ArgumentError(f"No value is given for {self.name}.", "Give it at least one.")
        return list(dict.fromkeys(map(self._level if self.is_factor else self._number, given)))

    def _level(self, value: Any) -> Level:
        if (level := as_level(value)) in self.levels:
            return self.levels[self.levels.index(level)]
        by_label = {level_text(own): own for own in self.levels}
        if level_text(level) in by_label:
            return by_label[level_text(level)]
        raise ArgumentError(
            f"{self.name} has no level {level!r} in the rows of the fit.",
            f"{did_you_mean(level, self.levels)} Its levels are {listing(self.levels, most=12)}.".lstrip(),
        )

    def _number(self, value: Any) -> Any:
        if self.kind in ("date", "duration"):
            try:
                return pd.Timestamp(value) if self.kind == "date" else pd.Timedelta(value)
            except (TypeError, ValueError):
                raise ArgumentError(f"{self.name} holds a {self.kind}, and cannot be set to {value!r}.") from None
        if not (is_number(value) or isinstance(value, bool | np.bool_)):
            raise ArgumentError(f"{self.name} holds numbers, and cannot be set to {value!r}.", "Give finite numbers.")
        return value.item() if isinstance(value, np.generic) else value

    def array(self, values: Sequence[Any]) -> Any:
        """Some of its values as a column. Text is categorical, which is quick to encode and sorts by level."""
        if self.kind == "nominal" and self.levels:
            return pd.Categorical(values, categories=pd.Index(self.levels))
        return pd.Series(list(values)).array


def made_factors(nodes: Iterable[Node]) -> set[str]:
    """The columns whose values some expressions turn into levels, such as `cyl` in `factor(cyl)`."""
    calls = [part for node in nodes for part in walk(node) if isinstance(part, Call)]
    return {name for call in calls if call.function in _FACTOR_FUNCTIONS for name in _passed_on(call)}


def _passed_on(call: Call) -> Iterator[str]:
    """The columns that are a call's data: as they are, or through `pmin` and the like, but not through `cut`."""
    for keyword, argument in call.arguments:
        if keyword in (None, "x") and isinstance(argument, Name):
            yield argument.name
        elif keyword in (None, "x") and isinstance(argument, Call) and argument.function in _KEEPING_VALUES:
            yield from _passed_on(argument)


def value_text(value: Any) -> str:
    """A column's value as R writes it in a label."""
    return level_text(as_level(value))
