"""Setting a model's predictions beside the outcome, ready for metrics."""

from collections.abc import Mapping, Sequence

import numpy as np

from salsify.core.arguments import refuse
from salsify.core.arrays import Floats, Ints
from salsify.core.errors import ArgumentError, DataError, NewLevelWarning, listing, warn
from salsify.data.factors import MISSING
from salsify.data.table import Data
from salsify.data.weights import read_weights
from salsify.formula.values import Value, as_factor, as_numbers, as_vector
from salsify.models.outcomes import Outcome
from salsify.scoring.metric import Metric
from salsify.scoring.observations import Observations
from salsify.scoring.sets import MetricSet


def most_likely(probabilities: Sequence[Floats]) -> Ints:
    """Each row's likeliest class. As in parsnip, a tie between two classes goes to the second."""
    first = probabilities[0]
    codes = (probabilities[1] >= first).astype(np.intp) if len(probabilities) == 2 else np.argmax(probabilities, axis=0)
    codes[np.isnan(first)] = MISSING
    return codes


class Decided(dict[str, Floats]):
    """Columns of probabilities, from a model that chooses each row's class by a rule of its own."""

    def __init__(self, probabilities: Mapping[str, Floats], codes: Ints) -> None:
        super().__init__(probabilities)
        self.codes = codes


def chosen_classes(probabilities: Mapping[str, Floats]) -> Ints:
    columns = list(probabilities.values())
    if isinstance(probabilities, Decided):
        return np.where(np.isnan(columns[0]), MISSING, probabilities.codes)
    return most_likely(columns)


def as_metrics(metrics: MetricSet | Metric, *, numeric: bool) -> tuple[Metric, ...]:
    """The user's metrics, which must suit what the model predicts."""
    if not isinstance(metrics, MetricSet | Metric):
        raise refuse("metrics", metrics, "a metric or a metric_set()")
    chosen = metrics if isinstance(metrics, MetricSet) else MetricSet((metrics,))
    if chosen.is_numeric != numeric:
        raise ArgumentError(
            f"The model predicts {'numbers' if numeric else 'classes'}, which "
            f"{listing(metric.name for metric in chosen.metrics)} cannot score.",
            f"Use metrics such as {'rmse' if numeric else 'accuracy'}.",
        )
    return chosen.metrics


def observations_of(
    outcome: Outcome, observed: Value, predicted: Mapping[str, Floats], data: Data, case_weights: str | None
) -> Observations:
    """Case weights shape the fit and not its scores, except where they are the trials behind a share."""
    if outcome.form == "numbers":
        return Observations(as_vector(observed), predicted[".pred"])
    estimate = chosen_classes(predicted)
    probabilities, weights, levels = np.stack(list(predicted.values())), None, outcome.levels
    if outcome.form == "classes":
        classes = as_factor(observed)
        unknown = [level for level in classes.occurring() if level not in levels]
        found = (
            f"The outcome {outcome.name} has {listing(unknown)} in the new data, and the model knows {listing(levels)}."
        )
        if len(unknown) == len(classes.occurring()) > 1:
            raise DataError(found, "Give the outcome the values that it had in training.")
        if unknown:
            warn(f"{found} Those rows count as wrongly predicted.", NewLevelWarning)
            levels, probabilities = (
                (*levels, *unknown),
                np.vstack([probabilities, *[0 * probabilities[0]] * len(unknown)]),
            )
        truth = classes.recoded(levels).codes
    else:
        # Each row stands for its successes and its failures.
        counts = np.atleast_2d(as_numbers(observed))
        if outcome.form == "shares":
            trials = read_weights(data, case_weights, caller="metrics")
            counts = np.concatenate([counts, 1 - counts]) * (1 if trials is None else trials)
        truth, probabilities, weights = np.repeat([1, 0], len(data)), np.tile(probabilities, 2), counts.ravel()
        estimate = np.tile(estimate, 2)
    return Observations(truth, estimate, probabilities, weights, levels, outcome.event, outcome.event)
