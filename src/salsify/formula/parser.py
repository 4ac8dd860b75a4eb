"""Parsing R formulas and expressions, with R's precedence."""

import math
from functools import lru_cache

from attrs import frozen

from salsify.core.errors import FormulaError
from salsify.formula.nodes import Call, Chain, Group, Literal, Name, Node, Unary
from salsify.formula.tokens import Token, syntax_error, tokenize, unquote

MAX_LENGTH = 2_000_000
MAX_DEPTH = 60

_COMPARISON = 4
_SPECIAL = 7
_POWER = 10
_BINARY = {
    **dict.fromkeys(("|", "||"), 1),
    **dict.fromkeys(("&", "&&"), 2),
    **dict.fromkeys(("==", "!=", "<", ">", "<=", ">="), _COMPARISON),
    **dict.fromkeys("+-", 5),
    **dict.fromkeys("*/", 6),
    **dict.fromkeys(("%%", "%/%", "%in%"), _SPECIAL),
    ":": 8,
    **dict.fromkeys(("^", "**"), _POWER),
}
_PREFIX = {"!": 3, "-": 9, "+": 9}
_CONSTANTS = {
    "TRUE": True,
    "FALSE": False,
    "Inf": math.inf,
    **dict.fromkeys(("NaN", "NA_real_", "NA_integer_"), math.nan),
    **dict.fromkeys(("NA", "NULL", "NA_character_"), None),
}
_PACKAGES = ("base", "stats", "splines", "dplyr", "survival")
_WHY_NOT = {
    "=": "To compare, write ==.",
    "<-": "A formula cannot assign. To compare with a negative number, put a space after the <.",
    "~": "A formula has one ~.",
    "::": "A formula calls its own functions and yours, by their bare names.",
    ")": "Check that the brackets balance, and that nothing is missing before this one.",
}


@frozen
class Sides:
    """A parsed formula."""

    left: Node | None
    right: Node

    @property
    def text(self) -> str:
        return f"{self.left.text} ~ {self.right.text}" if self.left else f"~{self.right.text}"


@lru_cache(maxsize=128)
def parse_formula(source: str) -> Sides:
    parser = _Parser(source)
    left = None if parser.next.text == "~" else parser.expression()
    if parser.next.kind == "end":
        raise FormulaError(f"The formula {source[:80]!r} has no ~.", 'Write it as "outcome ~ predictors".')
    parser.expect("~")
    sides = Sides(left, parser.expression())
    parser.expect("")
    return sides


@lru_cache(maxsize=128)
def parse_expression(source: str) -> Node:
    parser = _Parser(source)
    node = parser.expression()
    parser.expect("")
    return node


class _Parser:
    def __init__(self, source: str) -> None:
        if len(source) > MAX_LENGTH:
            raise FormulaError(f"The formula has {len(source):,} characters, past the limit of {MAX_LENGTH:,}.")
        self.source = source
        self.tokens = list(tokenize(source))
        self.place = 0

    @property
    def next(self) -> Token:
        return self.tokens[self.place]

    def take(self) -> Token:
        token = self.next
        self.place += token.kind != "end"
        return token

    def expect(self, text: str) -> None:
        if self.next.text != text:
            raise self.unexpected(self.next)
        self.take()

    def unexpected(self, token: Token) -> FormulaError:
        if token.kind == "end":
            return syntax_error(self.source, token.start, "The formula ends too soon.", "A term is missing here.")
        fix = "Join terms with an operator such as +, and put a name that has spaces in backticks."
        if token.kind == "symbol":
            fix = _WHY_NOT.get(token.text, "Check the operators and the brackets here.")
        return syntax_error(self.source, token.start, f"The formula has an unexpected {token.text[:40]!r}.", fix)

    def close(self, opening: Token) -> None:
        if self.next.kind == "end":
            raise syntax_error(self.source, opening.start, "This bracket is never closed.", "Add the missing ).")
        self.expect(")")

    def deeper(self, depth: int) -> int:
        if depth >= MAX_DEPTH:
            raise syntax_error(self.source, self.next.start, f"The formula nests more than {MAX_DEPTH} deep.")
        return depth + 1

    def expression(self, weakest: int = 0, depth: int = 0) -> Node:
        """An expression whose operators all bind at least as tightly as `weakest`."""
        node = self.operand(depth := self.deeper(depth))
        while (precedence := _BINARY.get(self.next.text, -1)) >= weakest:
            node = self.chain(node, precedence, depth := self.deeper(depth))
        return node

    def chain(self, first: Node, precedence: int, depth: int) -> Chain:
        if precedence == _POWER:
            self.take()
            return Chain(first, (("^", self.expression(_POWER, depth)),))
        links: list[tuple[str, Node]] = []
        while _BINARY.get(self.next.text) == precedence:
            if links and precedence == _COMPARISON:
                problem = "Comparisons cannot be chained."
                raise syntax_error(self.source, self.next.start, problem, "Join them with &, as in a < x & x < b.")
            # %in% is a formula operator and %% is not, so they do not share a chain.
            if links and precedence == _SPECIAL and self.next.text != links[0][0]:
                break
            links.append((self.take().text, self.expression(precedence + 1, depth)))
        return Chain(first, tuple(links))

    def operand(self, depth: int) -> Node:
        token = self.take()
        if token.text in _PREFIX:
            return Unary(token.text, self.expression(_PREFIX[token.text], depth))
        if token.text == "(":
            inner = self.expression(0, depth)
            self.close(token)
            return Group(inner)
        if token.kind == "number":
            return _number(token.text)
        if token.kind == "string":
            return Literal(unquote(token.text))
        if token.text in _CONSTANTS:
            return Literal(_CONSTANTS[token.text], token.text)
        if token.text in _PACKAGES and self.next.text == "::":
            self.take()
            return self.call(self.name(self.take()), depth, package=token.text)
        name = self.name(token)
        return self.call(name, depth) if self.next.text == "(" else Name(name)

    def name(self, token: Token) -> str:
        if token.kind not in ("name", "backticked"):
            raise self.unexpected(token)
        return token.text if token.kind == "name" else unquote(token.text)

    def call(self, function: str, depth: int, package: str = "") -> Call:
        opening = self.next
        self.expect("(")
        arguments: list[tuple[str | None, Node]] = []
        while self.next.text not in (")", ""):
            if arguments:
                self.expect(",")
            name = None
            if self.next.kind != "end" and self.tokens[self.place + 1].text == "=":
                name = self.name(self.take())
                self.take()
            argument = self.expression(0, depth)
            if function == "case_when" and name is None:
                if self.next.text != "~":
                    raise syntax_error(self.source, self.next.start, "A case has no ~.", "Write it as test ~ value.")
                argument = Chain(argument, ((self.take().text, self.expression(0, depth)),))
            arguments.append((name, argument))
        self.close(opening)
        return Call(function, tuple(arguments), package)


def _number(text: str) -> Literal:
    digits = text.removesuffix("L")
    value = float(int(digits, 16)) if digits[:2] in ("0x", "0X") else float(digits)
    return Literal(value, f"{value:.0f}") if text.endswith("L") and value.is_integer() else Literal(value)
