"""A tailor: adjustments to predictions, in order, before and after fitting."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Self

from attrs import evolve, frozen

from salsify.adjustments.columns import PredictionColumns, beside, read_numbers, read_probabilities, with_columns
from salsify.adjustments.kinds import (
    Adjustment,
    CalibrationAdjustment,
    Context,
    CustomAdjustment,
    EquivocalZone,
    NumericCalibration,
    NumericRange,
    ProbabilityCalibration,
    ProbabilityThreshold,
)
from salsify.core.arguments import verb
from salsify.core.errors import ArgumentError, WorkflowError, counted
from salsify.core.printing import Printable, heading
from salsify.data.frames import Frame, as_pandas
from salsify.data.row_use import RowUse
from salsify.data.table import Table
from salsify.formula.scope import Scope
from salsify.hyperparameters.marks import Mark, check_no_marks
from salsify.hyperparameters.tunable import Tunable
from salsify.models.prediction import Prediction
from salsify.recipes.steps.expressions import Code, parsed_code
from salsify.scoring.observations import Observations, column_list

_PREDICTS = {"regression": "numbers", "classification": "classes"}


@frozen(eq=False, repr=False)
class Tailor(Printable, Tunable):
    """Adjustments that have not been fitted. `tailor()` makes one, and each verb returns a new one."""

    adjustments: tuple[Adjustment, ...] = ()

    @verb
    def adjust_probability_calibration(self, method: str | None = None, **options: Any) -> Self:
        """Make the probabilities come true as often as they say, learning from rows that the model has not seen.

        Args:
            method: "logistic", or "multinomial" past two classes, if not given. The others are "beta", "isotonic",
                "isotonic_boot" and "none".
            options: Those of the method's `cal_estimate_*` function, such as `smooth`.
        """
        return self._with(ProbabilityCalibration(method, options).with_checked_options())

    @verb
    def adjust_numeric_calibration(self, method: str | None = None, **options: Any) -> Self:
        """Remove the bias of predicted numbers, learning from rows that the model has not seen.

        Args:
            method: "linear" if not given, "isotonic", "isotonic_boot" or "none".
            options: Those of the method's `cal_estimate_*` function, such as `smooth`.
        """
        return self._with(NumericCalibration(method, options).with_checked_options())

    @verb
    def adjust_probability_threshold(self, threshold: float = 0.5) -> Self:
        """Predict the event where its probability is at least `threshold`. It is the first level, or 1 or True."""
        return self._with(ProbabilityThreshold(threshold))

    @verb
    def adjust_equivocal_zone(self, value: float = 0.1, threshold: float | None = None) -> Self:
        """Give no class where the event's probability is within `value` of the threshold.

        Args:
            value: Half the zone's width.
            threshold: The zone's middle. If not given, it is that of `adjust_probability_threshold`, or else 0.5.
        """
        return self._with(EquivocalZone(value, threshold))

    @verb
    def adjust_numeric_range(self, lower_limit: float = -math.inf, upper_limit: float = math.inf) -> Self:
        """Bring predicted numbers within limits."""
        return self._with(NumericRange(lower_limit, upper_limit))

    @verb
    def adjust_predictions_custom(self, /, **columns: Code) -> Self:
        """Add or replace columns of the prediction, as `step_mutate` does: `dollars="exp(.pred)"`.

        In a workflow, an expression sees the predictions and the columns that the model reads, after any recipe.
        """
        if not columns:
            raise ArgumentError("adjust_predictions_custom() needs a column to make.", 'Write dollars="exp(.pred)".')
        return self._with(CustomAdjustment(columns, Scope().with_callers(list(parsed_code((), columns)))))

    def _with(self, new: Adjustment) -> Self:
        for old in self.adjustments:
            if old.stage is None or new.stage is None:
                continue
            if old.name == new.name:
                raise WorkflowError(f"The tailor already has {new.name}().", "Keep one of the two.")
            if old.mode != new.mode:
                raise WorkflowError(f"{old.name}() is for {old.mode}, and {new.name}() for {new.mode}.", "Keep one.")
            if old.stage > new.stage:
                raise WorkflowError(f"{new.name}() must come before {old.name}().", "Change their order.")
        return evolve(self, adjustments=(*self.adjustments, new))

    def _advice(self, verb: str) -> str | None:
        return "Call fit() first, or add it to a workflow with add_tailor()." if hasattr(TailorFit, verb) else None

    def marks(self) -> list[Mark]:
        return [mark for each in self.adjustments for mark in each.marks()]

    def filled(self, values: Mapping[str, Any]) -> Self:
        return evolve(self, adjustments=tuple(each.filled(values) for each in self.adjustments))

    @property
    def calibrates(self) -> bool:
        return any(isinstance(each, CalibrationAdjustment) for each in self.adjustments)

    @property
    def learns(self) -> bool:
        return any(each.learns for each in self.adjustments)

    def check_mode(self, mode: str) -> None:
        if mode not in _PREDICTS:
            raise WorkflowError(f"A tailor is for regression or classification, not for {mode}.", "Take it out.")
        for each in self.adjustments:
            if each.mode not in (None, mode):
                raise WorkflowError(
                    f"{each.name}() is for {each.mode}, and these predictions are {_PREDICTS[mode]}.", "Take it out."
                )

    def settled(self, columns: PredictionColumns) -> "TailorFit":
        """The tailor for such predictions, with nothing learnt yet."""
        check_no_marks([mark.id for mark in self.marks()], "The tailor")
        self.check_mode(columns.outcome.mode)
        adjustments, threshold = list[Adjustment](), 0.5
        for each in self.adjustments:
            if isinstance(each, ProbabilityThreshold | EquivocalZone):
                if len(columns.levels) > 2:
                    found = f"{each.name}() is for two classes, and the outcome has {len(columns.levels)}."
                    raise WorkflowError(found, "Take it out.")
                if columns.classes is None:
                    raise ArgumentError(f"{each.name}() needs `estimate`, the column of predicted classes.")
                threshold = threshold if each.threshold is None else each.threshold
                adjustments.append(evolve(each, threshold=threshold))
            else:
                adjustments.append(each)
        return TailorFit(tuple(adjustments), columns)

    @verb
    def fit(
        self, data: Frame, outcome: str, estimate: str | None = None, probabilities: str | Sequence[str] | None = None
    ) -> "TailorFit":
        """Fit the adjustments to a frame of predictions, which should be of rows that the model has not seen.

        Args:
            data: The predictions, beside their outcome.
            outcome: The column of observed values.
            estimate: The column of predicted numbers or classes.
            probabilities: The columns of class probabilities.
        """
        frame, names = as_pandas(data), column_list("probabilities", probabilities)
        if names:
            columns, found = read_probabilities(frame, outcome, names, estimate, "fit")
        elif estimate is None or any(each.mode == "classification" for each in self.adjustments):
            raise ArgumentError("fit() needs `estimate`, and for classes also `probabilities`.", "Name their columns.")
        else:
            columns, found = read_numbers(frame, outcome, estimate, "fit")

        prediction = columns.read(frame, "fit")
        return self.settled(columns).trained(prediction, partial(Table.of, frame), partial(beside, found), {})

    def __str__(self) -> str:
        return _described("Tailor", self.adjustments)


@frozen(eq=False, repr=False)
class TailorFit(Printable):
    """A fitted tailor."""

    adjustments: tuple[Adjustment, ...]
    columns: PredictionColumns

    def trained(
        self,
        prediction: Prediction,
        data: Callable[[], Table],
        observe: Callable[[Prediction], Observations],
        known: dict[str, Adjustment],
    ) -> Self:
        """Each adjustment learns from the prediction as those before it left it.

        `known` keeps what was learnt from these rows, so that tailors which start alike share that work.
        """
        context, trained = Context(self.columns, data), list[Adjustment]()
        for place, each in enumerate(self.adjustments):
            key = repr(self.adjustments[: place + 1])
            if each.learns and key not in known:
                so_far = evolve(self, adjustments=tuple(trained)).adjust(prediction, data)
                known[key] = each.train(so_far, context, observe)
            trained.append(known.get(key, each))
        return evolve(self, adjustments=tuple(trained))

    def adjust(self, prediction: Prediction, data: Callable[[], Table]) -> Prediction:
        for each in self.adjustments:
            prediction = each.apply(prediction, Context(self.columns, data))
        return prediction

    @property
    def changes_values(self) -> bool:
        """Whether the predicted numbers or probabilities change, and not only the class."""
        return any(each.changes_values(self.columns) for each in self.adjustments)

    def row_use(self) -> RowUse:
        custom = (each for each in self.adjustments if isinstance(each, CustomAdjustment))
        return RowUse(users_code=tuple(each.name for each in custom if each.has_users_functions))

    @verb
    def predict(self, new_data: Frame) -> Frame:
        """A frame of predictions, with their columns adjusted."""
        frame = as_pandas(new_data, argument="new_data")
        adjusted = self.adjust(self.columns.read(frame, "predict"), partial(Table.of, frame))
        return with_columns(new_data, self.columns.named(adjusted))

    def __str__(self) -> str:
        return _described("Tailor [trained]", self.adjustments)


def _described(title: str, adjustments: Sequence[Adjustment]) -> str:
    return "\n".join([heading(title), counted(len(adjustments), "adjustment"), *(f"• {each}" for each in adjustments)])


@verb
def tailor() -> Tailor:
    """Start a list of adjustments to a model's predictions. It joins a workflow by `add_tailor`."""
    return Tailor()
