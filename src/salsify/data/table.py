"""`Table`: the light frame that recipes work on, in which indicators stay as codes and counts stay sparse."""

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
from salsify.data.sparse import SparseColumn, sparse_arrays, sparse_columns, sparse_matrix
from salsify.data.tokens import Tokens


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


Stored: TypeAlias = Floats | Coded | SparseColumn | Factor | Tokens | Column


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
        if isinstance(column, pd.Series):
            return kind_of(column)
        return "nominal" if isinstance(column, Factor) else "tokens" if isinstance(column, Tokens) else "numeric"

    def numbers(self, name: str) -> Floats:
        column = self.get(name)
        if isinstance(column, np.ndarray | Coded | SparseColumn):
            return column if isinstance(column, np.ndarray) else column.values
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
        if isinstance(column, Tokens):
            return np.zeros(len(self), dtype=bool)
        return column.missing if isinstance(column, Factor) else np.isnan(self.numbers(name))

    def holds(self, name: str, values: Column) -> bool:
        """Whether the column has just these values, of the same type."""
        return pd.Series(_as_array(self.get(name))).equals(pd.Series(_as_array(values)))

    def mapped(self, name: str, function: Callable[[Floats], Floats]) -> Floats | Coded | SparseColumn:
        """A function of each value on its own. An indicator stays compact, and a sparse column if zero stays zero."""
        column = self.get(name)
        if isinstance(column, SparseColumn) and function(np.zeros(1))[0] == 0:
            return evolve(column, sp_values=function(column.sp_values))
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

        sparse = {name: column for name, column in self.stored.items() if isinstance(column, SparseColumn)}
        if sparse:
            matrix = sparse_matrix(list(sparse.values())).T.tocsr()[index]
            columns = sparse_columns(matrix, bakes_sparse=any(column.bakes_sparse for column in sparse.values()))
            sparse = dict(zip(sparse, columns, strict=True))

        def taken(name: str, column: Stored) -> Stored:
            if isinstance(column, SparseColumn):
                return sparse[name]
            if isinstance(column, Coded):
                if id(column.source) not in sources:
                    sources[id(column.source)] = column.source.rows(index)
                return Coded(sources[id(column.source)], column.by_level)
            return column.rows(index) if isinstance(column, Factor) else column.take(index)

        return evolve(self, stored={n: taken(n, c) for n, c in self.stored.items()}, positions=self.positions[index])

    def to_pandas(self, index: "pd.Index[Any] | None" = None, *, dense: bool = False) -> pd.DataFrame:
        """A frame that shares no memory with the user's own or with this table. `dense` spells out sparse columns."""
        sparse = {n: c for n, c in self.stored.items() if isinstance(c, SparseColumn) and c.bakes_sparse and not dense}
        arrays = dict(zip(sparse, sparse_arrays(sparse_matrix(list(sparse.values())).T), strict=True)) if sparse else {}
        columns = {name: arrays[name] if name in arrays else _copied(column) for name, column in self.stored.items()}
        return pd.DataFrame(columns, index=self.positions if index is None else index, copy=False)


def _as_array(column: Stored) -> Any:
    if isinstance(column, pd.Series):
        return column.to_numpy() if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O" else column.array
    if isinstance(column, Coded | SparseColumn):
        return column.values
    if isinstance(column, Tokens):
        return column.to_lists()
    return column.to_pandas() if isinstance(column, Factor) else column


def _copied(column: Stored) -> Any:
    return _as_array(column).copy() if isinstance(column, pd.Series | np.ndarray) else _as_array(column)


Data: TypeAlias = pd.DataFrame | Table
"""What a model reads its columns from."""
