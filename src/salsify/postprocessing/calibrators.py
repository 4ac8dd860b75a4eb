"""Calibrators: estimated from held-out predictions, and applied to others."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.adjustments.calibration import Calibration, calibrate, check_options, fit_calibration
from salsify.adjustments.columns import PredictionColumns, stacked, with_columns
from salsify.adjustments.kinds import as_calibrated
from salsify.core.arguments import verb
from salsify.core.arrays import Ints
from salsify.core.errors import ArgumentError, DataError, listing
from salsify.core.printing import Printable
from salsify.core.random import Seed
from salsify.data.frames import Frame, as_pandas, require_column
from salsify.postprocessing.predictions import Names, held_out_table, read_groups, read_predictions
from salsify.tuning.results import TuneResults

# The other methods serve both modes.
MODE_OF_METHOD = {
    "linear": "regression",
    "logistic": "classification",
    "multinomial": "classification",
    "beta": "classification",
}


@frozen(eq=False, repr=False)
class Calibrator(Printable):
    """A calibration of some columns of predictions. If there are groups, each row of `keys` has its own."""

    method: str
    columns: PredictionColumns
    calibrations: tuple[Calibration, ...]
    keys: pd.DataFrame | None
    n_rows: int

    @verb
    def cal_apply(self, data: Frame | TuneResults, pred_class: str | None = None, parameters: Frame = None) -> Frame:
        """The predictions, with their columns calibrated.

        Args:
            data: A frame with the columns that the calibrator was estimated from, or tuning results.
            pred_class: A column to fill with the likeliest class by the new probabilities.
            parameters: The candidates to keep, of tuning results.
        """
        if isinstance(data, TuneResults):
            data, pred_class = (
                held_out_table(data, parameters),
                pred_class or (".pred_class" if self.columns.levels else None),
            )
        elif parameters is not None:
            raise ArgumentError("`parameters` is for tuning results.", "Leave it out.")
        if pred_class is not None and not (isinstance(pred_class, str) and self.columns.levels):
            raise ArgumentError("`pred_class` is a column's name, for a calibrator of probabilities.")
        frame = as_pandas(data)
        prediction, groups = self.columns.read(frame, "cal_apply"), self._groups_of(frame)
        values = stacked(prediction)
        for group, calibration in enumerate(self.calibrations):
            values[:, groups == group] = calibrate(calibration, values[:, groups == group])
        return with_columns(data, evolve(self.columns, classes=pred_class).named(as_calibrated(prediction, values)))

    def _groups_of(self, frame: pd.DataFrame) -> Ints:
        if self.keys is None:
            return np.zeros(len(frame), dtype=np.intp)
        own = pd.MultiIndex.from_arrays([require_column(frame, name, caller="cal_apply") for name in self.keys.columns])
        groups = pd.MultiIndex.from_frame(self.keys).get_indexer(own)
        if (groups < 0).any():
            unknown = (", ".join(map(str, key)) for key in own[groups < 0].unique())
            raise DataError(
                f"The calibrator has no group {listing(unknown, last='or')} of {listing(self.keys.columns)}."
            )
        return np.asarray(groups)

    def __str__(self) -> str:
        lines = [
            f"Calibration, by the {self.method} method",
            f"Rows: {self.n_rows:,}",
            f"Truth: {self.columns.outcome.name}",
        ]
        lines.append(f"Estimate: {listing(self.columns.present, quote=False)}")
        if self.keys is not None:
            lines.append(f"Groups: {len(self.keys):,}, by {listing(self.keys.columns, quote=False)}")
        return "\n".join(lines)


def _estimate(
    method: str, data: Frame, truth: str | None, estimate: Names, parameters: Frame, options: Mapping[str, Any]
) -> Calibrator:
    check_options(options, (method,))
    caller = f"cal_estimate_{method}"
    groups, truth = read_groups(data, truth, parameters, caller)
    columns, observations = read_predictions(groups.data, truth, estimate, MODE_OF_METHOD.get(method), caller)
    calibrations = tuple(fit_calibration(method, observations.rows(rows), options) for rows in groups.rows)
    return Calibrator(method, columns, calibrations, groups.keys, len(groups.data))


@verb
def cal_estimate_logistic(
    data: Frame | TuneResults,
    truth: str | None = None,
    estimate: Names = None,
    *,
    smooth: bool = True,
    parameters: Frame = None,
) -> Calibrator:
    """Calibrate the probabilities of two classes by a logistic regression on them.

    Args:
        data: Held-out predictions, or tuning results from `save_pred=True`. Each group or candidate gets its own.
        truth: The column of observed values. Tuning results know theirs.
        estimate: The columns of predictions. By default, `.pred` or those that start with `.pred_`.
        smooth: Whether the regression is on a smooth of the prediction, as mgcv's `s()`, and not on a straight line.
        parameters: The candidates to keep, of tuning results.
    """
    return _estimate("logistic", data, truth, estimate, parameters, {"smooth": smooth})


@verb
def cal_estimate_multinomial(
    data: Frame | TuneResults,
    truth: str | None = None,
    estimate: Names = None,
    *,
    smooth: bool = True,
    parameters: Frame = None,
) -> Calibrator:
    """Calibrate the probabilities of any number of classes. The arguments are those of `cal_estimate_logistic`.

    With `smooth`, each class gets a smooth logistic curve, and the results are scaled to add up to one. Without, it is
    one multinomial regression on the probabilities.
    """
    return _estimate("multinomial", data, truth, estimate, parameters, {"smooth": smooth})


@verb
def cal_estimate_linear(
    data: Frame | TuneResults,
    truth: str | None = None,
    estimate: Names = None,
    *,
    smooth: bool = True,
    parameters: Frame = None,
) -> Calibrator:
    """Calibrate numbers by regressing the truth on them. The arguments are those of `cal_estimate_logistic`."""
    return _estimate("linear", data, truth, estimate, parameters, {"smooth": smooth})


@verb
def cal_estimate_beta(
    data: Frame | TuneResults,
    truth: str | None = None,
    estimate: Names = None,
    *,
    shape_params: int = 2,
    location_params: int = 1,
    parameters: Frame = None,
) -> Calibrator:
    """Calibrate probabilities by a beta curve. The other arguments are those of `cal_estimate_logistic`.

    Past two classes, each is calibrated against the rest, and the results are scaled to add up to one.

    Args:
        shape_params: 2, or 1 for a curve that bends alike at both ends.
        location_params: 1, or 0 for a curve that leaves a probability of one half as it is.
    """
    return _estimate(
        "beta", data, truth, estimate, parameters, {"shape_params": shape_params, "location_params": location_params}
    )


@verb
def cal_estimate_isotonic(
    data: Frame | TuneResults, truth: str | None = None, estimate: Names = None, *, parameters: Frame = None
) -> Calibrator:
    """Calibrate numbers or probabilities by the best steps that never fall. See `cal_estimate_beta`."""
    return _estimate("isotonic", data, truth, estimate, parameters, {})


@verb
def cal_estimate_isotonic_boot(
    data: Frame | TuneResults,
    truth: str | None = None,
    estimate: Names = None,
    *,
    times: int = 10,
    seed: Seed = None,
    parameters: Frame = None,
) -> Calibrator:
    """The mean of `cal_estimate_isotonic` on `times` bootstrap samples, which has smaller steps."""
    return _estimate("isotonic_boot", data, truth, estimate, parameters, {"times": times, "seed": seed})


@verb
def cal_estimate_none(
    data: Frame | TuneResults, truth: str | None = None, estimate: Names = None, *, parameters: Frame = None
) -> Calibrator:
    """A calibrator that changes nothing, to compare others with."""
    return _estimate("none", data, truth, estimate, parameters, {})
