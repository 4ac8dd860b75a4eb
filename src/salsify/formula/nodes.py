"""The parts of an R expression. Each has `text`, its spelling as R prints it, which names terms."""

import re
from collections.abc import Iterator
from typing import TypeAlias

from attrs import field, frozen

from salsify.data.labels import number_text

RESERVED = frozenset(
    ("if", "else", "repeat", "while", "function", "for", "in", "next", "break", "TRUE", "FALSE", "NULL", "Inf", "NaN")
) | {"NA", "NA_integer_", "NA_real_", "NA_character_"}
ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\"}
_UNSPACED = {"/", "^", ":", "%%", "%/%"}
_PLAIN_ASCII = re.compile(r"(?!\.\d)[A-Za-z.][A-Za-z0-9._]*")


def is_name_part(character: str) -> bool:
    """Letters, digits and marks of any script, with dots and underscores."""
    return character == "." or f"a{character}".isidentifier()


def name_text(name: str) -> str:
    """A name, in backticks where R needs them."""
    if name.isascii():
        is_plain = bool(_PLAIN_ASCII.fullmatch(name))
    else:
        is_plain = (name[0].isalpha() or (name[0] == "." and not name[1].isdigit())) and all(map(is_name_part, name))
    return name if is_plain and name not in RESERVED else quoted(name, "`")


def quoted(text: str, quote: str = '"') -> str:
    escapes = {ord(character): f"\\{letter}" for letter, character in (ESCAPES | {quote: quote}).items()}
    return f"{quote}{text.translate(escapes)}{quote}"


@frozen
class Name:
    name: str
    text: str = field(init=False)

    @text.default
    def _text(self) -> str:
        return name_text(self.name)


@frozen
class Literal:
    """A number, a string, TRUE or FALSE. None is NA or NULL, which `text` tells apart."""

    value: float | str | bool | None
    text: str = field()

    @text.default
    def _text(self) -> str:
        return quoted(self.value) if isinstance(self.value, str) else number_text(self.value or 0.0)


@frozen
class Call:
    function: str
    arguments: tuple[tuple[str | None, "Node"], ...]
    package: str = ""
    text: str = field(init=False)

    @text.default
    def _text(self) -> str:
        spelt = (node.text if name is None else f"{name_text(name)} = {node.text}" for name, node in self.arguments)
        return f"{self.package and self.package + '::'}{name_text(self.function)}({', '.join(spelt)})"


@frozen
class Group:
    inner: "Node"
    text: str = field(init=False)

    @text.default
    def _text(self) -> str:
        return f"({self.inner.text})"


@frozen
class Unary:
    operator: str
    operand: "Node"
    text: str = field(init=False)

    @text.default
    def _text(self) -> str:
        return self.operator + self.operand.text


@frozen
class Chain:
    """Operators of one precedence, applied from the left. It is flat so that a sum of many terms is not deep."""

    first: "Node"
    rest: tuple[tuple[str, "Node"], ...]
    text: str = field(init=False)

    @text.default
    def _text(self) -> str:
        links = (f"{op}{node.text}" if op in _UNSPACED else f" {op} {node.text}" for op, node in self.rest)
        return self.first.text + "".join(links)

    @property
    def operator(self) -> str:
        return self.rest[0][0]


@frozen
class ColumnRun:
    """Columns that are each a term, read together. No formula spells it. `labels` are the names as R prints them."""

    names: tuple[str, ...]
    labels: tuple[str, ...]

    @property
    def text(self) -> str:
        return f"{self.labels[0]} + ... + {self.labels[-1]}"


Node: TypeAlias = Name | Literal | Call | Group | Unary | Chain | ColumnRun


def walk(node: Node) -> Iterator[Node]:
    """The node and all inside it, from left to right."""
    yield node
    match node:
        case Call():
            children = [child for _, child in node.arguments]
        case Chain():
            children = [node.first, *(child for _, child in node.rest)]
        case Group(child) | Unary(_, child):
            children = [child]
        case _:
            children = []
    for child in children:
        yield from walk(child)


def names_in(node: Node) -> list[str]:
    """The names used as values, each once."""
    return list(dict.fromkeys(part.name for part in walk(node) if isinstance(part, Name)))
