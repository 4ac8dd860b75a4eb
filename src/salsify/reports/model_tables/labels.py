"""Readable labels for coefficients: `race: white`, where R has `relevel(race, ref = "black")white`."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple, TypeAlias

from salsify.data.labels import level_text
from salsify.formula.assembly import Part, column_names
from salsify.formula.encoder import Encoder
from salsify.formula.nodes import Call, Name, Node
from salsify.formula.tokens import tokenize, unquote
from salsify.models.fits.fitted import Fitted
from salsify.recipes.steps.encoding import dummies
from salsify.recipes.trained import Derived
from salsify.workflows.workflow import WorkflowFit

# These only choose how a factor is coded, so a label leaves them out.
_CODING_FUNCTIONS = {"factor", "as.factor", "ordered", "as.ordered", "relevel", "droplevels", "addNA", "C", "I"}
_DEGREES = {".L": "linear", ".Q": "quadratic", ".C": "cubic"}


class Piece(NamedTuple):
    """A variable of a term, with the level or the column of it that a coefficient is for."""

    variable: str
    level: str | None = None
    is_expression: bool = False

    def text(self, labels: Mapping[str, str]) -> str:
        name = labels.get(self.variable, self.variable)
        if self.is_expression and self.variable not in labels:
            name = _with_labels(self.variable, labels)
        return name if self.level is None else f"{name}: {self.level}"

    def names(self) -> set[str]:
        """What a label of the user's may be for."""
        return {self.variable, *(name for name, _, _ in _names_in(self.variable) if self.is_expression)}


Pieces: TypeAlias = tuple[Piece, ...]


class TermLabels(NamedTuple):
    """The pieces of each coefficient by its name, and for those of a factor the level that they are set against."""

    pieces: dict[str, Pieces]
    references: dict[str, Pieces]


def term_labels(fitted: Fitted) -> TermLabels:
    encoder, indicators = fitted.extract_fit_parsnip().encoder, dict(_indicators(fitted))
    found = TermLabels({}, {})
    for own in (encoder, *(special.encoder for special in encoder.specials)):
        for term in own.parts:
            # As in the columns' names, the first variable varies fastest.
            columns = product(*(_columns_of(part, own, indicators) for part in reversed(term)))
            for name, reversed_columns in zip(column_names(term), columns, strict=True):
                found.pieces.setdefault(name, tuple(piece for piece, _ in reversed(reversed_columns)))
                if len(term) == 1 and (reference := reversed_columns[0][1]) is not None:
                    found.references.setdefault(name, (reference,))
    return found


def _columns_of(
    part: Part, encoder: Encoder, indicators: Mapping[str, tuple[Piece, Piece | None]]
) -> list[tuple[Piece, Piece | None]]:
    """Each of a variable's columns, with its reference level if it has one."""
    node = encoder.terms.variables[part.variable]
    if isinstance(node, Name) and node.name in indicators:
        return [indicators[node.name]]
    bare = _without_coding(node)
    whole = Piece(bare.name) if isinstance(bare, Name) else Piece(bare.text, is_expression=True)
    suffixes, reference = [label.removeprefix(node.text) for label in part.labels], None
    if part.coding is None:
        return [(whole._replace(level=suffix or None), None) for suffix in suffixes]
    if part.coding.matrix is not None:
        return [(whole._replace(level=_DEGREES.get(suffix, f"contrast {suffix}")), None) for suffix in suffixes]
    if part.coding.base is not None:
        reference = whole._replace(level=level_text(encoder.levels[part.variable][part.coding.base]))
    return [(whole._replace(level=suffix), reference) for suffix in suffixes]


def _without_coding(node: Node) -> Node:
    while isinstance(node, Call) and node.function in _CODING_FUNCTIONS and node.arguments:
        node = next((value for keyword, value in node.arguments if keyword in (None, "x")), node.arguments[0][1])
    return node


def _indicators(fitted: Fitted) -> Iterator[tuple[str, tuple[Piece, Piece | None]]]:
    """The columns that `step_dummy` made, each with its level and the reference."""
    steps = fitted.recipe.steps if isinstance(fitted, WorkflowFit) and fitted.recipe else ()
    for trained in (each.trained for each in steps):
        if not (isinstance(trained, Derived) and trained.function is dummies):
            continue
        for factor, own in trained.parameters.items():
            levels = [Piece(factor, level_text(level)) for level in own["levels"]]
            reference = levels.pop(0) if len(levels) > len(own["names"]) else None
            if not own["polynomial"]:
                yield from ((name, (level, reference)) for name, level in zip(own["names"], levels, strict=True))


def _names_in(expression: str) -> Iterator[tuple[str, int, int]]:
    """Each name in an expression, with its start and its end."""
    for token in tokenize(expression):
        if token.kind in ("name", "backticked"):
            name = token.text if token.kind == "name" else unquote(token.text)
            yield name, token.start, token.start + len(token.text)


def _with_labels(expression: str, labels: Mapping[str, str]) -> str:
    """The expression with the user's labels for its columns, and no backticks."""
    for name, start, end in reversed(list(_names_in(expression))):
        if not expression.startswith("(", end):
            expression = expression[:start] + labels.get(name, name) + expression[end:]
    return expression
