"""Selectors: choosing columns by name, kind or role."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

import pandas as pd
from attrs import evolve, frozen

from salsify.core.arguments import refuse, verb
from salsify.core.errors import ColumnError, did_you_mean, listing
from salsify.data.columns import Kind, kind_of


@frozen
class ColumnInfo:
    """What a selector can ask about a column."""

    kind: Kind
    roles: tuple[str, ...] = ()
    ordered: bool = False

    @property
    def types(self) -> tuple[str, ...]:
        return (self.kind, "ordered" if self.ordered else "unordered") if self.kind == "nominal" else (self.kind,)


Schema: TypeAlias = Mapping[str, ColumnInfo]


def schema_of(data: pd.DataFrame) -> dict[str, ColumnInfo]:
    return {str(name): ColumnInfo(kind_of(column)) for name, column in data.items()}


@frozen(repr=False)
class Selector:
    """A rule that picks columns. Combine rules and names with `|`, `&` and `-`, and negate one with `~`.

    As in R, `-selector` among several selections takes its columns out of those before it.
    """

    text: str
    rule: Callable[..., Iterable[str]]
    args: tuple[object, ...] = ()
    excludes: bool = False

    def __repr__(self) -> str:
        return self.text

    def __or__(self, other: "Selection") -> "Selector":
        return _combine(self, "|", other)

    def __ror__(self, other: "Selection") -> "Selector":
        return _combine(other, "|", self)

    def __and__(self, other: "Selection") -> "Selector":
        return _combine(self, "&", other)

    def __rand__(self, other: "Selection") -> "Selector":
        return _combine(other, "&", self)

    def __sub__(self, other: "Selection") -> "Selector":
        return _combine(self, "-", other)

    def __rsub__(self, other: "Selection") -> "Selector":
        return _combine(other, "-", self)

    def __invert__(self) -> "Selector":
        return Selector(f"~{_operand_text(self)}", _combined, (everything(), "-", self))

    def __neg__(self) -> "Selector":
        return evolve(~self, text=f"-{_operand_text(self)}", excludes=True)


Selection: TypeAlias = str | Selector | Sequence["Selection"]


def select(selection: Selection, schema: Schema, *, caller: str) -> list[str]:
    """The columns that a name, a selector or a list of them picks, in the order picked."""
    if isinstance(selection, Selector):
        return list(dict.fromkeys(selection.rule(schema, caller, *selection.args)))
    if isinstance(selection, str):
        if selection not in schema:
            raise ColumnError(
                f"{caller}() needs the column {selection!r}, which is not in the data.",
                f"To leave a column out, write -all_of({selection[1:]!r})."
                if selection[:1] == "-" and selection[1:] in schema
                else did_you_mean(selection, schema) or f"The columns are {listing(schema, most=12)}.",
            )
        return [selection]
    picked: dict[str, None] = {}
    for place, part in enumerate(as_selections(selection)):
        names = dict.fromkeys(select(part, schema, caller=caller))
        if place and isinstance(part, Selector) and part.excludes:
            picked = {name: None for name in picked if name in names}
        else:
            picked |= names
    return list(picked)


def as_selections(selection: Selection) -> tuple[str | Selector, ...]:
    """A selection as a flat tuple of names and selectors."""
    if isinstance(selection, str | Selector):
        return (selection,)
    if not isinstance(selection, list | tuple | pd.Index):
        fix = "Call it, with brackets." if callable(selection) else ""
        raise refuse("a selection", selection, "a column's name, a selector or a list of them", fix)
    return tuple(inner for part in selection for inner in as_selections(part))


def _combine(left: Selection, operator: str, right: Selection) -> Selector:
    text = f"{_operand_text(left)} {operator} {_operand_text(right)}"
    return Selector(text, _combined, (as_selections(left), operator, as_selections(right)))


def _operand_text(selection: Selection) -> str:
    is_compound = isinstance(selection, Selector) and selection.rule is _combined and selection.text[0] not in "~-"
    return f"({selection!r})" if is_compound else repr(selection)


def _combined(schema: Schema, caller: str, left: Selection, operator: str, right: Selection) -> list[str]:
    first, second = select(left, schema, caller=caller), select(right, schema, caller=caller)
    if operator == "|":
        return first + second
    others = set(second)
    return [name for name in first if (name in others) == (operator == "&")]


def _matching(schema: Schema, caller: str, patterns: Sequence[re.Pattern[str]]) -> list[str]:
    return [name for pattern in patterns for name in schema if pattern.search(name)]


def _named(schema: Schema, caller: str, names: Sequence[str], must_exist: bool) -> list[str]:
    return select([name for name in names if must_exist or name in schema], schema, caller=caller)


def _texts(argument: str, value: str | Sequence[str]) -> tuple[str, ...]:
    texts = tuple(value) if isinstance(value, list | tuple | pd.Index) else (value,)
    if not all(isinstance(text, str) for text in texts):
        raise refuse(argument, value, "text or a list of texts")
    return tuple(map(str, texts))


def _by_pattern(name: str, match: str | Sequence[str], ignore_case: bool, template: str | None) -> Selector:
    sources = [template.format(re.escape(text)) if template else text for text in _texts("match", match)]
    try:
        patterns = tuple(re.compile(source, re.IGNORECASE if ignore_case else 0) for source in sources)
    except re.error as error:
        raise refuse("match", match, "a regular expression", f"{error}.") from None
    return Selector(f"{name}({match!r})", _matching, (patterns,))


@verb
def everything() -> Selector:
    """Every column."""
    return Selector("everything()", _matching, ((re.compile(""),),))


@verb
def starts_with(match: str | Sequence[str], ignore_case: bool = True) -> Selector:
    """The columns whose names start with `match`."""
    return _by_pattern("starts_with", match, ignore_case, "^{}")


@verb
def ends_with(match: str | Sequence[str], ignore_case: bool = True) -> Selector:
    """The columns whose names end with `match`."""
    return _by_pattern("ends_with", match, ignore_case, r"{}\Z")


@verb
def contains(match: str | Sequence[str], ignore_case: bool = True) -> Selector:
    """The columns whose names contain the text `match`."""
    return _by_pattern("contains", match, ignore_case, "{}")


@verb
def matches(match: str | Sequence[str], ignore_case: bool = True) -> Selector:
    """The columns whose names match the regular expression `match`."""
    return _by_pattern("matches", match, ignore_case, None)


@verb
def all_of(x: str | Sequence[str]) -> Selector:
    """The columns named in `x`, which must all exist."""
    return Selector(f"all_of({list(_texts('x', x))!r})", _named, (_texts("x", x), True))


@verb
def any_of(x: str | Sequence[str]) -> Selector:
    """Those of the columns named in `x` that exist."""
    return Selector(f"any_of({list(_texts('x', x))!r})", _named, (_texts("x", x), False))
