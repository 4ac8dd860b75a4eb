"""Objects that `prep` or `fit` turns into another type, and that say so when given the other type's verbs."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from salsify.core.errors import StageError
from salsify.core.printing import Printable


class Staged(Printable, ABC):
    """Answers a verb of another stage with advice. The error is still an `AttributeError`, so `hasattr` works."""

    __slots__ = ()

    @abstractmethod
    def _advice(self, verb: str) -> str | None:
        """What to do, if this is a verb of another stage."""

    # Hidden from type checkers, which would otherwise accept any name.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            if not name.startswith("_") and (advice := self._advice(name)):
                raise StageError(f"A {type(self).__name__} has no {name}().", advice)
            return object.__getattribute__(self, name)
