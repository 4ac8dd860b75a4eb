"""What the effects need to know of the columns that go into a recipe."""

from collections.abc import Mapping, Sequence
from functools import partial

from salsify.effects.columns import ColumnSummary, made_factors
from salsify.effects.view import Inputs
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
    read_rows = partial(training_rows, model, after_recipe=False) if has_rows(model) else None
    return Inputs(tuple(names), frozenset(factors), None, read_rows, saved, frozenset(free_text))
