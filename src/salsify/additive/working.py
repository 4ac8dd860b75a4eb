"""The columns that are fitted to: the unpenalised ones, scaled and without those aliased, and then the others."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats, Ints
from salsify.design.design import Design
from salsify.glm.basis import ALIASED_IN_LM, Basis


def side_by_side(designs: Sequence[Design]) -> Design:
    """The first design, with the columns of the others after its own. Numeric columns are shared, and not copied."""
    n_numeric, layouts = sum(len(design.numeric) for design in designs), []
    numeric_start, factor_start = 0, n_numeric
    for design in designs:
        own = len(design.numeric)
        layouts.append(design.places + np.where(design.places < own, numeric_start, factor_start - own))
        numeric_start, factor_start = numeric_start + own, factor_start + sum(term.width for term in design.factors)
    return evolve(
        designs[0],
        names=tuple(name for design in designs for name in design.names),
        numeric=tuple(column for design in designs for column in design.numeric),
        factors=tuple(term for design in designs for term in design.factors),
        layout=np.concatenate(layouts).astype(np.intp),
    )


def _only(design: Design, columns: Ints) -> Design:
    """`design.columns`, without the stored columns that are no longer used."""
    design = design.columns(columns)
    widths = np.array([1] * len(design.numeric) + [term.width for term in design.factors], dtype=np.intp)
    owners = np.repeat(np.arange(len(widths)), widths)
    is_used = np.isin(np.arange(len(widths)), owners[design.places])
    return evolve(
        design,
        numeric=tuple(column for column, used in zip(design.numeric, is_used, strict=False) if used),
        factors=tuple(term for term, used in zip(design.factors, is_used[len(design.numeric) :], strict=True) if used),
        layout=(np.cumsum(is_used[owners]) - 1)[design.places],
    )


@frozen(eq=False)
class WorkingColumns:
    """A penalty determines its own columns, so only the `free` ones can be aliased. `basis` is theirs."""

    design: Design
    basis: Basis
    free: Ints
    penalized: Ints

    @classmethod
    def of(cls, design: Design, diagonals: Floats) -> Self:
        is_penalized = diagonals.any(axis=0)
        free, penalized = np.flatnonzero(~is_penalized), np.flatnonzero(is_penalized)
        basis = Basis.at_tolerance(_only(design, free), ALIASED_IN_LM)
        first = basis.design
        if first.rotation is not None:
            first = evolve(first, numeric=first.dense().T, factors=(), layout=None, rotation=None)
        return cls(side_by_side([first, _only(design, penalized)]).packed(), basis, free, penalized)

    @property
    def n_free(self) -> int:
        return len(self.basis.kept)

    @cached_property
    def sources(self) -> Ints:
        """The original column that each working one stands for."""
        return np.concatenate([self.free[self.basis.kept], self.penalized])

    def to_original(self, coef: Floats) -> Floats:
        """Coefficients along the last axis. Those of aliased columns are zero."""
        original = np.zeros((*coef.shape[:-1], len(self.free) + len(self.penalized)))
        original[..., self.sources] = coef
        original[..., self.sources[: self.n_free]] = self.basis.to_original(coef[..., : self.n_free])
        return original

    def to_working(self, coef: Floats) -> Floats:
        working = coef[..., self.sources]
        working[..., : self.n_free] = self.basis.to_working(working[..., : self.n_free])
        return working

    def dependencies(self) -> Floats:
        """For each aliased column, a combination of the original columns that was zero in every row."""
        among_free = self.basis.dependencies()
        dependencies = np.zeros((len(among_free), len(self.free) + len(self.penalized)))
        dependencies[:, self.free] = among_free
        return dependencies
