"""An argument that is one number to try, or several."""

from typing import Any

import numpy as np

from salsify.core.arguments import check_number
from salsify.core.arrays import Floats


def distinct_numbers(name: str, given: Any, most: float) -> Floats:
    """They lie from zero to `most`, and come back sorted."""
    values = list(given) if np.iterable(given) and not isinstance(given, str) else [given]
    for value in values or [given]:
        check_number(name, value, 0, most)
    return np.unique(np.array(values, dtype=np.float64))
