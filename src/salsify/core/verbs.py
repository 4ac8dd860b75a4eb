"""What every object of ours has: `pipe`, and advice about a verb that it lacks."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

from salsify.core.advice import SUPERSEDED, advice_for_function, advice_for_method
from salsify.core.errors import StageError

P = ParamSpec("P")
T = TypeVar("T")


class Pipeable:
    """The error for a verb in the wrong place is still an `AttributeError`, so `hasattr` works."""

    __slots__ = ()

    def pipe(self, function: Callable[Concatenate[Self, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """`function(self, ...)`, so that a function can stand in a chain: `flow.pipe(tune_grid, folds)`."""
        return function(self, *args, **kwargs)

    def _advice(self, verb: str) -> str | None:
        """What to do, if this is a verb of another stage: before `prep` or `fit`, or after."""
        return None

    # Hidden from type checkers, which would otherwise accept any name.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            is_absent = not name.startswith("_") and not hasattr(type(self), name)
            if is_absent and (advice := SUPERSEDED.get(name) or self._advice(name) or advice_for_method(name)):
                raise StageError(f"A {type(self).__name__} has no {name}().", advice)
            return object.__getattribute__(self, name)


def no_such_function(name: str, exports: Iterable[Any]) -> AttributeError:
    """The error for a name that the package lacks. It says which of the exported classes have such a verb."""
    classes = (each for each in exports if isinstance(each, type))
    owners = sorted(cls.__name__ for cls in classes if hasattr(getattr(cls, name, None), "__wrapped__"))
    if not name.startswith("_") and (advice := advice_for_function(name, owners)):
        return StageError(f"salsify has no function {name}().", advice)
    return AttributeError(f"module 'salsify' has no attribute {name!r}")
