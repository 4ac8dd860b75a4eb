"""Teaching a formula's calls from all the partitions, the innermost first."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd

from salsify.core.arrays import Ints
from salsify.core.errors import FormulaError
from salsify.data.factors import Factor
from salsify.data.frames import Frame
from salsify.formula.functions.bases import MAX_DEGREE
from salsify.formula.nodes import Call, Chain, Group, Name, Node, Unary, names_in
from salsify.formula.registry import FUNCTIONS
from salsify.formula.scope import Scope
from salsify.formula.terms import Terms
from salsify.formula.values import Unusable, as_numbers
from salsify.partitions import representatives
from salsify.partitions.statistics import STATISTICS, StatisticCall
from salsify.partitions.summary import PartitionedNumbers, PartitionSummary, with_representatives

_SUMMARISED = {"x", "values"}


class CallPlan:
    """The calls that learn from rows, each with its arguments that hold rows, by how deeply they nest."""

    def __init__(self, terms: Terms, columns: Sequence[str], scope: Scope) -> None:
        self.columns, self.scope = set(columns), scope
        self.rounds: dict[int, dict[Call, list[Node]]] = defaultdict(dict)
        for node in terms.variables:
            self._visit(node, in_rows=True)

    def _visit(self, node: Node, *, in_rows: bool) -> tuple[bool, int]:
        """Whether the node has a value for each row, and the rounds that it takes to learn."""
        children: list[tuple[Node, bool]] = []
        match node:
            case Name(name):
                if in_rows and name not in self.columns and np.size(self.scope.values.get(name, 0)) > 1:
                    raise _inexact(f"Your variable {name!r} has many values", "Add it to the frame as a column")
                return name in self.columns, 0
            case Group(child) | Unary(_, child):
                children = [(child, True)]
            case Chain():
                children = [(node.first, True), *((child, operator != "%in%") for operator, child in node.rest)]
            case Call():
                children = _arguments(node)
        is_summary = isinstance(node, Call) and getattr(FUNCTIONS.get(node.function), "kind", "constant") == "constant"
        per_row, depth = list[Node](), 0
        for child, takes_rows in children:
            has_rows, rounds = self._visit(child, in_rows=in_rows and takes_rows and not is_summary)
            if has_rows and not takes_rows:
                raise _inexact(f"{node.text[:80]} takes all of {child.text[:60]} at once")
            if has_rows:
                per_row.append(child)
            depth = max(depth, rounds)
        if not per_row or not isinstance(node, Call):
            return bool(per_row), depth
        if node.function not in FUNCTIONS:
            raise _inexact(f"{node.text[:80]} calls a function of yours, which may look across rows")
        if (learns := FUNCTIONS[node.function].learns) == "anything":
            raise _inexact(f"{node.text[:80]} needs all the rows at once")
        if learns != "nothing":
            self.rounds[depth := depth + 1][node] = per_row
        return not is_summary, depth


def _arguments(call: Call) -> list[tuple[Node, bool]]:
    """Each argument, and whether it may hold rows."""
    if (function := FUNCTIONS.get(call.function)) is None:
        return [(node, True) for _, node in call.arguments]
    with _named_in_errors(call):
        rows = _SUMMARISED if function.kind == "constant" else function.rows
        return [(node, parameter in rows) for parameter, _, node in function.match(call.arguments)]


def _inexact(found: str, fix: str = "Work it out in Dask beforehand, with .assign() or .map_partitions()") -> Exception:
    return FormulaError(
        f"{found}, so it cannot be evaluated one partition at a time.",
        f"{fix}, or fit to a sample in memory, such as data.sample(frac=0.01).compute().",
    )


@contextmanager
def _named_in_errors(call: Call) -> Iterator[None]:
    try:
        yield
    except Unusable as error:
        raise FormulaError(f"{call.text[:120]} cannot be computed: {error.found}.", error.fix) from None


def learn_calls(data: Frame, plan: CallPlan) -> PartitionSummary:
    """With no call that learns, nothing is read."""
    summary = PartitionSummary(plan.scope)
    if not plan.rounds:
        return summary
    named = [name for calls in plan.rounds.values() for call in calls for name in names_in(call)]
    if any(dtype.kind not in "fiub" for name, dtype in data.dtypes.items() if name in named):
        summary = with_representatives(data, summary, partial(representatives.of_columns, as_factors=named))
    for _, calls in sorted(plan.rounds.items()):
        summary = with_representatives(data, summary, partial(_pick, summary, calls))
        for call, per_row in calls.items():
            if FUNCTIONS[call.function].learns in ("statistic", "basis") and summary.n_rows:
                with _named_in_errors(call), np.errstate(all="ignore"):
                    summary = summary.settling(
                        call.text, STATISTICS[call.function](_statistic_call(data, summary, call, per_row))
                    )
    return summary


def _pick(summary: PartitionSummary, calls: dict[Call, list[Node]], rows: pd.DataFrame) -> Iterator[Ints]:
    evaluator = summary.evaluator(rows)
    for call, per_row in calls.items():
        learns = FUNCTIONS[call.function].learns
        for node in per_row:
            value = evaluator.variable(node)
            if isinstance(value, Factor):
                yield representatives.of_levels(value.codes, node.text)
                continue
            yield from representatives.of_range(value)
            for column in np.atleast_2d(as_numbers(value)):
                if learns == "values":
                    yield representatives.of_levels(column, node.text)
                elif learns == "basis":
                    yield representatives.distinct(column)[: MAX_DEGREE + 2]


def _statistic_call(data: Frame, summary: PartitionSummary, call: Call, per_row: list[Node]) -> StatisticCall:
    assert summary.representatives is not None
    function, evaluator = FUNCTIONS[call.function], summary.evaluator(summary.representatives)
    given = [(keyword, node) for _, keyword, node in function.match(call.arguments) if node.text != "NULL"]
    return StatisticCall(
        function,
        [evaluator.expression(node) for keyword, node in given if keyword is None],
        {keyword: evaluator.expression(node) for keyword, node in given if keyword},
        PartitionedNumbers(data, summary, tuple(per_row)),
        [evaluator.expression(node) for keyword, node in given if keyword is None and node not in per_row],
    )
