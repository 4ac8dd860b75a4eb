"""Keeping documents out of a trained recipe.

Text becomes a factor, and a factor's levels are saved. So after training, the levels that nothing needs are dropped.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Self

from attrs import evolve, frozen

from salsify.data.factors import Factor
from salsify.formula.memory import Levels
from salsify.formula.nodes import Call, walk
from salsify.formula.parser import parse_expression
from salsify.recipes.step import Step
from salsify.recipes.steps.expressions import Expression, Mutated, filtered
from salsify.recipes.steps.levels import relevelled
from salsify.recipes.steps.products import products
from salsify.recipes.trained import Combined, OnFrames, Replaced, Resampled, TableStep
from salsify.recipes.training import Training

# Text with more levels than this, most of them in one row, is names or identifiers.
FEW_LEVELS = 20
# Text whose levels have this many words on average is prose.
WORDS_IN_PROSE = 5
_READING_CODES = {"as.numeric", "as.double", "as.integer", "levels", "relevel", "ordered", "as.ordered"}


def tokenized_by_name(steps: Iterable[Step]) -> set[str]:
    """The columns that `step_tokenize` names. They need never become factors, which would mean sorting them."""
    return {term for step in steps if step.type == "tokenize" for term in step.terms if isinstance(term, str)}


@frozen
class FactorUse:
    """Of the factors before a step, those that it selected, and those whose levels look like categories."""

    selected: frozenset[str]
    categories: frozenset[str]

    @classmethod
    def of(cls, training: Training) -> Self:
        factors = {name: column for name, column in training.table.stored.items() if isinstance(column, Factor)}
        categories = frozenset(name for name, factor in factors.items() if _has_categories(factor))
        return cls(frozenset(training.selected & factors.keys()), categories)


def _has_categories(factor: Factor) -> bool:
    if factor.ordered:
        return True
    if len(factor.levels) > max(FEW_LEVELS, len(factor) / 2):
        return False
    sample = factor.levels[:FEW_LEVELS]
    return sum(len(str(level).split()) for level in sample) < WORDS_IN_PROSE * len(sample)


def without_free_text(
    steps: Sequence[Step], trained_steps: Sequence[TableStep], uses: Sequence[FactorUse], baked: Iterable[str]
) -> tuple[set[str], list[TableStep]]:
    """The original columns whose levels are needed, and the trained steps without the levels that are not.

    It works back from the `baked` factors. What the user's own code does with a column is unknown, so the levels of
    one that it can read are needed if they look like categories.
    """
    needed, lean = set(baked), []
    for step, trained, use in reversed(list(zip(steps, trained_steps, uses, strict=True))):
        needed = {trained.origin(name) or name for name in needed}
        if isinstance(trained, Mutated):
            trained = _lean_expressions(trained, needed, use)
        elif isinstance(trained, Resampled) and trained.function is filtered:
            needed.update(*(_levels_read(condition, use) for condition in trained.parameters["conditions"]))
        elif isinstance(trained, Combined) and trained.function is products:
            needed.update(trained.parameters["factors"])
        elif isinstance(trained, OnFrames):
            needed |= use.categories
        elif step.uses_levels:
            needed |= use.selected
        elif isinstance(trained, Replaced) and trained.function is relevelled:
            trained = _lean_levels(trained, needed)
        lean.append(trained)
    return needed, lean[::-1]


def _reads_codes(expression: Expression) -> bool:
    nodes = walk(parse_expression(expression.code)) if isinstance(expression.code, str) else ()
    return any(isinstance(node, Call) and node.function in _READING_CODES for node in nodes)


def _levels_read(expression: Expression, use: FactorUse) -> Collection[str]:
    if callable(expression.code):
        return use.categories
    return expression.memory.columns if _reads_codes(expression) else use.categories & expression.memory.columns.keys()


def _lean_expressions(trained: Mutated, needed: set[str], use: FactorUse) -> Mutated:
    """R code keeps the levels of the text that it makes, as in `paste(title, body)`. This adds to `needed`."""
    expressions = dict(trained.expressions)
    for name, expression in reversed(list(expressions.items())):
        if name not in needed and not _reads_codes(expression):
            levels = {text: own if own.ordered else Levels((), False) for text, own in expression.memory.levels.items()}
            expressions[name] = evolve(expression, memory=evolve(expression.memory, levels=levels))
        needed.update(_levels_read(expression, use))
    return Mutated(expressions)


def _lean_levels(trained: Replaced, needed: Collection[str]) -> Replaced:
    """A step such as `step_unknown` needs only the level that it fills gaps with."""
    parameters = {
        name: own if name in needed else {**own, "levels": [own["missing"]] if "missing" in own else []}
        for name, own in trained.parameters.items()
    }
    return evolve(trained, parameters=parameters)
