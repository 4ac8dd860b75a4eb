"""The verbs that need only predictions. A stack of models can have them as well as a single model."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any, NamedTuple, cast

import pandas as pd

from salsify.core.advice import R_TYPES
from salsify.core.arguments import check_count, check_flag, check_level, check_names, check_number, verb
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, DataError, did_you_mean, listing
from salsify.core.printing import Printable
from salsify.data.frames import Frame, frame_of, like, prepend, take_rows
from salsify.data.row_use import RowUse
from salsify.data.weights import FrequencyWeights, read_weights
from salsify.models.inputs.new_rows import NewRows
from salsify.models.inputs.xy import is_matrix
from salsify.models.outcomes.base import Outcome
from salsify.models.prediction import Options, Prediction, Request
from salsify.partitions.lazy import lazy_on_dask
from salsify.scoring.groups import Groups
from salsify.scoring.metric import Metric, score_groups, with_groups
from salsify.scoring.observations import Observations
from salsify.scoring.sets import MetricSet

MAX_DRAWS = 100_000


class Abilities(NamedTuple):
    """What a fit can predict. `options` are the keywords that its model takes, and `name` is for messages."""

    name: str
    outcome: Outcome
    types: tuple[str, ...]
    options: tuple[str, ...] = ()
    is_random: bool = False


class Assessment(NamedTuple):
    prediction: Prediction
    observations: Observations


class Predictor(Printable, ABC):
    """Anything fitted that predicts an outcome for new rows."""

    __slots__ = ()

    @property
    @abstractmethod
    def abilities(self) -> Abilities: ...

    @property
    @abstractmethod
    def input_columns(self) -> tuple[str, ...]:
        """The user's own predictors: in a workflow, those that go into the recipe."""

    @abstractmethod
    def row_use(self) -> RowUse:
        """How it reads new rows, which decides whether they can come one part at a time."""

    @abstractmethod
    def read_rows(self, new_data: Frame, *, with_outcome: bool) -> NewRows:
        """All that happens to new data before the model."""

    @abstractmethod
    def predict_rows(self, rows: NewRows, request: Request) -> Prediction:
        """The model's prediction, and all that happens to it afterwards. It is missing for an incomplete row."""

    def training_frame(self) -> pd.DataFrame:
        """The rows of the user's frame that it was fitted to."""
        raise DataError("This fit does not hold its training rows, as a loaded one does not.", "Pass the rows to use.")

    def predict_for_scoring(self, rows: NewRows, options: Options) -> Prediction:
        return self.abilities.outcome.predict_for_scoring(partial(self.predict_rows, rows), options)

    def assess(self, rows: NewRows, options: Options) -> Assessment:
        """Predict rows, and set the prediction beside their outcome. Every score of a fit starts here."""
        prediction = self.predict_for_scoring(rows, options)
        outcome, weights = self.abilities.outcome, rows.case_weights
        observations = outcome.observations(prediction, rows, options)
        if isinstance(weights, FrequencyWeights) and weights in rows.data.columns and not outcome.scored_with_weights:
            observations = observations.weighted(cast(Floats, read_weights(rows.data, weights, caller="metrics")))
        return Assessment(prediction, observations)

    @verb
    @lazy_on_dask
    def predict(
        self,
        new_data: Frame,
        type: str | None = None,
        level: float = 0.95,
        draws: int | None = None,
        std_error: bool = False,
        **options: Any,
    ) -> Frame:
        """Predict each row, in the order and with the index given. A row with a missing predictor gets missing values.

        Args:
            new_data: A frame with the predictors, in any order.
            type: "numeric" or "class", which are the defaults, or "prob", "conf_int", "pred_int", "raw" for the
                linear predictor, "terms" for an additive model's terms, or "draws" for each draw of a Bayesian
                network.
            level: The coverage of an interval.
            draws: How many draws of a Bayesian network's weights to use. 200 if not given.
            std_error: Whether an interval also gets `.std_error`, which is on the scale of the link.
            options: What only some models take. Each model's page lists its own.
        """
        request = self._request(type, level, draws, std_error, options)
        rows = self.read_rows(new_data, with_outcome=False)
        columns = self.abilities.outcome.predict(partial(self.predict_rows, rows), request)
        return like(new_data, frame_of(columns, rows.labels))

    def _request(self, type: str | None, level: float, draws: int | None, std_error: bool, options: Options) -> Request:
        can = self.abilities
        check_level("level", level)
        options = given_options(options, can.options, "predict", ("new_data", "type", "level", "draws", "std_error"))
        if type is not None and type not in can.types:
            raise ArgumentError(
                f"{can.name}() has no prediction of type={type!r}.",
                f"{R_TYPES.get(str(type)) or did_you_mean(type, can.types)} It has {listing(can.types)}.".lstrip(),
            )
        type = type or can.types[0]
        if level != 0.95 and not type.endswith("_int"):
            raise ArgumentError(f"`level` is for intervals, not for type={type!r}.", 'Add type="conf_int".')
        check_flag("std_error", std_error)
        if std_error and not type.endswith("_int"):
            raise ArgumentError(f"`std_error` is for intervals, not for type={type!r}.", 'Add type="conf_int".')
        if draws is not None:
            check_count("draws", draws)
            check_number("draws", draws, 1, MAX_DRAWS)
            if not can.is_random:
                raise ArgumentError("`draws` is for a Bayesian network, and this model's predictions are not random.")
        return Request(type, level, draws, options, std_error)

    @verb
    @lazy_on_dask
    def augment(self, new_data: Frame = None, **options: Any) -> Frame:
        """The data with its predictions in front: `.pred` and `.resid`, or `.pred_class` and each probability.

        `.resid` needs the outcome, and is on the scale of the formula's left side. `options` are as in `predict`.
        With no data, the rows are those that the model was fitted to.
        """
        outcome, new_data = self.abilities.outcome, self.training_frame() if new_data is None else new_data
        options = given_options(options, (*outcome.options, *self.abilities.options), "augment", ("new_data",))
        outcome.check_options(options, ())
        rows = self.read_rows(new_data, with_outcome=True)
        prediction = self.predict_for_scoring(rows, options)
        columns = outcome.predicted_columns(prediction) | dict(prediction.extra)
        if rows.has_outcome:
            columns |= outcome.residual_columns(columns, rows, options)
        if is_matrix(new_data):
            new_data = rows.data
        elif rows.places is not None:
            new_data = take_rows(new_data, rows.places)
        return prepend(frame_of(columns, rows.labels), new_data)

    @verb
    def metrics(self, new_data: Frame, metrics: MetricSet | Metric | None = None, **options: Any) -> pd.DataFrame:
        """Score the predictions of `new_data` against its outcome.

        Args:
            new_data: A frame with the predictors and the outcome.
            metrics: A metric or a `metric_set`. The default is rmse, rsq and mae, or for classes accuracy, kap,
                mn_log_loss and roc_auc.
            options: `event_level`, "first" or "second", for two classes. The others are as in `predict`.
        """
        outcome = self.abilities.outcome
        chosen = outcome.default_metrics if metrics is None else outcome.check_metrics(metrics)
        known = (*outcome.options, *self.abilities.options)
        options = given_options(options, known, "metrics", ("new_data", "metrics"))
        outcome.check_options(options, chosen)
        rows = self.read_rows(new_data, with_outcome=True)
        observations = with_groups(self.assess(rows, options).observations, chosen, new_data, rows.places)
        return score_groups(chosen, observations, Groups(), estimator=None, na_rm=True)


def given_options(
    options: Mapping[str, Any], known: Collection[str], caller: str, also: Collection[str]
) -> dict[str, Any]:
    """Those that have a value. `also` names the caller's other arguments, to suggest one for a misspelt name."""
    given = {name: value for name, value in options.items() if value is not None}
    if given:
        check_names(given, [*also, *dict.fromkeys(known)], owner=f"For this model, {caller}()")
    return given
