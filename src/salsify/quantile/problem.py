"""The problem that `linear_reg` poses for quantiles, and the loss that every model of quantiles minimises."""

from typing import Any, ClassVar

import numpy as np
from attrs import frozen

from salsify.core.arguments import refuse
from salsify.core.arrays import Array
from salsify.core.errors import ArgumentError
from salsify.scoring.wide import distinct_numbers

MODE = "quantile regression"
PREFIX = ".pred_quantile_"


def read_levels(given: Any) -> tuple[float, ...]:
    """The user's `quantile_levels`, in rising order as in R."""
    if given is None:
        raise ArgumentError(
            "Quantile regression needs `quantile_levels`.", f'Use set_mode("{MODE}", quantile_levels=[0.1, 0.5, 0.9]).'
        )
    wanted = "one or more numbers above 0 and below 1"
    levels = np.sort(distinct_numbers("quantile_levels", given, wanted, 0, 1)).tolist()
    if levels[0] == 0 or levels[-1] == 1:
        raise refuse("quantile_levels", levels, wanted)
    return tuple(levels)


def pinball(errors: Array, levels: Array) -> Array:
    """Koenker and Bassett's loss of the truth less the prediction: `level` times it, or `level - 1` if negative."""
    return errors * levels - errors.clip(max=0)


@frozen
class LinearQuantiles:
    """For each level, the coefficients with the least weighted sum of pinball losses.

    The engine's design has no offset, and its answer is a `LinearFit` with a row of coefficients for each level.
    """

    mode: ClassVar[str] = MODE

    quantile_levels: tuple[float, ...]
