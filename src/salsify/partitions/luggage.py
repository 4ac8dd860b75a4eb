"""Where the tuners import `without_rows` from."""

from salsify.core.no_rows import without_rows

__all__ = ["without_rows"]
