"""`model_matrix`: R's `model.matrix`."""

import numpy as np
import pandas as pd

from salsify.core.arguments import verb
from salsify.data.frames import Frame, as_pandas
from salsify.formula.encoder import Encoder
from salsify.formula.model_frame import ModelFrame, any_of
from salsify.formula.scope import Formula
from salsify.formula.terms import expand


@verb
def model_matrix(formula: str, data: Frame) -> Frame:
    """The columns that a formula makes of the data, with R's names and in R's order.

    As in R, incomplete rows are left out and declared levels that do not occur keep their columns.

    Args:
        formula: An R formula. The left side may be empty.
        data: A pandas or Polars frame, or an Arrow table.
    """
    parsed, table = Formula.read(formula), as_pandas(data)
    columns = tuple(table.columns.tolist())
    frame = ModelFrame.evaluate(expand(parsed.sides, columns), table, parsed.with_callers(columns).scope)
    incomplete = any_of(frame.missing().values())
    complete = None if incomplete is None else np.flatnonzero(~incomplete)
    design = Encoder.learn(frame, complete, keep_unused=True).design(dict(enumerate(frame.values)), len(table))
    if complete is not None:
        design = design.rows(complete)
    index = table.index if complete is None else table.index[complete]
    with np.errstate(invalid="ignore"):
        return pd.DataFrame(design.dense(), index=index, columns=list(design.names), copy=False)
