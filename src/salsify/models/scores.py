"""Setting a model's predictions beside the outcome, ready for metrics."""

from collections.abc import Mapping, Sequence

import numpy as np

from salsify.core.arguments import refuse
from salsify.core.arrays import Floats, Ints
from salsify.core.errors import ArgumentError, DataError, listing
from salsify.core.factors import MISSING
from salsify.core.table import Data
from salsify.core.weights import read_weights
from salsify.formula.values import Value, as_factor, as_numbers, as_vector
from salsify.models.outcomes import Outcome
from salsify.scoring.metric import Metric
from salsify.scoring.observations import Observations
from salsify.scoring.sets import FOR_NUMBERS, FOR_PROBABILITIES, MetricSet


def most_likely(probabilities: Sequence[Floats]) -> Ints:
    """Each row's likeliest class. As in parsnip, a tie between two classes goes to the second."""
    first = probabilities[0]
    codes = (probabilities[1] >= first).astype(np.intp) if len(probabilities) == 2 else np.argmax(probabilities, axis=0)
    codes[np.isnan(first)] = MISSING
    return codes


def choose_metrics(metrics: MetricSet | Metric | None, outcome: Outcome) -> Sequence[Metric]:
    is_numeric = outcome.form == "numbers"
    if metrics is None:
        return (FOR_NUMBERS if is_numeric else FOR_PROBABILITIES).metrics
    if not isinstance(metrics, MetricSet | Metric):
        raise refuse("metrics", metrics, "a metric or a metric_set()")
    chosen = metrics if isinstance(metrics, MetricSet) else MetricSet((metrics,))
    if chosen.is_numeric != is_numeric:
        raise ArgumentError(
            f"The model predicts {'numbers' if is_numeric else 'classes'}, which "
            f"{listing(metric.name for metric in chosen.metrics)} cannot score.",
            f"Use metrics such as {'rmse' if is_numeric else 'accuracy'}.",
        )
    return chosen.metrics


def observations_of(
    outcome: Outcome, observed: Value, predicted: Mapping[str, Floats], data: Data, case_weights: str | None
) -> Observations:
    """Case weights shape the fit and not its scores, except where they are the trials behind a share."""
    if outcome.form == "numbers":
        return Observations(as_vector(observed), predicted[".pred"])
    probabilities, weights = np.stack(list(predicted.values())), None
    if outcome.form == "classes":
        classes = as_factor(observed)
        levels = (*outcome.levels, *(level for level in classes.occurring() if level not in outcome.levels))
        if len(levels) > len(outcome.levels):
            raise DataError(
                f"The outcome {outcome.name} has {listing(levels[len(outcome.levels) :])} in the new data, and the "
                f"model knows only {listing(outcome.levels)}.",
                "Leave those rows out, or fit to data that has every class.",
            )
        truth = classes.recoded(outcome.levels).codes
    else:
        # Each row stands for its successes and its failures.
        counts = np.atleast_2d(as_numbers(observed))
        if outcome.form == "shares":
            counts = np.concatenate([counts, 1 - counts]) * read_weights(data, case_weights, caller="metrics")  # type: ignore[operator]
        truth, probabilities, weights = np.repeat([1, 0], len(data)), np.tile(probabilities, 2), counts.ravel()
    estimate = most_likely(list(probabilities))
    return Observations(truth, estimate, probabilities, weights, outcome.levels, outcome.event, outcome.event)
