"""Telling the user, once for each kind, what went wrong in a run."""

import re
from collections import Counter
from collections.abc import Sequence

from salsify.core.errors import IncompleteWarning, SalsifyError, SalsifyWarning, TrainingError, counted, warn
from salsify.tuning.records import Note

MOST_WARNINGS = 10


def report(notes: Sequence[Note], *, succeeded: bool, complete: bool) -> None:
    """Raise if nothing was scored. Otherwise warn once of each kind of note, with its count."""
    errors = [note for note in notes if note.type == "error"]
    if not succeeded and not complete:
        raise KeyboardInterrupt
    if not succeeded:
        first = errors[0]
        if issubclass(first.category, SalsifyError):
            raise first.category(f"Every fit failed. The first cause: {first.text}")
        raise TrainingError(f"Every fit failed. The first cause: {first.category.__name__}: {first.text}")
    counts, examples = Counter(map(_kind, notes)), {_kind(note): note for note in reversed(notes)}
    for kind, count in counts.most_common(MOST_WARNINGS):
        note, times = examples[kind], "once" if count == 1 else f"{count:,} times"
        if note.type == "error" and note.location == "extract":
            warn(f"`extract` failed, and its result was left out ({times}): {note.text}")
        elif note.type == "error":
            warn(f"A fit failed and was left out ({times}): {note.text}")
        else:
            warn(
                f"{note.text} ({times})", note.category if issubclass(note.category, SalsifyWarning) else SalsifyWarning
            )
    if len(counts) > MOST_WARNINGS:
        warn(f"There were {counted(len(counts) - MOST_WARNINGS, 'more kind')} of problem.")
    if not complete:
        warn("The run was interrupted, so these results are incomplete.", IncompleteWarning)


def _kind(note: Note) -> tuple[type, str]:
    """Notes that differ only in their numbers are of one kind."""
    return note.category, re.sub(r"\b\d[\d,.e+-]*", "#", note.text)
