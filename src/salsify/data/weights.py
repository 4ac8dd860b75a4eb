"""Reading case weights."""

import numpy as np

from salsify.core.arguments import refuse, verb
from salsify.core.arrays import Floats
from salsify.core.errors import DataError, counted
from salsify.data.columns import require_numbers
from salsify.data.frames import require_column
from salsify.data.table import Data


class FrequencyWeights(str):
    """The name of a column that says how many times each row was observed."""

    __slots__ = ()


@verb
def frequency_weights(col: str) -> str:
    """Mark a column of case weights as counts of rows, for `add_case_weights`.

    They weight the model, as any case weights do, and also what unsupervised steps learn and the metrics.
    """
    return FrequencyWeights(importance_weights(col))


@verb
def importance_weights(col: str) -> str:
    """Mark a column of case weights as shaping only the model and supervised steps. A plain name means this too."""
    if not isinstance(col, str):
        raise refuse("col", col, "a column's name")
    return str(col)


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
    if isinstance(name, FrequencyWeights) and (fractions := int((weights % 1 > 0).sum())):
        raise DataError(
            f"The frequency weight {name!r} is not a whole number in {counted(fractions, 'row')}.",
            "Frequencies count rows. For other weights, use importance_weights().",
        )
    return weights
