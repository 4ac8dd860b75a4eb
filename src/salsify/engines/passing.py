"""Passing a user's engine arguments on to a library, and its complaints back."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from salsify.core.arguments import check_names
from salsify.core.errors import ArgumentError, DataError, EngineError
from salsify.core.quiet import quietly


def optional_library(name: str) -> Any:
    """The library of the engine, and of the extra, of that name."""
    try:
        return import_module(name)
    except ImportError:
        raise EngineError(
            f"The {name} engine needs the {name} package, which is not installed.",
            f'Install it with: pip install "salsify[{name}]". Or use engine="sklearn".',
        ) from None


def check_passed(given: Collection[str], known: Collection[str], owners: Mapping[str, str], engine: str) -> None:
    """`owners` maps the library's names to our arguments that set them, or to "" where they cannot be changed."""
    for name in given:
        if owners.get(name):
            raise ArgumentError(
                f"The {engine} engine's {name!r} is set by the argument `{owners[name]}`.", "Use that in its place."
            )
    check_names(given, [name for name in known if name not in owners], owner=f"The {engine} engine")


@contextmanager
def calling(engine: str, given: Mapping[str, Any], *errors: type[Exception], action: str = "fit") -> Iterator[None]:
    """A library checks the values of its own arguments as it fits. `errors` are its own types for that."""
    complaints: tuple[type[Exception], ...] = (ValueError, TypeError, *errors)
    try:
        with quietly():
            yield
    except MemoryError:
        fix = "Use fewer rows, levels or classes, or a smaller model."
        raise DataError(f"The {engine} engine ran out of memory.", fix) from None
    except complaints as error:
        said = str(error).partition("Stack trace")[0].strip()
        if not given:
            raise EngineError(f"The {engine} engine cannot {action} these data: {said}") from None
        passed = ", ".join(f"{name}={value!r}" for name, value in given.items())
        raise ArgumentError(f"The {engine} engine cannot fit with {passed}: {said}", "Check set_engine().") from None
