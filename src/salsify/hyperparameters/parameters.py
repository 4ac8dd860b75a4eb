"""A tuning parameter's range and scale, and sets of them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
from attrs import evolve, frozen

from salsify.core.arguments import check_names, is_number, refuse, verb
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, listing
from salsify.core.printing import Printable, text_table
from salsify.core.random import RStream
from salsify.data.frames import Frame, as_pandas


@frozen(repr=False)
class Parameter(Printable):
    """What a tuning parameter may be: one of `values`, or a number in `range`.

    With a `base`, the range is of exponents, as in dials. An upper end of None waits for `finalize`.
    """

    name: str
    label: str
    range: tuple[float, float | None] = (0, None)
    base: float | None = None
    whole: bool = False
    values: tuple[Any, ...] | None = None

    def within(self, range: Sequence[float | None] | None) -> Self:
        if range is None:
            return self
        low, high = range if isinstance(range, list | tuple) and len(range) == 2 else (None, None)
        if low is None or not is_number(low) or not (high is None or (is_number(high) and low <= high)):
            raise refuse("range", range, "a lower and an upper end")
        if self.base and max(abs(end or 0) for end in range) * math.log10(self.base) > 100:
            raise refuse("range", range, f"exponents of {self.base:g}", "For plain values, add trans=None.")
        return evolve(self, range=(low, high))

    @verb
    def finalize(self, x: Frame) -> Self:
        """With an unknown upper end set to the number of columns of `x`, the predictors."""
        is_unknown = self.values is None and self.range[1] is None
        return self.within([self.range[0], as_pandas(x, argument="x").shape[1]]) if is_unknown else self

    @property
    def ends(self) -> tuple[float, float]:
        if self.range[1] is None:
            raise ArgumentError(
                f"The range of {self.name} has no upper end yet.",
                f"Give one, as in {self.name}(range=[1, 10]), or use finalize().",
            )
        return self.range[0], self.range[1]

    def at(self, shares: Floats) -> list[Any]:
        """The values at these shares of the way along its scale."""
        if self.values is not None:
            return [self.values[min(int(share * len(self.values)), len(self.values) - 1)] for share in shares]
        low, high = self.ends
        numbers = low + shares * (high - low)
        numbers = numbers if self.base is None else float(self.base) ** numbers
        return list((np.rint(numbers).astype(int) if self.whole else numbers).tolist())

    def shares(self, values: Sequence[Any]) -> Floats:
        """Where values lie along its scale. A choice has a column for each of its values."""
        if self.values is not None:
            return np.array([[value == choice for choice in self.values] for value in values], dtype=np.float64)
        (low, high), numbers = self.ends, np.array(values, dtype=np.float64)
        numbers = (
            numbers if self.base is None else np.log(np.maximum(numbers, self.base ** (low - 1))) / math.log(self.base)
        )
        return np.asarray((numbers[:, None] - low) / ((high - low) or 1))

    def regular(self, count: int) -> list[Any]:
        if self.values is not None:
            return list(self.values[:count])
        if self.whole and self.base is None:
            return list(dict.fromkeys(np.floor(np.linspace(*self.ends, count) + 1e-9).astype(int).tolist()))
        return list(dict.fromkeys(self.at(np.linspace(0, 1, count))))

    def random(self, count: int, stream: RStream) -> list[Any]:
        if self.values is not None:
            return [self.values[place] for place in stream.integers(len(self.values), count)]
        if self.whole and self.base is None:
            low, high = map(int, self.ends)
            return list((low + stream.integers(high - low + 1, count)).tolist())
        return self.at(stream.runif(count))

    @property
    def extent(self) -> str:
        if self.values is not None:
            return listing(self.values, last="or")
        ends = ("?" if end is None else f"{self.base**end if self.base else end:g}" for end in self.range)
        return " to ".join(ends) + (f", on a log {self.base:g} scale" if self.base else "")

    def __str__(self) -> str:
        return f"{self.label}: {self.extent}"


@frozen(repr=False, eq=False)
class ParameterSet(Printable, Mapping[str, Parameter | None]):
    """Parameters by id. One is None where its argument has no usual range."""

    by_id: Mapping[str, Parameter | None]

    def __getitem__(self, id: str) -> Parameter | None:
        return self.by_id[id]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_id)

    def __len__(self) -> int:
        return len(self.by_id)

    @verb
    def update(self, **parameters: Parameter) -> Self:
        """Replace parameters by id, as in `update(penalty=penalty(range=[-4, 0]))`."""
        check_names(parameters, self.by_id, owner="The parameter set")
        return evolve(self, by_id={**self.by_id, **parameter_set(**parameters).by_id})

    @verb
    def finalize(self, x: Frame) -> Self:
        """With each unknown upper end set to the number of columns of `x`, the predictors."""
        return evolve(self, by_id={id: each and each.finalize(x) for id, each in self.by_id.items()})

    def known(self) -> dict[str, Parameter]:
        if unknown := [id for id, each in self.by_id.items() if each is None]:
            raise ArgumentError(
                f"{listing(unknown)} has no usual range to make a grid from.",
                "Give the grid as a frame, or set the range with update() and pass the set as param_info.",
            )
        return {id: each for id, each in self.by_id.items() if each is not None}

    def __str__(self) -> str:
        rows = [[id, each.name if each else "", each.extent if each else "no range"] for id, each in self.by_id.items()]
        return text_table(["id", "parameter", "range"], rows, left=3)


def parameter_set(*given: Any, **named: Any) -> ParameterSet:
    pairs = list(named.items())
    for each in reversed(given):
        inner = parameter_set(*each) if isinstance(each, list | tuple) else each
        pairs[:0] = inner.items() if isinstance(inner, Mapping) else [(getattr(each, "name", ""), each)]
    for _, each in pairs:
        if not isinstance(each, Parameter | None):
            raise refuse(
                "a parameter",
                each,
                "one such as penalty() or mtry(range=[1, 5])",
                "Call it, with brackets." if callable(each) else "",
            )
    if len(dict(pairs)) < len(pairs):
        raise ArgumentError("Two parameters have the same name.", "Give each its id as a keyword.")
    return ParameterSet(dict(pairs))


@verb
def parameters(*parameters: Parameter, **named: Parameter) -> ParameterSet:
    """A set of parameters, each under its own name or under a keyword."""
    return parameter_set(*parameters, **named)
