"""`Table`: the light frame that recipes work on, in which indicator columns stay as codes."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import ColumnError, listing
from salsify.data.columns import Column, Kind, is_empty, kind_of, numbers, wrong_kind
from salsify.data.factors import Factor


@frozen(eq=False)
class Coded:
    """A numeric column that has one value for each level of a factor. A factor's indicators all share its codes."""

    source: Factor
    by_level: Floats

    def __len__(self) -> int:
        return len(self.source)

    @property
    def values(self) -> Floats:
        return np.append(self.by_level, np.nan)[self.source.codes]

    @property
    def is_finite(self) -> bool:
        return self.source.counts().sum() == len(self.source) and bool(np.isfinite(self.by_level).all())


Stored: TypeAlias = Floats | Coded | Factor | Column


@frozen(eq=False)
class Table:
    """Columns by name. Those that no step has touched are still the user's own.

    Attributes:
        stored: The columns.
        positions: For each row, its place in the frame that the table was made from.
        excused: Columns that new data need not have, such as the outcome.
        source_index: The index of the frame that the table was made from, if it is known.
    """

    stored: Mapping[str, Stored]
    positions: "pd.Index[int]"
    excused: Collection[str] = ()
    source_index: "pd.Index[Any] | None" = None

    @classmethod
    def of(cls, data: pd.DataFrame, names: Collection[str] | None = None) -> Self:
        stored = {name: data[name] for name in (data.columns if names is None else names)}
        return cls(stored, pd.RangeIndex(len(data)), source_index=data.index)

    def __len__(self) -> int:
        return len(self.positions)

    def __contains__(self, name: str) -> bool:
        return name in self.stored

    @cached_property
    def columns(self) -> "pd.Index[str]":
        return pd.Index(list(self.stored), dtype=object)

    @property
    def index(self) -> "pd.Index[Any]":
        """The rows' labels in the user's frame."""
        return self.positions if self.source_index is None else self.labels(self.source_index)

    def labels(self, index: "pd.Index[Any]") -> "pd.Index[Any]":
        """The rows' labels, given those of the frame that the table was made from."""
        return index if self.positions.equals(pd.RangeIndex(len(index))) else index.take(self.positions.to_numpy())

    def places_of(self, positions: "pd.Index[int]") -> Ints:
        """For each of these positions, the first row that has it, or -1."""
        firsts = np.flatnonzero(~self.positions.duplicated())
        return np.append(firsts, -1)[self.positions[firsts].get_indexer(positions)]

    def get(self, name: str) -> Stored:
        if name not in self.stored:
            raise ColumnError(f"The column {name!r} is needed, and is not in the data.", "Add it to the data.")
        return self.stored[name]

    def __getitem__(self, name: str) -> Column:
        return pd.Series(_as_array(self.get(name)), index=self.positions, name=name, copy=False)

    def kind(self, name: str) -> Kind:
        column = self.get(name)
        return (
            kind_of(column) if isinstance(column, pd.Series) else "nominal" if isinstance(column, Factor) else "numeric"
        )

    def numbers(self, name: str) -> Floats:
        column = self.get(name)
        if isinstance(column, np.ndarray | Coded):
            return column.values if isinstance(column, Coded) else column
        if isinstance(column, pd.Series) and kind_of(column) in ("numeric", "logical"):
            return numbers(column)
        if not is_empty(self[name]):
            raise wrong_kind(self[name], "numbers")
        return np.full(len(self), np.nan)

    def factor(self, name: str) -> Factor:
        column = self.get(name)
        return column if isinstance(column, Factor) else Factor.of(self[name])

    def missing(self, name: str) -> "np.ndarray[Any, np.dtype[np.bool_]]":
        column = self.get(name)
        if isinstance(column, pd.Series):
            return column.isna().to_numpy()
        return column.missing if isinstance(column, Factor) else np.isnan(self.numbers(name))

    def holds(self, name: str, values: Column) -> bool:
        """Whether the column has just these values, of the same type."""
        return pd.Series(_as_array(self.get(name))).equals(pd.Series(_as_array(values)))

    def mapped(self, name: str, function: Callable[[Floats], Floats]) -> Floats | Coded:
        """A function of each value on its own, under which an indicator stays compact."""
        column = self.get(name)
        if isinstance(column, Coded) and (column.is_finite or np.isnan(function(np.array([np.nan]))[0])):
            return Coded(column.source, function(column.by_level))
        return function(self.numbers(name))

    def replaced(self, columns: Mapping[str, Stored]) -> Self:
        return evolve(self, stored={**self.stored, **columns})

    def added(self, columns: Collection[tuple[str, Stored]]) -> Self:
        stored = dict(self.stored)
        taken = []
        for name, column in columns:
            if name in stored:
                taken.append(name)
            stored[name] = column
        if taken:
            raise ColumnError(
                f"It would overwrite {listing(taken)}: a column of that name exists already.",
                "Rename that column first, or choose another name or prefix.",
            )
        return evolve(self, stored=stored)

    def without(self, names: Collection[str]) -> Self:
        dropped = set(names)
        return evolve(self, stored={name: column for name, column in self.stored.items() if name not in dropped})

    def rows(self, index: Ints) -> Self:
        sources: dict[int, Factor] = {}

        def taken(column: Stored) -> Stored:
            if isinstance(column, Coded):
                if id(column.source) not in sources:
                    sources[id(column.source)] = column.source.rows(index)
                return Coded(sources[id(column.source)], column.by_level)
            return column.rows(index) if isinstance(column, Factor) else column.take(index)

        return evolve(self, stored={n: taken(c) for n, c in self.stored.items()}, positions=self.positions[index])

    def to_pandas(self, index: "pd.Index[Any] | None" = None) -> pd.DataFrame:
        """A frame that shares no memory with the user's own or with this table."""
        columns = {
            name: _as_array(c) if isinstance(c, Coded | Factor) else _as_array(c).copy()
            for name, c in self.stored.items()
        }
        return pd.DataFrame(columns, index=self.positions if index is None else index, copy=False)


def _as_array(column: Stored) -> Any:
    if isinstance(column, pd.Series):
        return column.to_numpy() if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O" else column.array
    return column.to_pandas() if isinstance(column, Factor) else column.values if isinstance(column, Coded) else column


Data: TypeAlias = pd.DataFrame | Table
"""What a model reads its columns from."""
