"""The model frame: a formula's variables, evaluated on the training rows."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from attrs import frozen

from salsify.core.arrays import Mask
from salsify.data.table import Data
from salsify.formula.evaluator import Evaluator
from salsify.formula.memory import Memory
from salsify.formula.scope import Scope
from salsify.formula.syntax import check_ordinary
from salsify.formula.terms import Terms
from salsify.formula.values import Value, is_clean, missing_rows, named_parts


@frozen(eq=False)
class ModelFrame:
    """Each variable's value on every row, the columns that it read, and what evaluating them taught."""

    terms: Terms
    n_rows: int
    values: tuple[Value, ...]
    columns: tuple[tuple[str, ...], ...]
    memory: Memory

    @classmethod
    def evaluate(cls, terms: Terms, data: Data, scope: Scope) -> Self:
        evaluator = Evaluator(data, Memory(), scope)
        values, columns = [], []
        for node in terms.variables:
            check_ordinary(node)
            values.append(evaluator.variable(node))
            columns.append(tuple(dict.fromkeys(evaluator.columns_read)))
            evaluator.columns_read.clear()
        return cls(terms, len(data), tuple(values), tuple(columns), evaluator.memory)

    def missing(self) -> dict[str, Mask]:
        """The missing rows of each variable that has any."""
        pairs = zip(self.terms.variables, self.values, strict=True)
        parts = (named_parts(value, node.text) for node, value in pairs if not is_clean(value))
        masks = {text: missing_rows(value) for part in parts for text, value in part.items()}
        return {text: mask for text, mask in masks.items() if mask.any()}


def any_of(masks: Iterable[Mask]) -> Mask | None:
    """The rows that any mask marks, or None if there is no mask."""
    marked = None
    for mask in masks:
        marked = mask if marked is None else np.logical_or(marked, mask)
    return marked
