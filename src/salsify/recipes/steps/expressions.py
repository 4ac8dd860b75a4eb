"""Steps that run an expression, in R or in Python."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias, Unpack

import numpy as np
import pandas as pd
from attrs import field, frozen

from salsify.core.arguments import refuse
from salsify.core.callbacks import call_users, in_order_of
from salsify.core.errors import DataError, FormulaError
from salsify.data.factors import Factor
from salsify.data.frames import as_column
from salsify.data.table import Stored, Table
from salsify.formula.evaluator import Evaluator
from salsify.formula.memory import Memory
from salsify.formula.nodes import Node
from salsify.formula.parser import parse_expression
from salsify.formula.scope import Scope
from salsify.formula.values import Matrix, as_vector, to_python
from salsify.recipes.step import StepOptions, step_with
from salsify.recipes.trained import Resampled, TableStep, report, tidy_frame
from salsify.recipes.training import Training

Code: TypeAlias = str | float | Callable[[pd.DataFrame], Any]


@frozen(eq=False)
class Expression:
    """R code with what it learnt in training, a function of the frame, or a constant."""

    code: Code
    memory: Memory = field(factory=Memory)
    inputs: tuple[str, ...] = ()

    def __call__(self, table: Table, scope: Scope | None = None) -> Stored:
        """With a scope, it trains."""
        if not isinstance(self.code, str):
            return _per_row(self._called(self.code, table) if callable(self.code) else self.code, len(table), self.text)
        value = Evaluator(table, self.memory, scope).expression(parse_expression(self.code))
        value = as_vector(value) if isinstance(value, Matrix) and len(value.values) == 1 else value
        if isinstance(value, Matrix):
            raise FormulaError(f"{self.text} has {len(value.values)} columns, and must have one.")
        if isinstance(value, np.ndarray | Factor) and len(value) == len(table):
            return value
        column = to_python(value)
        return _per_row(column.iloc[0] if len(column) == 1 else column, len(table), self.text)

    def can_run(self, table: Table, making: str) -> bool:
        """What a function reads is unknown. It runs if the column that it replaces, or all it saw, is there."""
        if not callable(self.code):
            return all(name in table for name in self.memory.columns)
        return making in table or all(name in table for name in self.inputs if name in table.excused)

    def _called(self, function: Callable[[pd.DataFrame], Any], table: Table) -> Any:
        """The function sees the user's index, and a Series that it returns is matched to the rows by that."""
        numbered = pd.RangeIndex(len(table))
        # Labels that repeat cannot tell where reordered rows belong. Then it runs again, on numbered rows.
        for labels in (table.index, numbered)[: 1 if table.index.is_unique else 2]:
            frame = table.to_pandas(labels)
            result = call_users(function, frame, argument=self.text, gets="the frame that earlier steps left")
            result = in_order_of(labels, result)
            if not isinstance(result, pd.Series) or result.index.equals(labels) or result.index.equals(numbered):
                return result
        raise DataError(
            f"{self.text} returned {len(result):,} values whose index does not match the {len(table):,} rows.",
            "Keep the frame's index, or return an array in the rows' order.",
        )

    @property
    def text(self) -> str:
        return getattr(self.code, "__name__", "function") if callable(self.code) else str(self.code)


def _per_row(values: Any, n_rows: int, text: str) -> "pd.Series[Any]":
    column = pd.Series([values]).repeat(n_rows) if pd.api.types.is_scalar(values) else as_column(values, argument=text)
    if len(column) != n_rows:
        raise DataError(f"{text} has {len(column):,} values, and the data has {n_rows:,} rows.")
    return column


def parsed_code(terms: tuple[Any, ...], args: Mapping[str, Any]) -> Iterator[Node]:
    for code in (*terms, *args.values()):
        if isinstance(code, str):
            yield parse_expression(code)
        elif not callable(code) and not pd.api.types.is_scalar(code):
            raise refuse("an expression", code, "R code in a string, a function of the frame, or one value")


@frozen(eq=False)
class Mutated(TableStep):
    expressions: Mapping[str, Expression]

    def apply(self, table: Table) -> Table:
        for name, expression in self.expressions.items():
            # An outcome is not made where new data lacks what it is made of.
            if name not in table.excused or expression.can_run(table, name):
                table = table.replaced({name: expression(table)})
        return table

    def tidy(self, type: str | None = None) -> pd.DataFrame:
        return tidy_frame(report(((name, each.text) for name, each in self.expressions.items()), "value"), type)


@step_with(expressions=parsed_code)
def step_mutate(training: Training, /, **columns: Code) -> Mutated:
    """Add or replace columns, each from an expression that sees those before it.

    Args:
        columns: For each name, R code such as `"log(hp / wt)"`, a function of the frame, or a number. In R code,
            summaries such as `mean(x)` are those of the training rows. A function runs afresh on every frame, and a
            Series that it returns is matched to the rows by its index.
    """
    table, expressions = training.table, {}
    for name, code in columns.items():
        expressions[name] = Expression(code, Memory(), tuple(training.schema) if callable(code) else ())
        table = table.replaced({name: expressions[name](table, training.scope)})
    return Mutated(expressions)


def filtered(table: Table, conditions: Sequence[Expression], scope: Scope | None = None) -> Table:
    keep = np.ones(len(table), dtype=bool)
    for condition in conditions:
        result = table.replaced({"": condition(table, scope)})
        if result.kind("") not in ("logical", "empty"):
            raise DataError(f"The condition {condition.text} is not TRUE or FALSE.", "Make it a comparison.")
        keep &= result.numbers("") == 1
    return table.rows(np.flatnonzero(keep))


@step_with(skip=True, expressions=parsed_code)
def step_filter(training: Training, *terms: Code, **_: Unpack[StepOptions]) -> Resampled:
    """Keep the rows for which every condition is true. By default only training rows are filtered.

    Args:
        terms: R code such as `"cyl > 4 & wt < 4"`, or functions of the frame.
    """
    conditions = [Expression(code) for code in terms]
    filtered(training.table, conditions, training.scope)
    return Resampled(filtered, {"conditions": conditions}, [condition.text for condition in conditions])
