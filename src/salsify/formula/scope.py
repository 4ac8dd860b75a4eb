"""A formula, with the variables and functions of the caller's that it names."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from types import FrameType, ModuleType
from typing import Any, Self

from attrs import evolve, field, frozen

from salsify.core.arguments import refuse
from salsify.core.errors import calling_frame
from salsify.formula.nodes import Call, Name, Node, walk
from salsify.formula.parser import Sides, parse_formula
from salsify.formula.registry import FUNCTIONS

_SEES_CALLERS = ContextVar("sees_callers", default=True)


@contextmanager
def without_callers() -> Iterator[None]:
    """Keep formulas to the variables that they already hold, where another library and not the user is calling."""
    token = _SEES_CALLERS.set(False)
    try:
        yield
    finally:
        _SEES_CALLERS.reset(token)


@frozen(eq=False)
class Scope:
    """The caller's values and functions, by name.

    `settled` has, by their text, what calls such as `mean(x)` gave on more rows than are at hand.
    """

    values: Mapping[str, Any] = field(factory=dict)
    functions: Mapping[str, Callable[..., Any]] = field(factory=dict)
    settled: Mapping[str, Any] = field(factory=dict)

    def with_callers(self, nodes: Iterable[Node], columns: Iterable[str] = ()) -> Self:
        """This scope, with whatever else the nodes name that the user's code can see now. `columns` come first."""
        parts = [part for node in nodes for part in walk(node)]
        names = {part.name for part in parts if isinstance(part, Name)} - {*columns, *self.values, "."}
        called = {part.function for part in parts if isinstance(part, Call)} - {*FUNCTIONS, *self.functions}
        if not (names or called) or not _SEES_CALLERS.get():
            return self
        values, functions = dict(self.values), dict(self.functions)
        for namespace in _namespaces(calling_frame()[0]):
            for name in names - values.keys():
                if name in namespace and _is_value(namespace[name]):
                    values[name] = copy(namespace[name])
            for name in called - functions.keys():
                if name in namespace and callable(namespace[name]):
                    functions[name] = namespace[name]
        return evolve(self, values=values, functions=functions)


def _is_value(value: object) -> bool:
    """Numbers, text, dates and containers of them. A function, a module or an open file is skipped."""
    if callable(value) or isinstance(value, ModuleType | dict):
        return False
    return value is None or any(hasattr(value, method) for method in ("__len__", "__float__", "isoformat"))


def _namespaces(frame: FrameType) -> Iterator[Mapping[str, Any]]:
    """The frame's locals, those of the running functions that enclose it, and its globals. Never the builtins."""
    yield frame.f_locals
    code, outer = frame.f_code, frame.f_back
    while outer is not None:
        if any(constant is code for constant in outer.f_code.co_consts):
            yield outer.f_locals
            code = outer.f_code
        outer = outer.f_back
    yield frame.f_globals


@frozen(eq=False)
class Formula:
    """A parsed formula and its scope."""

    sides: Sides
    scope: Scope = Scope()

    @classmethod
    def read(cls, formula: str) -> Self:
        if not isinstance(formula, str):
            raise refuse("formula", formula, 'a string such as "y ~ x"')
        return cls(parse_formula(formula))

    def with_callers(self, columns: Iterable[str] = ()) -> Self:
        nodes = [side for side in (self.sides.left, self.sides.right) if side is not None]
        return evolve(self, scope=self.scope.with_callers(nodes, columns))

    def __str__(self) -> str:
        return self.sides.text
