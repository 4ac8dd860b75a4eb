"""Evaluating R expressions on a frame: first on the training rows, and then the same way on new ones."""

import math
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from salsify.core.arrays import Mask, has_nan
from salsify.core.callbacks import in_order_of
from salsify.core.errors import ColumnError, FormulaError, NewLevelWarning, counted, listing, warn
from salsify.data.columns import Column
from salsify.data.factors import Factor
from salsify.data.frames import as_column, missing_column_fix
from salsify.data.table import Coded, Data, Table
from salsify.formula import operators
from salsify.formula.functions.bases import Spline
from salsify.formula.functions.contrasts import KINDS
from salsify.formula.memory import ColumnType, Levels, Memory
from salsify.formula.nodes import Call, Chain, ColumnRun, Group, Literal, Name, Node, Unary
from salsify.formula.registry import FUNCTIONS, Function
from salsify.formula.runs import read_run
from salsify.formula.scope import Scope
from salsify.formula.syntax import flat_arguments, literal_value, unknown_function, with_cbind_names
from salsify.formula.values import (
    Matrix,
    RunColumns,
    Unusable,
    Value,
    as_factor,
    as_vector,
    from_python,
    missing_rows,
    text_of,
    to_python,
)

_BUILT_IN = {"pi": math.pi, "T": True, "F": False} | {f"contr.{kind}": kind for kind in KINDS}
_NUMERIC = ColumnType("numeric")


class Evaluator:
    """Evaluates expressions on one frame. With a scope it trains, and fills the memory. With none it replays it."""

    def __init__(self, data: Data, memory: Memory, scope: Scope | None = None) -> None:
        self.data = data
        self.memory = memory
        self.training = scope is not None
        self.scope = scope or Scope()
        self.n_rows = len(data)
        self.columns_read: list[str] = []
        self._columns: dict[str, Value] = {}
        self._fixing = False
        self._undefined: dict[str, Mask] = {}
        self._names = data.stored if isinstance(data, Table) else data.columns

    def variable(self, node: Node) -> Value:
        """An expression that has a value for each row."""
        value = self.expression(node)
        if len(value) != self.n_rows:
            raise FormulaError(
                f"{node.text[:80]} has {counted(len(value), 'value')}, and the data has {counted(self.n_rows, 'row')}.",
                "Use a column of the data, or a variable with one value for each row.",
            )
        return value

    def expression(self, node: Node) -> Value:
        with np.errstate(all="ignore"):
            value = self._value(node)
        while self._undefined:
            text, rows = self._undefined.popitem()
            # An ifelse() around it may have put other values in those rows.
            if len(value) == len(rows) and (count := int((rows & missing_rows(value)).sum())):
                warn(f"{text[:120]} is not a number in {counted(count, 'row')}, so the result is missing there.")
        return value

    def _noting_undefined(self, node: Node, result: Value, inputs: list[Value]) -> Value:
        """Keep the new rows in which arithmetic makes NaN of values that are there, as a log of a negative does."""
        if not self.training and isinstance(result, np.ndarray) and has_nan(result):
            rows = np.isnan(result) & ~reduce(np.logical_or, map(missing_rows, inputs))
            self._undefined[node.text] = rows | self._undefined.get(node.text, False)
        return result

    def _value(self, node: Node, *, fixed: bool = False) -> Value:
        value = self._fixed(node) if fixed else self._optional(node)
        if value is None:
            raise FormulaError(f"{node.text[:80]} has no value.", "Use a column of the data, or a number.")
        return value

    def _optional(self, node: Node) -> Value | None:
        """An expression's value, which is None for NULL."""
        try:
            value = self._compute(node)
        except Unusable as error:
            raise FormulaError(f"{node.text[:120]} cannot be computed: {error.found}.", error.fix) from None
        if not isinstance(value, Factor) or self._fixing or not isinstance(node, Call | Chain):
            return value
        return self._with_training_levels(node.text, value)

    def _compute(self, node: Node) -> Value | None:
        match node:
            case Name():
                return self._name(node)
            case ColumnRun():
                return self._run(node)
            case Literal():
                return literal_value(node)
            case Group(inner):
                return self._optional(inner)
            case Unary(operator, operand):
                return operators.unary(operator, self._value(operand))
            case Chain():
                value = self._value(node.first)
                for operator, right in node.rest:
                    operands = [value, self._value(right, fixed=operator == "%in%")]
                    value = self._noting_undefined(node, operators.binary(value, operator, operands[1]), operands)
                return value
            case Call() if node.function in FUNCTIONS:
                return self._listed_call(node, FUNCTIONS[node.function])
        return self._callers_call(node)

    def _fixed(self, node: Node) -> Value | None:
        """A value that is settled in training, such as a mean or a list of knots. New data need not supply it."""
        if self._fixing:
            return self._optional(node)
        if self.training:
            n_read, self._fixing = len(self.columns_read), True
            self.memory.fixed[node.text] = self._optional(node)
            self._fixing = False
            del self.columns_read[n_read:]
        return self.memory.fixed[node.text]

    def _with_training_levels(self, text: str, factor: Factor) -> Factor:
        if self.training:
            self.memory.levels[text] = Levels(factor.levels, factor.ordered)
            return factor
        return self.memory.levels[text].impose(factor, text) if text in self.memory.levels else factor

    def _name(self, node: Name) -> Value | None:
        name = node.name
        if name in (self._names if self.training else self.memory.columns):
            self._require(name)
            return self._column(node)
        if not self.training:
            return self.memory.fixed[node.text]
        if name not in self.scope.values and name not in _BUILT_IN:
            raise ColumnError(
                f"The formula names {name!r}, which is neither a column of the data nor one of your variables.",
                self._unknown_name_fix(name),
            )
        found: Any = self.scope.values.get(name, _BUILT_IN.get(name))
        shape = (len(found),) if isinstance(found, list | tuple | range) else getattr(found, "shape", ())
        if shape == (self.n_rows,) and not self._fixing:
            return self._column(node, as_column(in_order_of(self.data.index, found), argument=name).rename(name))
        value = None if found is None else from_python(found, name)
        if self._fixing:
            # Only the summary around it is kept, since this may have a value for each training row.
            return value
        if isinstance(value, Matrix) and len(value) == self.n_rows:
            self.memory.columns[name] = _NUMERIC
            self.columns_read.append(name)
        else:
            self.memory.fixed[node.text] = value
        return value

    def _require(self, name: str) -> None:
        if name not in self._names:
            raise ColumnError(f"The new data lacks the column {name!r}.", missing_column_fix(name, self.data))

    def _run(self, node: ColumnRun) -> RunColumns:
        """New data may store the columns in any way, and they are then read one at a time."""
        self.columns_read += node.names
        if (run := read_run(node, self.data)) is not None:
            return run
        for name in node.names:
            self._require(name)
        return RunColumns(np.array([as_vector(_NUMERIC.read(self.data[name])) for name in node.names]), node.labels)

    def _unknown_name_fix(self, name: str) -> str:
        if name in ("True", "False", "None"):
            return "R writes TRUE, FALSE and NULL."
        if name == ".":
            return "The dot stands for the other columns only among the terms, not inside a call."
        return missing_column_fix(name, self.data)

    def _column(self, node: Name, outside: Column | None = None) -> Value:
        name = node.name
        self.columns_read.append(name)
        if name not in self._columns:
            value = self._read(name, outside)
            self._columns[name] = self._with_training_levels(node.text, value) if isinstance(value, Factor) else value
        return self._columns[name]

    def _read(self, name: str, outside: Column | None) -> Value:
        stored = self.data.get(name) if isinstance(self.data, Table) and outside is None else None
        if isinstance(stored, np.ndarray | Coded) and self.memory.columns.setdefault(name, _NUMERIC) == _NUMERIC:
            return stored
        column = self.data[name] if outside is None else outside
        if not self.training:
            return self.memory.columns[name].read(column)
        self.memory.columns[name], value = ColumnType.of(column)
        # A recipe has made text a factor already, and it is still text to the checks that text gets.
        return stored if isinstance(stored, Factor) else value

    def _listed_call(self, node: Call, function: Function) -> Value | None:
        if function.kind == "constant" and not self._fixing:
            return self._fixed(node)
        matched = function.match(flat_arguments(node))
        values = [self._argument(function, parameter, argument) for parameter, _, argument in matched]
        rows: list[Any] = [
            v for (parameter, _, _), v in zip(matched, values, strict=True) if parameter in function.rows
        ]
        if function.kind == "learner" and not self.training:
            return self._replayed(node, matched[0][2], rows)
        dots = [value for (_, keyword, _), value in zip(matched, values, strict=True) if keyword is None]
        named = {
            keyword: value
            for (_, keyword, _), value in zip(matched, values, strict=True)
            if keyword and (value is not None or function.takes_null(keyword))
        }
        settled = self.scope.settled
        result: Any = settled[node.text] if node.text in settled else function.call(*dots, **named)
        if function.kind == "learner":
            self.memory.learnt[node.text] = result
            result = result.apply(*rows)
        elif node.function != "case_when" and rows:
            self._noting_undefined(node, result, rows)
        return with_cbind_names(result, node, dots) if node.function == "cbind" else result

    def _argument(self, function: Function, parameter: str, node: Node) -> Value | None:
        if parameter in function.rows:
            return self._value(node)
        if parameter == "contr" and isinstance(node, Name) and node.name in KINDS:
            return text_of([node.name])
        declared = function.signature.parameters[parameter]
        return self._value(node, fixed=True) if declared.default is declared.empty else self._fixed(node)

    def _replayed(self, node: Call, source: Node, rows: list[Value]) -> Value:
        learnt = self.memory.learnt[node.text]
        if isinstance(learnt, Spline):
            learnt.check_range(rows[0], source.text)
        value = learnt.apply(*rows)
        if len(rows) == 1 and not isinstance(value, Matrix):
            lost = missing_rows(value) & ~missing_rows(rows[0])
            if lost.any():
                uncovered = as_factor(rows[0]).rows(lost).occurring()
                warn(
                    f"{source.text} is {listing(uncovered, last='or')} in {counted(int(lost.sum()), 'row')}, which "
                    f"{node.text} did not cover in training. Their predictions are missing.",
                    NewLevelWarning,
                )
        return value

    def _callers_call(self, node: Call) -> Value | None:
        if not self.training and node.text in self.memory.fixed:
            return self.memory.fixed[node.text]
        function = (self.scope.functions if self.training else self.memory.functions).get(node.function)
        if function is None:
            raise unknown_function(node)
        n_read = len(self.columns_read)
        arguments = [(name, self._python_argument(argument)) for name, argument in node.arguments]
        try:
            result = function(
                *(value for name, value in arguments if name is None),
                **{name.replace(".", "_"): value for name, value in arguments if name is not None},
            )
        except Exception as error:
            raise FormulaError(f"Your function failed in {node.text[:120]}: {error!r}") from error
        is_by_row = len(self.columns_read) > n_read and getattr(result, "shape", ())[:1] == (self.n_rows,)
        value = from_python(in_order_of(pd.RangeIndex(self.n_rows), result) if is_by_row else result, node.text)
        if self.training and not self._fixing:
            # A summary of a column is kept, like mean(x).
            if len(value) != self.n_rows or len(self.columns_read) == n_read:
                self.memory.fixed[node.text] = value
                del self.columns_read[n_read:]
            else:
                self.memory.functions[node.function] = function
        return value

    def _python_argument(self, node: Node) -> Any:
        """A Series for what comes from columns, and a plain scalar or list for a constant."""
        n_read = len(self.columns_read)
        value = self._optional(node)
        if value is None or isinstance(value, Matrix) or len(self.columns_read) > n_read:
            return None if value is None else to_python(value)
        items = [int(item) if isinstance(item, float) and item.is_integer() else item for item in to_python(value)]
        return items[0] if len(items) == 1 else items
