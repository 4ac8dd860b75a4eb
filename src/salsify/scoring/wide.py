"""Predictions with several values for a row, such as one for each time or level, which go side by side."""

from typing import Any

import numpy as np
import pandas as pd

from salsify.core.arguments import is_number, refuse
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError
from salsify.data.labels import number_text

MAX_VALUES = 10_000


def distinct_numbers(name: str, given: Any, wanted: str, low: float = -np.inf, high: float = np.inf) -> Floats:
    """An argument that is a number or a list of them, from `low` to `high`: in the order given, without repeats."""
    values = list(given) if pd.api.types.is_list_like(given) else [given]
    if not values or not all(is_number(value) and low <= value <= high for value in values):
        raise refuse(name, values if pd.api.types.is_list_like(given) else given, wanted)
    if len(values) > MAX_VALUES:
        raise ArgumentError(f"`{name}` has {len(values):,} values, past the limit of {MAX_VALUES:,}.")
    # Numbers that print alike would name one column.
    return np.array([*{number_text(value): value for value in map(float, values)}.values()])


def side_by_side(prefix: str, values: Floats, rows: Floats) -> dict[str, Floats]:
    """A column for each value, named for it as a level would be."""
    return {prefix + number_text(float(value)): row for value, row in zip(values, rows, strict=True)}
