"""Stored forms of NumPy's values. Numbers end in safetensors, which takes plain types in C's order."""

from typing import Any

import numpy as np
from attrs import frozen

from salsify.core.arrays import Array
from salsify.storage.codec import Codec
from salsify.storage.errors import Unsavable, listed, require

_UFUNCS = {name: function for name, function in vars(np).items() if isinstance(function, np.ufunc)}


@frozen(eq=False)
class Buffer:
    """An array as safetensors takes it."""

    values: Array


def _split_array(array: Array) -> dict[str, Any]:
    # The order in memory decides the order of sums, and so a prediction's last digit.
    by_column = array.ndim > 1 and abs(array.strides[0]) < abs(array.strides[-1])
    array = array.T if by_column else array
    if array.dtype.kind in "OU":
        values: Any = array.ravel().tolist()
    elif array.dtype.kind in "biufmM" and array.dtype.itemsize <= 8:
        plain = np.int64 if array.dtype.kind in "mM" else array.dtype.newbyteorder("=")
        values = Buffer(np.ascontiguousarray(array, dtype=plain).ravel())
    else:
        raise Unsavable(f"an array of {array.dtype}")
    return {"values": values, "dtype": array.dtype.str, "shape": array.shape, "by_column": by_column}


def _join_array(values: Any, dtype: str, shape: tuple[int, ...], by_column: bool) -> Array:
    kind = np.dtype(dtype).kind
    require(kind in "OUbiufmM", f"it has an array of {dtype}")
    flat = np.fromiter(values, object) if kind == "O" else np.array(values, str if kind == "U" else dtype)
    return flat.reshape(shape).T if by_column else flat.reshape(shape)


def _split_scalar(value: np.generic) -> dict[str, Any]:
    if value.dtype.kind not in "biufmMU" or isinstance(value, np.longdouble):
        raise Unsavable(f"a number of {value.dtype}")
    return {"value": (value.astype(np.int64) if value.dtype.kind in "mM" else value).item(), "dtype": value.dtype.str}


def _is_listed_ufunc(value: object) -> bool:
    return isinstance(value, np.ufunc) and _UFUNCS.get(value.__name__) is value


CODECS = (
    Codec("numpy.array", lambda value: type(value) in (np.ndarray, np.memmap), _split_array, _join_array),
    Codec("numpy.scalar", np.generic, _split_scalar, lambda value, dtype: _join_array([value], dtype, (1,), False)[0]),
    Codec("numpy.dtype", np.dtype, lambda dtype: {"name": dtype.str}, lambda name: np.dtype(name)),
    Codec("numpy.ufunc", _is_listed_ufunc, lambda ufunc: {"name": ufunc.__name__}, lambda name: listed(name, _UFUNCS)),
)
