"""How any fit shows itself to the effects: as something that predicts from the user's own columns."""

from abc import ABC
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from salsify.core.arguments import check_choice
from salsify.core.arrays import Floats, Ints
from salsify.core.errors import ArgumentError
from salsify.data.frames import frame_of
from salsify.data.table import Data, Table
from salsify.effects.estimates import RowPredictions
from salsify.effects.model import LinearModel
from salsify.effects.view import FittedView, Inputs, OutcomeLabel, Predict
from salsify.models.fits.predictor import Predictor, given_options
from salsify.models.inputs.new_rows import NewRows
from salsify.models.prediction import Options, Request

Cluster: TypeAlias = str | Sequence[str] | None


class Viewed(Predictor, ABC):
    __slots__ = ()

    def inputs(self) -> Inputs:
        """What is known of the columns that a prediction reads."""
        return Inputs(self.input_columns)

    def linear_model(self, vcov: str | None, cluster: Cluster, options: Options) -> LinearModel | None:
        """The coefficients and linear predictors behind the predictions, if there are any with a covariance."""
        if vcov is not None or cluster is not None:
            raise ArgumentError("`vcov` and `cluster` are for a single regression with no penalty.", "Leave them out.")
        return None

    @property
    def adjusts_predictions(self) -> bool:
        """Whether the model's predicted values are changed afterwards, so that its covariance is not theirs."""
        return False

    def effects_view(
        self, vcov: str | None = None, cluster: Cluster = None, options: Options | None = None, caller: str = ""
    ) -> FittedView:
        """`options` are the keywords of the verb `caller` that belong to the model."""
        can = self.abilities
        also = ("new_data", "variables", "by", "type", "hypothesis", "wts", "conf_level", "vcov", "cluster")
        options = given_options(options or {}, can.options, caller, also)
        if self.adjusts_predictions:
            linear = Viewed.linear_model(self, vcov, cluster, options)
        else:
            linear = self.linear_model(vcov, cluster, options)
        return self.view_of(linear, options)

    def view_of(self, linear: LinearModel | None, options: Options) -> FittedView:
        outcome = self.abilities.outcome
        label = OutcomeLabel(outcome.name, tuple(outcome.labels))
        return FittedView(linear, partial(self._predicting, options=options), self._preprocessed, self.inputs(), label)

    def read_table(self, table: Table) -> NewRows:
        """`read_rows` for a table of the user's columns, which holds only arrays and Series."""
        return self.read_rows(frame_of(table.stored, table.positions), with_outcome=False)

    def _preprocessed(self, table: Table) -> tuple[Data, Ints | None]:
        rows = self.read_table(table)
        return rows.data, rows.places

    def _predicting(self, type: str | None, options: Options) -> Predict:
        """Predictions of a type, or for a Bayesian model each draw of them. Of two classes, the second is kept."""
        can = self.abilities
        types = [name for name in can.types if name not in ("class", "draws") and not name.endswith("_int")]
        known = {"response": types[0]} | {"link" if name == "raw" else name: name for name in types}
        check_choice("type", type or "response", known)
        chosen = known[type or "response"]
        request = Request("draws" if can.is_random and chosen == types[0] else chosen, options=options)

        def predict(table: Table) -> RowPredictions:
            rows = self.read_table(table)
            columns = self.predict_rows(rows, request).columns
            groups = _groups(columns, request.type, can.outcome.labels)
            values: Floats = np.full((len(columns), len(table)), np.nan)
            values[:, slice(None) if rows.places is None else rows.places] = list(columns.values())
            values = values.reshape(len(columns) // max(len(groups), 1), max(len(groups), 1), len(table))
            if chosen == "prob" and len(groups) == 2:
                return RowPredictions(values[:, 1:], ())
            return RowPredictions(values, groups)

        return predict


def _groups(columns: Mapping[str, object], type: str, classes: Sequence[str]) -> tuple[str, ...]:
    """What tells apart the columns of one prediction, such as the times of `.pred_survival_365`."""
    if type in ("draws", "prob"):
        return tuple(classes)
    prefix = f".pred_{'link' if type == 'raw' else type}_"
    return tuple(name.removeprefix(prefix) for name in columns) if len(columns) > 1 else ()
