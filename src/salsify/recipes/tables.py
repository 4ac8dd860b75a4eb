"""A recipe as tables and as text."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from salsify.core.arguments import check_choice, check_count, check_number
from salsify.core.errors import ArgumentError
from salsify.core.printing import heading
from salsify.data.selectors import Schema
from salsify.recipes.step import Step
from salsify.recipes.training import Roles


def of_columns(schema: Schema, original: Roles) -> pd.DataFrame:
    rows = [
        (name, info.kind, role, "original" if name in original else "derived")
        for name, info in schema.items()
        for role in info.roles or [None]
    ]
    return pd.DataFrame(rows, columns=["variable", "type", "role", "source"])


def of_steps(steps: Sequence[Step], *, trained: bool) -> pd.DataFrame:
    rows = [(number, "step", step.type, trained, step.skip, step.id) for number, step in enumerate(steps, 1)]
    return pd.DataFrame(rows, columns=["number", "operation", "type", "trained", "skip", "id"])


def find_step(steps: Sequence[Step], number: int | None, id: str | None) -> int:
    if (number is None) == (id is None):
        raise ArgumentError("tidy() finds a step by its `number` or by its `id`.", "Give one of them.")
    if number is None:
        check_choice("id", id, ids := [step.id for step in steps])
        return ids.index(str(id))
    check_count("number", number)
    check_number("number", number, 1, len(steps))
    return number - 1


def printout(title: str, roles: Roles, steps: Sequence[str], note: str = "") -> str:
    counts = Counter(role for own in roles.values() for role in own or ["no role"])
    inputs = ", ".join(f"{role}: {count}" for role, count in sorted(counts.items()))
    lines = [f"{number:>2}. {step}" for number, step in enumerate(steps, 1)] or ["No steps"]
    return "\n".join([heading(title), f"Columns by role: {inputs}", *([note] if note else []), "", *lines])
