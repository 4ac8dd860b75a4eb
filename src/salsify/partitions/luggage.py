"""Leaving behind the training rows that a workflow or a fit refers to, before it goes to a worker."""

from typing import Any, TypeVar

import attrs
import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from salsify.data.table import Table
from salsify.partitions.passes import is_dask

T = TypeVar("T")

# The fields that lead from a workflow, a recipe or a fit to its training rows. What a step learnt is not among them.
_TO_THE_ROWS = ("workflow", "preprocessor", "recipe", "model", "training", "data", "kind")


def without_rows(owner: T) -> T:
    """The same object, with the columns of its training data and none of the rows."""
    emptied: T = _emptied(owner)
    return emptied


def _emptied(part: Any) -> Any:
    if isinstance(part, pd.DataFrame | pd.Index):
        return part.take(np.arange(0))
    if isinstance(part, Table):
        part = part.rows(np.arange(0))
    if is_dask(part) or nw.dependencies.is_into_dataframe(part):
        return None
    if not attrs.has(type(part)):
        return part
    fields = {name: getattr(part, name) for name in attrs.fields_dict(type(part))}
    leading = {
        name: _emptied(value)
        for name, value in fields.items()
        if name in _TO_THE_ROWS or isinstance(value, pd.DataFrame | pd.Index)
    }
    return attrs.evolve(part, **leading) if leading else part
