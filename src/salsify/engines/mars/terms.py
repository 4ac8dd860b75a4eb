"""The terms of a MARS model: products of hinge functions."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from attrs import frozen

from salsify.core.arrays import Floats


@frozen
class Hinge:
    """`max(0, side * (x - knot))` of one column. With a `side` of 0 it is the column itself, less the knot."""

    column: int
    knot: float
    side: int

    def at(self, columns: Sequence[Floats]) -> Floats:
        distances = columns[self.column] - self.knot
        return np.maximum(self.side * distances, 0) if self.side else distances

    def text(self, names: Sequence[str]) -> str:
        """As earth writes it."""
        name = names[self.column]
        if self.side < 0:
            return f"h({self.knot:.7g}-{name})"
        difference = f"{name}{'-' if self.knot >= 0 else '+'}{abs(self.knot):.7g}"
        if self.side:
            return f"h({difference})"
        return f"({difference})" if self.knot else name


HingeProduct: TypeAlias = tuple[Hinge, ...]
"""The intercept has no hinge."""


def basis_of(terms: Sequence[HingeProduct], columns: Sequence[Floats]) -> Floats:
    """A row for each term."""
    basis = np.ones((len(terms), len(columns[0])))
    for values, term in zip(basis, terms, strict=True):
        for hinge in term:
            values *= hinge.at(columns)
    return basis
