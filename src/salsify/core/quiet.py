"""Collecting or dropping the warnings of one thread, with no change to the process's warning filters.

`warnings.catch_warnings` swaps a list that all threads share. Two threads that overlap in it restore each other's
lists, which can leave every warning off for good. Here `warnings.warn` is wrapped while some thread is listening, and
the wrapper passes on whatever another thread says.
"""

import re
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from traceback import walk_stack
from typing import Any, NamedTuple

import numpy as np

from salsify.core.errors import SalsifyWarning


class Caught(NamedTuple):
    text: str
    category: type[Warning]


class _Listener(NamedTuple):
    caught: list[Caught]
    filters: tuple[Any, ...]

    def is_handled_inside(self, warning: Caught, module: str) -> bool:
        """Whether the code that we called has a filter of its own for it, to drop it or to raise it."""
        if issubclass(warning.category, SalsifyWarning):
            return False
        return any(
            action in ("ignore", "error")
            and issubclass(warning.category, category)
            and (pattern is None or pattern.match(warning.text))
            and (where is None or re.match(where, module))
            for action, pattern, category, where, _ in (each for each in warnings.filters if each not in self.filters)
        )


_LISTENER: ContextVar[_Listener | None] = ContextVar("listener", default=None)


def _module_at(stacklevel: int) -> str:
    """The module that a call of the wrapper blames."""
    frames = [frame for frame, _ in islice(walk_stack(sys._getframe(2)), max(stacklevel, 1))]
    return str(frames[-1].f_globals.get("__name__"))


class _Interception:
    """Keeps the wrapper in place from the first listener's start to the last one's end."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.listeners = 0
        self.original: Any = warnings.warn

    def __enter__(self) -> None:
        with self.lock:
            if warnings.warn != self.warn:
                self.original = warnings.warn
                vars(warnings)["warn"] = self.warn
            self.listeners += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.listeners -= 1
            if not self.listeners and warnings.warn == self.warn:
                vars(warnings)["warn"] = self.original

    def warn(self, message: Any, category: Any = None, stacklevel: int = 1, *rest: Any, **options: Any) -> None:
        warning = Caught(str(message), type(message) if isinstance(message, Warning) else category or UserWarning)
        if (listener := _LISTENER.get()) is None or listener.is_handled_inside(warning, _module_at(stacklevel)):
            self.original(message, category, stacklevel + 1, *rest, **options)
        else:
            listener.caught.append(warning)


_INTERCEPTION = _Interception()


class _FloatingPointLog:
    """NumPy warns from C, past `warnings.warn`, but can write to an object in its place."""

    def __init__(self, caught: list[Caught]) -> None:
        self.caught = caught

    def write(self, text: str) -> None:
        self.caught.append(Caught(text.removeprefix("Warning: ").strip(), RuntimeWarning))


@contextmanager
def collecting() -> Iterator[list[Caught]]:
    """Gather this thread's warnings in a list, and show none of them."""
    caught: list[Caught] = []
    logged: dict[str, Any] = {kind: "log" for kind, action in np.geterr().items() if action in ("warn", "log")}
    token = _LISTENER.set(_Listener(caught, tuple(warnings.filters)))
    try:
        with _INTERCEPTION, np.errstate(call=_FloatingPointLog(caught), **logged):
            yield caught
    finally:
        _LISTENER.reset(token)


@contextmanager
def quietly() -> Iterator[None]:
    """Drop this thread's warnings. Convergence and separation are judged afterwards, by one rule for every engine."""
    with collecting(), np.errstate(all="ignore"):
        yield
