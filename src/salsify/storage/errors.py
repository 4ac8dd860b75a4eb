"""What can go wrong with a saved fit."""

from salsify.core.errors import SalsifyError


class StorageError(SalsifyError):
    """A fit cannot be saved, or a file cannot be loaded."""


class Unsavable(Exception):
    """A value has no stored form. The writer adds the step or the argument that holds it."""

    def __init__(self, what: str, fix: str = "Keep numbers, text, arrays, frames and containers of them.") -> None:
        super().__init__(what, fix)
        self.what = what
        self.fix = fix


def require(condition: object, otherwise: str) -> None:
    """Check something that holds in every file that `save_fit` wrote. `load_fit` reports a failure as damage."""
    if not condition:
        raise ValueError(otherwise)
