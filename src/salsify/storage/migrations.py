"""The format's version, and the steps that bring an older file up to it.

A file lists its objects, each as `{"type": name, "fields": {...}}`. When a stored class changes its fields, or a stored
function its parameters, add a function here that edits that list to match. That makes the next format.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

Entry: TypeAlias = dict[str, Any]

MIGRATIONS: tuple[Callable[[list[Entry]], None], ...] = ()
"""The first turns the objects of format 1 into those of format 2, and so on."""

FORMAT = len(MIGRATIONS) + 1


def migrate(objects: list[Entry], saved_format: int) -> None:
    for migration in MIGRATIONS[saved_format - 1 :]:
        migration(objects)
