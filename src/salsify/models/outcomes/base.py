"""What every kind of outcome supplies, so that fits, tuners and reports never ask which kind they have."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import pandas as pd
from attrs import frozen

from salsify.core.arguments import refuse
from salsify.core.arrays import Floats, Ints
from salsify.core.errors import ArgumentError, listing
from salsify.data.labels import Level, level_text
from salsify.formula.values import Value
from salsify.models.inputs.new_rows import NewRows
from salsify.models.prediction import Options, Predict, Prediction, Request
from salsify.scoring.metric import Metric
from salsify.scoring.observations import Observations
from salsify.scoring.sets import MetricSet


@frozen
class Outcome(ABC):
    """What the outcome was in training. A subclass that names a `mode` adds that mode to `MODES`.

    Attributes:
        mode: What `set_mode` calls it.
        prediction_types: Those that every model of this mode has, the default first.
        options: The keywords that `augment`, `metrics` and the tuners take for it.
        scored_with_weights: Whether its metrics read the column of case weights.
        default_metrics: Those of `metrics()`.
        tuning_metrics: Those of the tuners.
        name: The formula's left side, as text.
    """

    mode: ClassVar[str]
    prediction_types: ClassVar[tuple[str, ...]]
    options: ClassVar[tuple[str, ...]] = ()
    scored_with_weights: ClassVar[bool] = False
    default_metrics: ClassVar[tuple[Metric, ...]]
    tuning_metrics: ClassVar[tuple[Metric, ...]]

    name: str

    @classmethod
    def __attrs_init_subclass__(cls) -> None:
        if "mode" in vars(cls):
            MODES[cls.mode] = cls

    @property
    def levels(self) -> tuple[Level, ...]:
        """The classes, if it has any."""
        return ()

    @property
    def importance_metric(self) -> Metric:
        """The default of importance by permutation."""
        return self.tuning_metrics[0]

    @property
    def labels(self) -> list[str]:
        return [level_text(level) for level in self.levels]

    @classmethod
    @abstractmethod
    def read(cls, value: Value, name: str, rows: Ints | None, model: str) -> "Response":
        """The formula's left side on the rows that are fitted to. It refuses values that do not suit the mode."""

    @classmethod
    def check_metrics(cls, metrics: MetricSet | Metric) -> tuple[Metric, ...]:
        """The user's metrics, which must score what this mode predicts."""
        if not isinstance(metrics, MetricSet | Metric):
            raise refuse("metrics", metrics, "a metric or a metric_set()")
        chosen, example = metrics.metrics if isinstance(metrics, MetricSet) else (metrics,), cls.default_metrics[0]
        if chosen[0].scores != example.scores:
            raise ArgumentError(
                f"The model predicts {example.scores}, which {listing(metric.name for metric in chosen)} cannot score.",
                f"Use metrics such as {example.name}.",
            )
        return chosen

    @classmethod
    def check_options(cls, options: Options, metrics: tuple[Metric, ...]) -> None:
        """Refuse bad values of its `options`, and the lack of one that the metrics need, before any work is done."""
        return

    def predict(self, predict: Predict, request: Request) -> Mapping[str, Any]:
        """The columns of `predict()`."""
        return predict(request).columns

    def predict_for_scoring(self, predict: Predict, options: Options) -> Prediction:
        """All that `augment()` shows and the metrics need."""
        return predict(Request(self.prediction_types[0], options=options))

    def predicted_columns(self, prediction: Prediction) -> dict[str, Any]:
        """That prediction as columns of a table."""
        return dict(prediction.columns)

    @abstractmethod
    def observed_columns(self, rows: NewRows) -> dict[str, Any]:
        """The outcome of new rows as columns of a table, on the scale of the predictions."""

    def held_out_columns(self, prediction: Prediction, rows: NewRows, options: Options) -> dict[str, Any]:
        """What `save_pred=True` keeps of a prediction."""
        return self.predicted_columns(prediction)

    def residual_columns(self, predicted: Mapping[str, Any], rows: NewRows, options: Options) -> dict[str, Any]:
        """What `augment()` adds to the predicted columns where the outcome is known."""
        return {}

    @classmethod
    def held_out_residuals(cls, predicted: pd.DataFrame, observed: pd.DataFrame) -> dict[str, Any]:
        """The same for the `augment()` of resampling results."""
        return {}

    @abstractmethod
    def observations(self, prediction: Prediction, rows: NewRows, options: Options) -> Observations:
        """The prediction beside the outcome of its rows, as metrics take them."""

    @classmethod
    def averaged(cls, predicted: pd.DataFrame, groups: Ints) -> pd.DataFrame:
        """One row for each group of held-out predictions. The groups are numbered from zero."""
        return predicted.groupby(groups).mean()


MODES: dict[str, type[Outcome]] = {}


@frozen(eq=False)
class Response:
    """The outcome on the rows in use. Its last axis is the rows. Counts come with their numbers of trials."""

    outcome: Outcome
    values: Floats
    trials: Floats | None = None
