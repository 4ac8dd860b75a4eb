"""Predictors and outcomes that come apart, and perhaps as arrays."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from salsify.core.arguments import refuse
from salsify.data.columns import Column
from salsify.data.frames import Frame, as_column, as_pandas


def is_matrix(x: object) -> bool:
    is_frame = nw.dependencies.is_into_dataframe(x) or nw.dependencies.is_dask_dataframe(x)
    return not is_frame and (isinstance(x, list) or len(getattr(x, "shape", ())) == 2)


def as_predictors(x: Frame, *, argument: str, names: tuple[str, ...] | None = None) -> pd.DataFrame:
    """A frame, or a matrix as one. A matrix's columns take `names`, or else V1, V2 and so on."""
    if not is_matrix(x):
        return as_pandas(x, argument=argument)
    if hasattr(x, "toarray"):
        raise refuse(argument, x, "a frame or a dense matrix", "Call .toarray() on it first.")
    if hasattr(x, "__dask_graph__"):
        raise refuse(argument, x, "a frame or a matrix in memory", "It is on Dask. Call .compute() on it first.")
    data = pd.DataFrame(x if isinstance(x, list) else np.asarray(x), copy=False)
    if names is not None and data.shape[1] != len(names):
        raise refuse(argument, data.shape, f"a matrix of {len(names)} columns, as in training")
    data.columns = list(names or (f"V{place + 1}" for place in range(data.shape[1])))
    return data


def as_outcome(y: Any, *, argument: str) -> Column:
    """A vector, or the one column of a frame or a matrix."""
    if len(getattr(y, "shape", ())) != 2:
        return as_column(y, argument=argument)
    data = as_predictors(y, argument=argument)
    if data.shape[1] != 1:
        raise refuse(argument, data.shape, "one column")
    return data.iloc[:, 0].rename(None) if is_matrix(y) else data.iloc[:, 0]
