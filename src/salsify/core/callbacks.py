"""Calling a user's function, and putting the Series that it returns on the right rows."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from salsify.core.arguments import refuse
from salsify.core.errors import DataError, SalsifyError


def call_users(function: Callable[..., Any], *args: Any, argument: str, gets: str) -> Any:
    """`gets` says what the function is called with, for the error if it fails."""
    if not callable(function):
        raise refuse(argument, function, "a function", f"It gets {gets}.")
    try:
        return function(*args)
    except SalsifyError:
        raise
    except Exception as error:
        raise DataError(f"Your function for `{argument}` failed with {error!r}.", f"It gets {gets}.") from error


def users_name(naming: Callable[..., Any], *parts: str, gets: str) -> str:
    """The name that a step's `naming` gives to a new column."""
    name = call_users(naming, *parts, argument="naming", gets=gets)
    if not isinstance(name, str):
        raise refuse("what `naming` returns", name, "a string")
    return name


def in_order_of(labels: "pd.Index[Any]", values: Any) -> Any:
    """A Series or frame that has a row for each label, in the labels' order. Anything else is returned as it is."""
    if not isinstance(values, pd.Series | pd.DataFrame) or values.index.equals(labels) or not values.index.is_unique:
        return values
    if values.index.nlevels != labels.nlevels or (places := values.index.get_indexer(labels)).min(initial=0) < 0:
        return values
    return values.take(places)
