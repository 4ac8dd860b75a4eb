"""Checks on the arguments of public calls."""

import inspect
import math
import reprlib
from collections.abc import Callable, Collection, Iterable
from contextvars import ContextVar
from functools import wraps
from numbers import Real
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np
import pandas as pd

from salsify.core.advice import R_ARGUMENTS, advice_for_call
from salsify.core.errors import ArgumentError, DataError, did_you_mean, listing
from salsify.core.results import as_results

P = ParamSpec("P")
T = TypeVar("T")

CALLED_VERB = ContextVar("called_verb", default="")
"""The name of the outermost verb that is running, which is the one that the user called."""


def verb(function: Callable[P, T]) -> Callable[P, T]:
    """Mark a public function or method, so that a call which does not fit its signature gets an `ArgumentError`.

    A verb that is declared to return a `pd.DataFrame` returns a table of results, which prints readably. One that
    returns the user's own rows is declared to return a `Frame`.
    """
    gives_results = inspect.get_annotations(function).get("return") is pd.DataFrame

    @wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> T:
        # An object that is called, such as a metric, goes by its own name.
        name = (
            getattr(args[0], "__name__", type(args[0]).__name__)
            if function.__name__ == "__call__"
            else function.__name__
        )
        token = CALLED_VERB.set(CALLED_VERB.get() or name)
        try:
            result: Any = function(*args, **kwargs)
            return cast("T", as_results(result) if gives_results else result)
        except TypeError:
            check_call(name, inspect.signature(function), args, kwargs)
            raise
        except MemoryError as error:
            fix = "Use fewer rows, columns or levels, or a machine with more memory."
            raise DataError(f"{name}() ran out of memory.", fix) from error
        finally:
            CALLED_VERB.reset(token)

    return checked


def check_call(caller: str, signature: inspect.Signature, args: Iterable[Any], kwargs: dict[str, Any]) -> None:
    """Refuse arguments that do not fit the signature."""
    parameters = signature.parameters.values()
    known = [p.name for p in parameters if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD) and p.name != "self"]
    if not any(p.kind is p.VAR_KEYWORD for p in parameters):
        check_names(kwargs, known, owner=f"{caller}()")
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:
        raise ArgumentError(
            f"{caller}() cannot be called so: {error}.", _takes(known) + advice_for_call(known)
        ) from None


def check_names(given: Iterable[str], known: Collection[str], *, owner: str) -> None:
    """Refuse an argument name that `owner` does not have."""
    for name in given:
        if name not in known:
            fix = R_ARGUMENTS.get(name) or did_you_mean(name, known) or _takes(known)
            raise ArgumentError(f"{owner} has no argument {name!r}.", fix)


def _takes(known: Collection[str]) -> str:
    return f"It takes {listing(known, most=24)}." if known else "It takes none."


def refuse(name: str, value: object, wanted: str, fix: str = "") -> ArgumentError:
    """The error for an argument whose value is not what it must be."""
    is_plain = isinstance(value, str | Real | list | tuple | dict | None)
    found = reprlib.repr(value) if is_plain else f"a {type(value).__name__}"
    if isinstance(value, pd.Series) and len(value) == 1:
        fix = fix or 'Take its one value with .item(), as in best["penalty"].item().'
    return ArgumentError(f"`{name}` must be {wanted}, not {found}.", fix)


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        hint = did_you_mean(value, choices) if isinstance(value, str) else ""
        raise refuse(name, value, listing(choices, last="or", most=24), hint)


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        raise refuse(name, value, "True or False")


def check_number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> None:
    """Require a finite number from `low` to `high`, both included."""
    if not (is_number(value) and low <= value <= high):  # type: ignore[operator]
        bounds = f" from {low:g} to {high:g}" if high < math.inf else f" of at least {low:g}" if low > -math.inf else ""
        raise refuse(name, value, f"a number{bounds}")


def check_positive(name: str, value: object) -> None:
    if not (is_number(value) and value > 0):  # type: ignore[operator]
        raise refuse(name, value, "a positive number")


def check_count(name: str, value: object, least: int = 1) -> None:
    if not isinstance(value, int | np.integer) or isinstance(value, bool) or value < least:
        raise refuse(name, value, f"a whole number of at least {least}")


def check_level(name: str, value: object) -> None:
    if not (is_number(value) and 0 < value < 1):  # type: ignore[operator]
        raise refuse(name, value, "a number between 0 and 1, such as 0.95")


def is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
