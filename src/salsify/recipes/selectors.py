"""Selectors by role and by type."""

from salsify.core.arguments import check_choice, refuse, verb
from salsify.data.selectors import Schema, Selector

TYPES = ("numeric", "nominal", "ordered", "unordered", "logical", "date", "duration", "tokens")


def _having(schema: Schema, caller: str, role: str | None, type: str | None) -> list[str]:
    return [
        name
        for name, info in schema.items()
        if (role is None or role in info.roles) and (type is None or type in info.types)
    ]


@verb
def has_role(match: str = "predictor") -> Selector:
    """The columns that have a role."""
    if not isinstance(match, str):
        raise refuse("match", match, "a role's name")
    return Selector(f"has_role({match!r})", _having, (match, None))


@verb
def has_type(match: str = "numeric") -> Selector:
    """The columns that are "numeric", "nominal", "ordered", "unordered", "logical", "date", "duration" or "tokens"."""
    check_choice("match", match, TYPES)
    return Selector(f"has_type({match!r})", _having, (None, match))


@verb
def all_predictors() -> Selector:
    """The predictors, with those that earlier steps made."""
    return Selector("all_predictors()", _having, ("predictor", None))


@verb
def all_outcomes() -> Selector:
    """The outcomes."""
    return Selector("all_outcomes()", _having, ("outcome", None))


@verb
def all_numeric() -> Selector:
    """The numeric columns, of any role."""
    return Selector("all_numeric()", _having, (None, "numeric"))


@verb
def all_nominal() -> Selector:
    """The text and categorical columns, of any role."""
    return Selector("all_nominal()", _having, (None, "nominal"))


@verb
def all_numeric_predictors() -> Selector:
    """The numeric predictors."""
    return Selector("all_numeric_predictors()", _having, ("predictor", "numeric"))


@verb
def all_nominal_predictors() -> Selector:
    """The text and categorical predictors."""
    return Selector("all_nominal_predictors()", _having, ("predictor", "nominal"))
