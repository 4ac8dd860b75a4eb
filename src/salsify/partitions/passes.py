"""One pass over a Dask DataFrame: a small result from each partition, merged on the way back."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar
from uuid import uuid4

import narwhals.stable.v2 as nw
import pandas as pd
from attrs import field, frozen

from salsify.core.errors import on_some_rows
from salsify.data.frames import Frame, as_pandas

T = TypeVar("T")

# Results are merged this many at a time, so no process holds one from every partition.
FAN_IN = 16


@frozen(eq=False)
class Opaque:
    """A function that Dask neither hashes nor looks into."""

    function: Callable[..., Any]
    token: str = field(factory=lambda: uuid4().hex)

    __name__ = "salsify"

    def __call__(self, *args: Any) -> Any:
        return self.function(*args)

    def __dask_tokenize__(self) -> str:
        return self.token


@frozen(eq=False)
class _OnPartition(Opaque):
    def __call__(self, rows: pd.DataFrame, partition_info: Any = None) -> Any:
        with on_some_rows():
            return pd.Series([_Box(self.function(as_pandas(rows), partition_info["number"]))], dtype=object)


@frozen(eq=False)
class _Box:
    """Keeps pandas from unpacking a result."""

    content: Any


def is_dask(data: object) -> bool:
    """Whether it is a Dask DataFrame. Asking does not import Dask."""
    return nw.dependencies.is_dask_dataframe(data)


def no_rows(data: Frame) -> pd.DataFrame:
    """The columns and their types, which Dask knows without reading anything."""
    empty: pd.DataFrame = data._meta
    return empty


def one_pass(data: Frame, share: Callable[[pd.DataFrame, int], T], merge: Callable[[Sequence[T]], T]) -> T:
    """The merge of `share(rows, number)` over the partitions, always in their order, on Dask's current scheduler."""
    import dask

    def merged(*boxes: Any) -> list[_Box]:
        return [_Box(merge([box.content for part in boxes for box in part]))]

    # Dask fuses this with reading the partition, so rows never move between workers.
    shares = data.map_partitions(_OnPartition(share), meta=pd.Series(dtype=object), enforce_metadata=False)
    level, merging = shares.to_delayed(), dask.delayed(Opaque(merged), pure=False)  # type: ignore[attr-defined]
    while len(level) > FAN_IN:
        level = [merging(*level[start : start + FAN_IN]) for start in range(0, len(level), FAN_IN)]
    result: T = merging(*level).compute()[0].content
    return result


def stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The rows of several frames, with the categories that they would have had as one frame."""
    united = {
        name: _united([frame[name].dtype for frame in frames])
        for name in frames[0].columns
        if all(isinstance(frame[name].dtype, pd.CategoricalDtype) for frame in frames)
    }
    recoded = [
        frame.assign(**{name: frame[name].cat.set_categories(t.categories, t.ordered) for name, t in united.items()})
        for frame in frames
    ]
    # A frame with no rows has no say in the types.
    return pd.concat([frame for frame in recoded if len(frame)] or recoded[:1], ignore_index=True)


def _united(types: Sequence[Any]) -> pd.CategoricalDtype:
    """Categories that each partition sorted for itself are sorted again. Any other order was declared, and is kept."""
    from dask.dataframe.utils import UNKNOWN_CATEGORIES

    found = [each.categories for each in types if len(each.categories) and UNKNOWN_CATEGORIES not in each.categories]
    first, *others = found or [pd.Index([])]
    categories = first.append(others).unique()
    is_sorted = all(each.is_monotonic_increasing for each in found)
    ordered = any(each.ordered for each in types)
    return pd.CategoricalDtype(pd.Categorical(categories).categories if is_sorted else categories, ordered)
