"""Splitting R code into tokens."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple

from salsify.core.errors import FormulaError
from salsify.formula.nodes import ESCAPES, is_name_part

_TOKEN = re.compile(
    r"""(?P<space>(?:\s|\#[^\n]*)+)
      | (?P<number>0[xX][0-9a-fA-F]{1,13}L?|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
      | (?P<string>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')
      | (?P<backticked>`(?:[^`\\]|\\.)++`)
      | (?P<symbol>%[^%\n]*%|\*\*|::|<-|[<>=!]=|&&|\|\||[-+*/^:<>=!&|~(),])""",
    re.VERBOSE | re.DOTALL,
)
_ASCII_NAME = re.compile(r"[A-Za-z0-9._]*")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_WHY_NOT = {
    "$": "Name the column on its own, without the data frame.",
    "[": "A formula cannot index. Add the column to the data.",
    "_": "Put a name that starts with an underscore in backticks.",
    "%": "Put a name that has this character in backticks. The remainder is %%.",
    **dict.fromkeys("\"'`", "It is never closed."),
}


class Token(NamedTuple):
    kind: Literal["number", "string", "backticked", "symbol", "name", "end"]
    text: str
    start: int


def syntax_error(source: str, position: int, problem: str, fix: str = "") -> FormulaError:
    """An error that shows the line at fault, with a mark under the place."""
    before = source[:position].rpartition("\n")[2][-60:].expandtabs(1)
    after = source[position:].partition("\n")[0][:40]
    width = sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in before if not unicodedata.combining(c))
    return FormulaError(f"{problem}\n    {before}{after}\n    {' ' * width}^", fix)


def tokenize(source: str) -> Iterator[Token]:
    position = 0
    while position < len(source):
        if found := _TOKEN.match(source, position):
            if found.lastgroup != "space":
                yield Token(found.lastgroup, found[0], position)  # type: ignore[arg-type]
            position = found.end()
        elif source[position].isalpha() or source[position] == ".":
            end = _end_of_name(source, position)
            yield Token("name", source[position:end], position)
            position = end
        else:
            fix = _WHY_NOT.get(source[position], "Put a name that has this character in backticks.")
            raise syntax_error(source, position, f"The formula has an unexpected {source[position]!r}.", fix)
    yield Token("end", "", len(source.rstrip()))


def _end_of_name(source: str, start: int) -> int:
    end = start
    while end == start or (end < len(source) and is_name_part(source[end])):
        end = _ASCII_NAME.match(source, end + 1).end()  # type: ignore[union-attr]
    return end


def unquote(text: str) -> str:
    """What a quoted string or name stands for."""
    return _ESCAPE.sub(lambda m: chr(int(m[1][1:], 16)) if len(m[1]) > 1 else ESCAPES.get(m[1], m[1]), text[1:-1])
