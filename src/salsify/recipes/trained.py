"""Trained steps. Most are one function, with its parameters for each column."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, Protocol, Self, TypeAlias

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from salsify.core.arrays import Floats, has_nan
from salsify.core.errors import ArgumentError, counted, warn
from salsify.data.frames import as_pandas
from salsify.data.table import Stored, Table

Parameters: TypeAlias = Mapping[str, Mapping[str, Any]]
Report: TypeAlias = Mapping[str, Sequence[Any] | Floats]
NewColumns: TypeAlias = Iterable[tuple[str, Stored]]


class Trained(Protocol):
    """What a step of your own returns: an object that bakes frames. It may also have `tidy()`."""

    def bake(self, data: pd.DataFrame) -> pd.DataFrame: ...


class TableStep(ABC):
    """A trained step that works on the table itself, which is quicker than a frame and keeps indicators compact."""

    __slots__ = ()
    makes_columns: ClassVar[bool] = True

    @abstractmethod
    def apply(self, table: Table) -> Table: ...

    @abstractmethod
    def tidy(self, type: str | None = None) -> pd.DataFrame: ...

    def bake(self, data: pd.DataFrame) -> pd.DataFrame:
        table = self.apply(Table.of(data))
        return table.to_pandas(table.labels(data.index))

    def origin(self, name: str) -> str | None:
        """The column whose roles a new one inherits."""
        return None

    def rewrites(self, name: str, before: Table, after: Table) -> bool:
        """Whether it gave new values to a column that is in both tables."""
        return after.get(name) is not before.get(name)


def report(rows: Iterable[Sequence[Any]], *names: str) -> Report:
    """A step's tidy table, from its rows. The first column is `terms`."""
    rows = list(rows)
    return {name: [row[place] for row in rows] for place, name in enumerate(("terms", *names))}


def tidy_frame(columns: Report, type: str | None) -> pd.DataFrame:
    if type is not None:
        raise ArgumentError("Only step_pca() has a `type` of table.", "Leave it out.")
    return pd.DataFrame(dict(columns))


@frozen(eq=False)
class ByColumn(TableStep, ABC):
    """`table` is what `tidy` shows. By default that is the columns' names."""

    function: Callable[..., Any]
    parameters: Parameters
    table: Report | None = None

    @classmethod
    def alike(cls, function: Callable[..., Any], names: Iterable[str], **parameters: Any) -> Self:
        return cls(function, dict.fromkeys(names, parameters))

    def showing(self, **columns: str) -> Self:
        """With a tidy table of some of the parameters, under these names."""
        rows = ((name, *(own[parameter] for parameter in columns.values())) for name, own in self.parameters.items())
        return evolve(self, table=report(rows, *columns))

    def at_hand(self, table: Table) -> Parameters:
        return {name: own for name, own in self.parameters.items() if name in table or name not in table.excused}

    def tidy(self, type: str | None = None) -> pd.DataFrame:
        return tidy_frame(self.table or {"terms": list(self.parameters)}, type)


@frozen(eq=False)
class Mapped(ByColumn):
    """Replaces each column with `function(values, **parameters)`, which treats each value on its own.

    `undefined` says where the function has no value, for the warning when a column holds such a value.
    """

    makes_columns = False

    undefined: str = field(default="", kw_only=True)

    def warning_of(self, undefined: str) -> Self:
        return evolve(self, undefined=undefined)

    def apply(self, table: Table) -> Table:
        with np.errstate(all="ignore"):
            own = self.at_hand(table)
            mapped = table.replaced({name: table.mapped(name, partial(self.function, **own[name])) for name in own})
        for name in own if self.undefined else ():
            if has_nan(mapped.numbers(name)) and (count := int((mapped.missing(name) & ~table.missing(name)).sum())):
                warn(f"{self.undefined}, so {name!r} becomes missing in {counted(count, 'row')}.")
        return mapped


@frozen(eq=False)
class Replaced(ByColumn):
    """Replaces each column with `function(table, name, **parameters)`."""

    makes_columns = False

    def apply(self, table: Table) -> Table:
        return table.replaced({name: self.function(table, name, **own) for name, own in self.at_hand(table).items()})


@frozen(eq=False)
class Derived(ByColumn):
    """Adds, for each column, the named columns that `function(table, name, **parameters)` yields."""

    keep_original: bool = field(default=False, kw_only=True)

    def keeping(self, keep_original_cols: bool) -> Self:
        return evolve(self, keep_original=keep_original_cols)

    def apply(self, table: Table) -> Table:
        new = [column for name, own in self.parameters.items() for column in self.function(table, name, **own)]
        return (table if self.keep_original else table.without(self.parameters)).added(new)


@frozen(eq=False)
class Combined(TableStep):
    """Adds the named columns that `function(table, **parameters)` makes of several, and drops `used`."""

    function: Callable[..., NewColumns]
    parameters: Mapping[str, Any]
    used: Sequence[str]
    table: Report

    def apply(self, table: Table) -> Table:
        with np.errstate(all="ignore"):
            return table.without(self.used).added(list(self.function(table, **self.parameters)))

    def tidy(self, type: str | None = None) -> pd.DataFrame:
        return tidy_frame(self.table, type)


@frozen(eq=False)
class Removed(TableStep):
    makes_columns = False

    names: Sequence[str]

    def apply(self, table: Table) -> Table:
        return table.without(self.names)

    def tidy(self, type: str | None = None) -> pd.DataFrame:
        return tidy_frame({"terms": list(self.names)}, type)


@frozen(eq=False)
class Resampled(TableStep):
    """Changes the rows, to those of `function(table, **parameters)`."""

    makes_columns = False

    function: Callable[..., Table]
    parameters: Mapping[str, Any]
    terms: Sequence[str]

    def apply(self, table: Table) -> Table:
        return self.function(table, **self.parameters)

    def rewrites(self, name: str, before: Table, after: Table) -> bool:
        return False

    def tidy(self, type: str | None = None) -> pd.DataFrame:
        return tidy_frame({"terms": list(self.terms)}, type)


@frozen(eq=False)
class OnFrames(TableStep):
    """A user's trained step. It gets a frame whose index numbers the rows, so that those it drops can be told."""

    trained: Trained

    def apply(self, table: Table) -> Table:
        given = table.to_pandas(pd.RangeIndex(len(table)))
        baked = as_pandas(self.trained.bake(given), argument="what bake() returns")
        if not baked.index.isin(range(len(table))).all():
            raise ArgumentError(
                "Its bake() returned rows with an index of their own.", "Keep the index that it is given."
            )
        stored = {str(name): column for name, column in baked.items()}
        return evolve(table, stored=stored, positions=table.positions[baked.index.to_numpy(dtype=np.intp)])

    def rewrites(self, name: str, before: Table, after: Table) -> bool:
        """Its columns are always copies, so the values decide."""
        return not after.holds(name, before[name].take(before.places_of(after.positions)))

    def tidy(self, type: str | None = None) -> pd.DataFrame:
        table: pd.DataFrame = self.trained.tidy() if hasattr(self.trained, "tidy") else tidy_frame({"terms": []}, type)
        return table
