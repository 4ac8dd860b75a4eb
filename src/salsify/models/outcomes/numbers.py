"""A numeric outcome: the mode "regression"."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import DataError, FormulaError, counted, listing
from salsify.data.factors import Factor
from salsify.formula.values import Value, as_numbers, as_vector
from salsify.models.inputs.new_rows import NewRows
from salsify.models.outcomes.base import Outcome, Response
from salsify.models.prediction import Options, Prediction
from salsify.scoring.numeric import rmse, rsq
from salsify.scoring.observations import Observations
from salsify.scoring.sets import FOR_NUMBERS
from salsify.survival.functions import is_surv


@frozen
class NumericOutcome(Outcome):
    mode = "regression"
    prediction_types = ("numeric",)
    default_metrics = FOR_NUMBERS.metrics
    tuning_metrics = (rmse, rsq)

    @classmethod
    def read(cls, value: Value, name: str, rows: Ints | None, model: str) -> Response:
        if isinstance(value, Factor):
            raise DataError(
                f"{model}() needs a numeric outcome, and {name} holds text or categories, "
                f"such as {listing(sorted(value.labels, key=lambda label: label[:1].isdigit())[:3])}.",
                "For classes use a classification model. If these are numbers, convert them with pd.to_numeric().",
            )
        columns = outcome_columns(value, rows)
        if len(columns) > 1:
            raise DataError(
                f"{model}() takes one outcome, and {name} has {len(columns)} columns.", "Fit a model to each."
            )
        return Response(NumericOutcome(name), columns[0])

    def observed_columns(self, rows: NewRows) -> dict[str, Any]:
        return {rows.outcome_name: as_vector(rows.observed)}

    def residual_columns(self, predicted: Mapping[str, Any], rows: NewRows, options: Options) -> dict[str, Any]:
        return {".resid": as_vector(rows.observed) - predicted[".pred"]}

    @classmethod
    def held_out_residuals(cls, predicted: pd.DataFrame, observed: pd.DataFrame) -> dict[str, Any]:
        return {".resid": observed.iloc[:, 0] - predicted[".pred"]}

    def observations(self, prediction: Prediction, rows: NewRows, options: Options) -> Observations:
        return Observations(as_vector(rows.observed), prediction.columns[".pred"])


def outcome_columns(value: Value, rows: Ints | None) -> Floats:
    """A numeric left side, with a row for each of its columns."""
    if is_surv(value):
        raise FormulaError(
            "The outcome is a censored time, which this model or mode cannot fit.",
            'Use proportional_hazards() or survival_reg(), or mode="censored regression" on boost_tree() or a network.',
        )
    columns = np.atleast_2d(as_numbers(value))
    return columns if rows is None else columns[:, rows]


def check_not_negative(values: Floats, name: str) -> None:
    if negative := int((values < 0).sum()):
        raise DataError(
            f"The outcome {name} is negative in {counted(negative, 'row')}.", "Counts must be zero or more."
        )
