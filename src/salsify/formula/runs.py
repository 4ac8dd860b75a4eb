"""Reading many neighbouring numeric columns as one variable, so that a wide frame costs no work for each column."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve

from salsify.core.arrays import Ints
from salsify.data.sparse import SparseColumn, is_sparse, sparse_matrix
from salsify.data.table import Data, Table
from salsify.formula.nodes import ColumnRun, Node
from salsify.formula.terms import Terms
from salsify.formula.values import RunColumns

# Fewer columns than this cost little when each is read on its own.
SHORTEST_RUN = 20
_OTHER, _DENSE, _SPARSE = range(3)


def with_runs(terms: Terms, data: Data) -> Terms:
    """The same columns in the same order, with each long run of plain numeric terms as one term."""
    if len(terms.terms) < SHORTEST_RUN:
        return terms
    plain = terms.plain_columns
    storage = _storage(data, plain.names)
    is_start = np.ones(len(storage), dtype=bool)
    is_start[1:] = (np.diff(plain.terms) != 1) | (np.diff(plain.variables) != 1) | (np.diff(storage) != 0)
    starts = np.flatnonzero(is_start)
    stops = np.append(starts, len(storage))[1:]
    is_run = (stops - starts >= SHORTEST_RUN) & (storage[starts] != _OTHER)
    runs: dict[int, Node] = {}
    stays, term_stays = np.ones(len(terms.variables), dtype=bool), np.ones(len(terms.terms), dtype=bool)
    for start, stop in zip(starts[is_run], stops[is_run], strict=True):
        runs[int(plain.variables[start])] = ColumnRun(plain.names[start:stop], plain.labels[start:stop])
        stays[plain.variables[start + 1 : stop]] = term_stays[plain.terms[start + 1 : stop]] = False
    kept = tuple(terms.terms[place] for place in np.flatnonzero(term_stays))
    return evolve(terms, terms=kept).on_variables(
        {place: runs.get(place, terms.variables[place]) for place in np.flatnonzero(stays).tolist()}
    )


def read_run(node: ColumnRun, data: Data) -> RunColumns | None:
    """The run's columns, or None unless they are all there as dense numbers or all as sparse ones."""
    storage = _storage(data, node.names)
    if (storage == _SPARSE).all():
        columns = map(data.get if isinstance(data, Table) else data.__getitem__, node.names)
        return RunColumns(sparse_matrix([getattr(column, "array", column) for column in columns]), node.labels)
    if not (storage == _DENSE).all():
        return None
    if isinstance(data, Table):
        return RunColumns(np.array([data.numbers(name) for name in node.names]), node.labels)
    places = _places(data, node.names)
    # A slice borrows the frame's memory where the columns lie together.
    chosen = slice(places[0], places[-1] + 1) if (np.diff(places) == 1).all() else places
    return RunColumns(data.iloc[:, chosen].to_numpy(dtype=np.float64).T, node.labels)


def _places(data: pd.DataFrame, names: Sequence[str]) -> Ints:
    """Where each column is, or -1. They are most often side by side, which is quicker to see than to look each up."""
    columns = data.columns.tolist()
    start = columns.index(names[0]) if names and names[0] in columns else 0
    if tuple(columns[start : start + len(names)]) == names:
        return np.arange(start, start + len(names))
    places = {name: place for place, name in enumerate(columns)}
    return np.array([places.get(name, -1) for name in names], dtype=np.intp)


def _storage(data: Data, names: Sequence[str]) -> Ints:
    """How each column is stored. One that is not in the data counts as other."""
    if isinstance(data, Table):
        return np.array([_stored_as(getattr(data.stored.get(name), "dtype", None)) for name in names], dtype=np.intp)
    codes, dtypes = pd.factorize(data.dtypes.to_numpy())
    storage: Ints = np.array([*map(_stored_as, dtypes), _OTHER])[np.append(codes, -1)[_places(data, names)]]
    return storage


def _stored_as(dtype: Any) -> int:
    if isinstance(dtype, np.dtype):
        return _DENSE if dtype.kind in "fiu" else _OTHER
    return _SPARSE if dtype is SparseColumn.dtype or is_sparse(dtype) else _OTHER
