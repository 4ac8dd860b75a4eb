"""Functions that look at one row at a time."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from scipy import special

from salsify.core.arrays import Floats
from salsify.data.factors import MISSING, Factor, sorted_levels
from salsify.formula.registry import rowwise
from salsify.formula.values import (
    Dates,
    Logical,
    Matrix,
    Text,
    Value,
    as_dates,
    as_logical,
    as_numbers,
    as_text,
    as_vector,
    common_length,
    missing_rows,
    one_count,
    one_flag,
    one_number,
    one_text,
    shaped_like,
    text_of,
)

_MATHEMATICS: dict[str, Callable[[Floats], Any]] = {
    **{name: getattr(np, name) for name in ("log2", "log10", "log1p", "exp", "expm1", "sqrt", "abs", "sign")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "floor", "trunc")},
    **{name: getattr(np, name) for name in ("asin", "acos", "atan", "asinh", "acosh", "atanh")},
    "ceiling": np.ceil,
    "gamma": special.gamma,
    "lgamma": special.gammaln,
    "plogis": special.expit,
    "qlogis": special.logit,
    "pnorm": special.ndtr,
    "qnorm": special.ndtri,
    "offset": np.asarray,
}


def _register(name: str, function: Callable[[Floats], Any]) -> None:
    @rowwise(name)
    def apply(x: Value) -> Value:
        return shaped_like(function(as_numbers(x)), x)


for _name, _function in _MATHEMATICS.items():
    _register(_name, _function)


@rowwise("I", "identity")
def as_is(x: Value) -> Value:
    return x


@rowwise("log", "logb", rows="x base")
def log(x: Value, base: Value | None = None) -> Value:
    if base is None:
        return shaped_like(np.log(as_numbers(x)), x)
    common_length(x, base)
    # R's logs to these two bases are exact at their powers, which matters inside floor().
    exact = {2.0: np.log2, 10.0: np.log10}.get(as_vector(base)[0]) if len(base) == 1 else None
    return shaped_like(exact(as_numbers(x)) if exact else np.log(as_numbers(x)) / np.log(as_vector(base)), x)


@rowwise("atan2", rows="y x")
def atan2(y: Value, x: Value) -> Value:
    common_length(y, x)
    return np.arctan2(as_vector(y), as_vector(x))


@rowwise("round")
def round_(x: Value, digits: Value | None = None) -> Value:
    return shaped_like(rounded(as_numbers(x), 0 if digits is None else one_count(digits, "digits", -300, 300)), x)


def rounded(x: Floats, digits: int) -> Floats:
    """The nearer of the two candidates as floating point sees them, and the even one in a tie."""
    scale = 10.0**digits
    below = np.floor(x * scale)
    down, up = below / scale, np.ceil(x * scale) / scale
    is_down = (x - down < up - x) | ((x - down == up - x) & (below % 2 == 0))
    return np.where(np.abs(below) < 1e15, np.where(is_down, down, up), x)


@rowwise("signif")
def signif(x: Value, digits: Value | None = None) -> Value:
    values = as_numbers(x)
    shift = (6 if digits is None else max(one_number(digits, "digits"), 1)) - 1 - np.floor(np.log10(np.abs(values)))
    up, down = 10.0 ** np.maximum(shift, 0), 10.0 ** np.maximum(-shift, 0)
    return shaped_like(np.where(np.isfinite(shift), np.rint(values * up / down) / up * down, values), x)


@rowwise("pmin", rows="values")
def pmin(*values: Value, na_rm: Value | bool = False) -> Value:
    common_length(*values)
    return shaped_like(reduce(np.fmin if one_flag(na_rm, "na.rm") else np.minimum, map(as_numbers, values)), *values)


@rowwise("pmax", rows="values")
def pmax(*values: Value, na_rm: Value | bool = False) -> Value:
    common_length(*values)
    return shaped_like(reduce(np.fmax if one_flag(na_rm, "na.rm") else np.maximum, map(as_numbers, values)), *values)


@rowwise("ifelse", "if_else", rows="test yes no")
def ifelse(test: Value, yes: Value, no: Value) -> Value:
    common_length(test, yes, no)
    condition = as_logical(test)
    if isinstance(yes, Factor) or isinstance(no, Factor):
        first, second = as_text(yes), as_text(no)
        levels = sorted_levels([*first.levels, *second.levels])
        codes = np.where(condition == 1, first.recoded(levels).codes, second.recoded(levels).codes)
        return Text(np.where(np.isnan(condition), MISSING, codes), tuple(levels)).without_unused()
    values = np.where(np.isnan(condition), np.nan, np.where(condition == 1, as_vector(yes), as_vector(no)))
    return Logical(values) if isinstance(yes, Logical) and isinstance(no, Logical) else values


@rowwise("case_when", rows="cases _default")
def case_when(*cases: Value, _default: Value | None = None) -> Value:
    """The value of the first test that is true. `cases` holds each test and then its value."""
    result: Value = Logical(np.array([np.nan])) if _default is None else _default
    for test, value in zip(cases[-2::-2], cases[::-2], strict=True):
        result = ifelse(np.nan_to_num(as_logical(test)), value, result)
    return result


@rowwise("paste", rows="parts")
def paste(*parts: Value, sep: Value | None = None) -> Value:
    n_rows, texts = common_length(*parts), [as_text(part) for part in parts]
    codes = np.array([np.broadcast_to(text.codes, n_rows) for text in texts])
    distinct, places = np.unique(codes, axis=1, return_inverse=True)
    words = [np.array([*text.labels, "NA"])[own] for text, own in zip(texts, distinct, strict=True)]
    separator = " " if sep is None else one_text(sep, "sep")
    return text_of([separator.join(row) for row in zip(*words, strict=True)]).rows(places.ravel())


@rowwise("paste0", rows="parts")
def paste0(*parts: Value) -> Value:
    return paste(*parts, sep=text_of([""]))


@rowwise("is.na")
def is_na(x: Value) -> Value:
    return Logical(missing_rows(x).astype(np.float64))


@rowwise("is.finite")
def is_finite(x: Value) -> Value:
    return Logical(np.isfinite(as_vector(x)).astype(np.float64))


@rowwise("xor", rows="x y")
def xor(x: Value, y: Value) -> Value:
    common_length(x, y)
    return Logical(np.abs(as_logical(x) - as_logical(y)))


@rowwise("as.logical")
def to_logical(x: Value) -> Value:
    return Logical(as_logical(x))


@rowwise("as.character")
def to_text(x: Value) -> Value:
    return as_text(x)


@rowwise("as.Date")
def to_dates(x: Value) -> Value:
    days = as_dates(x)
    return Dates(np.floor(days.values), days.unit)


@rowwise("cbind", rows="columns")
def cbind(*columns: Value) -> Value:
    """The evaluator names the columns, since R takes the names from the call."""
    n_rows = common_length(*columns)
    parts = [np.atleast_2d(as_numbers(column)) for column in columns]
    return Matrix.numbered(np.concatenate([np.broadcast_to(part, (len(part), n_rows)) for part in parts]))
