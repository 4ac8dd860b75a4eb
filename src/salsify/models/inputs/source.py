"""The way back from the rows that a model saw to the frame that the user gave."""

from typing import Any, Self

import numpy as np
import pandas as pd
from attrs import field, frozen

from salsify.core.arrays import Ints
from salsify.core.errors import ColumnError, DataError, counted
from salsify.data.factors import Factor
from salsify.data.frames import missing_column_fix
from salsify.data.table import Table
from salsify.design.partwise import needs_rows
from salsify.models.inputs.training import Prepared, TrainingData
from salsify.partitions.passes import is_dask


@frozen(eq=False)
class SourcedTable(Table):
    """A preprocessor's result, with the frame that it was made from."""

    source: pd.DataFrame = field(kw_only=True)

    @classmethod
    def joining(cls, table: Table, source: pd.DataFrame) -> Self:
        return cls(table.stored, table.positions, table.excused, source=source.copy(deep=False))


@frozen(eq=False)
class FittedRows:
    """The rows of a fit, and their `places` in the user's frame."""

    prepared: Prepared
    training: TrainingData

    @property
    def frame(self) -> pd.DataFrame | Table:
        if is_dask(data := self.training.data):
            needs_rows()
        return data.source if isinstance(data, SourcedTable) else data

    @property
    def places(self) -> Ints:
        data, rows = self.training.data, self.prepared.rows
        places = data.positions.to_numpy() if isinstance(data, SourcedTable) else np.arange(len(data))
        return places if rows is None else places[rows]

    @property
    def labels(self) -> "pd.Index[Any]":
        return self.frame.index.take(self.places)

    def groups(self, name: str) -> Ints:
        """A code from zero for each value of a column: the user's own, or else one that a recipe made."""
        data, rows = self.training.data, self.prepared.rows
        if name not in self.frame.columns and name in data.columns:
            column = data[name] if rows is None else data[name].take(rows)
        elif name in self.frame.columns:
            column = self.frame[name].take(self.places)
        else:
            raise ColumnError(
                f"The cluster {name!r} is not a column of the training data.", missing_column_fix(name, self.frame)
            )
        factor = Factor.of(column).without_unused()
        if missing := int(factor.missing.sum()):
            raise DataError(
                f"The cluster {name} is missing in {counted(missing, 'row')} of the fit.",
                "Fill it in, or fit without those rows.",
            )
        if len(factor.levels) < 2:
            raise DataError(f"The cluster {name} has only one value in the rows of the fit.", "It needs at least two.")
        return factor.codes
