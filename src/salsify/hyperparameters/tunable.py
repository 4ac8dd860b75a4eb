"""The verbs of whatever can hold `tune()` marks: a model, a recipe or a workflow."""

from abc import ABC, abstractmethod

from salsify.core.arguments import check_choice, verb
from salsify.hyperparameters.catalogue import ranges_of_marks
from salsify.hyperparameters.marks import Mark
from salsify.hyperparameters.parameters import Parameter, ParameterSet


class Tunable(ABC):
    __slots__ = ()

    @abstractmethod
    def marks(self) -> list[Mark]: ...

    @verb
    def extract_parameter_set_dials(self) -> ParameterSet:
        """The usual range of each argument marked with `tune()`. In a workflow, the model's come first."""
        return ranges_of_marks(self.marks())

    @verb
    def extract_parameter_dials(self, parameter: str) -> Parameter | None:
        """The usual range of one marked argument, by its id, or None if it has none."""
        ranges = self.extract_parameter_set_dials()
        check_choice("parameter", parameter, ranges)
        return ranges[parameter]
