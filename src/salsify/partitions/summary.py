"""What the passes so far have learnt of a Dask DataFrame: its representative rows, and the values of statistics."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.core.arrays import Floats, Ints
from salsify.data.frames import Frame
from salsify.formula.evaluator import Evaluator
from salsify.formula.memory import Memory
from salsify.formula.nodes import Node, names_in
from salsify.formula.scope import Scope
from salsify.formula.values import as_numbers
from salsify.partitions.passes import one_pass, stacked

T = TypeVar("T")


@frozen(eq=False)
class PartitionSummary:
    """With the representatives put first, an expression has on a partition the values that it has on the whole."""

    scope: Scope
    representatives: pd.DataFrame | None = None

    @property
    def n_rows(self) -> int:
        return 0 if self.representatives is None else len(self.representatives)

    def before(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows if self.representatives is None else stacked([self.representatives[list(rows.columns)], rows])

    def evaluator(self, rows: pd.DataFrame) -> Evaluator:
        return Evaluator(rows, Memory(), self.scope)

    def new_among(self, rows: pd.DataFrame, picks: Iterable[Ints]) -> pd.DataFrame:
        """The picked rows of a frame that `before` made, less those that are representatives already."""
        places = np.unique(np.concatenate([np.arange(0), *picks]))
        return rows.take(places[places >= self.n_rows])

    def joined_by(self, rows: pd.DataFrame) -> Self:
        return evolve(self, representatives=self.before(rows))

    def settling(self, text: str, learnt: Any) -> Self:
        return evolve(self, scope=evolve(self.scope, settled={**self.scope.settled, text: learnt}))


def with_representatives(
    data: Frame, summary: PartitionSummary, pick: Callable[[pd.DataFrame], Iterable[Ints]]
) -> PartitionSummary:
    """Add the rows that `pick` finds in all the partitions, in one pass."""

    def share(rows: pd.DataFrame, _: int = 0) -> pd.DataFrame:
        rows = summary.before(rows)
        return summary.new_among(rows, pick(rows) if len(rows) else ())

    return summary.joined_by(one_pass(data, share, lambda shares: share(stacked(shares))))


@frozen(eq=False)
class PartitionedNumbers:
    """The columns of numbers that some expressions have, over all the partitions. A pass reads only what they name."""

    data: Frame
    summary: PartitionSummary
    nodes: tuple[Node, ...]

    def reduce(self, share: Callable[[list[Floats]], T], merge: Callable[[Sequence[T]], T]) -> T:
        summary, nodes = self.summary, self.nodes
        named = {name for node in nodes for name in names_in(node)}

        def of_partition(rows: pd.DataFrame, _: int) -> T:
            evaluator = summary.evaluator(summary.before(rows))
            tables = [np.atleast_2d(as_numbers(evaluator.expression(node))) for node in nodes]
            return share([column[summary.n_rows :] for table in tables for column in table])

        return one_pass(self.data[[name for name in self.data.columns if name in named]], of_partition, merge)
