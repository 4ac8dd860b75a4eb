"""What the effects need to know of the columns that go into a recipe."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

from salsify.effects.columns import ColumnSummary, made_factors
from salsify.effects.view import Inputs
from salsify.formula.nodes import name_text
from salsify.formula.parser import parse_expression
from salsify.models.fits.inputs import has_rows, training_rows
from salsify.models.spec import ModelFit
from salsify.recipes.prepared import PreparedRecipe
from salsify.recipes.steps.expressions import Mutated


def recipe_inputs(
    names: Sequence[str], recipe: PreparedRecipe, model: ModelFit, saved: Mapping[str, ColumnSummary] | None
) -> Inputs:
    """A number is a factor if a step or the model's own formula makes it one."""
    factors = set(model.inputs().factors)
    for each in recipe.steps:
        if each.step.name == "step_num2factor":
            factors.update(each.trained.tidy()["terms"])
        elif isinstance(each.trained, Mutated):
            codes = [expression.code for expression in each.trained.expressions.values()]
            factors |= made_factors(parse_expression(code) for code in codes if isinstance(code, str))
    free_text = {name for name, source in recipe.sources.items() if source.type.kind == "nominal" and not source.levels}
    if saved is not None:
        # A grid can leave text that is only removed as missing, so it needs none of the values that were not saved.
        saved = {name: ColumnSummary(name, "empty") for name in free_text & recipe.ignored_columns()} | dict(saved)
    read_rows = partial(training_rows, model, after_recipe=False) if has_rows(model) else None
    return Inputs(
        tuple(names), frozenset(factors), None, read_rows, saved, frozenset(free_text), _baked_outcome(recipe)
    )


def _baked_outcome(recipe: PreparedRecipe) -> str | None:
    """The outcome inside a call for each step that changed it. A log or a square root is written as R's function."""
    text = None
    for step, name in ((each.step, each.outcomes[0]) for each in recipe.steps if each.outcomes):
        text = text or name_text(name)
        if step.name == "step_log" and not step.args.get("signed"):
            offset, base = step.args.get("offset", 0), step.args.get("base", math.e)
            text = f"log({text}{f' + {offset}' if offset else ''}{'' if base == math.e else f', {base}'})"
        else:
            text = f"{'sqrt' if step.name == 'step_sqrt' else name_text(step.name)}({text})"
    return text
