"""How held-out rows are scored: the metrics, and what the outcome needs to be told."""

from collections.abc import Collection, Mapping
from typing import Any, Self

import pandas as pd
from attrs import frozen

from salsify.core.arrays import Ints
from salsify.core.errors import DataError
from salsify.data.frames import Frame, take_rows
from salsify.models.fits.predictor import Predictor, given_options
from salsify.models.inputs.new_rows import NewRows
from salsify.models.outcomes.base import MODES, Outcome
from salsify.models.prediction import Options
from salsify.resampling.splits import Split
from salsify.scoring.metric import Metric, measured, with_groups
from salsify.scoring.observations import Observations
from salsify.scoring.sets import MetricSet
from salsify.tuning.records import Score


@frozen(eq=False)
class Scoring:
    outcome: type[Outcome]
    metrics: tuple[Metric, ...]
    options: Options

    @classmethod
    def of(
        cls,
        mode: str,
        metrics: MetricSet | Metric | None,
        options: Mapping[str, Any],
        caller: str,
        arguments: Collection[str],
    ) -> Self:
        """`arguments` are the caller's own, to suggest one for a misspelt option."""
        outcome = MODES[mode]
        chosen = outcome.tuning_metrics if metrics is None else outcome.check_metrics(metrics)
        options = given_options(options, outcome.options, caller, arguments)
        outcome.check_options(options, chosen)
        return cls(outcome, chosen, options)

    def scores(self, split: int, candidate: int, observations: Observations, data: Frame, rows: Ints) -> list[Score]:
        """`rows` are the observations' places in the data, which has the groups that fairness metrics compare."""
        observations = with_groups(observations, self.metrics, data, rows)
        return [Score(split, candidate, measure) for _, measure in measured(self.metrics, [observations])]


def held_out_rows(fitted: Predictor, data: pd.DataFrame, split: Split) -> NewRows:
    if not len(split.assessment_rows):
        raise DataError("The split has no rows to assess on.")
    return fitted.read_rows(take_rows(data, split.assessment_rows), with_outcome=True)


def places_of(rows: NewRows, split: Split) -> Ints:
    """Where the held-out rows that a recipe kept are in the split's data."""
    return split.assessment_rows if rows.places is None else split.assessment_rows[rows.places]
