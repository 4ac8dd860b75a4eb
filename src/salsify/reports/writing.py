"""Writing a report's text to a file."""

import os
from pathlib import Path

from salsify.core.arguments import refuse
from salsify.core.errors import ArgumentError


def write_text(text: str, path: str | os.PathLike[str], what: str) -> Path:
    """Gives the file's full path. `what` is the text in words, for a message."""
    if not isinstance(path, str | os.PathLike):
        raise refuse("path", path, "a file's path")
    try:
        target = Path(path).expanduser().absolute()
        target.write_text(text, encoding="utf-8", errors="replace")
    except (OSError, ValueError) as error:
        raise ArgumentError(f"{what} cannot be written: {error}.", "Name a file in a folder that exists.") from None
    return target
