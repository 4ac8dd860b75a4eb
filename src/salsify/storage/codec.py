"""How a type that is not one of salsify's attrs classes is taken apart and put together."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from attrs import frozen

from salsify.storage.catalogue import library_of
from salsify.storage.errors import listed

# Each is imported only when a fit or a file has something of that library's.
_MODULES = {
    "sklearn": "salsify.storage.estimators",
    "torch": "salsify.storage.tensors",
    "xgboost": "salsify.storage.boosters",
    "lightgbm": "salsify.storage.lightgbm_text",
    "python": "salsify.storage.values",
    "numpy": "salsify.storage.arrays",
    "pandas": "salsify.storage.frames",
    "salsify": "salsify.storage.registered",
}
_ON_DEMAND = ("sklearn", "torch", "xgboost", "lightgbm")


@frozen
class Codec:
    """`split(value)` gives fields that can be stored, and `join(**fields)` the value again.

    Attributes:
        name: The type's name in a file, as `library.kind`.
        takes: The types that it stores, or a test of the value.
    """

    name: str
    takes: type | tuple[type, ...] | Callable[[Any], bool]
    split: Callable[[Any], Mapping[str, Any]]
    join: Callable[..., Any]

    def suits(self, value: object) -> bool:
        return isinstance(value, self.takes) if isinstance(self.takes, type | tuple) else self.takes(value)


@frozen(eq=False)
class Attachment:
    """Bytes in a library's own format, which become a file in the zip."""

    content: bytes
    suffix: str


def _codecs(library: str) -> tuple[Codec, ...]:
    return tuple(import_module(_MODULES[library]).CODECS)


def codec_for(value: object) -> Codec | None:
    owners = {library_of(value), *map(library_of, type(value).__mro__)}
    libraries = (library for library in _MODULES if library in owners or library not in _ON_DEMAND)
    return next((codec for library in libraries for codec in _codecs(library) if codec.suits(value)), None)


def codec_named(name: str) -> Codec:
    library = name.partition(".")[0]
    known = {codec.name: codec for codec in _codecs(library)} if library in _MODULES else {}
    return listed(name, known)


def attributes(*names: str) -> Callable[[Any], dict[str, Any]]:
    """A `split` that takes these attributes."""
    return lambda value: {name: getattr(value, name) for name in names}
