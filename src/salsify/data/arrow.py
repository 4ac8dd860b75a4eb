"""Columns that pandas stores in Arrow or behind a mask, in forms whose levels and missing values it reads correctly."""

from typing import Any

import numpy as np
import pandas as pd

from salsify.data.columns import Column, numbers

LARGEST_EXACT_FLOAT = 2**53


def may_mislead(dtype: object) -> bool:
    """Whether pandas would take the type's NaN for a value, or its declared levels for plain text."""
    if isinstance(dtype, pd.ArrowDtype):
        return dtype.kind == "f" or _is_dictionary(dtype.pyarrow_dtype)
    return isinstance(dtype, pd.Float32Dtype | pd.Float64Dtype)


def in_plain_form(column: Column) -> Column:
    """For a type that `may_mislead`: a dictionary as a categorical, and NaN as a missing value."""
    if column.dtype.kind == "f":
        is_nan = np.isnan(numbers(column)) & column.notna().to_numpy()
        return column.mask(is_nan, pd.NA) if is_nan.any() else column
    import pyarrow

    return pd.Series(_categorical(pyarrow.array(column.array)), column.index, name=column.name)


def from_arrow(values: Any) -> Column:
    """An Arrow array as a Series. Whole numbers with a null become floats only if floats hold them exactly."""
    if _is_dictionary(values.type):
        return pd.Series(_categorical(values))
    column: Column = values.to_pandas()
    is_rounded = (
        pd.ArrowDtype(values.type).kind in "iu" and values.null_count and column.abs().max() >= LARGEST_EXACT_FLOAT
    )
    return pd.Series(pd.arrays.ArrowExtensionArray(values)) if is_rounded else column


def _is_dictionary(arrow_type: Any) -> bool:
    import pyarrow

    return bool(pyarrow.types.is_dictionary(arrow_type))


def _categorical(values: Any) -> "pd.Categorical[Any]":
    """Unlike pandas' categories, a dictionary may repeat a value or hold a missing one."""
    import pyarrow

    whole = pyarrow.chunked_array(values if hasattr(values, "chunks") else [values]).combine_chunks()
    places, levels = pd.factorize(from_arrow(whole.dictionary))
    indices = whole.indices.cast(pyarrow.int64()).fill_null(-1).to_numpy()
    return pd.Categorical.from_codes(np.append(places, -1)[indices], levels, ordered=whole.type.ordered)
