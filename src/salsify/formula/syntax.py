"""What the way that an expression is written decides, whatever the data."""

from typing import Any

import numpy as np
from attrs import evolve

from salsify.core.errors import FormulaError, did_you_mean
from salsify.formula.nodes import Call, Chain, Group, Literal, Node, Unary
from salsify.formula.registry import FUNCTIONS
from salsify.formula.values import (
    Logical,
    Matrix,
    Value,
    text_of,
)

_SMOOTHS = {"s", "te", "ti", "t2", "lo"}


def flat_arguments(node: Call) -> list[tuple[str | None, Node]]:
    """Each `test ~ value` of case_when() is two arguments."""
    flat: list[tuple[str | None, Node]] = []
    for name, argument in node.arguments:
        if isinstance(argument, Chain) and argument.operator == "~":
            flat += [(None, argument.first), (None, argument.rest[0][1])]
        else:
            flat.append((name, argument))
    return flat


def literal_value(node: Literal) -> Value | None:
    if node.text == "NULL":
        return None
    if isinstance(node.value, str) or node.text == "NA_character_":
        return text_of([None if node.value is None else str(node.value)])
    values = np.array([node.value], dtype=np.float64)
    return values if isinstance(node.value, float) else Logical(values)


def with_cbind_names(matrix: Matrix, node: Call, parts: list[Any]) -> Matrix:
    names: list[str] = []
    for (name, argument), part in zip(node.arguments, parts, strict=True):
        names += part.names if isinstance(part, Matrix) else [name or getattr(argument, "name", "")]
    return evolve(matrix, names=tuple(names)) if any(names) else matrix


def check_ordinary(variable: Node) -> None:
    """Refuse a term with a bar that no model has claimed."""
    match variable:
        case Group(Chain(operator="|" | "||")):
            raise FormulaError(
                f"The term {variable.text[:60]} is a random effect, and mixed models are not supported here.",
                "Enter the group as a factor. For a logical or, wrap it in I().",
            )
        case Unary("|" | "||", after):
            raise FormulaError(
                f"The formula has a second part after a bar, {after.text[:60]}, which this model does not take.",
                "Put a random effect in brackets, as in (1 | group). For a logical or, wrap it in I().",
            )


def unknown_function(node: Call) -> FormulaError:
    name = node.function
    if name in _SMOOTHS:
        return FormulaError(
            f"{node.text[:80]} is a smooth term, and additive models are not supported.",
            "Use a regression spline, such as ns(x, df = 4).",
        )
    if name == "Error":
        return FormulaError(f"{node.text[:80]} is an error stratum, and mixed models are not supported.")
    return FormulaError(
        f"The formula calls {name}(), which is neither a formula function nor one of yours.",
        did_you_mean(name.rpartition(".")[2] if name.startswith(("np.", "math.")) else name, FUNCTIONS)
        or "Define it in Python before this call, or add the column to the data.",
    )
