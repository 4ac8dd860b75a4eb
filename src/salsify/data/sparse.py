"""Columns of mostly zeros: between pandas' sparse arrays and SciPy's matrices, without ever spelling them out."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, ClassVar, TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse
from attrs import frozen
from pandas.arrays import SparseArray

from salsify.core.arrays import Floats, Ints

Sparse: TypeAlias = "scipy.sparse.csr_array[Any]"


def is_sparse(dtype: object) -> bool:
    """Whether a column is numbers that are zero wherever none is stored."""
    return (
        isinstance(dtype, pd.SparseDtype)
        and dtype.kind in "fiu"
        and not pd.isna(dtype.fill_value)
        and dtype.fill_value == 0
    )


@frozen(eq=False)
class SparseColumn:
    """The nonzeros of a column that a step made. It costs a hundredth of a pandas array to make.

    `bakes_sparse` is whether a baked frame gets it as a sparse array too.
    """

    dtype: ClassVar[pd.SparseDtype] = pd.SparseDtype(np.float64, 0.0)

    rows: Ints
    sp_values: Floats
    n_rows: int
    bakes_sparse: bool

    def __len__(self) -> int:
        return self.n_rows

    @property
    def values(self) -> Floats:
        values = np.zeros(self.n_rows)
        values[self.rows] = self.sp_values
        return values


def sparse_columns(matrix: Any, *, bakes_sparse: bool) -> list[SparseColumn]:
    """The columns of a SciPy matrix."""
    matrix = scipy.sparse.csc_array(matrix)
    rows, values, n_rows = matrix.indices, matrix.data, matrix.shape[0]
    return [SparseColumn(rows[a:b], values[a:b], n_rows, bakes_sparse) for a, b in pairwise(matrix.indptr.tolist())]


def sparse_matrix(arrays: Sequence[Any]) -> Sparse:
    """A matrix with a row for each of some sparse arrays or columns of one length."""
    indices = [array.rows if isinstance(array, SparseColumn) else array.sp_index.indices for array in arrays]
    starts = np.cumsum([0, *map(len, indices)])
    values = np.concatenate([array.sp_values for array in arrays], dtype=np.float64)
    return scipy.sparse.csr_array((values, np.concatenate(indices), starts), shape=(len(arrays), len(arrays[0])))


def sparse_arrays(matrix: Any) -> list[SparseArray]:
    """A sparse array for each column of a SciPy matrix."""
    matrix = scipy.sparse.csc_array(matrix, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    frame = pd.DataFrame.sparse.from_spmatrix(matrix)  # type: ignore[attr-defined]
    arrays = [column.array for _, column in frame.items()]
    for array in arrays:
        # Some versions of pandas take the entries that are not stored for missing values.
        array.fill_value = 0.0
    return arrays


def sparse_rows(data: pd.DataFrame, rows: Ints) -> pd.DataFrame:
    """`data.take(rows)`. pandas would look up every row in every sparse column, where this reads only the nonzeros."""
    columns = [column.array for _, column in data.items()]
    places = [place for place, array in enumerate(columns) if is_sparse(array.dtype)]
    arrays = sparse_arrays(sparse_matrix([columns[place] for place in places]).T.tocsr()[rows])
    taken = {place: array.astype(columns[place].dtype, copy=False) for place, array in zip(places, arrays, strict=True)}
    columns = [taken[place] if place in taken else column.take(rows) for place, column in enumerate(columns)]
    return pd.DataFrame(dict(enumerate(columns)), index=data.index.take(rows), copy=False).set_axis(
        data.columns, axis=1
    )
