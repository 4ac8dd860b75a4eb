"""What a kind of model supplies, so that specs and fitted models can be written once."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from salsify.core.arrays import Ints
from salsify.engines.registry import Engine
from salsify.formula.values import Value
from salsify.models.estimate import Estimate
from salsify.models.inputs.reading import Reading
from salsify.models.inputs.training import Prepared
from salsify.models.outcomes import Response

Trained = tuple[Estimate, object]
"""What was learnt, and the library's own object."""


class Model(ABC):
    """A kind of model, such as linear regression: the problem that it poses, and how that is fitted."""

    __slots__ = ()

    name: str
    title: str
    modes: tuple[str, ...]
    problem: type
    problem_args: tuple[str, ...]

    @abstractmethod
    def pose(self, mode: str, args: Mapping[str, Any]) -> Any:
        """The problem that these arguments stand for. It refuses bad ones."""

    def needs(self, problem: Any) -> set[str]:
        """The engine features that the problem calls for, whatever the data."""
        return set()

    def reading(self, problem: Any, engine: Engine) -> Reading:
        """How factors and missing values reach the model."""
        return Reading()

    @abstractmethod
    def read_outcome(self, problem: Any, value: Value, name: str, rows: Ints | None, weighted: bool) -> Response: ...

    @abstractmethod
    def train(
        self, problems: Sequence[Any], prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
    ) -> list[Trained]:
        """Fit each problem to the same data, sharing what work can be shared."""
