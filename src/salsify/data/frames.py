"""Frames in and out: pandas inside, and Polars or Arrow at the door."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from importlib.util import find_spec
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from salsify.core.arguments import refuse
from salsify.core.arrays import Ints
from salsify.core.errors import ArgumentError, ColumnError, DataError, did_you_mean, listing, warn
from salsify.data.arrow import from_arrow, in_plain_form, may_mislead
from salsify.data.columns import Column, wrong_kind
from salsify.data.factors import Factor
from salsify.data.misread import misread_file_fix
from salsify.data.sparse import is_sparse, sparse_rows
from salsify.data.table import Data

Frame: TypeAlias = Any
"""A pandas DataFrame, a Polars DataFrame or an Arrow table."""


def as_pandas(data: Frame, *, argument: str = "data", only: Collection[str] | None = None) -> pd.DataFrame:
    """The frame as pandas, with distinct text names. It shares the user's memory, so nothing may write to it.

    `only` names the columns that will be read, to spare converting the rest.
    """
    if isinstance(data, pd.DataFrame):
        return _with_plain_columns(_with_text_names(data), only)
    if nw.dependencies.is_dask_dataframe(data):
        raise ArgumentError(
            f"`{argument}` is a Dask DataFrame, and this call needs all its rows in memory.",
            "Pass a sample, such as data.sample(frac=0.01).compute(), or call .compute() if the rows fit. By "
            "partitions, salsify can fit a regression to a formula, and predict, augment and bake.",
        )
    if not nw.dependencies.is_into_dataframe(data):
        fix = "Call .collect() on it first." if hasattr(data, "collect") else ""
        raise refuse(argument, data, "a pandas or Polars data frame, or an Arrow table", fix)
    _check_distinct(getattr(data, "column_names", ()))
    foreign = nw.from_native(data, eager_only=True)
    levels = _stored_index(data, foreign.columns)
    # A name that is absent must still find its near misses, so then every column is converted.
    is_all = only is None or not set(only) <= set(foreign.columns)
    names = [name for name in foreign.columns if name not in levels] if is_all else list(only or ())
    frame = frame_of({name: _foreign_column(foreign[name]) for name in names}, pd.RangeIndex(len(foreign)))
    return frame.set_index([pd.Index(_foreign_column(foreign[name])) for name in levels]) if levels else frame


def _with_text_names(data: pd.DataFrame) -> pd.DataFrame:
    names = data.columns.tolist()
    if not set(map(type, names)) <= {str}:
        names = [str(name) for name in names]
        data = data.copy(deep=False)
        data.columns = pd.Index(names)
    _check_distinct(names)
    return data


def _with_plain_columns(data: pd.DataFrame, only: Collection[str] | None) -> pd.DataFrame:
    types = data.dtypes.tolist()
    if any(map(may_mislead, distinct_types(types))):
        data = data.copy(deep=False)
        for place, (name, dtype) in enumerate(zip(data.columns, types, strict=True)):
            if may_mislead(dtype) and (only is None or name in only):
                data.isetitem(place, in_plain_form(data[name]).array)
    return data


def distinct_types(types: Sequence[Any]) -> list[Any]:
    """Those of a frame's types that are not the same object. Hashing them would read every categorical's levels."""
    return list(dict(zip(map(id, types), types, strict=True)).values())


def _stored_index(data: Frame, names: list[str]) -> list[str]:
    """The columns in which Arrow or Parquet keeps the index of a pandas frame."""
    metadata = getattr(getattr(data, "schema", None), "pandas_metadata", None) or {}
    declared = metadata.get("index_columns", [])
    return [name for name in names if name in declared or re.fullmatch(r"__index_level_\d+__", name)]


def as_column(values: Any, *, argument: str) -> Column:
    """A vector of any library as a pandas Series."""
    if isinstance(values, pd.Series | pd.api.extensions.ExtensionArray | pd.Index | list | tuple | range):
        column = values if isinstance(values, pd.Series) else pd.Series(values)
        return in_plain_form(column) if may_mislead(column.dtype) else column
    if nw.dependencies.is_into_series(values):
        return _foreign_column(nw.from_native(values, series_only=True))
    if hasattr(values, "__dask_graph__"):
        raise refuse(argument, values, "a vector in memory", "It is on Dask. Call .compute() on it first.")
    if np.ndim(values) != 1:
        raise refuse(argument, values, "a vector with one value for each row")
    return pd.Series(np.asarray(values), copy=False)


def _foreign_column(column: nw.Series[Any]) -> Column:
    if find_spec("pyarrow") is None:
        raise ArgumentError("Reading Polars data needs pyarrow, which is not installed.", "Run: pip install pyarrow")
    is_polars = column.implementation.is_polars()
    # A Polars Categorical declares no order of its own, and an Enum declares levels without ranking them.
    if is_polars and column.dtype == nw.Categorical:
        column = column.cast(nw.String)
    native = column.to_native()
    is_as_in_arrow = not is_polars or column.dtype.is_integer()
    converted: Column = from_arrow(native.to_arrow() if is_polars else native) if is_as_in_arrow else native.to_pandas()
    converted = converted.rename(column.name)
    return converted.cat.as_unordered() if is_polars and column.dtype == nw.Enum else converted


def _check_distinct(names: Collection[str]) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ColumnError(
            f"The data has duplicate column names: {listing(repeated)}.", "Rename or drop the repeats first."
        )


def frame_of(columns: Mapping[str, Any], index: "pd.Index[Any] | None" = None) -> pd.DataFrame:
    """A frame of ready columns, without copying them."""
    return pd.DataFrame(dict(columns), index=index, copy=False)


def require_column(data: Data, name: str, *, caller: str) -> Column:
    if not isinstance(name, str):
        raise ArgumentError(f"{caller}() takes a column by its name, not as a {type(name).__name__}.")
    if name not in data.columns:
        raise ColumnError(
            f"{caller}() needs the column {name!r}, which is not in the data.", missing_column_fix(name, data)
        )
    return data[name]


def missing_column_fix(name: str, data: Data) -> str:
    """What to do about a column that is not there, judging by the names that are."""
    names = data.columns.tolist()
    if name in data.index.names:
        return "It is in the index. Call .reset_index() first."
    misread = misread_file_fix(name, data) if isinstance(data, pd.DataFrame) else ""
    return misread or did_you_mean(name, names) or f"The columns are {listing(names, most=12) or 'none'}."


def require_rows(data: Data) -> None:
    if not len(data):
        raise DataError("The data has no rows.", "Check the filter or the file that it came from.")


def kind_of_frame(data: Frame) -> Frame:
    """What `like` needs to give back this kind of frame later, with its own columns as they were. None is pandas."""
    return None if isinstance(data, pd.DataFrame) else data


def like(original: Frame, result: pd.DataFrame, *, keep_factors: bool = False) -> Frame:
    """The result as the kind of frame that the user gave.

    Categories of numbers or booleans go as their values, unless `keep_factors` says that a model may read them.
    """
    if not nw.dependencies.is_into_dataframe(original) or isinstance(original, pd.DataFrame):
        return result
    import pyarrow

    backend = nw.from_native(original, eager_only=True).implementation
    columns = {str(name): _portable(column, backend.is_polars(), keep_factors) for name, column in result.items()}
    foreign = nw.from_arrow(pyarrow.table({name: _arrow_array(c) for name, c in columns.items()}), backend=backend)
    if backend.is_polars():
        declared = {name: c.cat for name, c in columns.items() if isinstance(c.dtype, pd.CategoricalDtype)}
        enums = (nw.col(name).cast(nw.String).cast(nw.Enum(list(c.categories))) for name, c in declared.items())
        foreign = foreign.with_columns(enums)
        if keep_factors and (ordered := [name for name, c in declared.items() if c.ordered]):
            warn(
                f"Polars cannot mark {listing(ordered)} as ordered, so a model of this frame would give it treatment "
                "contrasts. Put the recipe in a workflow, add step_dummy(), or bake a pandas frame or an Arrow table."
            )
    return foreign.to_native()


def with_own_columns(result: Frame, original: Frame, sources: Mapping[str, str], rows: Ints) -> Frame:
    """A Polars or Arrow result, in which each column named in `sources` is replaced by the original's own.

    That keeps what pandas has no type for, such as whole numbers with a null, or dates without times.
    """
    own = nw.from_native(original, eager_only=True)
    if not np.array_equal(rows, np.arange(len(own))):
        own = own[rows]
    columns = (own.get_column(source).alias(name) for name, source in sources.items())
    return nw.from_native(result, eager_only=True).with_columns(*columns).to_native() if sources else result


def _portable(column: Column, is_polars: bool, keep_factors: bool) -> Column:
    """Arrow has categories of one type, and Polars of text only."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column
    kind = column.cat.categories.dtype.kind
    if kind in "biuf" and not keep_factors:
        return column.astype({"b": pd.BooleanDtype(), "f": pd.Float64Dtype()}.get(kind, pd.Int64Dtype()))
    if kind != "O" and not is_polars:
        return column
    factor = Factor.of(column)
    labelled = Factor(factor.codes, tuple(factor.labels), factor.ordered)
    return pd.Series(labelled.recoded(list(dict.fromkeys(labelled.levels))).to_pandas(), name=column.name)


def _arrow_array(column: Column) -> Any:
    import pyarrow

    try:
        return pyarrow.array(column, from_pandas=True)
    except pyarrow.ArrowException:
        raise wrong_kind(column, "values of one type, to be returned in this kind of frame") from None


def take_rows(data: Frame, rows: Ints) -> Frame:
    """Some rows of a frame of any kind, by position."""
    if not isinstance(data, pd.DataFrame):
        return nw.from_native(data, eager_only=True)[rows].to_native()
    return sparse_rows(data, rows) if any(map(is_sparse, distinct_types(data.dtypes.tolist()))) else data.take(rows)


def prepend(new: pd.DataFrame, original: Frame) -> Frame:
    """The user's frame with new columns in front, its own left exactly as they are."""
    is_pandas = isinstance(original, pd.DataFrame)
    existing = original.columns if is_pandas else nw.from_native(original, eager_only=True).columns
    if taken := [name for name in new.columns if name in existing]:
        raise ColumnError(
            f"The data already has {listing(taken)}, which would be overwritten.", "Rename or drop these columns first."
        )
    if is_pandas:
        return pd.concat([new, original], axis=1)
    parts = [nw.from_native(frame, eager_only=True) for frame in (like(original, new), original)]
    return nw.concat(parts, how="horizontal").to_native()
