"""The user's own functions and classes: stored by name, and handed back to `load_fit`."""

import copyreg
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from types import ModuleType
from typing import Any, TypeAlias

from salsify.core.arguments import refuse
from salsify.core.errors import listing
from salsify.storage.errors import StorageError, Unsavable

Functions: TypeAlias = Mapping[str, Callable[..., Any]] | Collection[Callable[..., Any]]

LAMBDA = "a lambda"


def own_name(thing: Any) -> str:
    if thing.__name__ == "<lambda>":
        raise Unsavable(LAMBDA, "Define it with def, and hand it to load_fit() in `functions`.")
    if not isinstance(getattr(thing, "__self__", None), ModuleType | None):
        raise Unsavable(f"the method {thing.__qualname__}", "Call it from a function of your own, defined with def.")
    return str(thing.__name__)


def split_instance(value: Any) -> dict[str, Any]:
    """An object that is nothing but its class and its attributes."""
    try:
        make, arguments, state, *items = value.__reduce_ex__(2)
    except (TypeError, ValueError):
        make = None
    if make is not vars(copyreg)["__newobj__"] or any(item is not None for item in items):
        raise Unsavable(f"a {type(value).__name__}")
    return {"name": own_name(type(value)), "arguments": arguments[1:], "state": state}


def join_instance(cls: Any, arguments: Iterable[Any], state: Any) -> Any:
    value = cls.__new__(cls, *arguments)
    if hasattr(value, "__setstate__") and state is not None:
        value.__setstate__(state)
        return value
    # A class with slots gives a pair: its dict and its slots.
    for attributes in state if isinstance(state, tuple) else [state]:
        for name, attribute in (attributes or {}).items():
            object.__setattr__(value, name, attribute)
    return value


def by_name(functions: Functions | None) -> dict[str, Any]:
    """What was handed over, under each name that a file may know it by."""
    if not isinstance(functions, Mapping | list | tuple | set | None):
        raise refuse("functions", functions, "a list of your functions and classes, or a dict of them by name")
    keyed = dict(functions) if isinstance(functions, Mapping) else {}
    handed = list(keyed.values() if keyed else functions or ())
    for thing in handed:
        if not callable(thing):
            raise refuse("each of functions", thing, "a function or a class")
    implied = [cls for thing in handed for cls in _classes_of_step(thing)]
    return {thing.__name__: thing for thing in (*implied, *handed) if hasattr(thing, "__name__")} | keyed


def _classes_of_step(thing: Any) -> list[type]:
    """A step brings the classes of its own module that it names, such as the one that it returns."""
    if not hasattr(thing, "__wrapped__") or not inspect.isfunction(train := inspect.unwrap(thing)):
        return []
    seen = inspect.getclosurevars(train)
    named = [*seen.globals.values(), *seen.nonlocals.values(), train.__annotations__.get("return")]
    return [cls for cls in named if isinstance(cls, type) and cls.__module__ == train.__module__]


def check_handed(needed: Iterable[str], handed: Collection[str]) -> None:
    needed = list(dict.fromkeys(needed))
    if absent := [name for name in needed if name not in handed]:
        raise StorageError(
            f"The fit uses {listing(absent, most=24)}, and a file holds only the names of your own code.",
            f"Hand it over: load_fit(path, functions=[{', '.join(needed)}]).",
        )
