"""`FittedView`: a fitted model or workflow as the effects see it, in terms of the user's own columns."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple, TypeAlias

import pandas as pd
from attrs import frozen

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import ColumnError, DataError, SalsifyError, SalsifyWarning, did_you_mean, listing, warn
from salsify.core.quiet import Caught, collecting
from salsify.data.frames import require_column
from salsify.data.table import Data, Table
from salsify.effects.columns import ColumnSummary
from salsify.effects.estimates import LinearRowPredictions, RowPredictions
from salsify.effects.model import LinearModel, Scale

Predict: TypeAlias = Callable[[Table], RowPredictions]


class TrainingFrame(NamedTuple):
    """The rows of the user's frame that the model was fitted to, and their case weights."""

    frame: pd.DataFrame
    weights: Floats | None


class OutcomeLabel(NamedTuple):
    """The left side of the formula as text, and its classes if it has any."""

    name: str
    classes: tuple[str, ...] = ()


@frozen(eq=False)
class Inputs:
    """The user's columns that a prediction reads.

    Attributes:
        names: Their names.
        factors: Those that hold numbers and are taken for factors.
        terms: Gives the columns in each term. None if any column may interact with any other.
        read_rows: Reads the training rows. None if the fit does not have them in memory.
        saved: The summaries that a loaded fit kept in place of its rows.
        free_text: Columns whose values are not levels, and so are never saved.
        baked_outcome: What a recipe made of the outcome, as an expression such as "log(y)", if it changed it.
    """

    names: tuple[str, ...]
    factors: frozenset[str] = frozenset()
    terms: Callable[[], Iterable[set[str]]] | None = None
    read_rows: Callable[[], TrainingFrame] | None = None
    saved: Mapping[str, ColumnSummary] | None = None
    free_text: frozenset[str] = frozenset()
    baked_outcome: str | None = None

    def summaries(self) -> Mapping[str, ColumnSummary] | None:
        """What a saved fit keeps of them. A fit whose frame has been spoilt in place can still be saved, with none."""
        if self.read_rows is None:
            return self.saved
        try:
            frame = self.read_rows().frame
        except SalsifyError:
            return None
        kept = [name for name in self.names if name in frame.columns and name not in self.free_text]
        return {name: ColumnSummary.of(frame[name], is_factor=name in self.factors) for name in kept}


@frozen(eq=False)
class FittedView:
    """All that the effects ask of a fit.

    Attributes:
        linear: The model's coefficients and linear predictors, if it has a covariance.
        predict: For any other model, from a `type` to the function that predicts it.
        preprocess: Applies any recipe, and gives the places of the rows that are left, or None for all.
        inputs: The columns that a prediction reads.
        outcome: What is predicted.
        groups: The inputs that only group the rows, as in a mixed model, and so have no effect of their own.
    """

    linear: LinearModel | None
    predict: Callable[[str | None], Predict]
    preprocess: Callable[[Table], tuple[Data, Ints | None]]
    inputs: Inputs
    outcome: OutcomeLabel
    groups: frozenset[str] = frozenset()

    @property
    def predictors(self) -> tuple[str, ...]:
        return self.inputs.names

    @cached_property
    def with_effects(self) -> tuple[str, ...]:
        return tuple(name for name in self.predictors if name not in self.groups)

    @property
    def predicted(self) -> str:
        """The response in words, for an axis."""
        name, classes = self.outcome
        return f"P({name} = {classes[1]})" if len(classes) == 2 else f"P({name})" if classes else name

    @cached_property
    def _rows(self) -> TrainingFrame | None:
        return None if self.inputs.read_rows is None else self.inputs.read_rows()

    def training(self, wanted: str, fix: str) -> TrainingFrame:
        if self._rows is None:
            raise DataError(f"{wanted} needs the training rows, which a loaded fit or one on Dask does not hold.", fix)
        return self._rows

    @cached_property
    def _summaries(self) -> dict[str, ColumnSummary]:
        return dict(self.inputs.saved or {})

    def column(self, name: str, stand_in: pd.DataFrame | None = None) -> ColumnSummary:
        """A predictor's summary. A fit that has neither its rows nor their summaries takes that of `stand_in`."""
        if name in self._summaries:
            return self._summaries[name]
        if name not in self.predictors:
            known = f"They are {listing(self.predictors, most=12) or 'none'}."
            fix = f"{did_you_mean(name, self.predictors)} {known}".lstrip()
            raise ColumnError(f"{name!r} is not a predictor of the model.", fix)
        if self._rows is not None or stand_in is None:
            fix = "Pass rows as new_data to avg_predictions() or its kin, or fit the model again in memory."
            stand_in = self.training(f"A grid of {name}", fix).frame
        column = require_column(stand_in, name, caller="datagrid")
        return self._summaries.setdefault(name, ColumnSummary.of(column, is_factor=name in self.inputs.factors))

    def predicting(self, scale: Scale) -> Predict:
        assert self.linear is not None
        coefficients = self.linear.coefficients

        def predict(table: Table) -> RowPredictions:
            data, kept = self.preprocess(table)
            return LinearRowPredictions.of(scale, coefficients, scale.predictors(data), kept, len(table))

        return predict


@contextmanager
def warning_once() -> Iterator[None]:
    """The same rows are predicted many times over, so pass on only the first warning of each wording."""
    with collecting() as caught:
        yield
    firsts: dict[str, Caught] = {}
    for each in caught:
        firsts.setdefault(re.sub(r"[\d,.]+", "", each.text), each)
    for text, category in firsts.values():
        warn(text, category if issubclass(category, SalsifyWarning) else SalsifyWarning)
