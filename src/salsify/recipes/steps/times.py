"""Steps on the time of day, and on cycles."""

from collections.abc import Callable, Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd

from salsify.core.arguments import check_choice, check_number, check_positive, is_number, refuse
from salsify.core.arrays import Floats
from salsify.data.columns import clock_time, time_numbers, time_unit
from salsify.data.selectors import Selection
from salsify.data.table import Table
from salsify.recipes.step import StepOptions, listed, step
from salsify.recipes.trained import Derived, NewColumns, report
from salsify.recipes.training import Training

_FEATURES: dict[str, Callable[[pd.DatetimeIndex], Any]] = {
    "am": lambda t: pd.Series(t.hour < 12, dtype="boolean").mask(pd.Series(t).isna()),
    "hour": lambda t: t.hour,
    "hour12": lambda t: (t.hour - 1) % 12 + 1,
    "minute": lambda t: t.minute,
    "second": lambda t: (t - t.floor("min")) / pd.Timedelta(seconds=1),
    "decimal_day": lambda t: (t - t.normalize()) / pd.Timedelta(hours=1),
}


def time_parts(table: Table, name: str, features: Sequence[str]) -> NewColumns:
    moments = clock_time(table[name])
    for feature in features:
        values = _FEATURES[feature](moments)
        yield f"{name}_{feature}", values if feature == "am" else np.asarray(values, dtype=np.float64)


@step
def step_time(
    training: Training,
    *terms: Selection,
    features: str | Sequence[str] = ("hour", "minute", "second"),
    keep_original_cols: bool = True,
    **_: Unpack[StepOptions],
) -> Derived:
    """Add parts of each time of day, on the column's own clock, as `at_hour`.

    Args:
        terms: The date columns.
        features: Any of "am", "hour", "hour12", "minute", "second" and "decimal_day", the hours since midnight.
        keep_original_cols: Whether to keep the time too.
    """
    for feature in (features := listed("features", features)):
        check_choice("features", feature, _FEATURES)
    names = training.names(terms, "date")
    table = report(((name, feature) for feature in features for name in names), "value")
    return Derived(time_parts, {name: {"features": features} for name in names}, table).keeping(keep_original_cols)


def _positions(table: Table, name: str, unit: int | None) -> Floats:
    return table.numbers(name) if unit is None else time_numbers(table[name], "date", unit)


def harmonics(
    table: Table, name: str, frequencies: Sequence[float], cycle: float, start: float, unit: int | None
) -> NewColumns:
    angles = 2 * np.pi * (_positions(table, name, unit) - start) / cycle
    for wave in (np.sin, np.cos):
        for number, frequency in enumerate(frequencies, 1):
            yield f"{name}_{wave.__name__}_{number}", wave(angles * frequency)


def _for_each(argument: str, given: Any, names: Sequence[str]) -> list[Any]:
    if len(values := listed(argument, given)) not in (1, len(names)):
        raise refuse(argument, given, "one value, or one for each column")
    return values if len(values) > 1 else [values[0] for _ in names]


def _start(value: Any, unit: int | None) -> float:
    if unit is None or is_number(value):
        check_number("starting_val", value)
        return float(value)
    if pd.isna(moment := pd.to_datetime(value, format="ISO8601", errors="coerce")):
        raise refuse("starting_val", value, "a date or a number")
    return float(time_numbers(pd.Series([moment]), "date", unit)[0])


@step
def step_harmonic(
    training: Training,
    *terms: Selection,
    frequency: float | Sequence[float],
    cycle_size: float | pd.Timedelta | Sequence[float | pd.Timedelta],
    starting_val: Any = 0,
    keep_original_cols: bool = False,
    **_: Unpack[StepOptions],
) -> Derived:
    """Replace each column with sine and cosine waves of it, as `x_sin_1` and `x_cos_1`.

    Args:
        terms: The numeric or date columns. Dates count days if all in training are whole days, and otherwise seconds.
        frequency: How many times a wave repeats in a cycle, or a list.
        cycle_size: The length of a cycle in the column's units, or for dates a `pd.Timedelta`. A list has one for
            each column.
        starting_val: Where the cycles start, or a list with one for each column.
        keep_original_cols: Whether to keep the column too.
    """
    for each in (frequencies := listed("frequency", frequency)):
        check_positive("frequency", each)
    names, frequencies, learnt, rows = training.names(terms), sorted(set(frequencies)), {}, []
    cycles, starts = _for_each("cycle_size", cycle_size, names), _for_each("starting_val", starting_val, names)
    for name, cycle, value in zip(names, cycles, starts, strict=True):
        unit = time_unit(training.table[name], "date") if training.table.kind(name) == "date" else None
        cycle = cycle.total_seconds() / unit if unit and hasattr(cycle, "total_seconds") else cycle
        check_positive("cycle_size", cycle)
        start = _start(value, unit)
        learnt[name] = {"frequencies": frequencies, "cycle": cycle, "start": start, "unit": unit}
        waves = ((wave, number, each) for wave in ("sin", "cos") for number, each in enumerate(frequencies, 1))
        rows += [(name, start, cycle, each, f"{name}_{wave}_{number}") for wave, number, each in waves]
    table = report(rows, "starting_val", "cycle_size", "frequency", "key")
    return Derived(harmonics, learnt, table, keep_original=keep_original_cols)
