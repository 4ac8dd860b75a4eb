"""A binomial outcome whose rows each stand for several trials. Its classes are 0 and 1."""

from typing import Any

import numpy as np
from attrs import frozen

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import DataError, listing
from salsify.data.factors import Factor
from salsify.data.weights import read_weights
from salsify.formula.values import Dates, Matrix, Value, as_numbers, as_vector
from salsify.models.inputs.new_rows import NewRows
from salsify.models.outcomes.base import Response
from salsify.models.outcomes.classes import ClassOutcome, check_classes, chosen_classes
from salsify.models.outcomes.numbers import NumericOutcome, check_not_negative, outcome_columns
from salsify.models.prediction import Options, Prediction
from salsify.scoring.observations import Observations


@frozen
class CountOutcome(ClassOutcome):
    """`cbind(successes, failures)`."""

    def counts(self, rows: NewRows) -> Floats:
        """The successes of every row, and then the failures."""
        return as_numbers(rows.observed)

    def observed_columns(self, rows: NewRows) -> dict[str, Any]:
        return dict(zip((".successes", ".failures"), self.counts(rows), strict=True))

    def observations(self, prediction: Prediction, rows: NewRows, options: Options) -> Observations:
        """Each row is scored twice: as a success and as a failure, weighted by how many of each it had."""
        truth, estimate = np.repeat([1, 0], len(rows.data)), np.tile(chosen_classes(prediction), 2)
        probabilities, event = np.tile(np.stack(list(prediction.columns.values())), 2), self.event_of(options)
        return Observations(truth, estimate, probabilities, self.counts(rows).ravel(), self.levels, event, event)


@frozen
class ShareOutcome(CountOutcome):
    """The share of successes, with the number of trials as the case weight."""

    scored_with_weights = True

    def counts(self, rows: NewRows) -> Floats:
        shares, trials = as_vector(rows.observed), read_weights(rows.data, rows.case_weights, caller="metrics")
        return np.stack([shares, 1 - shares]) * (1 if trials is None else trials)

    def observed_columns(self, rows: NewRows) -> dict[str, Any]:
        return {rows.outcome_name: as_vector(rows.observed)}


def read_successes(value: Value, name: str, rows: Ints | None, model: str, *, weighted: bool) -> Response:
    """Two classes, shares of successes with case weights, or `cbind(successes, failures)`."""
    if isinstance(value, Matrix) and len(value.values) == 2:
        successes, failures = counts = outcome_columns(value, rows)
        check_not_negative(counts.min(axis=0), name)
        trials = successes + failures
        return _shares(CountOutcome(name, (0, 1), 1), successes / np.where(trials > 0, trials, 1), trials, model)
    if weighted and not isinstance(value, Factor | Dates):
        shares = NumericOutcome.read(value, name, rows, model).values
        if 0 <= shares.min() <= shares.max() <= 1 and np.any(shares % 1 > 0):
            return _shares(ShareOutcome(name, (0, 1), 1), shares, None, model)
    response = ClassOutcome.read(value, name, rows, model)
    if len(levels := response.outcome.levels) > 2:
        raise DataError(
            f"{model}() takes two classes, and the outcome {name} has {len(levels)}: {listing(levels)}.",
            "Use multinom_reg(), or reduce the outcome to two classes.",
        )
    return response


def _shares(outcome: CountOutcome, shares: Floats, trials: Floats | None, model: str) -> Response:
    tried = shares if trials is None else shares[trials > 0]
    check_classes(tuple(level for level in (0, 1) if np.any(tried != 1 - level)), outcome.name, model)
    return Response(outcome, shares, trials)
