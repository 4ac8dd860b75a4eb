"""What can go wrong with a saved fit."""

from collections.abc import Mapping
from typing import TypeVar

from salsify.core.errors import SalsifyError

T = TypeVar("T")


class StorageError(SalsifyError):
    """A fit cannot be saved, or a file cannot be loaded."""


class Unsavable(Exception):
    """A value has no stored form. The writer adds the step or the argument that holds it."""

    def __init__(self, what: str, fix: str = "Keep numbers, text, arrays, frames and containers of them.") -> None:
        super().__init__(what, fix)
        self.what = what
        self.fix = fix


class Unlisted(Exception):
    """A file names something that this release does not load. A later one may."""


def listed(name: str, known: Mapping[str, T]) -> T:
    if name not in known:
        raise Unlisted(name)
    return known[name]


def require(condition: object, otherwise: str) -> None:
    """Check something that holds in every file that `save_fit` wrote. `load_fit` reports a failure as damage."""
    if not condition:
        raise ValueError(otherwise)
