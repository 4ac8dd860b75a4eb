"""The rows that an effect is taken over, and the averages of their predictions and slopes."""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import ArgumentError
from salsify.core.quiet import quietly
from salsify.data.factors import Factor
from salsify.data.table import Data, Table
from salsify.effects.changes import Setting
from salsify.effects.columns import ColumnSummary
from salsify.effects.estimates import Averaging, Estimates
from salsify.effects.model import LinearModel
from salsify.effects.view import Predict
from salsify.inference.hypotheses import partial_derivatives

# Rows are predicted in chunks of about this many numbers, within these bounds on the rows.
CHUNK_NUMBERS = 2**23
CHUNK_ROWS = (64, 2**17)
MAX_GRADIENT_CELLS = 200_000_000
# A slope is a central difference across this share of the column's spread. A model with no linear predictors may
# compute in single precision, or be a step function, and gets a wider one.
NARROW_STEP = 1e-4
WIDE_STEP = 1e-2
# Near zero a step shrinks with the value, so that a log stays defined. Rounding sets a floor: this times `step²`.
SHORTEST_STEP = 0.1


@frozen(eq=False)
class EffectRows:
    """The rows of a frame, once for each row of a grid whose values replace their own."""

    frame: pd.DataFrame
    grid: pd.DataFrame | None = None

    def __len__(self) -> int:
        return len(self.frame) * (1 if self.grid is None else len(self.grid))

    def take(self, rows: slice, names: Sequence[str] | None = None) -> pd.DataFrame:
        """Some rows, with all the columns or those named."""
        frame = self.frame if names is None else self.frame[[name for name in names if name in self.frame.columns]]
        if self.grid is None:
            return frame.iloc[rows]
        settings, places = np.divmod(np.arange(*rows.indices(len(self))), max(len(frame), 1))
        frame = frame.take(places)
        for name in self.grid.columns:
            if names is None or name in names:
                frame = with_column(frame, name, self.grid[name].array.take(settings))
        return frame

    def table(self, rows: slice) -> Table:
        """Some rows as a table, whose columns are far quicker to read and to replace than a frame's."""
        frame = self.take(rows).reset_index(drop=True)
        stored = {str(name): own.to_numpy() if own.dtype == np.float64 else own for name, own in frame.items()}
        return Table(stored, pd.RangeIndex(len(frame)))


def with_column(frame: pd.DataFrame, name: str, values: Any) -> pd.DataFrame:
    changed = frame.copy(deep=False)
    changed[name] = values
    return changed


def chunks(n_rows: int, width: int) -> Iterator[slice]:
    """Runs of rows, where each row makes `width` numbers."""
    step = int(np.clip(CHUNK_NUMBERS // max(width, 1), *CHUNK_ROWS))
    return (slice(start, min(start + step, n_rows)) for start in range(0, max(n_rows, 1), step))


def grouped(keys: pd.DataFrame) -> tuple[Ints, pd.DataFrame]:
    """A code for each row's combination of values, and the combinations that occur, sorted. Missing values are last."""
    codes, firsts = np.zeros(len(keys), dtype=np.intp), np.zeros(1, dtype=np.intp)
    for _, column in keys.items():
        factor = Factor.of(column)
        n_codes = len(factor.levels) + 1
        _, firsts, codes = np.unique(codes * n_codes + factor.codes % n_codes, return_index=True, return_inverse=True)
    return codes, keys.take(firsts).reset_index(drop=True) if len(keys.columns) else pd.DataFrame(index=[0])


def check_gradient_size(n_quantities: int, width: int, fix: str) -> None:
    if (count := n_quantities * width) > MAX_GRADIENT_CELLS:
        raise ArgumentError(
            f"The {n_quantities:,} estimates need {count:,} numbers at once, past the limit of {MAX_GRADIENT_CELLS:,}.",
            fix,
        )


@frozen(eq=False)
class Averager:
    """Averages over some rows. `width` is how many numbers a row's prediction makes on the way."""

    predict: Predict
    rows: EffectRows
    averaging: Averaging
    width: int

    @cached_property
    def _whole(self) -> Table:
        return self.rows.table(slice(None))

    def _total(self, of_chunk: Callable[[Table, Averaging], Estimates]) -> Estimates:
        if len(runs := list(chunks(len(self.rows), self.width))) == 1:
            return of_chunk(self._whole, self.averaging)
        return reduce(operator.add, (of_chunk(self.rows.table(run), self.averaging.rows(run)) for run in runs))

    def predictions(self, setting: Setting | None = None) -> Estimates:
        def of_chunk(table: Table, averaging: Averaging) -> Estimates:
            return self.predict(table if setting is None else setting.apply(table)).averaged(averaging)

        return self._total(of_chunk)

    def slopes(self, column: ColumnSummary, slope: str, step: float) -> Estimates:
        """The average derivative, or with an e in the name of `slope` the elasticity in that variable."""

        def of_chunk(table: Table, averaging: Averaging) -> Estimates:
            x = table.numbers(column.name)
            half = _steps(x, column.sd, step) / 2
            # A step past the end of a spline is not the user's doing, and needs no warning.
            with quietly():
                high, low = (self.predict(table.replaced({column.name: side})) for side in (x + half, x - half))
                per_step = (x if slope.endswith("ex") else 1) / ((x + half) - (x - half))

                def of_row(above: Any, below: Any) -> Any:
                    return (above - below) * per_step / ((above + below) / 2 if slope.startswith("ey") else 1)

                in_high, in_low = per_step, -per_step
                if slope.startswith("ey"):
                    in_high, in_low = partial_derivatives(of_row, high.values[0], low.values[0])
                values = averaging.sums(of_row(high.values, low.values))
                above, below = high.gradient(averaging, in_high), low.gradient(averaging, in_low)
            return Estimates(values, None if above is None or below is None else above + below)

        return self._total(of_chunk)


def link_std_errors(model: LinearModel, data: Data) -> Floats:
    """The standard error of each row's linear predictor."""
    coefficients, errors = model.coefficients, []
    (predictor,) = model.scales["link"].predictors(data)
    for run in chunks(len(data), len(coefficients.values)):
        rows = np.zeros((run.stop - run.start, len(coefficients.values)))
        rows[:, predictor.places] = predictor.design.rows(run).dense()
        errors.append(coefficients.std_errors(rows))
    return np.concatenate(errors)


def _steps(x: Floats, sd: float, step: float) -> Floats:
    spread = sd if sd > 0 else 1.0
    return step * np.where(x == 0, spread, np.clip(np.abs(x), SHORTEST_STEP * step * spread, spread))
