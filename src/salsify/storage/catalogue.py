"""The fixed list of salsify's own classes and functions that a file may name.

Each package lists its own in a `stored.toml`, so a name is looked up without importing any module but its own.
"""

import pkgutil
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from attrs import field, frozen

from salsify.storage.errors import Unsavable, listed


@frozen
class Declaration:
    """One line of a `stored.toml`.

    Attributes:
        name: The name in files, which never changes.
        place: Where the class or function is defined today, as `module:name`.
        renamed: Today's name for each field or parameter that has another in files.
    """

    name: str
    place: str
    renamed: dict[str, str] = field(factory=dict)

    def load(self) -> Any:
        return pkgutil.resolve_name(self.place)

    def as_in_code(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        return {self.renamed.get(name, name): value for name, value in fields.items()}

    def as_in_files(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        lasting = {today: name for name, today in self.renamed.items()}
        return {lasting.get(name, name): value for name, value in fields.items()}


@cache
def declarations() -> dict[str, Declaration]:
    found: dict[str, Declaration] = {}
    for path in sorted(Path(__file__).parents[1].rglob("*stored.toml")):
        for name, line in tomllib.loads(path.read_text(encoding="utf-8")).items():
            if name in found:
                raise RuntimeError(f"{path} gives the name {name!r}, which {found[name].place} already has.")
            found[name] = Declaration(name, line) if isinstance(line, str) else Declaration(name, **line)
    return found


@cache
def _by_place() -> dict[str, Declaration]:
    return {declaration.place: declaration for declaration in declarations().values()}


def place_of(thing: Any) -> str:
    return f"{thing.__module__}:{thing.__qualname__}"


def library_of(thing: object) -> str:
    """The top-level package of a class or a function."""
    return str(getattr(thing, "__module__", "")).partition(".")[0]


def declaration_of(thing: Any) -> Declaration:
    if place_of(thing) not in _by_place():
        raise Unsavable(
            f"salsify's {thing.__qualname__}", "No stored.toml lists it among the types that a fit may hold."
        )
    return _by_place()[place_of(thing)]


def declaration_named(name: str) -> Declaration:
    return listed(name, declarations())


def renames_of(function: object) -> Declaration:
    """The declaration of a function of ours, and for any other callable one that renames nothing."""
    place = place_of(function) if hasattr(function, "__qualname__") and library_of(function) == "salsify" else ""
    return _by_place().get(place, Declaration("", place))
