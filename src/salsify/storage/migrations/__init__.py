"""The format's number, and the steps that bring an older file up to it.

The package `format_2` turns the records of format 1 into those of format 2. Each of its modules has `STEPS`: for a
type's name in files, a function that edits one such `Record` in place. A step sees only names in files and plain
values, so it holds however the code changes later.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from pkgutil import iter_modules

from salsify.storage.records import Record, held_by


def _run_steps(package: str, records: list[Record]) -> None:
    """A record is edited after those that it holds, and by each module's step in the order of the modules' names."""
    found = iter_modules(import_module(package).__path__, f"{package}.")
    tables = [getattr(import_module(module.name), "STEPS", {}) for module in found]
    for record in records:
        for steps in tables:
            if record.type in steps:
                steps[record.type](record)


MIGRATIONS: tuple[Callable[[list[Record]], None], ...] = (partial(_run_steps, f"{__name__}.format_2"),)
"""The first turns the records of format 1 into those of format 2, and so on."""

FORMAT = len(MIGRATIONS) + 1


def migrate(records: list[Record], saved_format: int) -> None:
    for migration in MIGRATIONS[saved_format - 1 :]:
        migration(records)
        # A step may have added records, or left some out of the fit.
        records[:] = held_by(records[-1])
