"""Conformal prediction intervals, for any regression model."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from attrs import frozen

from salsify.core.arguments import check_level, refuse, verb
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, DataError, counted
from salsify.core.printing import Printable
from salsify.core.random import Seed
from salsify.data.frames import Frame, as_pandas, frame_of, like
from salsify.formula.values import as_vector
from salsify.models.fits.viewed import Viewed
from salsify.models.inputs.new_rows import NewRows
from salsify.models.prediction import Request
from salsify.postprocessing.ensembles import EnsembleRows
from salsify.postprocessing.predictions import truth_of, unseen_predictions
from salsify.postprocessing.quantile_forest import QuantileForest
from salsify.tuning.last_fit import LastFit
from salsify.tuning.results import TuneResults
from salsify.workflows.tailoring import predictors_of, require_outcome, warn_of_shared_rows
from salsify.workflows.workflow import WorkflowFit

USUAL_LEVEL = 0.95


class ConformalIntervals(Printable, ABC):
    """What `int_conformal_split`, `int_conformal_cv` and `int_conformal_quantile` return."""

    __slots__ = ()

    @property
    def usual_level(self) -> float:
        return USUAL_LEVEL

    @abstractmethod
    def bounds(self, new_data: Frame, level: float) -> tuple[NewRows, Floats, Floats, Floats]:
        """The rows, their predictions, and the lower and upper ends."""

    @verb
    def predict(self, new_data: Frame, level: float | None = None) -> Frame:
        """`.pred`, `.pred_lower` and `.pred_upper` for each row.

        Args:
            new_data: A frame with the predictors.
            level: The share of new outcomes to cover: 0.95, or that given to `int_conformal_quantile`.
        """
        level = self.usual_level if level is None else level
        check_level("level", level)
        rows, *values = self.bounds(new_data, level)
        columns: dict[str, Any] = dict(zip((".pred", ".pred_lower", ".pred_upper"), values, strict=True))
        return like(new_data, frame_of(columns, rows.labels))


def _predicted(fitted: Viewed, rows: NewRows) -> Floats:
    return fitted.predict_rows(rows, Request("numeric")).columns[".pred"]


def _conformal_quantile(scores: Floats, level: float) -> float:
    """The score of rank `ceiling(level * (n + 1))`, which a new row's exceeds with a chance of `1 - level` at most."""
    if (rank := math.ceil(level * (len(scores) + 1))) > len(scores):
        raise DataError(
            f"A level of {level:g} needs at least {math.ceil(level / (1 - level) - 1e-9):,} calibration rows, "
            f"and there are {len(scores):,}.",
            "Use more rows, or a lower level.",
        )
    return float(scores[rank - 1])


def _sorted_scores(scores: Floats) -> Floats:
    if np.isnan(scores).all():
        raise DataError("No calibration row has both a prediction and an outcome.")
    return np.sort(scores[~np.isnan(scores)])


@frozen(eq=False, repr=False)
class SplitConformal(ConformalIntervals):
    """`scores` are the calibration rows' absolute residuals, sorted."""

    fitted: Viewed
    scores: Floats

    def bounds(self, new_data: Frame, level: float) -> tuple[NewRows, Floats, Floats, Floats]:
        half, rows = _conformal_quantile(self.scores, level), self.fitted.read_rows(new_data, with_outcome=False)
        predicted = _predicted(self.fitted, rows)
        return rows, predicted, predicted - half, predicted + half

    def __str__(self) -> str:
        return _described("Split conformal", self.fitted, self.scores)


@frozen(eq=False, repr=False)
class CrossConformal(ConformalIntervals):
    """`scores` are the absolute held-out residuals of `fits`, sorted."""

    fits: tuple[Viewed, ...]
    scores: Floats

    def bounds(self, new_data: Frame, level: float) -> tuple[NewRows, Floats, Floats, Floats]:
        half, rows = np.quantile(self.scores, level), EnsembleRows.read(self.fits, new_data, with_outcome=False)
        predicted = np.mean([values[0] for values in rows.predicted_by(self.fits, "numeric")], axis=0)
        return rows, predicted, predicted - half, predicted + half

    def __str__(self) -> str:
        return _described(f"Cross-validated conformal ({counted(len(self.fits), 'fit')})", self.fits[0], self.scores)


@frozen(eq=False, repr=False)
class QuantileConformal(ConformalIntervals):
    """`scores` are how far each calibration row lies outside the forest's interval for `level`, sorted."""

    fitted: Viewed
    forest: QuantileForest
    level: float
    scores: Floats

    @property
    def usual_level(self) -> float:
        return self.level

    def bounds(self, new_data: Frame, level: float) -> tuple[NewRows, Floats, Floats, Floats]:
        margin, rows = _conformal_quantile(self.scores, level), self.fitted.read_rows(new_data, with_outcome=False)
        predicted, (lower, upper) = _predicted(self.fitted, rows), self.forest.quantiles(rows.data, _ends(self.level))
        # A negative margin narrows the interval, at most to a point.
        half = np.where(np.isnan(predicted), np.nan, np.maximum((upper - lower) / 2 + margin, 0))
        return rows, predicted, (lower + upper) / 2 - half, (lower + upper) / 2 + half

    def __str__(self) -> str:
        return f"{_described('Quantile conformal', self.fitted, self.scores)}\nLevel: {self.level:g}"


def _ends(level: float) -> tuple[float, float]:
    return (1 - level) / 2, (1 + level) / 2


def _described(method: str, fitted: Viewed, scores: Floats) -> str:
    return f"{method} intervals\nModel: {fitted.abilities.name}()\nResiduals: {len(scores):,}"


def _calibration_rows(fitted: Viewed, cal_data: Frame, caller: str, train_data: Frame = None) -> NewRows:
    if not isinstance(fitted, Viewed):
        fix = "Give its extract_workflow()." if isinstance(fitted, LastFit) else ""
        raise refuse("fitted", fitted, "a fitted workflow or model", fix)
    if (mode := fitted.abilities.outcome.mode) != "regression":
        raise ArgumentError(f"{caller}() is for regression, and this fit is for {mode}.")
    if train_data is None and (read_training := fitted.inputs().read_rows) is not None:
        train_data = read_training().frame
    if train_data is not None:
        training = as_pandas(train_data, argument="train_data")
        warn_of_shared_rows(training, as_pandas(cal_data, argument="cal_data"), "cal_data")
    return require_outcome(fitted.read_rows(cal_data, with_outcome=True), "cal_data")


@verb
def int_conformal_split(fitted: Viewed, cal_data: Frame) -> SplitConformal:
    """Intervals of one width, from the residuals of rows that the model has not seen.

    Args:
        fitted: A fitted workflow, model or stack, for regression.
        cal_data: The calibration rows, with their outcome.
    """
    rows = _calibration_rows(fitted, cal_data, "int_conformal_split")
    return SplitConformal(fitted, _sorted_scores(np.abs(as_vector(rows.observed) - _predicted(fitted, rows))))


@verb
def int_conformal_cv(results: TuneResults, parameters: Frame = None) -> CrossConformal:
    """Intervals of one width around the mean of the folds' predictions, from their held-out residuals.

    Args:
        results: Those of cross-validation, run with `save_pred=True` and `extract=lambda fitted: fitted`.
        parameters: One candidate of tuning results, such as that of `select_best`.
    """
    if not isinstance(results, TuneResults):
        raise refuse("results", results, "the results of fit_resamples() or of a tuner")
    if (mode := results.scoring.outcome.mode) != "regression":
        raise ArgumentError(f"int_conformal_cv() is for regression, and these results are for {mode}.")
    parts, truth = unseen_predictions(results, results.one_candidate(parameters, "int_conformal_cv")), truth_of(results)
    extracted = {(each.split, each.candidate): each.value for each in results.record.extracts}
    fits: list[Any] = [extracted.get((part.split, part.candidate)) for part in parts]
    if not all(isinstance(fit, WorkflowFit) for fit in fits):
        raise ArgumentError("The fitted workflows were not kept.", "Run it again with extract=lambda fitted: fitted.")
    residuals = np.concatenate([part.outcome[truth] - part.columns[".pred"] for part in parts])
    return CrossConformal(tuple(fits), _sorted_scores(np.abs(residuals)))


@verb
def int_conformal_quantile(
    fitted: Viewed,
    train_data: Frame,
    cal_data: Frame,
    level: float = USUAL_LEVEL,
    *,
    trees: int = 500,
    min_n: int = 10,
    seed: Seed = None,
) -> QuantileConformal:
    """Intervals that widen where the outcome varies more: Romano, Patterson and Candès's conformalised quantiles.

    A quantile regression forest on the model's predictors gives the ends, and the calibration rows correct them.

    Args:
        fitted: A fitted workflow or model, for regression.
        train_data: The rows that it was fitted to.
        cal_data: Other rows, with their outcome.
        level: The coverage that the forest aims at. `predict` reaches any other too, with a less apt shape.
        trees: The size of the forest.
        min_n: The fewest rows in a node that is split.
        seed: Decides the forest.
    """
    check_level("level", level)
    rows = _calibration_rows(fitted, cal_data, "int_conformal_quantile", train_data)
    if isinstance(rows, EnsembleRows):
        raise ArgumentError("A stack's members have no one set of predictors.", "Use int_conformal_split().")
    training = require_outcome(fitted.read_rows(train_data, with_outcome=True), "train_data")
    y = as_vector(training.observed)
    used = np.flatnonzero(~np.isnan(y - _predicted(fitted, training)))
    predictors = predictors_of(training).rows(used)
    forest = QuantileForest.fit(predictors, y[used], trees, min_n, seed)
    (lower, upper), observed = forest.quantiles(rows.data, _ends(level)), as_vector(rows.observed)
    return QuantileConformal(fitted, forest, level, _sorted_scores(np.maximum(lower - observed, observed - upper)))
