"""A fitted tree, forest, SVM or the like, as the verbs of a fitted model see it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from attrs import frozen

from salsify.core.arguments import check_choice
from salsify.core.errors import ArgumentError, counted
from salsify.data.labels import Level
from salsify.engines.learnt import Answer, Labels, Learnt, once
from salsify.engines.moments import Shift
from salsify.engines.trees.printing import TreeNode
from salsify.models.estimate import Estimate, Reprepare
from salsify.models.inputs.new_rows import NewRows
from salsify.models.learners.features import Features
from salsify.models.learners.tree_plot import plot_tree
from salsify.models.outcomes.base import Outcome
from salsify.models.outcomes.classes import ClassOutcome, class_columns
from salsify.models.plots import MOST_BARS, plot_importance
from salsify.models.prediction import Prediction, Request

if TYPE_CHECKING:
    from plotnine import ggplot


@frozen(eq=False, repr=False)
class LearnerEstimate(Estimate):
    """`levels` has those of each column that holds a factor's codes."""

    outcome: Outcome
    learnt: Learnt
    features: Features
    names: tuple[str, ...]
    n_rows: int
    levels: tuple[tuple[Level, ...], ...] = ()

    @property
    def verbs(self) -> tuple[str, ...]:  # type: ignore[override]
        has_plot = self._tree_nodes() is not None or self.learnt.importance() is not None
        has = {"summary": True, "glance": self.learnt.glance(), "autoplot": has_plot}
        return tuple(verb for verb, is_there in has.items() if is_there)

    def labels(self) -> Labels:
        features, outcome = self.features, self.outcome
        levels, target = {place: own for place, own in enumerate(self.levels) if own}, features.target or Shift()
        return Labels(self.names, levels, outcome.levels, event_of(outcome), features.shifts, target, features.ranks)

    def _tree_nodes(self) -> Iterator[TreeNode] | None:
        """The nodes, if the model is a single tree."""
        return self.learnt.tree_nodes(self.labels()) if hasattr(self.learnt, "tree_nodes") else None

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
        nodes = self._tree_nodes()
        if nodes is None and (importance := self.importance()) is not None:
            check_choice("type", type or "importance", ("importance",))
            table = pd.DataFrame(importance.items(), columns=["Variable", "Importance"])
            return plot_importance(table.nlargest(MOST_BARS, "Importance"))
        if nodes is None:
            raise ArgumentError(
                "autoplot() does not apply to this kind of model.",
                'plot_predictions("x") draws its predictions along x, and vip(method="permute", data=) what matters.',
            )
        check_choice("type", type or "tree", ("tree",))
        return plot_tree(list(nodes), self.labels(), self.outcome.name)

    def glance(self) -> pd.DataFrame:
        if not (statistics := self.learnt.glance()):
            raise self.lacks("glance")
        return pd.DataFrame([statistics | {"nobs": self.n_rows}])

    def __str__(self) -> str:
        classes = f", for {len(self.outcome.levels)} classes" if self.outcome.levels else ""
        data = f"Fitted to {counted(self.n_rows, 'row')} and {counted(len(self.names), 'predictor')}{classes}"
        return f"{data}\n{self.learnt.printout(self.labels())}".rstrip()


def event_of(outcome: Outcome) -> int:
    return outcome.event if isinstance(outcome, ClassOutcome) else 0


def engine_object(estimate: LearnerEstimate) -> object:
    """What `extract_fit_engine()` gives: the library's object, with all that was done to the data undone."""
    return estimate.learnt.engine_object(estimate.labels())
