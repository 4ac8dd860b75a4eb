"""The errors and warnings that a user can cause, and the phrases that they share."""

import difflib
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType


class SalsifyError(Exception):
    """A mistake in a call or in its data. The message says what was found, and `fix` what to do."""

    def __init__(self, found: str, fix: str = "") -> None:
        super().__init__(found, fix)
        self.found = found
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.found}\n{self.fix}".rstrip()


class ArgumentError(SalsifyError):
    """An argument is unknown, missing, or has a value that it cannot take."""


class ColumnError(SalsifyError):
    """A column is absent, repeated or of the wrong kind."""


class DataError(SalsifyError):
    """The values in the data do not allow what was asked."""


class FormulaError(SalsifyError):
    """A formula cannot be read or evaluated."""


class EngineError(SalsifyError):
    """An engine is unknown, or cannot do what was asked."""


class TrainingError(SalsifyError):
    """A network or a gradient descent cannot go on."""


class WorkflowError(SalsifyError):
    """A workflow lacks a part, or has it already."""


class StageError(SalsifyError, AttributeError):
    """A verb belongs elsewhere: to another object, or to this one before or after `prep` or `fit`."""


class SalsifyWarning(UserWarning):
    """The result stands, but something about it needs a look."""


class MissingRowsWarning(SalsifyWarning):
    """Incomplete rows were left out."""


class NewLevelWarning(SalsifyWarning):
    """New data has a level that the training data lacked."""


class SeparationWarning(SalsifyWarning):
    """The likelihood has no maximum, so some estimates run off to infinity."""


class ConvergenceWarning(SalsifyWarning):
    """The engine stopped short of the optimum."""


class EdgeWarning(ConvergenceWarning):
    """The best fit was reached, and lies at the edge of what the family allows."""


class IncompleteWarning(SalsifyWarning):
    """A run was interrupted, and its results are those of the part that finished."""


class UndefinedMetricWarning(SalsifyWarning):
    """A metric has no value on these rows."""


# `.pipe` puts pandas or Polars between the user's line and ours.
_NOT_THE_CALLER = {"salsify", "pandas", "polars", "attr", "contextlib", "functools"}


def calling_frame() -> tuple[FrameType, int]:
    """The innermost frame of the user's own code, and how many frames above this function's caller it is."""
    frame, depth = sys._getframe(1), 0
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in _NOT_THE_CALLER:
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def warn(message: str, category: type[SalsifyWarning] = SalsifyWarning) -> None:
    """Warn, pointing at the user's line."""
    warnings.warn(message, category, stacklevel=calling_frame()[1] + 1)


def did_you_mean(name: object, candidates: Iterable[object]) -> str:
    """A question that offers the nearest candidate, or nothing if none is near."""
    by_folded = {str(candidate).casefold(): candidate for candidate in candidates}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1)
    return f"Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def listing(values: Iterable[object], *, last: str = "and", most: int = 6, quote: bool = True) -> str:
    """`'a', 'b' and 'c'`, cut short when there are many."""
    words = [repr(value) if quote else str(value) for value in values]
    if len(words) > most:
        return f"{', '.join(words[: most - 1])} and {len(words) - most + 1:,} more"
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


_SEES_SOME_ROWS = ContextVar("sees_some_rows", default=False)


@contextmanager
def on_some_rows() -> Iterator[None]:
    """Mark code that sees only part of the data, so that its messages give counts of rows as lower bounds."""
    token = _SEES_SOME_ROWS.set(True)
    try:
        yield
    finally:
        _SEES_SOME_ROWS.reset(token)


def counted(count: int, noun: str) -> str:
    """`1 row`, `2 rows`."""
    bound = "at least " if noun == "row" and _SEES_SOME_ROWS.get() else ""
    return f"{bound}{count:,} {noun}{'' if count == 1 else 's'}"
