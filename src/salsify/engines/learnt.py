"""What an engine returns for a `Learning` problem, and how work is shared between such fits."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from salsify.core.arrays import Array, Floats, Ints
from salsify.core.errors import listing
from salsify.data.labels import Level, level_text
from salsify.design.design import Design
from salsify.engines.moments import Shift
from salsify.engines.problems import Learning

P = TypeVar("P", bound=Learning)
T = TypeVar("T")
L = TypeVar("L", bound="Learnt")

_BY_DESIGN: WeakKeyDictionary[Design, dict[object, Any]] = WeakKeyDictionary()


class Answer(NamedTuple):
    """Each row's number, or its probability of each class. `chosen` is its class, if not simply the likeliest."""

    values: Floats
    chosen: Ints | None = None


@frozen(eq=False)
class Labels:
    """What the columns and codes that an engine received stand for.

    Attributes:
        names: Each column's name.
        levels: For each column that holds a factor's codes, its levels.
        classes: The outcome's value for each class code.
        event: The code of the class that counts as the event.
        shifts: What was applied to the columns that were rescaled.
        target: What was applied to a numeric outcome.
        ranks: For a factor whose levels were put in another order, the code of each.
    """

    names: tuple[str, ...]
    levels: dict[int, tuple[Level, ...]]
    classes: tuple[Level, ...] = ()
    event: int = 0
    shifts: dict[int, Shift] = field(factory=dict)
    target: Shift = Shift()
    ranks: dict[int, Floats] = field(factory=dict)

    def by_class(self, shares: Floats) -> str:
        """A probability for each class, to print."""
        pairs = zip(self.classes, shares, strict=True)
        return listing((f"{level_text(level)} {share:.4g}" for level, share in pairs), quote=False, most=12)

    @property
    def class_order(self) -> Ints:
        """The class codes in the order of their values, which is scikit-learn's."""
        return np.argsort(self.classes)

    @property
    def sorted_classes(self) -> Array:
        return pd.Series(self.classes).to_numpy()[self.class_order]

    @property
    def named_levels(self) -> dict[str, tuple[Level, ...]]:
        """For each factor, the level of each code."""
        orders = {place: np.argsort(self.ranks.get(place, range(len(own)))) for place, own in self.levels.items()}
        return {self.names[place]: tuple(self.levels[place][at] for at in order) for place, order in orders.items()}

    def centers_and_scales(self) -> tuple[Floats, Floats]:
        shifts = [self.shifts.get(place, Shift()) for place in range(len(self.names))]
        return np.array([shift.center for shift in shifts]), np.array([shift.scale for shift in shifts])


class Learnt(ABC):
    """A fitted tree, forest, SVM or the like."""

    __slots__ = ()

    @abstractmethod
    def predict(self, design: Design) -> Answer:
        """The answer for one or more rows, whose columns are coded as in training."""

    @property
    def native(self) -> object:
        """What `extract_fit_engine()` gives, unless `engine_object` is overridden."""
        return self

    def engine_object(self, labels: Labels) -> object:
        """The library's object on the user's columns, units and classes. It is built when the user asks for it."""
        return self.native

    def importance(self) -> Floats | None:
        """The model's own measure of each column, if it has one."""
        return None

    def report(self) -> str:
        """What to print of the fit."""
        return ""

    def printout(self, labels: Labels) -> str:
        """The same, for a model that prints the names of columns or classes."""
        return self.report()

    def glance(self) -> dict[str, float]:
        """The statistics of the whole fit, if it has any."""
        return {}


def once(design: Design, owner: object, compute: Callable[[], T]) -> T:
    """The result of `compute`, kept while the design lives: in tuning, many candidates predict the same rows."""
    known = _BY_DESIGN.setdefault(design, {})
    if owner not in known:
        known[owner] = compute()
    result: T = known[owner]
    return result


def fit_largest(problems: Sequence[P], size: str, fit: Callable[[P], T], reduce: Callable[[T, P], L]) -> list[L]:
    """Of problems that differ only in the field `size`, fit the largest, and reduce that fit for each of them."""
    kinds = [evolve(problem, **{size: 0}) for problem in problems]  # type: ignore[arg-type]
    by_size = sorted(zip(kinds, problems, strict=True), key=lambda pair: getattr(pair[1], size))
    fits = {kind: fit(largest) for kind, largest in dict(by_size).items()}
    return [reduce(fits[kind], problem) for kind, problem in zip(kinds, problems, strict=True)]
