"""A Design whose rows stay in a Dask DataFrame. Each operation is a pass that sums the partitions' own."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial, reduce
from operator import add
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from attrs import evolve, field, fields_dict, frozen

from salsify.core.arrays import Array, Floats
from salsify.core.errors import DataError
from salsify.data.frames import Frame
from salsify.design.design import Design
from salsify.design.partwise import InParts, Partition, PartitionedArray, over_rows
from salsify.design.scaling import Scaling, standardize
from salsify.partitions.passes import one_pass
from salsify.partitions.spread import Spread

T = TypeVar("T")
Reader = Callable[[pd.DataFrame, int], Partition]

# These fields say what to make of the stored columns, and hold nothing of any row.
_VIEW = ("names", "layout", "scale", "rotation", "intercept")


def fields_of(design: Design, **changes: Any) -> dict[str, Any]:
    return {name: getattr(design, name) for name in fields_dict(Design)} | changes


def _with_columns(design: Design, values: Any, **changes: Any) -> dict[str, Any]:
    """The design's fields, with `values` as every numeric column, and as every factor's codes and multiplier."""
    factors = (evolve(t, codes=values, multiplier=None if t.multiplier is None else values) for t in design.factors)
    return fields_of(design, numeric=(values,) * len(design.numeric), factors=tuple(factors)) | changes


def _stacked_factor(uppers: Sequence[Floats]) -> Floats:
    return np.asarray(np.linalg.qr(np.concatenate(uppers), mode="r"))


@frozen(eq=False, kw_only=True)
class PartitionedDesign(Design, InParts):
    """Each of its arrays of rows is a `PartitionedArray`, so an operation that is not summed here is refused.

    Attributes:
        data: The Dask DataFrame.
        read: Makes the design of a partition, given its rows and its number.
        spread: The centres and spreads of the stored columns, as they are read.
        cache: The results of passes that are worth keeping, shared by all designs made from this one.
    """

    data: Frame
    read: Reader
    spread: Spread
    cache: dict[Hashable, Any] = field(factory=dict)

    @classmethod
    def of(cls, data: Frame, read: Reader, example: Design) -> Self:
        """It takes one pass. `example` is the design of any rows, for its columns."""
        spread = sum_of_parts(data, read, Spread.of, Spread.merged)[1]
        vectors = {name: spread.vector(name) for name in ("outcome", "weights", "offset")}
        columns = _with_columns(example, PartitionedArray(), n_rows=spread.n_rows, **vectors)
        return cls(**columns, data=data, read=read, spread=spread)

    def _reader(self, change: Callable[[Any], Any] | None = None) -> Reader:
        return partial(_read_as, self.read, {name: getattr(self, name) for name in _VIEW}, change)

    def reduce(self, share: Callable[[Partition], T], merge: Callable[[Sequence[T]], T], key: Hashable = None) -> T:
        result: T
        if key is not None and key in self.cache:
            result = self.cache[key]
            return result
        n_rows, result = sum_of_parts(self.data, self._reader(), share, merge)
        if n_rows != self.n_rows:
            raise rows_have_changed()
        if key is not None:
            self.cache[key] = result
        return result

    def mapped(self, change: Callable[[Design], Design]) -> Design:
        nothing = np.empty(0)
        empty = change(evolve(self._columns_only(), outcome=nothing))
        columns = _with_columns(empty, PartitionedArray(), n_rows=self.n_rows, outcome=self.outcome)
        cache = self.cache if empty.outcome is nothing else {}
        return evolve(self, **columns, read=self._reader(change), cache=cache)

    def _columns_only(self) -> Design:
        return Design(**_with_columns(self, np.arange(0), n_rows=0, numeric=np.empty((len(self.numeric), 0))))

    def standardized(self) -> tuple[Design, Scaling]:
        """Two rows with the spread of all are standardised as usual, and then every partition in the same way."""
        stored = evolve(self._columns_only(), layout=None, names=self.spread.names)
        two_rows, scaling = standardize(self.spread.as_two_rows(stored))
        contrasts = [term.contrast for term in two_rows.factors]
        change = partial(_scaled, scaling.columns(np.arange(len(self.numeric))), contrasts, self.spread.multipliers)
        return self.mapped(change), scaling.columns(self.places)

    def packed(self) -> Design:
        return self

    def converted(self, convert: Callable[[Array], Array]) -> Design:
        """Partitions stay NumPy arrays, which spares each worker the memory of loading torch."""
        return self

    def gram(self, weights: Array | None = None) -> Array:
        return over_rows()(Design.gram)(self, weights)

    def bordered_gram(self, weights: Array | None = None) -> Any:
        return over_rows(partial(reduce, add))(Design.bordered_gram)(self, weights)

    def squared_lengths(self, coef: Floats, weights: Floats | None = None) -> Floats:
        return over_rows()(Design.squared_lengths)(self, coef, weights)

    def triangular_factor(self, weights: Floats | None = None) -> Floats:
        return over_rows(_stacked_factor)(Design.triangular_factor)(self, weights)


def _read_as(
    read: Reader, view: dict[str, Any], change: Callable[[Any], Any] | None, rows: pd.DataFrame, number: int
) -> Partition:
    part = evolve(read(rows, number), **view)
    return part if change is None else change(part)


def _scaled(numeric: Scaling, contrasts: Sequence[Floats | None], sizes: Floats, part: Design) -> Design:
    """A partition's numbers are its own copy, so they are changed in place."""
    columns = np.asarray(part.numeric).reshape(len(numeric.center), part.n_rows)
    columns -= numeric.center[:, None]
    columns *= 1 / numeric.scale[:, None]
    factors = (
        evolve(term, contrast=contrast, multiplier=None if term.multiplier is None else term.multiplier / (size or 1))
        for term, contrast, size in zip(part.factors, contrasts, sizes, strict=True)
    )
    return evolve(part, numeric=columns, factors=tuple(factors))


def sum_of_parts(
    data: Frame, read: Reader, share: Callable[[Partition], T], merge: Callable[[Sequence[T]], T]
) -> tuple[int, T]:
    """The number of rows in use, and the merged shares of the partitions that have any."""

    def of_partition(rows: pd.DataFrame, number: int) -> tuple[int, Any]:
        if not len(rows) or not (part := read(rows, number)).n_rows:
            return 0, None
        return part.n_rows, share(part)

    def merged(shares: Sequence[tuple[int, Any]]) -> tuple[int, Any]:
        present = [value for n_rows, value in shares if n_rows]
        return sum(n_rows for n_rows, _ in shares), merge(present) if present else None

    n_rows, result = one_pass(data, of_partition, merged)
    if not n_rows:
        raise rows_have_changed()
    return n_rows, result


def rows_have_changed() -> DataError:
    return DataError(
        "The rows of the Dask DataFrame have changed since an earlier pass over them.",
        "Fit again to files that stay as they are. If the frame is made at random, give that a seed or .persist() it.",
    )
