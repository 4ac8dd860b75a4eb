"""A fitted model: its parts, and how new rows get to its estimate."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats, Mask
from salsify.core.errors import ArgumentError, ColumnError, did_you_mean, listing
from salsify.data.factors import Factor
from salsify.data.table import Data
from salsify.design.design import Design
from salsify.formula.encoder import Encoder
from salsify.formula.nodes import Name
from salsify.formula.values import Matrix, Value, as_factor, as_vector
from salsify.models.estimate import Estimate, Request
from salsify.models.fitted import Fitted
from salsify.models.inputs.training import Prepared, TrainingData
from salsify.models.outcomes import Outcome
from salsify.models.scores import chosen_classes

if TYPE_CHECKING:
    from salsify.models.spec import ModelSpec


@frozen(eq=False, repr=False)
class ModelFit(Fitted):
    """A fitted model. All but `training` and `native` is small, plain data."""

    spec: "ModelSpec"
    encoder: Encoder
    outcome: Outcome
    estimate: Estimate
    training: TrainingData
    native: object

    def extract_fit_parsnip(self) -> "ModelFit":
        return self

    def check_type(self, type: str | None) -> str:
        known = self.estimate.prediction_types
        if type is not None and type not in known:
            raise ArgumentError(
                f"{self.spec.model.name}() has no prediction of type={type!r}.",
                f"{did_you_mean(type, known)} It has {listing(known)}.".lstrip(),
            )
        return type or known[0]

    def prediction(self, data: Data, type: str, level: float = 0.95, draws: int | None = None) -> dict[str, Floats]:
        return self.predict_design(*self.encoder.encode(data), type, level, draws)

    def predict_design(
        self, design: Design, incomplete: Mask | None, type: str, level: float = 0.95, draws: int | None = None
    ) -> dict[str, Floats]:
        with np.errstate(all="ignore"):
            columns = self.estimate.predict(design, Request(type, level, draws), incomplete)
        if incomplete is None:
            return columns
        columns.update({name: np.where(incomplete, np.nan, column) for name, column in columns.items()})
        return columns

    def classes(self, probabilities: Mapping[str, Floats]) -> dict[str, Any]:
        codes = chosen_classes(probabilities)
        return {".pred_class": Factor(codes, self.outcome.levels, self.outcome.ordered).to_pandas()}

    def observed(self, data: Data) -> Value:
        observed = self.encoder.outcome(data)
        if observed is None:
            absent = [name for name in self.encoder.outcome_columns if name not in data.columns]
            raise ColumnError(f"metrics() needs the outcome's column {listing(absent)}, which is not in the new data.")
        return observed

    def observed_columns(self, observed: Value) -> dict[str, Any]:
        """The outcome as columns of a table, on the scale of the predictions."""
        node = self.encoder.terms.variables[self.encoder.terms.outcome or 0]
        name = node.name if isinstance(node, Name) else node.text
        if self.outcome.form == "counts" and isinstance(observed, Matrix):
            return dict(zip((".successes", ".failures"), observed.values, strict=True))
        if self.outcome.form != "classes":
            return {name: as_vector(observed)}
        classes = evolve(as_factor(observed).without_unused().led_by(self.outcome.levels), ordered=self.outcome.ordered)
        # Booleans and 0/1 stay plain, so that metrics still take True or 1 for the event.
        return {name: as_vector(observed) if self.outcome.event else classes.to_pandas()}

    def prepare_again(self) -> Prepared:
        problem = self.spec.pose()
        return self.training.prepare(partial(self.spec.model.read_outcome, problem), quiet=True)

    def header(self) -> str:
        lines = [f"{self.spec.model.title}, engine {self.spec.engine}", f"Formula: {self.training.label}"]
        if self.training.case_weights is not None:
            lines.append(f"Weights: {self.training.case_weights}")
        return "\n".join(lines)

    def __str__(self) -> str:
        return f"{self.header()}\n\n{self.estimate}"
