"""Running one calculation for each group of a grouped frame."""

from collections.abc import Collection, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from attrs import frozen
from pandas.api.typing import DataFrameGroupBy

from salsify.core.arrays import Ints
from salsify.core.errors import ArgumentError
from salsify.data.frames import as_pandas, frame_of


@frozen(eq=False)
class Groups:
    """A frame, each group's rows, and a table of the groups' keys. A plain frame is one group with no keys."""

    data: pd.DataFrame = pd.DataFrame()
    rows: Sequence[Ints | None] = (None,)
    keys: pd.DataFrame | None = None

    @classmethod
    def of(cls, data: Any, columns: Collection[object]) -> Self:
        if type(data).__name__ == "GroupBy" and type(data).__module__.startswith("polars"):
            data = _in_pandas(data)
        if not isinstance(data, DataFrameGroupBy):
            return cls(as_pandas(data, only=[name for name in columns if isinstance(name, str)]))
        if not data.observed:
            # With unused categories, pandas 2 can list the groups in another order than it numbers them.
            data = data.obj.groupby(data.keys, level=data.level, sort=data.sort, dropna=data.dropna, observed=True)
        sizes = data.size()
        sizes = sizes.set_index(list(sizes.columns[:-1]))["size"] if isinstance(sizes, pd.DataFrame) else sizes
        numbers = data.ngroup().to_numpy(dtype=np.float64, na_value=np.nan)
        counts = sizes[sizes > 0]
        rows = np.split(np.argsort(numbers, kind="stable"), np.cumsum(counts.to_numpy()))[:-1]
        return cls(as_pandas(data.obj), rows, counts.index.to_frame(index=False))

    def table(self, columns: dict[str, Any], groups: Sequence[int] | Ints) -> pd.DataFrame:
        """A result, with the keys of each row's group in front."""
        result = frame_of(columns)
        if self.keys is None:
            return result
        return pd.concat([self.keys.iloc[np.asarray(groups, dtype=np.intp)].reset_index(drop=True), result], axis=1)


def _in_pandas(grouped: Any) -> Any:
    """A Polars grouping, whose keys may be expressions that share a name with a column."""
    if getattr(grouped, "predicates", None):
        raise ArgumentError("The groups are filtered with having().", "Filter the frame, and then group it.")
    keys = as_pandas(grouped.df.select(*grouped.by, **grouped.named_by))
    data = as_pandas(grouped.df)
    # A constant key has one row.
    keys = keys.reindex(range(len(data)), method="ffill")
    return data.groupby([key.set_axis(data.index) for _, key in keys.items()], dropna=False, observed=True)
