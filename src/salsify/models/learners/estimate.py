"""A fitted tree, forest, SVM or the like, as the verbs of a fitted model see it."""

from typing import TYPE_CHECKING

import numpy as np
from attrs import frozen

from salsify.core.errors import counted
from salsify.engines.learnt import Answer, Labels, Learnt, once
from salsify.engines.moments import Shift
from salsify.formula.encoder import Encoder
from salsify.models.estimate import Estimate, Reprepare
from salsify.models.inputs.new_rows import NewRows
from salsify.models.learners.features import ColumnKinds, Features
from salsify.models.outcomes.base import Outcome
from salsify.models.outcomes.classes import ClassOutcome, class_columns
from salsify.models.prediction import Prediction, Request

if TYPE_CHECKING:
    from plotnine import ggplot


@frozen(eq=False, repr=False)
class LearnerEstimate(Estimate):
    verbs = ("summary",)

    outcome: Outcome
    learnt: Learnt
    features: Features
    names: tuple[str, ...]
    n_rows: int

    def predict(self, rows: NewRows, request: Request) -> Prediction:
        design, levels, target = rows.design, self.outcome.levels, self.features.target
        values, chosen = Answer(np.empty((0, len(levels)) if levels else 0))
        if design.n_rows:
            values, chosen = self.learnt.predict(
                once(design, self.features, lambda: self.features.apply(design, rows.incomplete))
            )
        if levels:
            chosen = values.argmax(axis=1) if chosen is None else chosen
            return Prediction(class_columns(self.outcome, values.T), chosen)
        return Prediction({".pred": values if target is None else target.undo(values)})

    def importance(self) -> dict[str, float] | None:
        values, target = self.learnt.importance(), self.features.target
        if values is None:
            return None
        return dict(zip(self.names, (values * (target.scale**2 if target else 1)).tolist(), strict=True))

    def autoplot(self, type: str | None, again: Reprepare) -> "ggplot":
        raise self.lacks("autoplot")

    def __str__(self) -> str:
        classes = f", for {len(self.outcome.levels)} classes" if self.outcome.levels else ""
        data = f"Fitted to {counted(self.n_rows, 'row')} and {counted(len(self.names), 'predictor')}{classes}"
        return f"{data}\n{self.learnt.report()}".rstrip()


def event_of(outcome: Outcome) -> int:
    return outcome.event if isinstance(outcome, ClassOutcome) else 0


def engine_object(estimate: LearnerEstimate, encoder: Encoder) -> object:
    """What `extract_fit_engine()` gives: the library's object, with all that was done to the data undone."""
    features, outcome = estimate.features, estimate.outcome
    levels = {place: own for place, own in enumerate(ColumnKinds.of(encoder).levels) if own}
    for place, ranks in features.ranks.items():
        levels[place] = tuple(levels[place][code] for code in np.argsort(ranks))
    labels = Labels(
        estimate.names, levels, outcome.levels, event_of(outcome), features.shifts, features.target or Shift()
    )
    return estimate.learnt.engine_object(labels)
