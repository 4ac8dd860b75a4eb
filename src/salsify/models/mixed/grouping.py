"""The levels of a random term's group, which may be the combinations of several variables."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from attrs import frozen

from salsify.core.arrays import Ints, Mask
from salsify.data.factors import MISSING
from salsify.data.labels import Level, level_text
from salsify.formula.values import Value, as_factor


@frozen(eq=False)
class Grouping:
    """The combinations that occurred in training, sorted by the first variable, then by the second, and so on.

    Attributes:
        levels: Each variable's levels.
        combinations: For each variable after the first, the sorted numbers `place * n + code` that occurred, where
            `place` is that of the combination before it, and `code` is among its own `n` levels.
    """

    levels: tuple[tuple[Level, ...], ...]
    combinations: tuple[Ints, ...]

    @classmethod
    def learn(cls, values: Sequence[Value]) -> tuple[Self, Ints]:
        """The grouping, and each row's level of it."""
        factors = [as_factor(value).without_unused() for value in values]
        codes, combinations = factors[0].codes, []
        for factor in factors[1:]:
            found, codes = np.unique(codes * len(factor.levels) + factor.codes, return_inverse=True)
            combinations.append(found)
        return cls(tuple(factor.levels for factor in factors), tuple(combinations)), codes

    def __len__(self) -> int:
        return len(self.combinations[-1] if self.combinations else self.levels[0])

    def labels(self) -> list[str]:
        labels = [*map(level_text, self.levels[0])]
        for levels, found in zip(self.levels[1:], self.combinations, strict=True):
            own, pairs = [*map(level_text, levels)], zip(*np.divmod(found, len(levels)), strict=True)
            labels = [f"{labels[place]}:{own[code]}" for place, code in pairs]
        return labels

    def encode(self, values: Sequence[Value]) -> tuple[Ints, Mask]:
        """Each row's level, which is `MISSING` for one not seen in training, and the rows whose group is unknown."""
        factors = [as_factor(value) for value in values]
        codes, *others = (factor.recoded(levels).codes for factor, levels in zip(factors, self.levels, strict=True))
        for own, levels, found in zip(others, self.levels[1:], self.combinations, strict=True):
            numbers = np.where((codes == MISSING) | (own == MISSING), MISSING, codes * len(levels) + own)
            places = np.minimum(np.searchsorted(found, numbers), len(found) - 1)
            codes = np.where(found[places] == numbers, places, MISSING)
        return codes, np.logical_or.reduce([factor.missing for factor in factors])
