"""The parts of a single fitted model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from attrs import field, frozen

from salsify.effects.columns import ColumnSummary
from salsify.formula.encoder import Encoder
from salsify.models.estimate import Estimate
from salsify.models.inputs.source import FittedRows
from salsify.models.inputs.training import Prepared, TrainingData
from salsify.models.model import Model
from salsify.models.outcomes.base import Outcome


@frozen(eq=False, repr=False)
class FitParts(ABC):
    """The encoder turns new rows into a design, and the estimate predicts from it.

    All but `training` and `native`, the library's own object, is small, plain data. `summaries` are the predictors'
    means and levels, which a fit takes only when it gives up its rows.
    """

    encoder: Encoder
    outcome: Outcome
    estimate: Estimate
    training: TrainingData
    native: object
    summaries: Mapping[str, ColumnSummary] | None = field(default=None, kw_only=True)

    @property
    @abstractmethod
    def kind(self) -> Model:
        """The kind of model that was fitted."""

    @abstractmethod
    def prepare_again(self) -> Prepared:
        """Read the training frame again, for the few results that need its rows."""

    @abstractmethod
    def at_penalty(self, penalty: float | None) -> "FitParts":
        """The same model solved at another penalty, on the same rows. None is its own."""

    @abstractmethod
    def header(self) -> str:
        """The model, its engine and its formula, for printing."""

    def reread(self) -> FittedRows:
        return FittedRows(self.prepare_again(), self.training)
