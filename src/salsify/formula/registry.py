"""The functions that a formula may call, and how R matches arguments to them."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypeVar, get_args

from attrs import frozen

from salsify.core.errors import did_you_mean, listing
from salsify.formula.nodes import Node
from salsify.formula.values import Unusable, Value

F = TypeVar("F", bound=Callable[..., Any])
Kind: TypeAlias = Literal["rowwise", "constant", "learner"]
Learns: TypeAlias = Literal["nothing", "values", "range", "statistic", "basis", "anything"]


class LearntFunction(Protocol):
    """What a function learnt from the training rows, as plain data."""

    def apply(self, *values: Value) -> Value: ...


@frozen
class Function:
    """A function of the formula language.

    A "rowwise" one is called on training and on new rows alike. A "constant" one is called once, in training. A
    "learner" is called in training and returns a `LearntFunction`, which is then applied to the rows.

    `rows` names the parameters that hold a value for each row. The others are settings, evaluated once in training.

    `learns` is what its result depends on besides the row itself: the distinct "values" of its arguments, the "range"
    of numbers or a factor's levels, a "statistic" of all rows, or a "basis", which needs a statistic and enough
    distinct values. One that may learn "anything" needs all the rows in memory.
    """

    call: Callable[..., Any]
    kind: Kind
    rows: frozenset[str]
    signature: inspect.Signature
    learns: Learns

    def takes_null(self, parameter: str) -> bool:
        """Otherwise NULL leaves the parameter at its default."""
        return type(None) in get_args(self.signature.parameters[parameter].annotation)

    def match(self, arguments: Sequence[tuple[str | None, Node]]) -> list[tuple[str, str | None, Node]]:
        """Each argument with its parameter, by R's rules: names first, whole or in part, and then position.

        The middle item is the keyword to call it by, and None for R's `...`.
        """
        parameters = self.signature.parameters.values()
        dots = next((p.name for p in parameters if p.kind is p.VAR_POSITIONAL), None)
        named = {p.name.rstrip("_"): p for p in parameters if p.kind is not p.VAR_POSITIONAL}
        matched: dict[str, Node] = {}
        unmatched: list[Node] = []
        for name, node in arguments:
            spelt = (name or "").replace(".", "_")
            candidates = [spelt] if spelt in named else [known for known in named if known.startswith(spelt)]
            if name is None or (not candidates and dots in ("columns", "elements")):
                unmatched.append(node)
            elif len(candidates) != 1:
                known = [parameter.replace("_", ".") for parameter in named]
                raise Unusable(
                    f"it has no argument {name!r}", did_you_mean(name, known) or f"It takes {listing(known)}."
                )
            elif matched.setdefault(named[candidates[0]].name, node) is not node:
                raise Unusable(f"the argument {name!r} is given twice")
        free = [p.name for p in named.values() if p.kind is not p.KEYWORD_ONLY and p.name not in matched]
        matched |= zip(free, unmatched, strict=False)
        extra = unmatched[len(free) :]
        if extra and dots is None:
            raise Unusable("it has too many arguments")
        needed = [p.name for p in named.values() if p.default is p.empty and p.name not in matched]
        if needed or (dots is not None and not extra):
            raise Unusable(f"the argument {needed[0].rstrip('_') if needed else 'x'!r} is missing")
        in_order = [(name, name, matched[name]) for name in self.signature.parameters if name in matched]
        return [*((str(dots), None, node) for node in extra), *in_order]


FUNCTIONS: dict[str, Function] = {}


def _registering(kind: Kind, names: Iterable[str], rows: str, learns: Learns) -> Callable[[F], F]:
    def register(call: F) -> F:
        for name in names:
            FUNCTIONS[name] = Function(call, kind, frozenset(rows.split()), inspect.signature(call), learns)
        return call

    return register


def rowwise(*names: str, rows: str = "x", learns: Learns = "nothing") -> Callable[[F], F]:
    return _registering("rowwise", names, rows, learns)


def constant(*names: str, learns: Learns = "anything") -> Callable[[F], F]:
    return _registering("constant", names, "", learns)


def learner(*names: str, rows: str = "x", learns: Learns = "anything") -> Callable[[F], F]:
    return _registering("learner", names, rows, learns)
