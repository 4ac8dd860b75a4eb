"""Functions whose value is fixed in training: summaries of a column, and short vectors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from salsify.core.arrays import Floats
from salsify.data.factors import Factor
from salsify.formula.operators import MAX_SEQUENCE, sequence
from salsify.formula.registry import Learns, constant, rowwise
from salsify.formula.values import (
    Dates,
    Logical,
    Unusable,
    Value,
    as_dates,
    as_factor,
    as_numbers,
    as_text,
    as_vector,
    one_count,
    one_flag,
    one_number,
    text_of,
)


def _variance(x: Floats) -> float:
    return float(np.var(x, ddof=1)) if len(x) > 1 else np.nan


_OF_ONE: dict[str, Callable[[Floats], Any]] = {
    "mean": np.mean,
    "median": np.median,
    "var": _variance,
    "sd": lambda x: np.sqrt(_variance(x)),
    "IQR": lambda x: np.diff(np.quantile(x, [0.25, 0.75])),
    "mad": lambda x: 1.4826 * np.median(np.abs(x - np.median(x))),
}
_OF_MANY: dict[str, Callable[[Floats], Any]] = {
    "min": np.min,
    "max": np.max,
    "sum": np.sum,
    "prod": np.prod,
    "range": lambda x: [np.min(x), np.max(x)],
}
_LEARNS: dict[str, Learns] = {"min": "range", "max": "range", "range": "range", "prod": "anything"}
_KEEP_DATES = {"mean", "median", "min", "max", "range"}


def _summary(name: str, function: Callable[[Floats], Any], values: tuple[Value, ...], na_rm: Value | bool) -> Value:
    x = np.concatenate([as_numbers(value).ravel() for value in values])
    if one_flag(na_rm, "na.rm"):
        x = x[~np.isnan(x)]
    elif missing := int(np.isnan(x).sum()):
        raise Unusable(f"{missing:,} of its values are missing, so it is missing too", "Add na.rm = TRUE.")
    if not len(x):
        raise Unusable("it has no values to summarise")
    result = np.atleast_1d(np.asarray(function(x), dtype=np.float64))
    if not isinstance(dates := values[0], Dates) or name not in _KEEP_DATES:
        return result
    is_zoned = dates.local is not None and len(values) == 1
    clocks = np.atleast_1d(function(dates.clock_seconds[~np.isnan(dates.values)])) if is_zoned else None
    return Dates(result, dates.unit, clocks)


def _register(name: str) -> None:
    def of_one(x: Value, *, na_rm: Value | bool = False) -> Value:
        return _summary(name, _OF_ONE[name], (x,), na_rm)

    def of_many(*values: Value, na_rm: Value | bool = False) -> Value:
        return _summary(name, _OF_MANY[name], values, na_rm)

    constant(name, learns=_LEARNS.get(name, "statistic"))(of_one if name in _OF_ONE else of_many)


for _name in _OF_ONE | _OF_MANY:
    _register(_name)


@constant("quantile", learns="statistic")
def quantile(x: Value, probs: Value | None = None, na_rm: Value | bool = False, names: Value | bool = True) -> Value:
    shares = np.linspace(0, 1, 5) if probs is None else as_vector(probs)
    if not np.all((shares >= 0) & (shares <= 1 + 1e-12)):
        raise Unusable("`probs` must lie between 0 and 1")
    return _summary("quantile", lambda values: quantiles(values, np.minimum(shares, 1)), (x,), na_rm)


def quantiles(x: Floats, shares: Floats) -> Floats:
    """R's default quantiles, to the last bit: a break that is a hair off would move the rows that equal it."""
    places = 1 + (len(x) - 1) * shares
    below, above = np.floor(places).astype(int) - 1, np.ceil(places).astype(int) - 1
    ordered = np.sort(x) if len(shares) else x
    low, high, part = ordered[below], ordered[above], places % 1
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(low == high, low, (1 - part) * low + part * high), dtype=np.float64)


@constant("length", learns="statistic")
def length(x: Value) -> Value:
    return np.array([float(len(x))])


@constant("levels", learns="values")
def levels(x: Value) -> Value:
    return text_of(as_factor(x).labels)


@rowwise("c", rows="elements")
def concatenate(*elements: Value) -> Value:
    """It is not constant, because `c(scale(x))` is R's way to make a plain column."""
    if len(elements) == 1 and isinstance(elements[0], Factor):
        return elements[0]
    if sum(map(len, elements)) > MAX_SEQUENCE:
        raise Unusable(f"it has more than {MAX_SEQUENCE:,} values")
    if dates := [element for element in elements if isinstance(element, Dates)]:
        unit = min(each.unit for each in dates)
        parts = [each if isinstance(each, Dates) and each.unit == unit else as_dates(each, unit) for each in elements]
        clocks = np.concatenate([part.clock_seconds for part in parts]) / unit
        return Dates(np.concatenate([part.values for part in parts]), unit, clocks if unit == 1 else None)
    if any(isinstance(element, Factor) for element in elements):
        return text_of([label for text in map(as_text, elements) for label in text.spread(text.levels, None)])
    values = np.concatenate([as_numbers(element).ravel() for element in elements])
    return Logical(values) if all(isinstance(element, Logical) for element in elements) else values


@constant("seq")
def seq(from_: Value, to: Value, by: Value | None = None, length_out: Value | None = None) -> Value:
    start, stop = one_number(from_, "from"), one_number(to, "to")
    if length_out is not None:
        return np.linspace(start, stop, one_count(length_out, "length.out", most=MAX_SEQUENCE))
    values = sequence(start, stop, (1 if stop >= start else -1) if by is None else one_number(by, "by"))
    return np.clip(values, min(start, stop), max(start, stop))
