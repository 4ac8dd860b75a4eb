"""An outcome of classes: the mode "classification"."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.core.arguments import check_choice
from salsify.core.arrays import Floats, Ints
from salsify.core.errors import ArgumentError, DataError, NewLevelWarning, listing, warn
from salsify.data.factors import MISSING, Factor
from salsify.data.labels import Level, level_text
from salsify.formula.values import Dates, Logical, Text, Value, as_factor, as_vector
from salsify.models.inputs.new_rows import NewRows
from salsify.models.outcomes.base import Outcome, Response
from salsify.models.outcomes.numbers import NumericOutcome
from salsify.models.prediction import Options, Predict, Prediction, Request
from salsify.scoring.classes import accuracy
from salsify.scoring.metric import Metric
from salsify.scoring.observations import Observations
from salsify.scoring.probabilities import brier_class, roc_auc
from salsify.scoring.sets import FOR_PROBABILITIES

MAX_CLASSES = 1_000


@frozen
class ClassOutcome(Outcome):
    """`event` is the place of the class that metrics take for the event: 1 or True if there is one, or the first."""

    mode = "classification"
    prediction_types = ("class", "prob")
    options = ("event_level",)
    default_metrics = FOR_PROBABILITIES.metrics
    tuning_metrics = (roc_auc, accuracy, brier_class)

    levels: tuple[Level, ...]
    event: int = 0
    ordered: bool = False

    @classmethod
    def read(cls, value: Value, name: str, rows: Ints | None, model: str) -> Response:
        if isinstance(value, Factor | Logical):
            found = (as_factor(value) if rows is None else as_factor(value).rows(rows)).without_unused()
        else:
            found = _whole_numbers(value, name, rows, model)
        check_classes(found.levels, name, model)
        is_declared = isinstance(value, Factor) and not isinstance(value, Text)
        event = int(not is_declared and found.levels == (0, 1))
        return Response(ClassOutcome(name, found.levels, event, found.ordered), found.codes.astype(np.float64))

    @classmethod
    def check_options(cls, options: Options, metrics: tuple[Metric, ...]) -> None:
        if "event_level" in options:
            check_choice("event_level", options["event_level"], ("first", "second"))
            if not metrics:
                raise ArgumentError("`event_level` is for metrics, and changes no prediction.", "Leave it out.")

    def predict(self, predict: Predict, request: Request) -> Mapping[str, Any]:
        if request.type == "class":
            return self._class_column(predict(evolve(request, type="prob")))
        return predict(request).columns

    def predict_for_scoring(self, predict: Predict, options: Options) -> Prediction:
        return predict(Request("prob", options=options))

    def predicted_columns(self, prediction: Prediction) -> dict[str, Any]:
        return self._class_column(prediction) | prediction.columns

    def _class_column(self, prediction: Prediction) -> dict[str, Any]:
        return {".pred_class": Factor(chosen_classes(prediction), self.levels, self.ordered).to_pandas()}

    def observed_columns(self, rows: NewRows) -> dict[str, Any]:
        if self.event:
            # Booleans and 0/1 stay plain, so that metrics still take True or 1 for the event.
            return {rows.outcome_name: as_vector(rows.observed)}
        classes = evolve(as_factor(rows.observed).without_unused().led_by(self.levels), ordered=self.ordered)
        return {rows.outcome_name: classes.to_pandas()}

    def event_of(self, options: Options) -> int:
        return int(options["event_level"] == "second") if "event_level" in options else self.event

    def observations(self, prediction: Prediction, rows: NewRows, options: Options) -> Observations:
        """Case weights shape the fit, and not its scores."""
        observed, probabilities = as_factor(rows.observed), np.stack(list(prediction.columns.values()))
        if unknown := self._unknown_classes(observed):
            probabilities = np.vstack([probabilities, np.zeros((len(unknown), 1)) * probabilities[0]])
        levels, event = (*self.levels, *unknown), self.event_of(options)
        truth = observed.recoded(levels).codes
        return Observations(truth, chosen_classes(prediction), probabilities, None, levels, event, event)

    def _unknown_classes(self, observed: Factor) -> list[Level]:
        occurring = observed.occurring()
        if unknown := [level for level in occurring if level not in self.levels]:
            found = (
                f"The outcome {self.name} has {listing(unknown)} in the new data, "
                f"and the model knows {listing(self.levels)}."
            )
            if len(unknown) == len(occurring) > 1:
                raise DataError(found, "Give the outcome the values that it had in training.")
            warn(f"{found} Those rows count as wrongly predicted.", NewLevelWarning)
        return unknown

    @classmethod
    def averaged(cls, predicted: pd.DataFrame, groups: Ints) -> pd.DataFrame:
        """A row keeps the class that all its resamples gave. Otherwise it gets the likeliest by the means."""
        classes, means = predicted[".pred_class"].cat, predicted.drop(columns=".pred_class").groupby(groups).mean()
        probabilities = means[[f".pred_{level_text(level)}" for level in classes.categories.tolist()]].to_numpy()
        given = classes.codes.where(classes.codes != MISSING).groupby(groups)
        codes = given.min().mask(given.min() < given.max(), probabilities.argmax(axis=1)).fillna(MISSING).astype(int)
        chosen = pd.Categorical.from_codes(codes, classes.categories, ordered=classes.ordered)
        return pd.concat([pd.DataFrame({".pred_class": chosen}), means], axis=1)


def class_columns(outcome: Outcome, rows: Floats, prefix: str = ".pred_") -> dict[str, Floats]:
    return {prefix + label: row for label, row in zip(outcome.labels, rows, strict=True)}


def chosen_classes(prediction: Prediction) -> Ints:
    """The model's own choice, or else the likeliest. As in parsnip, a tie between two classes goes to the second."""
    first, *others = probabilities = list(prediction.columns.values())
    codes = prediction.classes
    if codes is None:
        codes = (others[0] >= first).astype(np.intp) if len(others) == 1 else np.argmax(probabilities, axis=0)
    return np.where(np.isnan(first), MISSING, codes)


def _whole_numbers(value: Value, name: str, rows: Ints | None, model: str) -> Factor:
    numbers = NumericOutcome.read(value, name, rows, model).values
    if isinstance(value, Dates) or np.any(numbers != np.rint(numbers)):
        raise DataError(
            f"{model}() needs classes, and the outcome {name} holds "
            f"{'dates' if isinstance(value, Dates) else 'fractions'}.",
            "For a numeric outcome use a regression model. In logistic_reg(), proportions need their numbers of "
            "trials as case_weights.",
        )
    is_binary = (numbers.min(), numbers.max()) == (0, 1)
    return Factor(numbers.astype(np.intp), (0, 1)) if is_binary else Factor.of(numbers)


def check_classes(levels: tuple[Level, ...], name: str, model: str) -> None:
    if len(levels) < 2:
        raise DataError(
            f"The outcome {name} has only one class, {listing(levels)}, in the rows that are used.",
            f"{model}() needs rows of at least two classes.",
        )
    if len(levels) > MAX_CLASSES:
        raise DataError(
            f"The outcome {name} has {len(levels):,} classes, past the limit of {MAX_CLASSES:,}.",
            "For a numeric outcome use a regression model.",
        )
    if "class" in levels:
        raise DataError(
            f"The outcome {name} has a level 'class', whose probability would have the name of .pred_class.",
            "Rename that level.",
        )
