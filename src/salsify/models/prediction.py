"""What is asked of a fit, and what it answers."""

from collections.abc import Callable, Mapping
from typing import Any, Self, TypeAlias

import numpy as np
from attrs import evolve, field, frozen

from salsify.core.arrays import Floats, Ints, Mask

Options: TypeAlias = Mapping[str, Any]
"""Keywords that only some outcomes or models take, such as `event_level`. None of them is None."""


@frozen
class Request:
    """A type of prediction, with the coverage of an interval and the draws to take from a random model.

    With `std_error`, an estimate may add `.std_error`. If it does not, that comes from its `linear_model`.
    """

    type: str
    level: float = 0.95
    draws: int | None = None
    options: Options = field(factory=dict)
    std_error: bool = False


@frozen(eq=False)
class Prediction:
    """Columns of numbers by name, with a value for each row.

    `classes` is each row's class, from a model that chooses it by a rule of its own and not as the likeliest.
    `extra` has the further columns that a tailor made, which only `augment()` shows.
    """

    columns: dict[str, Floats]
    classes: Ints | None = None
    extra: Mapping[str, Any] = field(factory=dict, kw_only=True)

    def missing_in(self, rows: Mask | None) -> Self:
        if rows is None:
            return self
        return evolve(self, columns={name: np.where(rows, np.nan, column) for name, column in self.columns.items()})


Predict: TypeAlias = Callable[[Request], Prediction]
