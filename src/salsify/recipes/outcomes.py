"""The left side of a recipe's formula, where it makes one outcome of several columns."""

from collections.abc import Mapping

from salsify.core.errors import ColumnError, listing
from salsify.formula.nodes import Call, Chain, Group, Name, Node, Unary, names_in
from salsify.recipes.training import Roles

# Any other function of an outcome is a step's job.
JOINING_FUNCTIONS = ("Surv", "cbind")


def joins_columns(left: Node) -> bool:
    return isinstance(left, Call) and left.function in JOINING_FUNCTIONS


def check_outcome(left: Node, roles: Roles, caller: str) -> None:
    """Require that every column of the left side is still there, as an outcome."""
    if lost := [name for name in names_in(left) if "outcome" not in roles.get(name, ())]:
        raise ColumnError(
            f"The outcome {left.text} needs {listing(lost)}, and {caller}() leaves no outcome of that name.",
            "Leave the outcome's columns out of steps that remove columns, and out of update_role().",
        )


def renamed(node: Node, new_names: Mapping[str, str]) -> Node:
    """The same expression on columns that have been renamed."""
    match node:
        case Name(name):
            return Name(new_names.get(name, name))
        case Call(function, arguments, package):
            return Call(function, tuple((key, renamed(value, new_names)) for key, value in arguments), package)
        case Chain(first, rest):
            return Chain(renamed(first, new_names), tuple((operator, renamed(b, new_names)) for operator, b in rest))
        case Group(inner):
            return Group(renamed(inner, new_names))
        case Unary(operator, operand):
            return Unary(operator, renamed(operand, new_names))
    return node
