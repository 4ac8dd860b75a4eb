"""A smooth term of the formula: what it learnt, and its columns for any rows."""

import math
from collections.abc import Sequence

import numpy as np
from attrs import evolve, frozen

from salsify.additive.bases import MarginBasis, TensorProduct
from salsify.core.arrays import Floats, Ints, Mask
from salsify.core.errors import listing
from salsify.data.factors import Factor
from salsify.data.labels import Level, level_text
from salsify.design.block import FactorTerm
from salsify.design.design import Design
from salsify.formula.memory import on_known_levels
from salsify.formula.values import Unusable, Value, as_factor, as_vector, missing_rows


@frozen(eq=False)
class RandomLevels:
    """A column for each combination of the factors' `levels`, times the variables that are numbers, which have None."""

    levels: tuple[tuple[Level, ...] | None, ...]

    @property
    def width(self) -> int:
        return math.prod(len(levels) for levels in self.levels if levels is not None)

    def term(self, values: Sequence[Value]) -> FactorTerm:
        """A level that training lacked is in no column. The first factor's levels change fastest."""
        codes, stride = np.ones(len(values[0]), dtype=np.intp), 1
        multiplier = np.ones(len(codes))
        for value, levels in zip(values, self.levels, strict=True):
            if levels is None:
                multiplier = multiplier * as_vector(value)
            else:
                own = as_factor(value).recoded(levels).codes
                codes, stride = np.where((own < 0) | (codes == 0), 0, codes + stride * own), stride * len(levels)
        return FactorTerm(codes, self.width, None, multiplier)


@frozen(eq=False)
class SmoothTerm:
    """One call of `s()`, `te()` or `ti()`. By a factor it is a smooth for each level, and they share one basis.

    Attributes:
        label: mgcv's name for it, such as "s(x,z)".
        variables: The text of its variables.
        basis: Its functions.
        width: How many those are.
        ranges: The least and the greatest training value of each variable of a spline.
        by: The text of the variable that multiplies it, if any.
        by_levels: That variable's levels, if it is a factor.
        first_level: The first that has a smooth. It is 1 for an ordered factor, whose smooths are then differences.
    """

    label: str
    variables: tuple[str, ...]
    basis: MarginBasis | TensorProduct | RandomLevels
    width: int
    ranges: Floats
    by: str | None = None
    by_levels: tuple[Level, ...] = ()
    first_level: int = 0

    @property
    def is_random(self) -> bool:
        return isinstance(self.basis, RandomLevels)

    @property
    def labels(self) -> list[str]:
        """The name of each of its smooths."""
        if self.by is None:
            return [self.label]
        suffixes = [level_text(level) for level in self.by_levels[self.first_level :]] or [""]
        return [f"{self.label}:{self.by}{suffix}" for suffix in suffixes]

    def encode(self, values: Sequence[Value]) -> tuple[Design, Mask]:
        """The design of new rows, and which of them are incomplete. Any `by` variable comes last."""
        if self.by is not None and self.by_levels:
            values = [*values[:-1], on_known_levels(as_factor(values[-1]), self.by_levels, self.by)]
        own, incomplete = values[: len(self.variables)], np.logical_or.reduce([missing_rows(each) for each in values])
        if isinstance(self.basis, RandomLevels):
            return self.design(self.basis.term(own), values), incomplete
        return self.design(self.basis(np.where(incomplete, self.ranges[:, :1], self.points(own))), values), incomplete

    def points(self, values: Sequence[Value]) -> Floats:
        """A row for each variable of a spline."""
        return as_points(values[: len(self.variables)], self.variables)

    def by_codes(self, values: Sequence[Value]) -> Ints:
        """The number of each row's smooth, by a factor. It is negative in a row that has none."""
        return as_factor(values[-1]).recoded(self.by_levels).codes - self.first_level

    def design(self, columns: Floats | FactorTerm, values: Sequence[Value]) -> Design:
        """The basis's columns once for each smooth, times what `by` gives it."""
        names = tuple(f"{label}.{number + 1}" for label in self.labels for number in range(self.width))
        n_rows, multipliers = len(values[0]), None
        if self.by_levels:
            multipliers = 1.0 * (self.by_codes(values) == np.arange(len(self.labels))[:, None])
        elif self.by is not None:
            multipliers = as_vector(values[-1])[None]
        if not isinstance(columns, FactorTerm):
            numeric = columns if multipliers is None else (multipliers[:, None] * columns).reshape(len(names), n_rows)
            return Design(n_rows, names, numeric)
        terms = [columns]
        if multipliers is not None:
            terms = [evolve(columns, multiplier=columns.multiplied(each)) for each in multipliers]
        return Design(n_rows, names, (), tuple(terms))


def as_points(values: Sequence[Value], names: Sequence[str]) -> Floats:
    for value, name in zip(values, names, strict=True):
        if isinstance(value, Factor):
            raise Unusable(
                f"a smooth needs numbers, and {name} holds text or categories, such as {listing(value.levels[:3])}",
                f"Enter it as a plain term, as `by = {name}` in a smooth, or as a random effect with bs = 're'.",
            )
    return np.array([as_vector(value) for value in values])
