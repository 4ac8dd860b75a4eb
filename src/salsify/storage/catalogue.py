"""The fixed list of salsify's own classes and functions that a file may name."""

import pkgutil
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from salsify.storage.errors import Unsavable, listed


@cache
def places() -> dict[str, str]:
    """Where each stored name is defined today. Files hold the names alone, so code is free to move."""
    return tomllib.loads(files(__package__).joinpath("catalogue.toml").read_text())


@cache
def _names() -> dict[str, str]:
    return {place: name for name, place in places().items()}


def place_of(thing: Any) -> str:
    return f"{thing.__module__}:{thing.__qualname__}"


def library_of(thing: object) -> str:
    """The top-level package of a class or a function."""
    return str(getattr(thing, "__module__", "")).partition(".")[0]


def name_of(thing: Any) -> str:
    if place_of(thing) not in _names():
        raise Unsavable(f"salsify's {thing.__qualname__}", "It is not among the types that a saved fit may hold.")
    return _names()[place_of(thing)]


def find(name: str) -> Any:
    return pkgutil.resolve_name(listed(name, places()))
