"""Stored forms of pandas' values, which arguments and users' own steps hold. They outlive pandas' versions."""

from datetime import tzinfo
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from salsify.storage.codec import Codec, attributes


def _values(labelled: Any) -> Any:
    return labelled.to_numpy() if isinstance(labelled.dtype, np.dtype) else labelled.array


def _split_extension(array: ExtensionArray) -> dict[str, Any]:
    # pandas 2 knows no "str" type. It reads that name as NumPy's, and would make text of missing values.
    name = str(array.dtype)
    return {"values": array.astype(object).tolist(), "dtype": None if name == "str" else name}


def _join_extension(values: list[Any], dtype: str | None) -> Any:
    return _values(pd.Series(values, dtype=dtype))


def _split_frame(frame: pd.DataFrame) -> dict[str, Any]:
    return {"values": [_values(column) for _, column in frame.items()], "index": frame.index, "columns": frame.columns}


def _join_frame(values: list[Any], index: "pd.Index[Any]", columns: "pd.Index[Any]") -> pd.DataFrame:
    frame = pd.DataFrame({place: pd.Series(column, dtype=column.dtype) for place, column in enumerate(values)})
    return (frame.set_axis(index) if values else pd.DataFrame(index=index)).set_axis(columns, axis=1)


def _split_moment(moment: pd.Timestamp) -> dict[str, Any]:
    return {"utc": moment.to_datetime64(), "zone": moment.tz}


def _join_moment(utc: np.datetime64, zone: tzinfo | str | None) -> pd.Timestamp:
    return pd.Timestamp(utc) if zone is None else pd.Timestamp(utc, tz="UTC").tz_convert(zone)


def _split_times(times: Any) -> dict[str, Any]:
    return {"utc": np.asarray(times if times.tz is None else times.tz_convert(None)), "zone": times.tz}


def _join_times(utc: Any, zone: tzinfo | None) -> Any:
    times = pd.DatetimeIndex(utc)
    return (times if zone is None else times.tz_localize("UTC").tz_convert(zone)).array


CODECS = (
    Codec("pandas.NA", type(pd.NA), attributes(), lambda: pd.NA),
    Codec("pandas.NaT", type(pd.NaT), attributes(), lambda: pd.NaT),
    Codec("pandas.Timestamp", pd.Timestamp, _split_moment, _join_moment),
    Codec("pandas.Timedelta", pd.Timedelta, lambda span: {"value": span.to_timedelta64()}, pd.Timedelta),
    Codec("pandas.Interval", pd.Interval, attributes("left", "right", "closed"), pd.Interval),
    Codec("pandas.CategoricalDtype", pd.CategoricalDtype, attributes("categories", "ordered"), pd.CategoricalDtype),
    Codec("pandas.Categorical", pd.Categorical, attributes("codes", "dtype"), pd.Categorical.from_codes),
    Codec("pandas.DatetimeArray", pd.arrays.DatetimeArray, _split_times, _join_times),
    Codec(
        "pandas.IntervalArray",
        pd.arrays.IntervalArray,
        attributes("left", "right", "closed"),
        pd.arrays.IntervalArray.from_arrays,
    ),
    Codec("pandas.Period", pd.Period, lambda period: {"ordinal": period.ordinal, "freq": period.freqstr}, pd.Period),
    Codec("pandas.array", ExtensionArray, _split_extension, _join_extension),
    Codec("pandas.RangeIndex", pd.RangeIndex, attributes("start", "stop", "step", "name"), pd.RangeIndex),
    Codec(
        "pandas.MultiIndex",
        pd.MultiIndex,
        lambda index: {"levels": list(index.levels), "codes": list(index.codes), "names": list(index.names)},
        pd.MultiIndex,
    ),
    Codec(
        "pandas.Index",
        pd.Index,
        lambda index: {"values": _values(index), "name": index.name},
        lambda values, name: pd.Index(values, dtype=values.dtype, name=name, tupleize_cols=False),
    ),
    Codec(
        "pandas.Series",
        pd.Series,
        lambda series: {"values": _values(series), "index": series.index, "name": series.name},
        lambda values, index, name: pd.Series(values, index=index, dtype=values.dtype, name=name),
    ),
    Codec("pandas.DataFrame", pd.DataFrame, _split_frame, _join_frame),
)
