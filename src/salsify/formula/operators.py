"""R's operators on vectors, with R's treatment of missing values."""

from collections.abc import Callable

import numpy as np

from salsify.core.arrays import Floats
from salsify.core.errors import did_you_mean
from salsify.data.factors import MISSING, Factor, sorted_levels
from salsify.formula.values import (
    Dates,
    Logical,
    Text,
    Unusable,
    Value,
    as_dates,
    as_factor,
    as_logical,
    as_numbers,
    as_text,
    as_vector,
    common_length,
    logical,
    one_number,
    shaped_like,
)

MAX_SEQUENCE = 10_000_000


def _floor_divide(left: Floats, right: Floats) -> Floats:
    return np.where(np.isinf(left) | (right == 0), left / right, np.floor_divide(left, right))


_ARITHMETIC: dict[str, Callable[[Floats, Floats], Floats]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": _floor_divide,
}
_COMPARISONS = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    ">": np.greater,
    "<=": np.less_equal,
    ">=": np.greater_equal,
}


def unary(operator: str, value: Value) -> Value:
    if operator == "!":
        return Logical(1 - as_logical(value))
    return shaped_like(-as_numbers(value) if operator == "-" else as_numbers(value), value)


def binary(left: Value, operator: str, right: Value) -> Value:
    if operator == ":":
        return _colon(left, right)
    if operator == "%in%":
        return _is_in(left, right)
    common_length(left, right)
    if operator in _COMPARISONS:
        first, second = _comparable(left, right, ordering=operator not in ("==", "!="))
        return logical(_COMPARISONS[operator](first, second), np.isnan(first) | np.isnan(second))
    if operator in _ARITHMETIC:
        return _arithmetic(left, operator, right)
    # One known side can decide: FALSE for an and, TRUE for an or.
    decisive, first, second = float(operator[0] == "|"), as_logical(left), as_logical(right)
    return Logical(np.where((first == decisive) | (second == decisive), decisive, np.maximum(first, second)))


def _arithmetic(left: Value, operator: str, right: Value) -> Value:
    if isinstance(left, Dates) and isinstance(right, Dates):
        return np.asarray(_ARITHMETIC[operator](left.values, as_dates(right, left.unit).values))
    first, second = as_numbers(left), as_numbers(right)
    # NumPy squares and takes roots much faster when the exponent is a scalar.
    values = (
        first ** second.item() if operator == "^" and second.shape == (1,) else _ARITHMETIC[operator](first, second)
    )
    dated = next((side for side in (left, right) if isinstance(side, Dates)), None)
    return (
        Dates(values, dated.unit)
        if dated is not None and operator in "+-" and values.ndim == 1
        else shaped_like(values, left, right)
    )


def _comparable(left: Value, right: Value, *, ordering: bool) -> tuple[Floats, Floats]:
    """Two values as numbers that compare as the values do."""
    if isinstance(left, Dates) or isinstance(right, Dates):
        return _seconds(left, right), _seconds(right, left)
    if not isinstance(left, Factor) and not isinstance(right, Factor):
        return as_vector(left), as_vector(right)
    first, second = as_text(left), as_text(right)
    levels = sorted_levels([*first.levels, *second.levels])
    if ordering:
        levels = list(_ranking(left, right, [*map(str, levels)]))
    ranks = (side.recoded(levels).spread(range(len(levels)), np.nan) for side in (first, second))
    return next(ranks), next(ranks)


def _seconds(value: Value, other: Value) -> Floats:
    unit = value.unit if isinstance(value, Dates) else other.unit if isinstance(other, Dates) else 1
    return as_dates(value, 1).values if isinstance(value, Factor) else as_vector(value) * unit


def _ranking(left: Value, right: Value, present: list[str]) -> list[str]:
    for side in (left, right):
        if isinstance(side, Factor) and side.ordered:
            if unknown := [label for label in present if label not in side.labels]:
                raise Unusable(f"{unknown[0]!r} is not a level", did_you_mean(unknown[0], side.labels))
            return side.labels
    if not (isinstance(left, Text) and isinstance(right, Text)):
        raise Unusable(
            "it ranks text or a factor that has no order",
            "Convert the column with pd.to_numeric(), or declare the order with ordered(x, levels = ...).",
        )
    return present


def _is_in(value: Value, table: Value) -> Logical:
    first, second = _comparable(value, table, ordering=False)
    return Logical((np.isin(first, second) | (np.isnan(first) & np.isnan(second).any())).astype(np.float64))


def _colon(left: Value, right: Value) -> Value:
    if isinstance(left, Factor) and isinstance(right, Factor):
        return crossed([left, right], separator=":", first_fastest=False)
    start, stop = one_number(left, "from"), one_number(right, "to")
    return sequence(start, stop, 1 if stop >= start else -1)


def sequence(start: float, stop: float, step: float) -> Floats:
    steps = (stop - start) / step if step else -1
    if not 0 <= steps < MAX_SEQUENCE:
        raise Unusable(f"a sequence must have from 1 to {MAX_SEQUENCE:,} values")
    return start + step * np.arange(int(steps + 1e-10) + 1, dtype=np.float64)


def crossed(values: list[Value], *, separator: str, first_fastest: bool) -> Factor:
    """One factor with a level for each combination of the levels of several."""
    common_length(*values)
    slow, *others = map(as_factor, reversed(values) if first_fastest else values)
    for fast in others:
        if (count := len(slow.levels) * len(fast.levels)) > MAX_SEQUENCE // 10:
            raise Unusable(f"it makes {count:,} levels, past the limit of {MAX_SEQUENCE // 10:,}")
        pairs = ((b, a) if first_fastest else (a, b) for a in slow.labels for b in fast.labels)
        codes = np.where(slow.missing | fast.missing, MISSING, slow.codes * len(fast.levels) + fast.codes)
        slow = Factor(codes, tuple(map(separator.join, pairs)))
    return Factor(slow.codes, tuple(slow.labels)).recoded(list(dict.fromkeys(slow.labels)))
