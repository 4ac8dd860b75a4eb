"""The rows that an effect is taken over, and the averages of their predictions and slopes."""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import ArgumentError
from salsify.core.quiet import quietly
from salsify.data.factors import Factor
from salsify.data.table import Data
from salsify.effects.changes import Setting, with_column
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
# Near zero the step shrinks with the value, so that a log stays defined, but by no more than this.
LEAST_SHRINKAGE = 1e-3


@frozen(eq=False)
class Rows:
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
    rows: Rows
    averaging: Averaging
    width: int

    def _total(self, of_chunk: Callable[[pd.DataFrame, Averaging], Estimates]) -> Estimates:
        runs = chunks(len(self.rows), self.width)
        return reduce(operator.add, (of_chunk(self.rows.take(run), self.averaging.rows(run)) for run in runs))

    def predictions(self, setting: Setting | None = None) -> Estimates:
        def of_chunk(frame: pd.DataFrame, averaging: Averaging) -> Estimates:
            return self.predict(frame if setting is None else setting.apply(frame)).averaged(averaging)

        return self._total(of_chunk)

    def slopes(self, column: ColumnSummary, slope: str, step: float) -> Estimates:
        """The average derivative, or with an e in the name of `slope` the elasticity in that variable."""

        def of_chunk(frame: pd.DataFrame, averaging: Averaging) -> Estimates:
            x = column.to_numbers(frame[column.name])
            half = step * _scale_of_steps(x, column.sd) / 2
            # A step past the end of a spline is not the user's doing, and needs no warning.
            with quietly():
                high, low = (self.predict(with_column(frame, column.name, side)) for side in (x + half, x - half))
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


def _scale_of_steps(x: Floats, sd: float) -> Floats:
    spread = sd if sd > 0 else 1.0
    return np.where(x == 0, spread, np.clip(np.abs(x), LEAST_SHRINKAGE * spread, spread))
