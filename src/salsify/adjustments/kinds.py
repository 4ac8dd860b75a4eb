"""The adjustments that a tailor can hold."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from attrs import asdict, evolve, field, frozen

from salsify.adjustments.calibration import (
    FOR_CLASSES,
    FOR_NUMBERS,
    Calibration,
    calibrate,
    check_options,
    fit_calibration,
)
from salsify.adjustments.columns import PredictionColumns, stacked
from salsify.core.arguments import check_choice, check_number, is_number, refuse
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, ColumnError, listing
from salsify.core.printing import call_text
from salsify.data.factors import MISSING
from salsify.data.table import Table
from salsify.formula.memory import Memory
from salsify.formula.scope import Scope
from salsify.hyperparameters.marks import Mark, Tune, filled, marks
from salsify.models.outcomes.classes import chosen_classes
from salsify.models.prediction import Prediction
from salsify.recipes.steps.expressions import Code, Expression
from salsify.scoring.observations import Observations


class Context(NamedTuple):
    """What an adjustment knows of the rows beside their prediction. `data` gives their other columns."""

    columns: PredictionColumns
    data: Callable[[], Table]


@frozen(eq=False, repr=False)
class Adjustment(ABC):
    """An adjustment is its own trained form, with whatever it has learnt filled in.

    Attributes:
        name: The tailor's method that adds it.
        mode: The mode that it is for, or None for either.
        stage: Its place among the others, or None if it may come anywhere, and more than once.
        learns: Whether it needs rows to train on.
    """

    name: ClassVar[str]
    mode: ClassVar[str | None] = None
    stage: ClassVar[int | None] = None
    learns: ClassVar[bool] = False

    def __attrs_post_init__(self) -> None:
        if not self.marks():
            self.check_arguments()

    def check_arguments(self) -> None:
        return

    @property
    def arguments(self) -> dict[str, Any]:
        return asdict(self, recurse=False)

    def marks(self) -> list[Mark]:
        return marks(self.arguments, self.name)

    def filled(self, values: Mapping[str, Any]) -> Self:
        return evolve(self, **filled(asdict(self, recurse=False), values))

    def changes_values(self, columns: PredictionColumns) -> bool:
        """Whether it changes the predicted numbers or probabilities."""
        return True

    def train(self, prediction: Prediction, context: Context, observe: Callable[[Prediction], Observations]) -> Self:
        return self

    @abstractmethod
    def apply(self, prediction: Prediction, context: Context) -> Prediction: ...

    def __repr__(self) -> str:
        return call_text(self.name, {name: value for name, value in self.arguments.items() if value is not None})


@frozen(eq=False, repr=False)
class CalibrationAdjustment(Adjustment):
    stage = 0
    learns = True
    methods: ClassVar[tuple[str, ...]]

    method: str | None
    options: Mapping[str, Any]
    learnt: Calibration | None = None

    @property
    def arguments(self) -> dict[str, Any]:
        return {"method": self.method, **self.options}

    def check_arguments(self) -> None:
        if self.method is not None:
            check_choice("method", self.method, self.methods)
        check_options(self.options, self.methods)

    def with_checked_options(self) -> Self:
        """While the method is being tuned, an option need only suit one of the methods."""
        given = {name: value for name, value in self.options.items() if not isinstance(value, Tune)}
        check_options(given, self.methods if isinstance(self.method, Tune) else (self.method or self.methods[0],))
        return self

    def train(self, prediction: Prediction, context: Context, observe: Callable[[Prediction], Observations]) -> Self:
        rows, levels = observe(prediction), context.columns.levels
        if len(rows.levels) > len(levels):
            # A class that the model never saw has no probability to calibrate.
            truth = np.where(rows.truth < len(levels), rows.truth, MISSING)
            rows = evolve(rows, truth=truth, probabilities=np.asarray(rows.probabilities)[: len(levels)], levels=levels)
        method = self.method or ("multinomial" if len(levels) > 2 else self.methods[0])
        return evolve(self, method=method, learnt=fit_calibration(method, rows, self.options))

    def apply(self, prediction: Prediction, context: Context) -> Prediction:
        if self.learnt is None or self.method == "none":
            return prediction
        return as_calibrated(prediction, calibrate(self.learnt, stacked(prediction)))


def as_calibrated(prediction: Prediction, values: Floats) -> Prediction:
    """With new values. The class becomes the likeliest by them."""
    classes = values.argmax(axis=0) if len(values) > 1 else None
    return evolve(prediction, columns=dict(zip(prediction.columns, values, strict=True)), classes=classes)


@frozen(eq=False, repr=False)
class NumericCalibration(CalibrationAdjustment):
    name = "adjust_numeric_calibration"
    mode = "regression"
    methods = FOR_NUMBERS


@frozen(eq=False, repr=False)
class ProbabilityCalibration(CalibrationAdjustment):
    name = "adjust_probability_calibration"
    mode = "classification"
    methods = FOR_CLASSES


@frozen(eq=False, repr=False)
class NumericRange(Adjustment):
    name = "adjust_numeric_range"
    mode = "regression"
    stage = 1

    lower_limit: float
    upper_limit: float

    def check_arguments(self) -> None:
        for name, value, open_end in (
            ("lower_limit", self.lower_limit, -math.inf),
            ("upper_limit", self.upper_limit, math.inf),
        ):
            if not is_number(value) and not (isinstance(value, float) and value == open_end):
                raise refuse(name, value, "a number")
        if self.lower_limit > self.upper_limit:
            raise ArgumentError(f"`lower_limit`, {self.lower_limit:g}, is above `upper_limit`, {self.upper_limit:g}.")

    def apply(self, prediction: Prediction, context: Context) -> Prediction:
        limits = self.lower_limit, self.upper_limit
        return evolve(prediction, columns={name: np.clip(each, *limits) for name, each in prediction.columns.items()})


@frozen(eq=False, repr=False)
class ProbabilityThreshold(Adjustment):
    name = "adjust_probability_threshold"
    mode = "classification"
    stage = 1

    threshold: float

    def check_arguments(self) -> None:
        check_number("threshold", self.threshold, 0, 1)

    def changes_values(self, columns: PredictionColumns) -> bool:
        return False

    def apply(self, prediction: Prediction, context: Context) -> Prediction:
        event = context.columns.event
        is_event = prediction.columns[context.columns.values[event]] >= self.threshold
        return evolve(prediction, classes=np.where(is_event, event, 1 - event))


@frozen(eq=False, repr=False)
class EquivocalZone(Adjustment):
    """With no `threshold` of its own, the tailor gives it one before it is applied."""

    name = "adjust_equivocal_zone"
    mode = "classification"
    stage = 2

    value: float
    threshold: float | None

    def check_arguments(self) -> None:
        check_number("value", self.value, 0, 0.5)
        if self.threshold is not None:
            check_number("threshold", self.threshold, 0, 1)

    def changes_values(self, columns: PredictionColumns) -> bool:
        return False

    def apply(self, prediction: Prediction, context: Context) -> Prediction:
        threshold = 0.5 if self.threshold is None else self.threshold
        probability = prediction.columns[context.columns.values[context.columns.event]]
        classes = np.asarray(ProbabilityThreshold(threshold).apply(prediction, context).classes)
        is_equivocal = (threshold - self.value <= probability) & (probability <= threshold + self.value)
        return evolve(prediction, classes=np.where(is_equivocal, MISSING, classes))


@frozen(eq=False, repr=False)
class CustomAdjustment(Adjustment):
    """It learns its columns' types, and summaries such as `mean(.pred)`."""

    name = "adjust_predictions_custom"
    learns = True

    code: Mapping[str, Code]
    scope: Scope
    expressions: Mapping[str, Expression] = field(factory=dict)

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self.code)

    def changes_values(self, columns: PredictionColumns) -> bool:
        return not self.code.keys().isdisjoint(columns.values)

    @property
    def has_users_functions(self) -> bool:
        return any(callable(each.code) or each.memory.functions for each in self.expressions.values())

    def train(self, prediction: Prediction, context: Context, observe: Callable[[Prediction], Observations]) -> Self:
        trained = evolve(self, expressions={name: Expression(code, Memory()) for name, code in self.code.items()})
        trained.apply(prediction, context, self.scope)
        return trained

    def apply(self, prediction: Prediction, context: Context, scope: Scope | None = None) -> Prediction:
        """With a scope, the expressions train."""
        columns = context.columns
        table = context.data().replaced(columns.named(prediction))
        for name, expression in self.expressions.items():
            table = table.replaced({name: expression(table, scope)})
        values, extra = dict(prediction.columns), dict(prediction.extra)
        classes = chosen_classes(prediction) if columns.levels else None
        for name in self.expressions:
            if name == columns.classes:
                classes = columns.codes(table.factor(name))
            elif name not in values:
                extra[name] = table[name].array
            elif table.kind(name) in ("numeric", "empty"):
                values[name] = table.numbers(name)
            else:
                raise ColumnError(f"{self.name}() must leave numbers in {listing(columns.values)}.")
        return Prediction(values, classes, extra=extra)
