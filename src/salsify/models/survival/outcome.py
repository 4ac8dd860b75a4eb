"""A censored time as the outcome: the mode "censored regression"."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from attrs import field, frozen

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import ArgumentError, DataError, FormulaError, counted, warn
from salsify.formula.nodes import names_in
from salsify.formula.values import Value, as_numbers
from salsify.models.inputs.new_rows import NewRows
from salsify.models.outcomes.base import Outcome, Response
from salsify.models.prediction import Options, Predict, Prediction, Request
from salsify.scoring.metric import Metric
from salsify.scoring.wide import distinct_numbers, side_by_side
from salsify.survival.curves import CensoringCurve
from salsify.survival.functions import is_surv, times_of
from salsify.survival.metric_kinds import SurvivalMetric
from salsify.survival.metrics import brier_survival, concordance_survival, roc_auc_survival
from salsify.survival.observations import CENSORING_WEIGHT, SURVIVAL, TIME, SurvivalObservations
from salsify.survival.problems import MODE

# The option that each type of prediction takes.
TYPE_OPTIONS = {"survival": "eval_time", "hazard": "eval_time", "quantile": "quantile_levels"}


def eval_times(options: Options) -> Floats:
    """The times asked for, which may be none."""
    if "eval_time" not in options:
        return np.empty(0)
    return distinct_numbers("eval_time", options["eval_time"], "one or more finite times that are not negative", 0)


def required_times(request: Request) -> Floats:
    if "eval_time" not in request.options:
        raise ArgumentError(
            f"type={request.type!r} needs `eval_time`.", "Give the times to predict at, such as eval_time=[365, 730]."
        )
    return eval_times(request.options)


def quantile_levels(options: Options) -> Floats:
    """The levels asked for, or as in censored the deciles."""
    levels = options.get("quantile_levels", np.arange(1, 10) / 10)
    return distinct_numbers("quantile_levels", levels, "one or more numbers from 0 to 1", 0, 1)


def read_times(value: Value, name: str, rows: Ints | None, caller: str) -> Floats:
    """The columns of `Surv()`, with a row for each of some rows, as a design holds its outcome."""
    if not is_surv(value):
        raise FormulaError(
            f"{caller}() needs a censored outcome, and the left side is {name[:80]}.",
            "Write it as Surv(time, status), with the columns of the time and of whether it ended in the event.",
        )
    return as_numbers(value).T if rows is None else as_numbers(value).take(rows, axis=1).T


def require_events(columns: Floats, name: str) -> None:
    if not columns[:, -1].any():
        raise DataError(
            f"The outcome {name} has no events: it is censored in every row that is used.",
            "Check the coding of the status, where 1 or TRUE is an event, or 2 if the codes are 1 and 2.",
        )


@frozen
class CensoredOutcome(Outcome):
    """`censoring` comes from every training row with an outcome. Start-stop rows have none."""

    mode = MODE
    prediction_types = ("time", "survival", "linear_pred")
    options = ("eval_time",)
    default_metrics = (brier_survival, roc_auc_survival, concordance_survival)
    tuning_metrics = (brier_survival,)

    censoring: CensoringCurve | None = field(default=None, eq=False, repr=False)

    @property
    def importance_metric(self) -> Metric:
        """It needs no `eval_time`."""
        return concordance_survival

    @classmethod
    def read(cls, value: Value, name: str, rows: Ints | None, model: str) -> Response:
        columns, every_row = read_times(value, name, rows, model), as_numbers(value)
        require_events(columns, name)
        known = times_of(every_row.compress(np.isfinite(every_row).all(axis=0), axis=1))
        return Response(CensoredOutcome(name, CensoringCurve.of(known) if known.start is None else None), columns)

    @classmethod
    def check_options(cls, options: Options, metrics: tuple[Metric, ...]) -> None:
        count = len(eval_times(options))
        for metric in metrics:
            if isinstance(metric, SurvivalMetric):
                metric.check_times(count)

    def predict(self, predict: Predict, request: Request) -> Mapping[str, Any]:
        own = TYPE_OPTIONS.get(request.type)
        for name in set(TYPE_OPTIONS.values()).intersection(request.options) - {own}:
            suited = next(type for type, option in TYPE_OPTIONS.items() if option == name)
            raise ArgumentError(f"`{name}` is not for type={request.type!r}.", f"Add type={suited!r}.")
        return predict(request).columns

    def predict_for_scoring(self, predict: Predict, options: Options) -> Prediction:
        if "quantile_levels" in options:
            raise ArgumentError("`quantile_levels` is for predict().", 'Use predict(new_data, type="quantile").')
        curves = predict(Request("survival", options=options)).columns if "eval_time" in options else {}
        return Prediction(curves | predict(Request("time")).columns)

    def observed_columns(self, rows: NewRows) -> dict[str, Any]:
        """The columns that `Surv()` reads, so that the same `truth` serves the metrics."""
        names = names_in(rows.encoder.terms.variables[rows.encoder.terms.outcome or 0])
        return {name: rows.data[name].array for name in names if name in rows.encoder.outcome_columns}

    def _weights(self, rows: NewRows, eval_time: Floats) -> Floats:
        if self.censoring is None:
            raise DataError(
                f"Censoring weights need one row for each subject, and the outcome {self.name} has start-stop rows.",
                "Score it with concordance_survival, and leave out `eval_time`.",
            )
        observed, last = as_numbers(rows.observed), self.censoring.last_time
        times = times_of(observed)
        if eval_time.max() > last and (count := int((times.stop > last).sum())):
            warn(
                f"eval_time={eval_time.max():g} is after the last time in training, {last:g}. There the censoring "
                f"weight of {counted(count, 'row')} is unknown, and metrics count it as zero. Use earlier times."
            )
        weights = self.censoring.weights(times, eval_time)
        weights[:, np.isnan(observed).any(axis=0)] = np.nan
        return weights

    def residual_columns(self, predicted: Mapping[str, Any], rows: NewRows, options: Options) -> dict[str, Any]:
        if not len(eval_time := eval_times(options)) or self.censoring is None:
            return {}
        return side_by_side(CENSORING_WEIGHT, eval_time, self._weights(rows, eval_time))

    def held_out_columns(self, prediction: Prediction, rows: NewRows, options: Options) -> dict[str, Any]:
        return prediction.columns | self.residual_columns(prediction.columns, rows, options)

    def observations(self, prediction: Prediction, rows: NewRows, options: Options) -> SurvivalObservations:
        truth, columns = as_numbers(rows.observed), prediction.columns
        if not len(eval_time := eval_times(options)):
            return SurvivalObservations(truth, columns[TIME])
        survival = np.array([column for name, column in columns.items() if name.startswith(SURVIVAL)])
        weights = self._weights(rows, eval_time)
        return SurvivalObservations(truth, columns[TIME], survival, eval_time=eval_time, censoring_weights=weights)
