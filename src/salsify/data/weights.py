"""Reading case weights."""

import numpy as np

from salsify.core.arrays import Floats
from salsify.core.errors import DataError, counted
from salsify.data.columns import require_numbers
from salsify.data.frames import require_column
from salsify.data.table import Data


def read_weights(data: Data, name: str | None, *, caller: str) -> Floats | None:
    """The weights in the named column, if there is one. They may be zero or missing."""
    if name is None:
        return None
    weights = require_numbers(require_column(data, name, caller=caller), role="The case weight")
    for word, bad in (("negative", weights < 0), ("infinite", np.isinf(weights))):
        if bad.any():
            raise DataError(
                f"The case weight {name!r} is {word} in {counted(int(bad.sum()), 'row')}.",
                "Weights must be finite, and zero or more.",
            )
    return weights
