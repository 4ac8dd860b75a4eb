"""What a kind of model supplies, so that specs and fitted models can be written once."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from salsify.core.arrays import Ints
from salsify.engines.registry import Engine
from salsify.formula.nodes import Node
from salsify.formula.specials import Special
from salsify.formula.terms import Terms
from salsify.formula.values import Value
from salsify.models.estimate import Estimate
from salsify.models.inputs.reading import Reading
from salsify.models.inputs.training import Prepared
from salsify.models.outcomes.base import MODES, Response

Trained = tuple[Estimate, object]
"""What was learnt, and the library's own object."""


class Model(ABC):
    """A kind of model, such as linear regression: the problem that it poses, and how that is fitted.

    Attributes:
        name: That of its function, such as "linear_reg".
        problem: The class of what `pose` returns. Engines are registered for it.
        problem_args: The engine arguments that change what is estimated, and so go to `pose` on every engine.
    """

    __slots__ = ()

    name: str
    title: str
    modes: tuple[str, ...]
    problem: type
    problem_args: tuple[str, ...]

    @property
    def described(self) -> str:
        """What a message calls it. A variant adds what sets it apart, as in "linear_reg() with random effects"."""
        return f"{self.name}()"

    @abstractmethod
    def pose(self, mode: str, args: Mapping[str, Any]) -> Any:
        """The problem that these arguments stand for. It refuses bad ones."""

    def takes_over(self, mode: str, engine_args: Mapping[str, Any], terms: Terms | None) -> bool:
        """For one of the `VARIANTS`: whether a specification is its to fit. `terms` is None until there is data."""
        return mode in self.modes

    def mode_args(self, mode: str) -> tuple[str, ...]:
        """The keywords that `set_mode` takes. They reach `pose` among the main arguments."""
        return ()

    def specials(self, variable: Node) -> Sequence[Special]:
        """What it needs of a variable of the formula, if that is a special term which it reads for itself."""
        return ()

    def check_settled(self, args: Mapping[str, Any]) -> None:
        """Refuse, at the fit, arguments that `set_args` could still have completed until then."""
        return

    def needs(self, problem: Any) -> set[str]:
        """The engine features that the problem calls for, whatever the data."""
        return set()

    def reading(self, problem: Any, engine: Engine) -> Reading:
        """How factors and missing values reach the model."""
        return Reading()

    def read_outcome(self, problem: Any, value: Value, name: str, rows: Ints | None, weighted: bool) -> Response:
        """The formula's left side. By default it is read as the problem's `mode` reads it."""
        return MODES[problem.mode].read(value, name, rows, self.name)

    @abstractmethod
    def train(
        self, problems: Sequence[Any], prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
    ) -> list[Trained]:
        """Fit each problem to the same data, sharing what work can be shared."""


MODELS: dict[str, Model] = {}
"""The model behind each function, by its name."""

VARIANTS: dict[str, Model] = {}
"""Models that take over from the one with their `name`, for some modes, engine arguments or formulas.

The key is what saved files call the variant, such as "linear_reg, mixed".
"""


def model_for(name: str, mode: str, engine_args: Mapping[str, Any], terms: Terms | None = None) -> Model:
    variants = (each for each in VARIANTS.values() if each.name == name)
    return next((each for each in variants if each.takes_over(mode, engine_args, terms)), MODELS[name])


def models_named(name: str) -> list[Model]:
    return [MODELS[name], *(each for each in VARIANTS.values() if each.name == name)]
