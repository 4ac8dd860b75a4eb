"""lme4's language of random terms: what `(x || a/b)` stands for, and what `re_form` picks."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TypeGuard

from salsify.core.arguments import refuse
from salsify.core.errors import ArgumentError, FormulaError, listing
from salsify.formula.encoder import SpecialEncoder
from salsify.formula.nodes import Chain, Group, Literal, Name, Node, walk
from salsify.formula.parser import Sides, parse_formula
from salsify.formula.specials import Special
from salsify.formula.terms import Terms, expand
from salsify.inference.terms import model_terms

INTERCEPT = "(Intercept)"


def is_random(node: Node) -> TypeGuard[Group]:
    return isinstance(node, Group) and isinstance(node.inner, Chain) and node.inner.operator in ("|", "||")


@lru_cache(maxsize=128)
def simple_terms(node: Group) -> tuple[Special, ...]:
    """A random term as terms with one bar and one group each, in lme4's order."""
    bar = node.inner
    assert isinstance(bar, Chain)
    if len(bar.rest) > 1 or any(is_random(part) or part == Name(".") for part in walk(bar)):
        raise FormulaError(
            f"The random term {node.text[:80]} has a second bar or a dot.",
            "Name its columns before one bar and its group after it, as in (x | school/class).",
        )
    columns, groups = (expand(Sides(None, side), ()) for side in (bar.first, bar.rest[0][1]))
    if columns.offsets or groups.offsets:
        raise FormulaError(f"The random term {node.text[:80]} has an offset.", "Put it among the fixed terms.")
    if not groups.terms or not (columns.terms or columns.intercept):
        raise FormulaError(
            f"The random term {node.text[:80]} has no {'effect' if groups.terms else 'group'}.",
            "Write the effects before the bar and the group after it, as in (1 | group) or (x | group).",
        )
    formulas = [bar.first] if bar.operator == "|" else _each_alone(columns)
    variables = [tuple(groups.variables[place] for place in term) for term in groups.terms]
    if any(isinstance(part, Chain) and part.operator == "/" for part in walk(bar.rest[0][1])):
        variables = [each[::-1] for each in reversed(variables)]
    return tuple(Special(node, each, formula) for formula in formulas for each in variables)


def _each_alone(columns: Terms) -> list[Node]:
    formulas: list[Node] = [Literal(1.0)] if columns.intercept else []
    for term in columns.terms:
        first, *rest = (columns.variables[place] for place in term)
        crossed = Chain(first, tuple((":", variable) for variable in rest)) if rest else first
        formulas.append(Chain(Literal(0.0), (("+", crossed),)))
    return formulas


def group_name(special: Special | SpecialEncoder) -> str:
    return ":".join(node.name if isinstance(node, Name) else node.text for node in special.variables)


def column_labels(special: SpecialEncoder) -> list[str]:
    """For each of a random term's columns, the term of its formula that it belongs to."""
    labels = [INTERCEPT] if special.encoder.terms.intercept else []
    return labels + [term.label for term in model_terms(special.encoder) for _ in term.columns]


def term_text(special: SpecialEncoder, without: str | None = None) -> str:
    """The term as a user would write it, perhaps less one of its `column_labels`."""
    labels = [label for label in dict.fromkeys(column_labels(special)) if label != without]
    effects = (labels[1:] or ["1"]) if labels[0] == INTERCEPT else ["0", *labels]
    return f"({' + '.join(effects)} | {':'.join(node.text for node in special.variables)})"


def chosen_columns(re_form: object, specials: Sequence[SpecialEncoder]) -> list[list[bool]]:
    """For each random term and column, whether a prediction uses its effects. With no `re_form` it uses all."""
    fitted = [[_effect(special, label) for label in column_labels(special)] for special in specials]
    if re_form is None:
        return [[True] * len(effects) for effects in fitted]
    sides = parse_formula(re_form) if isinstance(re_form, str) and re_form.lstrip().startswith("~") else None
    variables = None if sides is None else expand(sides, ()).variables
    if variables is None or not all(map(is_random, variables)):
        raise refuse("re_form", re_form, 'a formula of random terms such as "~ (1 | group)", or "~0" for none')
    wanted = set()
    for special in (special for node in variables for special in simple_terms(node)):
        terms = expand(Sides(None, special.formula), ())
        labels = [*([INTERCEPT] if terms.intercept else []), *map(terms.label, terms.terms)]
        effects = {_effect(special, label) for label in labels}
        if not effects.issubset(effect for each in fitted for effect in each):
            raise ArgumentError(
                f"`re_form` has the term {special.node.text[:80]}, with effects that the model lacks.",
                f"Its random terms are {listing(map(term_text, specials), quote=False)}.",
            )
        wanted |= effects
    return [[effect in wanted for effect in effects] for effects in fitted]


def _effect(special: Special | SpecialEncoder, label: str) -> tuple[frozenset[str], frozenset[str]]:
    """What identifies an effect, in whatever order an interaction is written."""
    return frozenset(node.text for node in special.variables), frozenset(label.split(":"))
