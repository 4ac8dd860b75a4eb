"""The methods of calibration. Predictions are an array with a row for each class, or with one row of numbers."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, Protocol, TypeAlias

import numpy as np
from attrs import evolve, frozen

from salsify.adjustments.curves import BetaCurve, CalibrationCurve, RegressionCurve, StepCurve, fit_model, predict_model
from salsify.core.arguments import check_count, check_flag, check_names, check_number, refuse
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, DataError, counted, listing
from salsify.core.random import Seed, check_seed, stream_of
from salsify.models.regression.specs import multinom_reg
from salsify.models.spec import ModelFit
from salsify.scoring.observations import Observations

FOR_CLASSES = ("logistic", "multinomial", "beta", "isotonic", "isotonic_boot", "none")
FOR_NUMBERS = ("linear", "isotonic", "isotonic_boot", "none")
MAX_BOOTSTRAPS = 10_000
# Probabilities that were rounded or summed may pass 0 or 1 by this much.
ROUNDING = 1e-6

FitCurve: TypeAlias = Callable[[Floats, Floats, Floats | None], CalibrationCurve]


class Calibration(Protocol):
    def __call__(self, predicted: Floats) -> Floats: ...


@frozen(eq=False)
class CurveCalibration:
    """One curve for numbers or for the first of two classes, or one for each of more. With none, nothing changes."""

    curves: tuple[CalibrationCurve, ...]

    def __call__(self, predicted: Floats) -> Floats:
        if not self.curves:
            return predicted
        values = np.array([curve(row) for curve, row in zip(self.curves, predicted, strict=False)])
        if len(predicted) <= 2:
            return values if len(predicted) == 1 else np.vstack([values, 1 - values])
        # A row to which every curve gives zero keeps its probabilities.
        values = np.where(values.any(axis=0), values, predicted)
        return np.asarray(values / values.sum(axis=0))


@frozen(eq=False)
class MultinomialCalibration:
    """A multinomial regression on all the probabilities but the last, which the others determine."""

    model: ModelFit

    def __call__(self, predicted: Floats) -> Floats:
        return predict_model(self.model, _all_but_last(predicted))


def _all_but_last(predicted: Floats) -> dict[str, Floats]:
    return {f"probability{place}": row for place, row in enumerate(predicted[:-1], 1)}


def predicted_values(observations: Observations) -> Floats:
    values = observations.probabilities if observations.levels else observations.estimate
    return np.atleast_2d(np.asarray(values, dtype=np.float64))


def _by_curves(rows: Observations, fit: FitCurve) -> CurveCalibration:
    predicted = predicted_values(rows)
    if not rows.levels:
        return CurveCalibration((fit(predicted[0], np.asarray(rows.truth, dtype=np.float64), rows.weights),))
    places = range(len(predicted) if len(predicted) > 2 else 1)
    return CurveCalibration(tuple(fit(predicted[k], (rows.truth == k).astype(float), rows.weights) for k in places))


def _linear(rows: Observations, *, smooth: bool = True) -> Calibration:
    return _by_curves(rows, partial(RegressionCurve.fit, mode="regression", smooth=smooth))


def _logistic(rows: Observations, *, smooth: bool = True) -> Calibration:
    if len(rows.levels) > 2:
        raise ArgumentError(
            f"Logistic calibration is for two classes, and there are {len(rows.levels)}.", "Use the multinomial method."
        )
    return _multinomial(rows, smooth=smooth)


def _multinomial(rows: Observations, *, smooth: bool = True) -> Calibration:
    if smooth or len(rows.levels) == 2:
        return _by_curves(rows, partial(RegressionCurve.fit, mode="classification", smooth=smooth))
    columns = _all_but_last(predicted_values(rows))
    return MultinomialCalibration(fit_model(multinom_reg(), ".", columns, rows.truth.astype(float), rows.weights))


def _beta(rows: Observations, *, shape_params: int = 2, location_params: int = 1) -> Calibration:
    return _by_curves(rows, partial(BetaCurve.fit, has_two_shapes=shape_params == 2, has_location=location_params == 1))


def _isotonic(rows: Observations) -> Calibration:
    return _by_curves(rows, StepCurve.isotonic)


def _isotonic_boot(rows: Observations, *, times: int = 10, seed: Seed = None) -> Calibration:
    return _by_curves(rows, partial(StepCurve.bootstrapped, times=times, stream=stream_of(seed)))


def _none(rows: Observations) -> Calibration:
    return CurveCalibration(())


_METHODS: dict[str, Callable[..., Calibration]] = {
    "linear": _linear,
    "logistic": _logistic,
    "multinomial": _multinomial,
    "beta": _beta,
    "isotonic": _isotonic,
    "isotonic_boot": _isotonic_boot,
    "none": _none,
}


def options_of(methods: Iterable[str]) -> list[str]:
    """The keywords that any of the methods takes."""
    return list(dict.fromkeys(name for each in methods for name in inspect.getfullargspec(_METHODS[each]).kwonlyargs))


def check_options(options: Mapping[str, Any], methods: tuple[str, ...]) -> None:
    check_names(options, options_of(methods), owner=f"Calibration by {listing(methods, last='or')}")
    check_flag("smooth", options.get("smooth", True))
    check_count("times", options.get("times", 1))
    check_number("times", options.get("times", 1), 1, MAX_BOOTSTRAPS)
    check_seed(options.get("seed"))
    for name, choices in (("shape_params", (1, 2)), ("location_params", (0, 1))):
        if options.get(name, 1) not in choices:
            raise refuse(name, options[name], listing(choices, last="or"))


def fit_calibration(method: str, observations: Observations, options: Mapping[str, Any]) -> Calibration:
    """Fit to the complete rows. The options have been checked, and the method is given those that it takes."""
    rows = complete_rows(evolve(observations, estimate=None) if observations.levels else observations)
    if len(rows.truth) < 2:
        raise DataError(f"Calibration needs more complete rows, and has {counted(len(rows.truth), 'row')}.")
    if rows.levels:
        check_probabilities(predicted_values(rows))
        counts = np.bincount(rows.truth.astype(np.intp), minlength=len(rows.levels))
        if method != "none" and (absent := [level for level, n in zip(rows.levels, counts, strict=True) if not n]):
            raise DataError(f"No calibration row has the class {listing(absent, last='or')}.", "Use more rows.")
    return _METHODS[method](rows, **{name: options[name] for name in options_of([method]) if name in options})


def complete_rows(rows: Observations) -> Observations:
    """Those with no missing value, and with some weight."""
    rows = rows if (incomplete := rows.incomplete()) is None else rows.rows(~incomplete)
    return rows if rows.weights is None else rows.rows(rows.weights > 0)


def check_probabilities(values: Floats) -> None:
    if np.any(np.abs(values - 0.5) > 0.5 + ROUNDING):
        raise DataError(
            f"Probabilities lie from 0 to 1, and these run from {np.nanmin(values):g} to {np.nanmax(values):g}."
        )


def calibrate(calibration: Calibration, predicted: Floats) -> Floats:
    """A row with a missing or infinite prediction gets a missing one."""
    known, result = np.isfinite(predicted).all(axis=0), np.full(predicted.shape, np.nan)
    if len(predicted) > 1:
        check_probabilities(predicted)
    if known.any():
        result[:, known] = calibration(predicted[:, known])
    return result
