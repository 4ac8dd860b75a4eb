"""Fitting a tailor to a model's predictions, and keeping its rows apart from the model's."""

from functools import cached_property, partial

import pandas as pd
from attrs import evolve, field, frozen

from salsify.adjustments.columns import PredictionColumns
from salsify.adjustments.kinds import Adjustment
from salsify.adjustments.tailor import Tailor, TailorFit
from salsify.core.errors import ColumnError, listing, warn
from salsify.data.table import Table
from salsify.models.fits.predictor import Assessment
from salsify.models.inputs.new_rows import NewRows
from salsify.models.prediction import Options, Prediction
from salsify.models.spec import ModelFit
from salsify.scoring.observations import Observations

# So many rows are enough to tell that two frames overlap.
ROWS_COMPARED = 200


def predictors_of(rows: NewRows) -> Table:
    """What a custom adjustment may read. The outcome is not among them."""
    table = rows.data if isinstance(rows.data, Table) else Table.of(rows.data)
    return table.without(table.stored.keys() - {*rows.encoder.predictor_columns})


@frozen(eq=False, slots=False)
class ModelPredictions:
    """A model's predictions of some rows. They are made once, however many tailors learn from them or adjust them."""

    model: ModelFit
    rows: NewRows
    options: Options = field(factory=dict)
    _trained: dict[str, Adjustment] = field(init=False, factory=dict)

    @cached_property
    def _own(self) -> Assessment:
        return self.model.assess(self.rows, self.options)

    def _observe(self, prediction: Prediction) -> Observations:
        observations = self.model.outcome.observations(prediction, self.rows, self.options)
        return evolve(observations, weights=self._own.observations.weights)

    def assess(self, tailor: TailorFit | None) -> Assessment:
        if tailor is None:
            return self._own
        prediction = tailor.adjust(self._own.prediction, partial(predictors_of, self.rows))
        return Assessment(prediction, self._observe(prediction))

    def train(self, tailor: TailorFit) -> TailorFit:
        return tailor.trained(self._own.prediction, partial(predictors_of, self.rows), self._observe, self._trained)


def fit_tailor(tailor: Tailor | None, model: ModelFit, learn_from: ModelPredictions | None) -> TailorFit | None:
    """`learn_from` is None for a tailor that has nothing to learn."""
    if tailor is None:
        return None
    settled = tailor.settled(PredictionColumns.of_model(model.outcome))
    return settled if learn_from is None else learn_from.train(settled)


def require_outcome(rows: NewRows, argument: str) -> NewRows:
    if not rows.has_outcome:
        found = f"`{argument}` lacks the outcome, {listing(rows.encoder.outcome_columns)}."
        raise ColumnError(found, "Give rows whose outcome is known.")
    return rows


def warn_of_shared_rows(training: pd.DataFrame, calibration: pd.DataFrame, argument: str) -> None:
    """A row counts as shared if both its label and its values are. Some rows can match so by chance, but not most."""
    names = [name for name in training.columns if name in calibration.columns]
    fewer, more = sorted((training, calibration), key=len)
    sample = fewer.iloc[:: len(fewer) // ROWS_COMPARED + 1]
    others = set(map(repr, more.loc[more.index.isin(sample.index), names].itertuples(name=None)))
    if 2 * sum(repr(row) in others for row in sample[names].itertuples(name=None)) > len(sample):
        warn(
            f"`{argument}` has rows that the model was fitted to, so its errors there are too small. "
            "Use other rows, such as those of initial_validation_split().validation()."
        )
