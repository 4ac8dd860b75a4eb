"""A number whose quantiles are predicted: the mode "quantile regression"."""

from typing import Any

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats, Ints
from salsify.formula.values import Value, as_vector
from salsify.models.inputs.new_rows import NewRows
from salsify.models.outcomes.base import Outcome, Response
from salsify.models.outcomes.numbers import NumericOutcome
from salsify.models.prediction import Options, Prediction
from salsify.quantile.metrics import QuantileObservations, pinball_loss
from salsify.quantile.problem import MODE, PREFIX
from salsify.scoring.wide import side_by_side


@frozen
class QuantileOutcome(Outcome):
    mode = MODE
    prediction_types = ("quantile",)
    default_metrics = (pinball_loss,)
    tuning_metrics = (pinball_loss,)

    quantile_levels: tuple[float, ...]

    @classmethod
    def read(cls, value: Value, name: str, rows: Ints | None, model: str, levels: tuple[float, ...] = ()) -> Response:
        return evolve(NumericOutcome.read(value, name, rows, model), outcome=cls(name, levels))

    def named(self, quantiles: Floats, prefix: str = PREFIX) -> dict[str, Floats]:
        """A column for each level. Quantiles that cross stay as they are."""
        return side_by_side(prefix, np.array(self.quantile_levels), quantiles)

    def observed_columns(self, rows: NewRows) -> dict[str, Any]:
        return {rows.outcome_name: as_vector(rows.observed)}

    def observations(self, prediction: Prediction, rows: NewRows, options: Options) -> QuantileObservations:
        quantiles, levels = np.array(list(prediction.columns.values())), np.array(self.quantile_levels)
        return QuantileObservations(as_vector(rows.observed), quantiles, quantile_levels=levels)
