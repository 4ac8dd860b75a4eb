"""How objects show themselves in a terminal and in a notebook."""

import html
from collections.abc import Mapping, Sequence
from typing import Any

from salsify.core.verbs import Pipeable


class Printable(Pipeable):
    """Shows `str(self)` at a prompt, and as preformatted text in a notebook. Subclasses pass `repr=False` to attrs."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


def heading(title: str, rule: str = "─") -> str:
    return f"{rule * 2} {title} ".ljust(72, rule)


def call_text(name: str, arguments: Mapping[str, Any], *positional: str) -> str:
    return f"{name}({', '.join([*positional, *(f'{key}={value!r}' for key, value in arguments.items())])})"


def text_table(header: Sequence[str], rows: Sequence[Sequence[str]], *, left: int = 1) -> str:
    """Cells in aligned columns: the first `left` of them flush left, and the rest flush right."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    aligned = (
        [cell.ljust(widths[place]) if place < left else cell.rjust(widths[place]) for place, cell in enumerate(row)]
        for row in (header, *rows)
    )
    return "\n".join("  ".join(row).rstrip() for row in aligned)


class Printout(Printable, str):
    """A string that shows itself without quotes."""

    __slots__ = ()
    __str__ = str.__str__
