"""From a request such as "~ a | b" to marginal means or trends."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve

from salsify.core.arguments import check_choice
from salsify.core.errors import ArgumentError, FormulaError, listing, warn
from salsify.effects.back_transforms import BackTransform
from salsify.effects.grids import crossed, listed_names, split_at_bar
from salsify.effects.means import MarginalMeans
from salsify.effects.model import LinearModel
from salsify.effects.reference_grid import ReferenceGrid
from salsify.effects.view import FittedView, warning_once
from salsify.formula.nodes import Call, Chain, Name, Node, names_in, walk
from salsify.formula.parser import parse_expression, parse_formula


def marginal_means(
    view: FittedView,
    model: LinearModel,
    specs: str | Sequence[str],
    at: Mapping[str, Any] | None,
    weights: str,
    type: str = "link",
    trend: str | None = None,
) -> MarginalMeans:
    """The means of the cells of `specs`, or their slopes in the predictor `trend`."""
    check_choice("type", type, ("link", "response"))
    factors, by = _read_specs(specs)
    groups, left = model.means.groups, parse_expression(view.outcome.name)
    outcome = left.name if isinstance(left, Name) else left.text
    cells = [name for name in (*factors, *by) if not (groups and name == outcome)]
    sloped = None if trend is None else view.column(trend)
    if sloped is not None and (sloped.is_factor or sloped.kind != "numeric"):
        raise ArgumentError(f"{trend} is not a number in the model, so it has no slope.", "Use emmeans() and pairs().")
    grid = ReferenceGrid.of(view, model, cells, at, weights)
    with warning_once():
        estimates = grid.means(sloped)
    assert estimates.gradient is not None

    # The last axis of both is the first factor, and the last of `both` is the mean and then its gradient.
    sizes = [max(len(groups), 1), *(len(grid.levels[name]) for name in reversed(cells))]
    both = np.column_stack([estimates.values, np.nan_to_num(estimates.gradient)]).reshape(*sizes, -1)
    slowest_first, averaged = [*reversed(by), *reversed(factors)], grid.averaged
    if len(cells) < len(slowest_first):
        both = np.moveaxis(both, 0, slowest_first.index(outcome))
    else:
        both, averaged = both.mean(axis=0), [*averaged, outcome] if groups else averaged
    levels = {outcome: pd.Categorical(groups, categories=groups)} | dict(grid.levels)
    labels = crossed({name: levels[name] for name in slowest_first})[[*factors, *by]]
    if not factors:
        labels.insert(0, "1", "overall")
    n_families = int(np.prod([len(levels[name]) for name in by]))
    both = both.reshape(n_families, len(labels) // n_families, -1)

    notes = _notes(view, set(cells), averaged)
    coefficients = model.coefficients if model.means_df is None else evolve(model.coefficients, df=model.means_df)
    means = MarginalMeans(labels, tuple(by), coefficients, both[..., 0], both[..., 1:], notes=notes)
    if trend is not None:
        return evolve(means, name=f"{trend}.trend")
    scale = _back_transform(parse_expression(view.inputs.baked_outcome or view.outcome.name), model, type)
    is_response = type == "response" and scale is not None
    name = model.response if is_response or (groups and scale is None) else "estimate"
    left = parse_expression(view.outcome.name)
    outcome = names_in(left)[0] if is_response and len(names_in(left)) == 1 else view.outcome.name
    return evolve(means, name=name, scale=scale, on_response=is_response, outcome=outcome)


def _notes(view: FittedView, cells: set[str], averaged: Sequence[str]) -> tuple[str, ...]:
    notes = [f"Results are averaged over the levels of: {', '.join(averaged)}"] if averaged else []
    terms = view.inputs.terms() if view.inputs.terms and cells else ()
    if any(cells <= term and term.intersection(averaged) and not term & view.groups for term in terms):
        notes.append("Results may be misleading due to involvement in interactions")
    return tuple(notes)


def _back_transform(outcome: Node, model: LinearModel, type: str) -> BackTransform | None:
    if model.link != "identity":
        return BackTransform(model.link, model.link)
    scale = BackTransform.of_outcome(outcome)
    is_transformed = isinstance(outcome, Call | Chain) and model.response == "response"
    if type == "response" and scale is None and is_transformed and len(names_in(outcome)) == 1:
        warn(f"{outcome.text} cannot be undone, so the means are on its scale. Logs and square roots can be.")
    return scale


def _read_specs(specs: str | Sequence[str]) -> tuple[list[str], list[str]]:
    """The factors whose means are compared, and those after the bar, which make the groups."""
    if not (isinstance(specs, str) and "~" in specs):
        return listed_names("specs", specs), []
    sides = parse_formula(specs)
    if sides.left is not None:
        raise FormulaError(f"{specs[:80]!r} has a left side.", "Leave it out, and call pairs() or contrast() after.")
    if calls := [node for node in walk(sides.right) if isinstance(node, Call)]:
        fix = f"Name the column itself, as in ~ {' * '.join(node.text for node in map(Name, names_in(calls[0])))}."
        raise FormulaError(f"Marginal means are for columns, and {calls[0].text[:80]} is not one.", fix)
    compared, by = split_at_bar(sides.right)
    factors = names_in(compared)
    if twice := [name for name in factors if name in by]:
        raise FormulaError(f"{listing(twice, quote=False)} is on both sides of the |.", "Keep it on one.")
    return factors, by
