"""Steps on dates, and on the order of the rows."""

from collections.abc import Callable, Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd

from salsify.core.arguments import check_choice, check_count, refuse
from salsify.data.columns import KIND_WORDS, clock_time, has_time_zone, kind_of
from salsify.data.factors import MISSING, Factor
from salsify.data.selectors import Selection
from salsify.data.table import Stored, Table
from salsify.recipes.holidays import HOLIDAYS, is_holiday
from salsify.recipes.step import StepOptions, listed, step, step_with
from salsify.recipes.trained import Derived, NewColumns, report
from salsify.recipes.training import Training

_LABELS = {
    "dow": ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"),
    "month": (
        *("January", "February", "March", "April", "May", "June"),
        *("July", "August", "September", "October", "November", "December"),
    ),
}
_FEATURES: dict[str, Callable[[pd.DatetimeIndex], Any]] = {
    "year": lambda t: t.year,
    "doy": lambda t: t.day_of_year,
    "mday": lambda t: t.day,
    "week": lambda t: (t.day_of_year - 1) // 7 + 1,
    "decimal": lambda t: (
        t.year + (t.day_of_year - 1 + (t - t.normalize()) / pd.Timedelta(days=1)) / (365 + t.is_leap_year)
    ),
    "quarter": lambda t: t.quarter,
    "semester": lambda t: (t.month - 1) // 6 + 1,
    "dow": lambda t: (t.day_of_week + 1) % 7 + 1,
    "month": lambda t: t.month,
}


def date_parts(table: Table, name: str, features: Sequence[str], abbr: bool, label: bool, ordinal: bool) -> NewColumns:
    moments = clock_time(table[name])
    for feature in features:
        values = np.asarray(_FEATURES[feature](moments), dtype=np.float64)
        if label and feature in _LABELS:
            levels = tuple(text[:3] if abbr else text for text in _LABELS[feature])
            yield f"{name}_{feature}", Factor(np.nan_to_num(values - 1, nan=MISSING).astype(np.intp), levels, ordinal)
        else:
            yield f"{name}_{feature}", values


@step
def step_date(
    training: Training,
    *terms: Selection,
    features: str | Sequence[str] = ("dow", "month", "year"),
    abbr: bool = True,
    label: bool = True,
    ordinal: bool = False,
    keep_original_cols: bool = True,
    **_: Unpack[StepOptions],
) -> Derived:
    """Add parts of each date, as `date_month`.

    Args:
        terms: The date columns.
        features: Any of "year", "semester", "quarter", "month", "week", "doy", "mday", "dow" and "decimal".
        abbr: Whether months and days have English names of three letters, or their full ones.
        label: Whether they are factors, or numbers from January and from Sunday.
        ordinal: Whether those factors are ordered.
        keep_original_cols: Whether to keep the date too.
    """
    for feature in (features := listed("features", features)):
        check_choice("features", feature, _FEATURES)
    names, own = training.names(terms, "date"), {"features": features, "abbr": abbr, "label": label, "ordinal": ordinal}
    table = report(((name, feature, ordinal) for feature in features for name in names), "value", "ordinal")
    return Derived(date_parts, dict.fromkeys(names, own), table, keep_original=keep_original_cols)


def holiday_indicators(table: Table, name: str, holidays: Sequence[str]) -> NewColumns:
    codes, days = pd.factorize(clock_time(table[name]).normalize())
    return ((f"{name}_{holiday}", np.append(is_holiday(holiday, days), np.nan)[codes]) for holiday in holidays)


@step
def step_holiday(
    training: Training,
    *terms: Selection,
    holidays: str | Sequence[str] = ("LaborDay", "NewYearsDay", "ChristmasDay"),
    keep_original_cols: bool = True,
    **_: Unpack[StepOptions],
) -> Derived:
    """Add a column that is 1 on each holiday, as `date_ChristmasDay`.

    Args:
        terms: The date columns.
        holidays: Their names in R's timeDate package. As there, "LaborDay" is the first of May.
        keep_original_cols: Whether to keep the date too.
    """
    for holiday in (holidays := listed("holidays", holidays)):
        check_choice("holidays", holiday, HOLIDAYS)
    names = training.names(terms, "date")
    table = report(((name, holiday) for holiday in holidays for name in names), "holiday")
    return Derived(
        holiday_indicators, {n: {"holidays": holidays} for n in names}, table, keep_original=keep_original_cols
    )


def lagged(table: Table, name: str, lags: Sequence[int], prefix: str, default: Any) -> NewColumns:
    column = pd.Series(table.numbers(name)) if table.kind(name) == "numeric" else table[name]
    if isinstance(default, pd.Timestamp) and column.dtype == object and has_time_zone(column):
        # Each time may have its own offset, so they stay objects.
        default = default if default.tz else default.tz_localize(pd.Timestamp(column.dropna().iloc[0]).tz)
    elif isinstance(default, pd.Timestamp):
        column = pd.Series(moments := pd.DatetimeIndex(column))
        default = default.tz_convert(moments.tz) if default.tz else default.tz_localize(moments.tz)
    if default is not None and isinstance(column.dtype, pd.CategoricalDtype) and default not in column.cat.categories:
        column = column.cat.add_categories([default])
    for lag in lags:
        shifted: Stored = column.shift(lag) if default is None else column.shift(lag, fill_value=default)
        yield f"{prefix}{lag}_{name}", shifted


def _first_value(table: Table, name: str, default: Any) -> Any:
    """`default` as a value of the column's kind."""
    if default is None or (pd.api.types.is_scalar(default) and pd.isna(default)):
        return None
    kind, given = table.kind(name), kind_of(pd.Series([default]))
    if kind == "date" and given in ("date", "nominal"):
        if not pd.isna(moment := pd.to_datetime(default, format="ISO8601", errors="coerce")):
            return moment
    elif kind == "logical" and given in ("logical", "numeric") and default in (0, 1):
        return bool(default)
    elif kind in (given, "empty") or (kind == "nominal" and given == "numeric" and not table.factor(name).has_text):
        return float(default) if kind == "numeric" else default
    raise refuse(
        "default",
        default,
        f"like the values of {name!r}, which holds {KIND_WORDS[kind]}",
        "Lag each kind of column in a step of its own.",
    )


@step_with(across_rows=True)
def step_lag(
    training: Training,
    *terms: Selection,
    lag: int | Sequence[int] = 1,
    prefix: str = "lag_",
    default: Any = None,
    keep_original_cols: bool = True,
    **_: Unpack[StepOptions],
) -> Derived:
    """Add each column's value from earlier rows of the same frame, as `lag_1_x`.

    Args:
        terms: The columns, of any type.
        lag: How many rows back, or a list.
        prefix: The start of the new names.
        default: The value for the first rows. Missing if not given.
        keep_original_cols: Whether to keep the column too.
    """
    for each in (lags := listed("lag", lag)):
        check_count("lag", each, 0)
    learnt = {
        name: {"lags": lags, "prefix": prefix, "default": _first_value(training.table, name, default)}
        for name in training.names(terms)
    }
    return Derived(lagged, learnt, keep_original=keep_original_cols)
