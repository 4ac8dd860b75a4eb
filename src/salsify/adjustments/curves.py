"""Curves from a predicted value to the mean outcome of the rows that got it."""

from collections.abc import Mapping
from typing import Protocol, Self

import numpy as np
import pandas as pd
from attrs import frozen
from scipy.optimize import isotonic_regression
from scipy.special import expit

from salsify.core.arrays import Floats
from salsify.core.errors import ConvergenceWarning, SeparationWarning, warn
from salsify.core.quiet import collecting
from salsify.core.random import RStream
from salsify.models.additive.specs import gen_additive_mod
from salsify.models.prediction import Request
from salsify.models.regression.specs import linear_reg, logistic_reg
from salsify.models.spec import ModelFit, ModelSpec

# The size of mgcv's default basis, which needs as many distinct values.
FEWEST_TO_SMOOTH = 10
# Probabilities are kept this far from 0 and 1, where their logarithms are infinite.
LEAST_PROBABILITY = 1e-16


class CalibrationCurve(Protocol):
    def __call__(self, x: Floats) -> Floats: ...


def fit_model(
    spec: ModelSpec, terms: str, columns: Mapping[str, Floats], y: Floats, weights: Floats | None
) -> ModelFit:
    data = pd.DataFrame({**columns, "outcome": y} | ({} if weights is None else {"weight": weights}))
    with collecting() as caught:
        model = spec.fit(f"outcome ~ {terms}", data, None if weights is None else "weight")
    # The model's own warnings speak of terms and arguments that the user never wrote.
    if any(each.category is SeparationWarning for each in caught):
        warn(
            "The calibration rows' classes are told apart perfectly over some range, so calibrated probabilities there "
            "are 0 or 1. Use more rows, or a method with fewer parameters, such as smooth=False.",
            SeparationWarning,
        )
    elif any(issubclass(each.category, ConvergenceWarning) for each in caught):
        warn("The calibration did not converge. Use more rows, or another method.", ConvergenceWarning)
    return model


def predict_model(model: ModelFit, columns: Mapping[str, Floats]) -> Floats:
    """A row for each class, or one row of numbers."""
    rows = model.read_rows(pd.DataFrame(columns), with_outcome=False)
    prediction = model.predict_rows(rows, Request("prob" if model.outcome.levels else "numeric"))
    return np.array(list(prediction.columns.values()))


@frozen(eq=False)
class RegressionCurve:
    """A linear or logistic regression on the prediction, or on a smooth of it."""

    model: ModelFit

    @classmethod
    def fit(cls, x: Floats, y: Floats, weights: Floats | None, *, mode: str, smooth: bool) -> Self:
        if smooth and len(np.unique(x)) < FEWEST_TO_SMOOTH:
            warn(f"The predictions have under {FEWEST_TO_SMOOTH} distinct values, so the calibration is not smoothed.")
            smooth = False
        spec = gen_additive_mod(mode) if smooth else linear_reg() if mode == "regression" else logistic_reg()
        return cls(fit_model(spec, "s(prediction)" if smooth else "prediction", {"prediction": x}, y, weights))

    def __call__(self, x: Floats) -> Floats:
        return np.asarray(predict_model(self.model, {"prediction": x})[-1])


@frozen(eq=False)
class StepCurve:
    """Each of `values` holds from its start to the next. The first also holds below its start."""

    starts: Floats
    values: Floats

    @classmethod
    def isotonic(cls, x: Floats, y: Floats, weights: Floats | None) -> Self:
        """The least-squares fit that never falls, by pooling adjacent violators. Tied predictions share a value."""
        weights = np.ones(len(x)) if weights is None else weights
        distinct, places = np.unique(x, return_inverse=True)
        totals, sums = np.bincount(places, weights), np.bincount(places, weights * y)
        used = totals > 0
        result = isotonic_regression(sums[used] / totals[used], weights=totals[used])
        return cls(distinct[used][result.blocks[:-1]], result.x[result.blocks[:-1]])

    @classmethod
    def bootstrapped(cls, x: Floats, y: Floats, weights: Floats | None, times: int, stream: RStream) -> Self:
        """The mean of the isotonic fits to `times` bootstrap samples."""
        weights = np.ones(len(x)) if weights is None else weights
        counts = (np.bincount(stream.integers(len(x), len(x)), minlength=len(x)) for _ in range(times))
        curves = [cls.isotonic(x, y, each * weights) for each in counts]
        starts = np.unique(np.concatenate([curve.starts for curve in curves]))
        return cls(starts, np.mean([curve(starts) for curve in curves], axis=0))

    def __call__(self, x: Floats) -> Floats:
        return self.values[np.searchsorted(self.starts[1:], x, side="right")]


@frozen
class BetaCurve:
    """Kull, Silva Filho and Flach's beta calibration: `logit(q) = a log(2p) - b log(2 - 2p) + c`."""

    a: float
    b: float
    c: float

    @classmethod
    def fit(cls, x: Floats, y: Floats, weights: Floats | None, *, has_two_shapes: bool, has_location: bool) -> Self:
        low, high = _log_sides(x)

        def solve(**columns: Floats) -> "pd.Series[float]":
            terms = " + ".join([str(int(has_location)), *columns])
            return fit_model(logistic_reg(), terms, columns, y, weights).coef().fillna(0)

        coef = solve(a=low, b=high) if has_two_shapes else solve(shape=low + high)
        # A negative shape would turn the curve back at one end, so it is held at zero.
        if has_two_shapes and has_location and min(coef["a"], coef["b"]) < 0:
            coef = solve(b=high) if coef["a"] < 0 else solve(a=low)
        shape = coef.get("shape", 0)
        return cls(float(coef.get("a", shape)), float(coef.get("b", shape)), float(coef.get("(Intercept)", 0)))

    def __call__(self, x: Floats) -> Floats:
        low, high = _log_sides(x)
        return np.asarray(expit(self.a * low + self.b * high + self.c))


def _log_sides(x: Floats) -> tuple[Floats, Floats]:
    return np.log(2 * np.maximum(x, LEAST_PROBABILITY)), -np.log(2 * np.maximum(1 - x, LEAST_PROBABILITY))
