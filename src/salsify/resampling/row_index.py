"""Numbering a frame's rows as tables of held-out predictions do."""

import narwhals as nw
import numpy as np

from salsify.core.arguments import verb
from salsify.core.errors import ColumnError
from salsify.data.frames import Frame, as_pandas


@verb
def add_rowindex(x: Frame) -> Frame:
    """The frame with a last column `.row`, which counts from 1, to join it to `collect_predictions()`."""
    as_pandas(x, argument="x", only=())
    frame = nw.from_native(x, eager_only=True)
    if ".row" in frame.columns:
        raise ColumnError("The data has a column '.row' already.", "Drop or rename it.")
    numbers = nw.new_series(".row", np.arange(1, len(frame) + 1), backend=frame.implementation)
    return frame.with_columns(numbers).to_native()
