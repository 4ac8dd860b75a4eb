"""The parts of a single fitted model."""

from abc import ABC, abstractmethod

from attrs import frozen

from salsify.formula.encoder import Encoder
from salsify.models.estimate import Estimate
from salsify.models.inputs.source import FittedRows
from salsify.models.inputs.training import Prepared, TrainingData
from salsify.models.model import Model
from salsify.models.outcomes.base import Outcome


@frozen(eq=False, repr=False)
class FitParts(ABC):
    """The encoder turns new rows into a design, and the estimate predicts from it.

    All but `training` and `native`, the library's own object, is small, plain data.
    """

    encoder: Encoder
    outcome: Outcome
    estimate: Estimate
    training: TrainingData
    native: object

    @property
    @abstractmethod
    def kind(self) -> Model:
        """The kind of model that was fitted."""

    @abstractmethod
    def prepare_again(self) -> Prepared:
        """Read the training frame again, for the few results that need its rows."""

    @abstractmethod
    def header(self) -> str:
        """The model, its engine and its formula, for printing."""

    def reread(self) -> FittedRows:
        return FittedRows(self.prepare_again(), self.training)
