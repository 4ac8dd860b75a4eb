"""A stack whose members are fitted, and the verbs that it shares with one that is only blended."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from salsify.adjustments.columns import PredictionColumns
from salsify.core.arguments import check_choice, check_count, check_flag, verb
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, counted
from salsify.core.printing import Printable, heading
from salsify.data.frames import Frame, as_pandas, frame_of, like
from salsify.data.row_use import RowUse
from salsify.effects.columns import ColumnSummary
from salsify.effects.view import Inputs, TrainingFrame
from salsify.models.fits.effects import WithEffects
from salsify.models.fits.importance import WithImportance
from salsify.models.fits.predictor import Abilities
from salsify.models.inputs.new_rows import NewRows
from salsify.models.prediction import Prediction, Request
from salsify.postprocessing.ensembles import EnsembleRows
from salsify.postprocessing.stacks.blend import Blend
from salsify.workflows.workflow import WorkflowFit

if TYPE_CHECKING:
    from plotnine import ggplot

MOST_PRINTED, MOST_DRAWN = 10, 30


@frozen(eq=False, repr=False)
class Blended(Printable):
    """`settings` has each candidate's `member` name and parameters, by the name that its results were added under."""

    blend: Blend
    settings: Mapping[str, pd.DataFrame]

    @verb
    def tidy(self) -> pd.DataFrame:
        """Each `member` with its `weight`, the largest first.

        Past two classes, a weight is that of a `column` of the member's probabilities in the log odds of a `class`.
        """
        return self.blend.weights()

    @verb
    def glance(self) -> pd.DataFrame:
        """The `penalty` and `mixture` that were chosen, and the numbers of `candidates` and `members`."""
        counts = {"candidates": sum(map(len, self.settings.values())), "members": len(self.blend.members)}
        return pd.DataFrame([{"penalty": self.blend.penalty, "mixture": self.blend.mixture} | counts])

    @verb
    def collect_metrics(self) -> pd.DataFrame:
        """The metrics of each penalty on the bootstrap samples, with the mean number of `members` that it kept."""
        return self.blend.tuning.copy()

    @verb
    def collect_parameters(self, candidates: str) -> pd.DataFrame:
        """The parameters of the candidates that were added under a name, with each one's weight in `coef`."""
        check_choice("candidates", candidates, self.settings)
        weights = self.blend.weights().rename(columns={"weight": "coef"})
        return self.settings[candidates].merge(weights, how="left", on="member").fillna({"coef": 0.0})

    @verb
    def autoplot(self, type: str = "performance", n: int | None = None) -> "ggplot":
        """The "performance" by penalty, the performance by number of "members", or the `n` largest "weights"."""
        check_choice("type", type, ("performance", "members", "weights"))
        if type == "weights":
            check_count("n", MOST_DRAWN if n is None else n)
            return self.blend.plot_weights(n or MOST_DRAWN)
        if n is not None:
            raise ArgumentError('`n` is for type="weights".', "Leave it out.")
        return self.blend.plot_tuning("penalty" if type == "performance" else "members")

    def describe(self, title: str) -> str:
        blend, n_candidates = self.blend, self.glance()["candidates"].item()
        kept = f"{len(blend.members):,} of {counted(n_candidates, 'candidate')} kept"
        lines = [heading(title), f"{kept}, at penalty {blend.penalty:g} and mixture {blend.mixture:g}"]
        weights = self.tidy()
        more = [f"... and {len(weights) - MOST_PRINTED:,} more"] if len(weights) > MOST_PRINTED else []
        shown = weights.head(MOST_PRINTED).to_string(index=False, float_format="{:.4g}".format)
        return "\n".join([*lines, "", shown, *more] if len(weights) else lines)


@frozen(eq=False, repr=False)
class StackFit(Blended, WithImportance, WithEffects):
    """A stack that can predict. `member_fits` has each member's fitted workflow, and `data` the rows of those fits."""

    member_fits: Mapping[str, WorkflowFit]
    data: pd.DataFrame | None
    summaries: Mapping[str, ColumnSummary] | None = field(default=None, kw_only=True)

    @property
    def abilities(self) -> Abilities:
        return Abilities("stacks", self.blend.outcome, self.blend.outcome.prediction_types)

    @property
    def input_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for fit in self.member_fits.values() for name in fit.input_columns))

    def inputs(self) -> Inputs:
        each = [fit.inputs() for fit in self.member_fits.values()]
        factors, free_text = (
            frozenset().union(*sets) for sets in zip(*((own.factors, own.free_text) for own in each), strict=True)
        )
        read_rows = None if self.data is None else lambda: TrainingFrame(self.training_frame(), None)
        return Inputs(self.input_columns, factors, None, read_rows, self.summaries, free_text, each[0].baked_outcome)

    def training_frame(self) -> pd.DataFrame:
        return WithEffects.training_frame(self) if self.data is None else self.data

    def without_rows(self) -> Self:
        return evolve(self, data=None, summaries=self.inputs().summaries())

    def row_use(self) -> RowUse:
        use = RowUse()
        for fit in self.member_fits.values():
            use = use.then(fit.row_use())
        return use

    def read_rows(self, new_data: Frame, *, with_outcome: bool) -> EnsembleRows:
        return EnsembleRows.read(list(self.member_fits.values()), new_data, with_outcome=with_outcome)

    def _by_member(self, rows: Any) -> dict[str, dict[str, Floats]]:
        """Each member's columns. A class that its training rows lacked has a probability of zero."""
        outcome, fits = self.blend.outcome, list(self.member_fits.values())
        predicted, wanted = (
            rows.predicted_by(fits, "prob" if outcome.levels else "numeric"),
            PredictionColumns.of_model(outcome),
        )
        found = {}
        for name, fit, values in zip(self.member_fits, fits, predicted, strict=True):
            own = dict(zip(PredictionColumns.of_model(fit.model.outcome).values, values, strict=True))
            found[name] = {column: own.get(column, 0 * values[0]) for column in wanted.values}
        return found

    def predict_rows(self, rows: NewRows, request: Request) -> Prediction:
        by_member = self._by_member(rows)
        return self.blend.predict(np.array([by_member[name][column] for name, column in self.blend.terms.to_numpy()]))

    @verb
    def predict(
        self, new_data: Frame, type: str | None = None, *args: Any, members: bool = False, **options: Any
    ) -> Frame:
        """Predict each row, as any fit does. `members` adds the columns of each member's own prediction."""
        check_flag("members", members)
        if not members:
            return WithEffects.predict(self, new_data, type, *args, **options)
        table = WithEffects.predict(self, data := as_pandas(new_data, argument="new_data"), type, *args, **options)
        outcome, columns = self.blend.outcome, {name: column.array for name, column in table.items()}
        for member, own in self._by_member(self.read_rows(data, with_outcome=False)).items():
            shown = outcome.predicted_columns(Prediction(own))
            columns |= {member if name == ".pred" else f"{name}_{member}": shown[name] for name in table.columns}
        return like(new_data, frame_of(columns, table.index))

    def __str__(self) -> str:
        return self.describe("Stack [trained]")
