"""Factors: integer codes and the levels that they stand for."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.core.arrays import Ints, Mask
from salsify.data.collation import collated, collation_key
from salsify.data.columns import wrong_kind
from salsify.data.labels import Level, level_text

MISSING = -1


@frozen(eq=False)
class Factor:
    """Each row's place among `levels`, or `MISSING`."""

    codes: Ints
    levels: tuple[Level, ...]
    ordered: bool = False

    @classmethod
    def of(cls, values: "pd.Series[Any] | np.ndarray[Any, Any]") -> Self:
        """The factor of a column: declared categories keep their order, and other values are sorted as R sorts them."""
        if isinstance(values.dtype, pd.CategoricalDtype):
            declared: Any = values.array  # type: ignore[union-attr]
            categories = declared.categories.tolist()
            levels = tuple(map(as_level, categories))
            # pandas marks what pd.cut makes as ordered, and R's cut does not.
            is_ordered = declared.ordered and not any(isinstance(each, pd.Interval) for each in categories)
            found = cls(declared.codes.astype(np.intp), levels, bool(is_ordered))
            return found if len(set(levels)) == len(levels) else found.recoded(list(dict.fromkeys(levels)))
        try:
            codes, uniques = pd.factorize(values)
        except (TypeError, NotImplementedError):
            raise wrong_kind(pd.Series(values), "single values", fix="Convert it, or leave it out.") from None
        found = cls(codes, tuple(map(as_level, uniques.tolist())))
        return found.recoded(sorted_levels(found.levels))

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def missing(self) -> Mask:
        return self.codes < 0

    @property
    def has_text(self) -> bool:
        return any(isinstance(level, str) for level in self.levels)

    @property
    def labels(self) -> list[str]:
        return [level_text(level) for level in self.levels]

    def counts(self) -> Ints:
        return self._counts

    @cached_property
    def _counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    def rows(self, index: Mask | Ints) -> Self:
        return evolve(self, codes=self.codes[index])

    def spread(self, per_level: Iterable[Any], missing: Any) -> "np.ndarray[Any, Any]":
        """For each row, the value that belongs to its level."""
        return np.array([*per_level, missing])[self.codes]

    def recoded(self, levels: Sequence[Level]) -> Self:
        """The same values on other levels. A value that is not among them becomes missing."""
        if tuple(levels) == self.levels:
            return evolve(self, levels=tuple(levels))
        places = {level: place for place, level in enumerate(levels)}
        codes = self.spread((places.get(level, MISSING) for level in self.levels), MISSING)
        return evolve(self, codes=codes.astype(np.intp, copy=False), levels=tuple(levels))

    def led_by(self, levels: Sequence[Level]) -> Self:
        """The same values, with these levels first and any others that it has after them."""
        return self.recoded(list(dict.fromkeys([*levels, *self.levels])))

    def occurring(self) -> dict[Level, int]:
        """The levels that occur, with their counts."""
        return {level: count for level, count in zip(self.levels, self.counts().tolist(), strict=True) if count}

    def without_unused(self) -> Self:
        return self if self.counts().all() else self.recoded(list(self.occurring()))

    def to_pandas(self) -> "pd.Categorical[Any]":
        return pd.Categorical.from_codes(self.codes, pd.Index(self.levels), self.ordered)


def as_level(value: object) -> Level:
    """A value as plain data. Numbers that R would print alike are one level, so 1.0 is 1."""
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) <= 2**53 else _whole(float(f"{value:.15g}"))
    if type(value) is str or type(value) is int:
        return value
    if isinstance(value, np.generic):
        plain = value.item()
        return as_level(float(plain) if isinstance(plain, np.floating) else plain)
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == int(value) else as_level(float(value))
    if isinstance(value, timedelta):
        return as_level(value.total_seconds())
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return value if isinstance(value, int) else str(value)


def _whole(value: float) -> int | float:
    return int(value) if value.is_integer() and abs(value) <= 2**53 else value


def sorted_levels(levels: Iterable[Level]) -> list[Level]:
    """The distinct levels in R's order: numbers by size, text by collation."""
    # Identifiers often come in order already, which a dict keeps and a set would not.
    distinct: dict[Any, None] = dict.fromkeys(levels)
    kinds = set(map(type, distinct))
    if kinds == {str}:
        return [*collated(distinct)]
    if any(issubclass(kind, str) for kind in kinds):
        return sorted(distinct, key=lambda level: collation_key(level_text(level)))
    return sorted(distinct)
