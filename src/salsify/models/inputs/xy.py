"""Predictors and outcomes that come apart, and perhaps as arrays."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import scipy.sparse

from salsify.core.arguments import refuse
from salsify.core.errors import DataError
from salsify.data.columns import Column
from salsify.data.frames import Frame, as_column, as_pandas
from salsify.data.sparse import sparse_arrays


def is_matrix(x: object) -> bool:
    is_frame = nw.dependencies.is_into_dataframe(x) or nw.dependencies.is_dask_dataframe(x)
    return not is_frame and (isinstance(x, list) or len(getattr(x, "shape", ())) == 2)


def as_predictors(x: Frame, *, argument: str, names: tuple[str, ...] | None = None) -> pd.DataFrame:
    """A frame, or a matrix as one. A matrix's columns take `names`, or else V1, V2 and so on."""
    if not is_matrix(x):
        return as_pandas(x, argument=argument)
    if hasattr(x, "__dask_graph__"):
        raise refuse(argument, x, "a frame or a matrix in memory", "It is on Dask. Call .compute() on it first.")
    if scipy.sparse.issparse(x):
        data = pd.DataFrame(dict(enumerate(sparse_arrays(x))), copy=False)
    else:
        data = pd.DataFrame(x if isinstance(x, list) else np.asarray(x), copy=False)
    if names is not None and data.shape[1] != len(names):
        raise refuse(argument, data.shape, f"a matrix of {len(names)} columns, as in training")
    data.columns = list(names or (f"V{place + 1}" for place in range(data.shape[1])))
    return data


def as_training(x: Frame, y: Any, case_weights: Any) -> tuple[pd.DataFrame, str, list[str], str | None]:
    """One frame, with the names of its outcome, its predictors and its weights."""
    data = as_predictors(x, argument="x").copy(deep=False)
    named_weights = case_weights if isinstance(case_weights, str) else None
    predictors = [name for name in data.columns.tolist() if name != named_weights]
    outcome = _add_column(data, y, "y", "..y")
    if case_weights is not None and named_weights is None:
        named_weights = _add_column(data, case_weights, "case_weights", "..weights")
    return data, outcome, predictors, named_weights


def _add_column(data: pd.DataFrame, values: Any, argument: str, unnamed: str) -> str:
    column = _as_vector(values, argument=argument)
    if len(column) != len(data):
        raise DataError(
            f"`x` has {len(data):,} rows, and `{argument}` has {len(column):,}.", "Give both the same rows."
        )
    name = column.name if isinstance(column.name, str) and column.name else unnamed
    if name in data.columns and data[name].array.equals(column.array):
        raise DataError(f"`x` has the column {name!r}, which is `{argument}` itself.", "Drop it from `x`.")
    while name in data.columns:
        name = f".{name}"
    data[name] = column.array
    return name


def _as_vector(y: Any, *, argument: str) -> Column:
    """A vector, or the one column of a frame or a matrix."""
    if len(getattr(y, "shape", ())) != 2:
        return as_column(y, argument=argument)
    data = as_predictors(y, argument=argument)
    if data.shape[1] != 1:
        raise refuse(argument, data.shape, "one column")
    return data.iloc[:, 0].rename(None) if is_matrix(y) else data.iloc[:, 0]
