"""What lets one solver serve a design in memory and one whose rows are in partitions elsewhere.

Code that reads a value for each row is marked with `over_rows`, and says how the results of two sets of rows merge.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from functools import wraps
from typing import Any, NoReturn, TypeVar, cast

import numpy as np
from attrs import evolve, frozen

from salsify.core.arguments import CALLED_VERB
from salsify.core.arrays import Array, Floats
from salsify.core.errors import DataError
from salsify.design.design import Design

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

ON_A_SAMPLE = "a sample in memory, such as data.sample(frac=0.01).compute(), or call .compute() if the rows fit."


def needs_rows(*_: object, **__: object) -> NoReturn:
    """Refuse the verb that the user called."""
    raise DataError(
        f"This use of {CALLED_VERB.get() or 'fit'}() needs a value for each training row in memory, and the training "
        "data is a Dask DataFrame.",
        f"Use a plain regression's tidy(), glance() or augment(), or fit to {ON_A_SAMPLE}",
    )


class PartitionedArray:
    """Stands for an array whose values stay in the partitions. Code that reads it outside `over_rows` is refused."""

    __slots__ = ()
    __array__ = __array_namespace__ = __len__ = __getitem__ = __neg__ = __pow__ = __lt__ = __gt__ = needs_rows
    __add__ = __sub__ = __mul__ = __truediv__ = __radd__ = __rsub__ = __rmul__ = __rtruediv__ = needs_rows

    def __getattr__(self, name: str) -> NoReturn:
        # Pickling and copying ask for private names, and expect the usual answer.
        if name.startswith("_"):
            raise AttributeError(name)
        needs_rows()


@frozen(eq=False)
class PartitionedVector(PartitionedArray):
    """An outcome, weights, an offset or trials in partitions, with the totals that are known of it."""

    name: str
    count: int
    total: float
    weighted_mean: float
    least: float
    greatest: float

    def sum(self) -> float:
        return self.total

    def mean(self) -> float:
        return self.total / self.count

    def min(self) -> float:
        return self.least

    def max(self) -> float:
        return self.greatest

    def any(self) -> bool:
        return bool(self.least or self.greatest)


@frozen(eq=False)
class Partition(Design):
    """The rows of one partition, with its `number` among them and any trials of a `cbind` outcome."""

    number: int = 0
    trials: Floats | None = None


class InParts(ABC):
    """A design whose rows are in partitions."""

    __slots__ = ()

    @abstractmethod
    def reduce(self, share: Callable[[Partition], T], merge: Callable[[Sequence[T]], T], key: Hashable = None) -> T:
        """The merge of each partition's share, from one pass. What has a `key` is worked out only once."""

    @abstractmethod
    def mapped(self, change: Callable[[Design], Design]) -> Design:
        """The design whose every partition is changed so."""

    @abstractmethod
    def standardized(self) -> tuple[Design, Any]:
        """What `standardize` gives for a design in memory."""


def over_rows(merge: Callable[[Sequence[Any]], Any] = sum, *, of_outcome: bool = False) -> Callable[[F], F]:
    """Mark a function whose first argument is a design or has one, so that it runs on each partition if it has any.

    Args:
        merge: Makes one result of those of several sets of rows.
        of_outcome: Whether it depends only on the outcome, the weights and the family, so that one pass serves a fit.
    """

    def decorate(function: F) -> F:
        @wraps(function)
        def either(owner: Any, *args: Any, **kwargs: Any) -> Any:
            design = getattr(owner, "design", owner)
            if not isinstance(design, InParts):
                return function(owner, *args, **kwargs)
            shell = None if design is owner else evolve(owner, design=None)

            def share(part: Partition) -> Any:
                own = (getattr(part, arg.name) if isinstance(arg, PartitionedVector) else arg for arg in args)
                return function(part if shell is None else evolve(shell, design=part), *own, **kwargs)

            return design.reduce(share, merge, (function, owner.family) if of_outcome else None)

        return cast("F", either)

    return decorate


def changed(design: Design, change: Callable[[Design], Design]) -> Design:
    """`change(design)`, where each row's result depends on that row alone."""
    return design.mapped(change) if isinstance(design, InParts) else change(design)


def average(values: Array, weights: Array | None) -> float:
    """The weighted mean of a design's outcome or offset."""
    if isinstance(values, PartitionedVector):
        return values.weighted_mean
    return float(values.mean() if weights is None else (values * weights).sum() / weights.sum())


def like_rows(design: Design) -> Array:
    """An array of the library that the design's sums come in."""
    return np.empty(0) if isinstance(design, InParts) else design.outcome
