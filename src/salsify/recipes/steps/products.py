"""Steps that multiply or divide columns."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import product
from typing import Any, Unpack

import numpy as np
import pandas as pd

from salsify.core.arguments import refuse
from salsify.core.arrays import Floats
from salsify.core.callbacks import users_name
from salsify.core.errors import ArgumentError, FormulaError
from salsify.data import selectors as by_name
from salsify.data.factors import Factor
from salsify.data.selectors import Selection
from salsify.data.table import Table
from salsify.formula.assembly import MAX_NUMBERS
from salsify.formula.evaluator import Evaluator
from salsify.formula.functions.contrasts import contrast_of
from salsify.formula.memory import Memory, on_known_levels
from salsify.formula.nodes import Call, Chain, Group, Literal, Name, Node
from salsify.formula.parser import Sides, parse_formula
from salsify.formula.scope import Scope
from salsify.formula.syntax import check_ordinary
from salsify.formula.terms import expand
from salsify.formula.values import to_python
from salsify.recipes import selectors as by_role
from salsify.recipes.names import syntactic
from salsify.recipes.step import StepOptions, step, step_with
from salsify.recipes.trained import Combined, NewColumns, TableStep, report
from salsify.recipes.training import Training

_SELECTORS = {
    **{name: getattr(by_name, name) for name in ("starts_with", "ends_with", "contains", "matches", "everything")},
    **{name: getattr(by_name, name) for name in ("all_of", "any_of")},
    **{name: function for name, function in vars(by_role).items() if name.startswith(("all_", "has_"))},
}


def ratios(table: Table, pairs: Mapping[tuple[str, str], str]) -> NewColumns:
    return ((name, table.numbers(top) / table.numbers(bottom)) for (top, bottom), name in pairs.items())


@step
def step_ratio(
    training: Training,
    *terms: Selection,
    denom: Selection,
    naming: Callable[[str, str], str] | None = None,
    keep_original_cols: bool = True,
    **_: Unpack[StepOptions],
) -> Combined:
    """Add the ratio of each selected column to each denominator, as `x_o_z`.

    Args:
        terms: The numerators.
        denom: The denominators.
        naming: Makes a ratio's name of its two columns' names.
        keep_original_cols: Whether to keep those columns too.
    """
    pairs = {
        (top, bottom): syntactic(f"{top}_o_{bottom}")
        if naming is None
        else users_name(naming, top, bottom, gets="the two columns' names")
        for bottom in training.names(denom, "numeric")
        for top in training.names(terms, "numeric")
        if top != bottom
    }
    used = [] if keep_original_cols else [name for pair in pairs for name in pair]
    return Combined(ratios, {"pairs": pairs}, used, report(pairs, "denom"))


def products(table: Table, terms: Sequence[Sequence[str]], factors: Mapping[str, Factor], sep: str) -> NewColumns:
    parts = {name: _coded(table, name, factors.get(name)) for name in {name for term in terms for name in term}}
    for term in terms:
        for chosen in product(*(parts[name].items() for name in reversed(term))):
            yield sep.join(name for name, _ in reversed(chosen)), math.prod(column for _, column in chosen)  # type: ignore[misc]


def _coded(table: Table, name: str, trained: Factor | None) -> dict[str, Floats]:
    if trained is None:
        return {f"{name}TRUE" if table.kind(name) == "logical" else name: table.numbers(name)}
    factor, columns = (
        on_known_levels(table.factor(name), trained.levels, name),
        contrast_of(trained).columns(trained.labels),
    )
    return {
        name + suffix: factor.spread(row, np.nan) for suffix, row in zip(columns.names, columns.values, strict=True)
    }


def polynomial_products(trained: TableStep, among: Collection[str]) -> list[str]:
    """If the step is `step_interact`, the factors whose polynomial contrasts are in products among these columns."""
    if not (isinstance(trained, Combined) and trained.function is products):
        return []
    ordered = [name for name, factor in trained.parameters["factors"].items() if factor.ordered]
    return [name for name in ordered if any(f"{name}.L" in column for column in among)]


def _formula(terms: tuple[Any, ...], args: Mapping[str, Any]) -> list[Node]:
    formula = terms[0] if terms else args["terms"]
    if not isinstance(formula, str) or parse_formula(formula).left is not None:
        raise refuse("terms", formula, 'a formula with no left side, such as "~ a:b"')
    return [parse_formula(formula).right]


@step_with(expressions=_formula)
def step_interact(
    training: Training, terms: str, *, sep: str = "_x_", keep_original_cols: bool = True, **_: Unpack[StepOptions]
) -> Combined:
    """Add the products of columns, as `a_x_b`.

    Args:
        terms: A formula with no left side, whose interactions are added. It may call selectors, as in
            `"~ size:starts_with('region_')"`.
        sep: What joins the names.
        keep_original_cols: Whether to keep the columns that are multiplied.
    """
    right = _with_selections(parse_formula(terms).right, training)
    expanded = expand(Sides(None, right), tuple(training.names(by_role.all_predictors())))
    for node in expanded.expressions:
        check_ordinary(node)
    names = [training.one(node.name, "A term") for node in expanded.variables if isinstance(node, Name)]
    chosen = [[names[place] for place in term] for term in expanded.terms if len(term) > 1]
    if (size := len(chosen) * len(training.table)) > MAX_NUMBERS:
        raise ArgumentError(f"Its {len(chosen):,} products make {size:,} numbers, past the limit of {MAX_NUMBERS:,}.")
    used = list(dict.fromkeys(name for term in chosen for name in term))
    factors = training.factors([name for name in used if training.table.kind(name) == "nominal"])
    parameters = {"terms": chosen, "factors": {name: f.rows(np.arange(0)) for name, f in factors.items()}, "sep": sep}
    return Combined(products, parameters, [] if keep_original_cols else used, {"terms": [":".join(t) for t in chosen]})


def _with_selections(node: Node, training: Training) -> Node:
    """The formula with each selector replaced by the sum of its columns."""
    match node:
        case Group(inner):
            return Group(_with_selections(inner, training))
        case Chain() if node.operator in ("+", "-", "*", "/", ":", "^", "%in%"):
            return Chain(
                _with_selections(node.first, training), tuple((o, _with_selections(n, training)) for o, n in node.rest)
            )
        case Call() if node.function in _SELECTORS:
            values = [(name, _plain(argument, training.scope)) for name, argument in node.arguments]
            keywords = {name.replace(".", "_"): value for name, value in values if name}
            selector = _SELECTORS[node.function](*(value for name, value in values if not name), **keywords)
            links = tuple(("+", Name(name)) for name in training.names(selector))
            return Group(Chain(Literal(None, "NULL"), links or (("+", Literal(None, "NULL")),)))
        case Name() | Literal():
            return node
    raise FormulaError(f"It multiplies columns, and {node.text[:60]} is not one.", "Make it with step_mutate() first.")


def _plain(node: Node, scope: Scope) -> Any:
    values = to_python(Evaluator(pd.DataFrame(), Memory(), scope).expression(node)).tolist()
    return values[0] if len(values) == 1 else values
