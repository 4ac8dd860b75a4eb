"""The step that fills in a series from the neighbouring rows."""

from collections.abc import Callable
from functools import partial
from typing import Any, Unpack

import numpy as np

from salsify.core.arguments import check_choice, check_count, refuse
from salsify.core.arrays import Floats
from salsify.core.callbacks import call_users
from salsify.core.quiet import quietly
from salsify.data.selectors import Selection
from salsify.data.table import Table
from salsify.recipes.step import StepOptions, step_with
from salsify.recipes.trained import Replaced
from salsify.recipes.training import Training

_STATISTICS: dict[str, Callable[..., Any]] = {
    "median": np.nanmedian,
    "mean": np.nanmean,
    "sd": partial(np.nanstd, ddof=1),
    "var": partial(np.nanvar, ddof=1),
    "sum": np.nansum,
    "prod": np.nanprod,
    "min": np.nanmin,
    "max": np.nanmax,
}


def rolled(table: Table, name: str, statistic: str | Callable[[Floats], float], window: int) -> Floats:
    x = table.numbers(name).copy()
    gaps, size = np.flatnonzero(np.isnan(x)), min(window, len(x))
    windows = x[np.clip(gaps - window // 2, 0, len(x) - size)[:, None] + np.arange(size)]
    has_values = ~np.isnan(windows).all(axis=1)
    gaps, windows = gaps[has_values], windows[has_values]
    if callable(statistic):
        present = (values[~np.isnan(values)] for values in windows)
        x[gaps] = [call_users(statistic, values, argument="statistic", gets="a window's values") for values in present]
    elif len(gaps):
        with quietly():
            x[gaps] = _STATISTICS[statistic](windows, axis=1)
    return x


@step_with(across_rows=True)
def step_impute_roll(
    training: Training,
    *terms: Selection,
    statistic: str | Callable[[Floats], float] = "median",
    window: int = 5,
    **_: Unpack[StepOptions],
) -> Replaced:
    """Fill each missing value from the rows around it in the same frame, earlier and later.

    Args:
        terms: The numeric columns.
        statistic: "median", "mean", "sd", "var", "sum", "prod", "min" or "max", or a function of the window's values.
        window: An odd number of rows. At either end of the frame the window shifts to keep its size.
    """
    check_count("window", window, 3)
    if window % 2 == 0:
        raise refuse("window", window, "odd")
    if not callable(statistic):
        check_choice("statistic", statistic, _STATISTICS)
    trained = Replaced.alike(rolled, training.names(terms, "numeric"), statistic=statistic, window=window)
    return trained.showing(window="window")
