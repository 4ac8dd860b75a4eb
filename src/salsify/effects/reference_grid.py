"""The reference grid of emmeans: every combination of the predictors' levels, averaged to the cells asked for."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from attrs import frozen

from salsify.core.arguments import check_choice, refuse
from salsify.core.arrays import Floats, Ints
from salsify.core.errors import ArgumentError
from salsify.data.factors import Factor, as_level
from salsify.effects.averages import NARROW_STEP, Averager, EffectRows, check_gradient_size
from salsify.effects.columns import ColumnSummary
from salsify.effects.estimates import Averaging, Estimates
from salsify.effects.grids import check_grid_size, crossed, values_of
from salsify.effects.model import LinearModel
from salsify.effects.view import FittedView

WEIGHTS = ("equal", "proportional", "outer", "cells", "flat")
_SMALLER_GRID = "Hold some factors at one level with `at`, or use avg_predictions(), which averages the data's rows."


@frozen(eq=False)
class ReferenceGrid:
    """`levels` has each predictor's values in the grid, and `cells` names those that are not averaged over."""

    view: FittedView
    model: LinearModel
    levels: Mapping[str, Any]
    cells: Sequence[str]
    weights: str

    @classmethod
    def of(
        cls, view: FittedView, model: LinearModel, cells: Sequence[str], at: Mapping[str, Any] | None, weights: str
    ) -> Self:
        """A factor has its levels, as has a number with only two. Any other number is at its mean."""
        check_choice("weights", weights, WEIGHTS)
        if not isinstance(at, Mapping | None):
            raise refuse("at", at, 'a dict of values by column, such as {"x": [1, 2]}')
        for name in (*cells, *(at or {})):
            if view.column(name).name not in view.with_effects:
                raise ArgumentError(f"{name} only groups the rows, and has no marginal means.", "Leave it out.")
        levels = {}
        for column in map(view.column, view.predictors):
            if at and column.name in at:
                levels[column.name] = values_of(view, column, at[column.name])
            elif column.name in view.with_effects:
                levels[column.name] = column.array(column.levels or [column.from_number(column.mean)])
            else:
                levels[column.name] = column.array([column.typical])
        return cls(view, model, levels, cells, weights)

    @property
    def averaged(self) -> list[str]:
        return [name for name, values in self.levels.items() if len(values) > 1 and name not in self.cells]

    @property
    def n_cells(self) -> int:
        return math.prod(len(self.levels[name]) for name in self.cells)

    def means(self, trend: ColumnSummary | None = None) -> Estimates:
        """The means, or their slopes in one predictor, by group and then by cell, with the first factor fastest."""
        blocks = self._blocks()
        for block in blocks:
            check_grid_size({name: len(self.levels[name]) for name in block}, _SMALLER_GRID)
        width = len(self.model.coefficients.values) * max(len(self.model.means.groups), 1)
        check_gradient_size(self.n_cells, width, "Ask for the means of fewer factors.")
        frames = [self._crossed(block) for block in blocks]
        codes = np.arange(len(frames[0])) // (len(frames[0]) // self.n_cells)
        means = self._average(frames[0], Averaging.of(codes, self._weights(blocks[0]), self.n_cells), trend)
        # A block that shares no term with the cells moves every mean alike: by its average, less its first row.
        for block, frame in zip(blocks[1:], frames[1:], strict=True):
            averaging = Averaging.of(np.zeros(len(frame), dtype=np.intp), self._weights(block), 1)
            averaging.weights[0] -= 1
            means += self._average(frame, averaging, trend)
        return means

    def _average(self, frame: pd.DataFrame, averaging: Averaging, trend: ColumnSummary | None) -> Estimates:
        width = len(frame.columns) + len(self.model.means.groups) ** 2
        averager = Averager(self.view.predicting(self.model.means), EffectRows(frame), averaging, width)
        return averager.predictions() if trend is None else averager.slopes(trend, "dydx", NARROW_STEP)

    def _blocks(self) -> list[list[str]]:
        """The factors to cross, slowest first: the cells and all that interact with them, and then each other set.

        Where the means are sums of terms, this spares crossing factors that never meet.
        """
        cells, averaged, means = list(reversed(self.cells)), self.averaged, self.model.means
        terms = self.view.inputs.terms
        if terms is None or means.function is not None or means.groups or self.weights in ("cells", "flat"):
            return [cells + averaged]
        linked = [set(cells), *({name} for name in averaged)]
        for term in terms():
            if len(meeting := [block for block in linked if block & term]) > 1:
                meeting[0].update(*meeting[1:])
                linked = [block for block in linked if block is meeting[0] or not block & term]
        blocks = [[name for name in averaged if name in block] for block in linked]
        return [cells + blocks[0], *blocks[1:]]

    def _crossed(self, block: Sequence[str]) -> pd.DataFrame:
        held = {name: values[:1] for name, values in self.levels.items() if name not in block}
        return crossed({name: self.levels[name] for name in block} | held)

    def _weights(self, block: Sequence[str]) -> Floats | None:
        """The weight of each row of a block's grid, from the counts of the training rows."""
        if self.weights == "equal":
            return None
        counted = [name for name in block if self._training_codes.get(name) is not None]
        averaged = [name for name in counted if name not in self.cells]
        if self.weights == "outer":
            counts = math.prod((self._counts([name], block) for name in averaged), start=self._counts([], block))
        else:
            counts = self._counts(averaged if self.weights == "proportional" else counted, block)
        counts = np.broadcast_to(counts, [len(self.levels[name]) for name in block]).ravel()
        return np.asarray(counts > 0 if self.weights == "flat" else counts, dtype=float)

    def _counts(self, names: Sequence[str], block: Sequence[str]) -> Floats:
        """The training rows' total weight in each combination of some factors, with an axis for each of the block."""
        rows = self.view.training(f"weights={self.weights!r}", 'Use weights="equal".')
        codes, inside = np.zeros(len(rows.frame), dtype=np.intp), np.ones(len(rows.frame), dtype=bool)
        for name, own in self._training_codes.items():
            inside &= own >= 0
            codes = codes * len(self.levels[name]) + own if name in names else codes
        in_order = [name for name in self._training_codes if name in names]
        sizes = [len(self.levels[name]) for name in in_order]
        counts = np.bincount(codes[inside], None if rows.weights is None else rows.weights[inside], math.prod(sizes))
        by_name = counts.reshape(sizes).transpose([in_order.index(name) for name in names])
        return np.asarray(by_name.reshape([len(self.levels[n]) if n in names else 1 for n in block]), dtype=float)

    @cached_property
    def _training_codes(self) -> dict[str, Ints]:
        """Each training row's place among the grid's values, for the columns whose values are all levels."""
        frame, codes = self.view.training(f"weights={self.weights!r}", 'Use weights="equal".').frame, {}
        for name in self.view.with_effects:
            values = [as_level(value) for value in self.levels[name]]
            if set(values) <= set(self.view.column(name).levels):
                codes[name] = Factor.of(frame[name]).recoded(values).codes
        return codes
