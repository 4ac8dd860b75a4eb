"""Which columns hold a prediction, and moving it between them and arrays."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import ColumnError, listing
from salsify.data.columns import require_numbers
from salsify.data.factors import Factor
from salsify.data.frames import Frame, frame_of, like, require_column
from salsify.data.labels import Level
from salsify.models.outcomes.base import Outcome
from salsify.models.outcomes.classes import ClassOutcome, chosen_classes
from salsify.models.outcomes.numbers import NumericOutcome
from salsify.models.prediction import Prediction
from salsify.scoring.observations import PREFIX, Observations, named_place, read_classes, read_numeric

# Stands for the other class's probability, where a frame has only one of the two.
COMPLEMENT = ".complement"


@frozen
class PredictionColumns:
    """`values` names the predicted number, or the probability of each class in order. `classes` names the class."""

    outcome: Outcome
    values: tuple[str, ...]
    classes: str | None = None

    @classmethod
    def of_model(cls, outcome: Outcome) -> Self:
        if outcome.levels:
            return cls(outcome, tuple(PREFIX + label for label in outcome.labels), ".pred_class")
        return cls(outcome, (".pred",))

    @property
    def levels(self) -> tuple[Level, ...]:
        return self.outcome.levels

    @property
    def event(self) -> int:
        return self.outcome.event if isinstance(self.outcome, ClassOutcome) else 0

    @property
    def present(self) -> list[str]:
        """The values that have a column in a frame."""
        return [name for name in self.values if name != COMPLEMENT]

    def read(self, data: pd.DataFrame, caller: str) -> Prediction:
        found = {
            name: require_numbers(require_column(data, name, caller=caller), role="The prediction")
            for name in self.present
        }
        columns = {name: found[name] if name in found else 1 - next(iter(found.values())) for name in self.values}
        if self.classes is None:
            return Prediction(columns)
        return Prediction(columns, self.codes(Factor.of(require_column(data, self.classes, caller=caller))))

    def codes(self, classes: Factor) -> Ints:
        if unknown := [level for level in classes.occurring() if level not in self.levels]:
            raise ColumnError(f"{self.classes!r} has {listing(unknown)}, and the classes are {listing(self.levels)}.")
        return classes.recoded(self.levels).codes

    def named(self, prediction: Prediction) -> dict[str, Any]:
        """The prediction as columns of a table."""
        columns: dict[str, Any] = {name: prediction.columns[name] for name in self.present}
        if self.classes is not None and isinstance(self.outcome, ClassOutcome):
            columns[self.classes] = Factor(chosen_classes(prediction), self.levels, self.outcome.ordered).to_pandas()
        return columns | dict(prediction.extra)


def read_numbers(data: pd.DataFrame, truth: str, estimate: str, caller: str) -> tuple[PredictionColumns, Observations]:
    return PredictionColumns(NumericOutcome(truth), (estimate,)), read_numeric(data, truth, estimate, None, caller)


def read_probabilities(
    data: pd.DataFrame, truth: str, names: Sequence[str], classes: str | None, caller: str
) -> tuple[PredictionColumns, Observations]:
    """Columns are matched to classes as metrics match them: by name if they are named for them, or else in order."""
    found = read_classes(data, truth, classes, names, None, None, caller)
    if len(found.levels) < 2:
        raise ColumnError(f"{caller}() needs two classes or more, and {truth!r} has {listing(found.levels) or 'none'}.")
    if len(names) == 1:
        ordered = [names[0] if place == found.scored_event else COMPLEMENT for place in (0, 1)]
    else:
        by_place = {named_place(name, list(found.levels)): name for name in names}
        is_named = by_place.keys() == set(range(len(names)))
        ordered = [by_place[place] for place in range(len(names))] if is_named else list(names)
    is_ordered = Factor.of(data[classes or truth].iloc[:0]).ordered
    return PredictionColumns(ClassOutcome(truth, found.levels, found.event, is_ordered), tuple(ordered), classes), found


def stacked(prediction: Prediction) -> Floats:
    return np.array(list(prediction.columns.values()), dtype=np.float64)


def beside(observations: Observations, prediction: Prediction) -> Observations:
    """The same rows' outcomes, with another prediction."""
    if not observations.levels:
        return evolve(observations, estimate=stacked(prediction)[0])
    return evolve(observations, estimate=chosen_classes(prediction), probabilities=stacked(prediction))


def with_columns(original: Frame, columns: Mapping[str, Any]) -> Frame:
    """The user's frame with some columns replaced or added, and its others left exactly as they are."""
    if isinstance(original, pd.DataFrame):
        return original.assign(**columns)
    new = nw.from_native(like(original, frame_of(columns)), eager_only=True)
    return nw.from_native(original, eager_only=True).with_columns(*map(new.get_column, new.columns)).to_native()
