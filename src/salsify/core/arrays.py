"""What the array API standard lacks, mapped to NumPy and SciPy or to torch."""

import math
from typing import Any, TypeAlias

import numpy as np
import scipy.linalg
import scipy.special
from array_api_compat import array_namespace
from numpy.typing import NDArray

Array: TypeAlias = Any
"""A NumPy array or a torch tensor."""

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

# A sum of squares of numbers beyond this size, or below its inverse, is not safe from overflow.
LARGEST_ROOT = 1e140

_NAMESPACES: dict[type, Any] = {np.ndarray: np}


def namespace(array: Array) -> Any:
    """The array's library, under the standard's names."""
    if type(array) not in _NAMESPACES:
        _NAMESPACES[type(array)] = array_namespace(array)
    return _NAMESPACES[type(array)]


def zeros(shape: int | tuple[int, ...], like: Array) -> Array:
    """Zeros of the type of `like`, on its device."""
    return np.zeros(shape, like.dtype) if isinstance(like, np.ndarray) else like.new_zeros(shape)


def like_array(values: Floats, like: Array) -> Array:
    """The values in the library of `like`, on its device."""
    return values if isinstance(like, np.ndarray) else like.new_tensor(values)


def to_numpy(array: Array) -> Floats:
    return array if isinstance(array, np.ndarray) else np.asarray(array.cpu())


def has_nan(values: Floats) -> bool:
    """Faster than `isnan(values).any()`, since it makes no temporary."""
    return math.isnan(values.min(initial=0.0))


def all_finite(values: Floats) -> bool:
    with np.errstate(all="ignore"):
        return math.isfinite(np.einsum("i->", values.reshape(-1))) or bool(np.isfinite(values).all())


def gather(table: Array, index: Array) -> Array:
    """`table[:, index]`."""
    if isinstance(table, np.ndarray):
        return np.take(table, index, axis=1)
    return table.gather(1, index.expand(len(table), -1))


def index_add(values: Array, index: Array, size: int) -> Array:
    """For each row of `values`, its sums over the `size` groups that `index` numbers."""
    if isinstance(values, np.ndarray):
        return np.array([np.bincount(index, row, size) for row in values]).reshape(len(values), size)
    return values.new_zeros((len(values), size)).scatter_add_(1, index.expand(len(values), -1), values)


def expit(x: Array) -> Array:
    if not isinstance(x, np.ndarray):
        return x.sigmoid()
    # NumPy's exp is vectorised, and SciPy's expit is not.
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-x))


def xlogy(x: Array, y: Array) -> Array:
    return scipy.special.xlogy(x, y) if isinstance(x, np.ndarray) else x.xlogy(y)


def positive_part(x: Array) -> Array:
    return np.maximum(x, 0) if isinstance(x, np.ndarray) else x.relu()


def cholesky(matrix: Array) -> Array | None:
    """The lower triangular factor, or None if the matrix is not positive definite."""
    if isinstance(matrix, np.ndarray):
        # LAPACK stores by columns, so the transpose reaches it with no reordering.
        upper, failed = scipy.linalg.lapack.dpotrf(matrix.T)
        lower = upper.T
    else:
        lower, failed = namespace(matrix).linalg.cholesky_ex(matrix)
    return None if failed else lower


def cholesky_solve(lower: Array, vector: Array) -> Array:
    if isinstance(lower, np.ndarray):
        return scipy.linalg.lapack.dpotrs(lower.T, vector)[0] if vector.size else vector
    return vector[:, None].cholesky_solve(lower)[:, 0]


def inverse_upper(upper: Floats) -> Floats:
    """The inverse of an upper triangular matrix."""
    return scipy.linalg.lapack.dtrtri(upper)[0] if len(upper) else upper
