"""Whether a calibration helps, on rows that it was not estimated from."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.adjustments.calibration import calibrate, check_options, fit_calibration, predicted_values
from salsify.adjustments.columns import PredictionColumns, beside, stacked
from salsify.adjustments.kinds import as_calibrated
from salsify.core.arguments import check_flag, refuse, verb
from salsify.core.errors import ArgumentError
from salsify.core.printing import Printable
from salsify.data.frames import as_pandas
from salsify.models.prediction import Prediction
from salsify.postprocessing.calibrators import MODE_OF_METHOD
from salsify.postprocessing.predictions import Names, held_out_table, read_predictions, truth_of
from salsify.resampling.splits import APPARENT, Resamples
from salsify.scoring.metric import Metric
from salsify.scoring.numeric import rmse
from salsify.scoring.probabilities import brier_class
from salsify.scoring.sets import MetricSet
from salsify.tuning.records import Note, Score, metric_keys, noting, over_resamples, scores_frame
from salsify.tuning.reporting import report
from salsify.tuning.results import TuneResults
from salsify.tuning.scoring import Scoring

TYPES = ("uncalibrated", "calibrated")


@frozen(eq=False, repr=False)
class CalibrationResults(Printable):
    """Metrics before and after calibration, on each assessment set."""

    method: str
    resamples: Resamples
    scores: pd.DataFrame
    predictions: pd.DataFrame | None

    @verb
    def collect_metrics(self, summarize: bool = True) -> pd.DataFrame:
        """Each metric's `mean`, `n` and `std_err` by `.type`, or with `summarize=False` its value on each resample."""
        check_flag("summarize", summarize)
        scores = self.scores.sort_values("candidate", kind="stable", ignore_index=True)
        scores[".type"] = np.take(TYPES, scores["candidate"])
        keys = [*metric_keys(scores), ".type", ".estimator"]
        if not summarize:
            ids = pd.DataFrame([self.resamples[split].ids for split in scores["split"]])
            return ids.join(scores[[*keys, ".estimate"]])
        return over_resamples(scores, ["candidate", *keys]).drop(columns="candidate")

    @verb
    def collect_predictions(self) -> pd.DataFrame:
        """The predictions of each assessment set, before and after calibration by `.type`. `.row` counts from 1."""
        if self.predictions is None:
            raise ArgumentError("The predictions were not kept.", "Run it again with save_pred=True.")
        return self.predictions.copy()

    def __str__(self) -> str:
        return f"Calibration by the {self.method} method: {self.resamples.title}\n\n{self.collect_metrics()!r}"


def _predictions_of(
    data: Resamples | TuneResults, truth: str | None, caller: str
) -> tuple[Resamples, pd.DataFrame, str]:
    """The splits, a frame of predictions with a row for each of theirs, and the outcome's name."""
    if isinstance(data, TuneResults):
        if len(data.candidates) > 1:
            found = f"{caller}() is for one candidate, and there are {len(data.candidates)}."
            raise ArgumentError(found, "Keep one with filter_parameters(parameters=results.select_best()).")
        table = held_out_table(data)
        rows = range(1, len(data.resamples[0].data) + 1)
        return data.resamples, table.set_index(".row").reindex(rows), truth or truth_of(data)
    if not isinstance(data, Resamples):
        fix = "Resample the predictions, as in vfold_cv(predictions)."
        raise refuse("data", data, "resamples of a frame of predictions, or the results of fit_resamples()", fix)
    if truth is None:
        raise ArgumentError(f"{caller}() needs `truth`.", "Name the column of observed values.")
    if any(split.data is not data[0].data for split in data):
        raise ArgumentError("The resamples must be splits of one frame.", "Use vfold_cv() or its kin.")
    return data, as_pandas(data[0].data), truth


def _validate(
    method: str,
    data: Resamples | TuneResults,
    truth: str | None,
    estimate: Names,
    metrics: MetricSet | Metric | None,
    save_pred: bool,
    options: Mapping[str, Any],
) -> CalibrationResults:
    check_flag("save_pred", save_pred)
    check_options(options, (method,))
    caller = f"cal_validate_{method}"
    resamples, frame, truth = _predictions_of(data, truth, caller)
    columns, observations = read_predictions(frame, truth, estimate, MODE_OF_METHOD.get(method), caller)
    usual = brier_class if columns.levels else rmse
    scoring = Scoring.of(columns.outcome.mode, usual if metrics is None else metrics, {}, caller, ())
    if isinstance(data, TuneResults):
        observations = observations.with_event(data.scoring.options.get("event_level"))
    scores, notes, tables = list[Score](), list[Note](), list[pd.DataFrame]()
    for number, split in enumerate(resamples):
        if split.id == APPARENT:
            continue
        with noting(notes, number, (), "calibration"):
            calibration = fit_calibration(method, observations.rows(split.analysis_rows), options)
            rows = np.setdiff1d(split.assessment_rows, split.analysis_rows)
            held_out = observations.rows(rows)
            before = Prediction(dict(zip(columns.values, predicted_values(held_out), strict=True)))
            for place, prediction in enumerate(
                [before, as_calibrated(before, calibrate(calibration, stacked(before)))]
            ):
                scores += scoring.scores(number, place, beside(held_out, prediction), split.data, rows)
                if save_pred:
                    about = {".type": TYPES[place], **split.ids, truth: frame[truth].array[rows], ".row": rows + 1}
                    tables.append(pd.DataFrame(_with_class(columns).named(prediction) | about))
    report(notes, succeeded=bool(scores), complete=True)
    predictions = pd.concat(tables, ignore_index=True) if save_pred else None
    return CalibrationResults(method, resamples, scores_frame(scores), predictions)


def _with_class(columns: PredictionColumns) -> PredictionColumns:
    return evolve(columns, classes=".pred_class") if columns.levels else columns


class Validate(Protocol):
    def __call__(
        self,
        data: Resamples | TuneResults,
        truth: str | None = None,
        estimate: Names = None,
        metrics: MetricSet | Metric | None = None,
        save_pred: bool = False,
        **options: Any,
    ) -> CalibrationResults: ...


def _validator(method: str) -> Validate:
    def validate(
        data: Resamples | TuneResults,
        truth: str | None = None,
        estimate: Names = None,
        metrics: MetricSet | Metric | None = None,
        save_pred: bool = False,
        **options: Any,
    ) -> CalibrationResults:
        return _validate(method, data, truth, estimate, metrics, save_pred, options)

    validate.__name__ = validate.__qualname__ = f"cal_validate_{method}"
    validate.__doc__ = f"""Run `cal_estimate_{method}` on each analysis set, and score it on the assessment set.

    Args:
        data: Resamples of a frame of held-out predictions, or the results of `fit_resamples(save_pred=True)`.
        truth: The column of observed values. Results know theirs.
        estimate: The columns of predictions. By default, `.pred` or those that start with `.pred_`.
        metrics: A metric or a set. By default brier_class, or rmse for numbers.
        save_pred: Whether to keep the predictions.
        options: Those of `cal_estimate_{method}`.
    """
    return verb(validate)


cal_validate_logistic = _validator("logistic")
cal_validate_multinomial = _validator("multinomial")
cal_validate_linear = _validator("linear")
cal_validate_beta = _validator("beta")
cal_validate_isotonic = _validator("isotonic")
cal_validate_isotonic_boot = _validator("isotonic_boot")
cal_validate_none = _validator("none")
