"""What an engine returns for a `Learning` problem, and how work is shared between such fits."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from attrs import evolve

from salsify.core.arrays import Floats, Ints
from salsify.design.design import Design
from salsify.engines.problems import Learning

P = TypeVar("P", bound=Learning)
T = TypeVar("T")
L = TypeVar("L", bound="Learnt")

_BY_DESIGN: WeakKeyDictionary[Design, dict[object, Any]] = WeakKeyDictionary()


class Answer(NamedTuple):
    """Each row's number, or its probability of each class. `chosen` is its class, if not simply the likeliest."""

    values: Floats
    chosen: Ints | None = None


class Learnt(ABC):
    """A fitted tree, forest, SVM or the like."""

    __slots__ = ()

    @abstractmethod
    def predict(self, design: Design) -> Answer:
        """The answer for one or more rows, whose columns are coded as in training."""

    @property
    def native(self) -> object:
        """What `extract_fit_engine()` gives."""
        return self

    def importance(self) -> Floats | None:
        """The model's own measure of each column, if it has one."""
        return None

    def report(self) -> str:
        """What to print of the fit."""
        return ""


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
