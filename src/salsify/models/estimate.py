"""What a kind of model supplies, so that specs and fitted models can be written once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import pandas as pd
from attrs import frozen

from salsify.core.arrays import Floats, Ints, Mask
from salsify.core.design import Design
from salsify.core.errors import ArgumentError, listing
from salsify.engines.registry import Engine
from salsify.formula.values import Value
from salsify.models.outcomes import Outcome, Response
from salsify.models.training import Prepared

Reprepare = Callable[[], Prepared]
"""Reads the training frame again, for the few results that need its rows."""


@frozen
class Request:
    """A kind of prediction, with the coverage of an interval and the draws to take from a random model."""

    type: str
    level: float = 0.95
    draws: int | None = None


class Estimate(ABC):
    """What a model learnt, as plain data. The verbs that a kind of model lacks say which it has."""

    __slots__ = ()

    verbs: ClassVar[tuple[str, ...]] = ()

    @property
    @abstractmethod
    def prediction_types(self) -> tuple[str, ...]:
        """The values that `predict` takes for `type`, the default first."""

    @abstractmethod
    def predict(self, design: Design, request: Request, incomplete: Mask | None) -> dict[str, Floats]:
        """The columns of a prediction of any type but "class". Incomplete rows may hold anything."""

    @abstractmethod
    def __str__(self) -> str: ...

    @property
    def is_random(self) -> bool:
        """Whether a prediction is made of draws."""
        return False

    def lacks(self, verb: str) -> ArgumentError:
        has = listing((f"{name}()" for name in ("predict", "augment", "metrics", *self.verbs)), quote=False, most=20)
        return ArgumentError(f"{verb}() does not apply to this kind of model.", f"It has {has}.")

    def coef(self, epoch: int | None) -> "pd.Series[float]":
        raise self.lacks("coef")

    def history(self) -> pd.DataFrame:
        raise self.lacks("history")

    def vcov(self) -> pd.DataFrame:
        raise self.lacks("vcov")

    def glance(self) -> pd.DataFrame:
        raise self.lacks("glance")

    def tidy(
        self, conf_level: float | None, conf_method: str | None, exponentiate: bool, again: Reprepare
    ) -> pd.DataFrame:
        raise self.lacks("tidy")

    def summary(self, again: Reprepare) -> str:
        return str(self)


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

    @abstractmethod
    def read_outcome(self, problem: Any, value: Value, name: str, rows: Ints | None, weighted: bool) -> Response: ...

    @abstractmethod
    def train(
        self, problem: Any, prepared: Prepared, engine: Engine, engine_args: Mapping[str, Any]
    ) -> tuple[Estimate, object]:
        """What was learnt, and the library's own object."""


def class_columns(outcome: Outcome, rows: Floats, prefix: str = ".pred_") -> dict[str, Floats]:
    return {prefix + label: row for label, row in zip(outcome.labels, rows, strict=True)}
