"""The precision of the spherical random effects given the data, `A = I + Λ'Z'WZΛ`, and the parts of its inverse.

The effects are `b = Λu`, where `Λ` repeats a term's root for each of its levels. `A` is factorised by block Cholesky.
The nested terms go first, from the inside out: each is block diagonal when its turn comes, and leaves its Schur
complement to the levels that hold it. Only the crossed terms need a dense matrix. The inverse is taken back down the
same way, at the entries that the factor has (Takahashi's recurrence).
"""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple, Self

import numpy as np
from attrs import frozen
from scipy.linalg.lapack import dpotrf, dpotri, dtrtrs

from salsify.core.arrays import Floats
from salsify.design.design import Design
from salsify.mixed.stacks import block_diagonal, inverse_cholesky, product, sandwiched, sum_by, transposed
from salsify.mixed.structure import RandomDesign

# A square of this width is copied to its mirror image within the cache.
MIRROR_BAND = 128


class Eliminated(NamedTuple):
    """A nested term's rows of the factor: the inverse `F` of its diagonal blocks, and `F` times its other entries."""

    inverse: Floats
    outer: Floats
    crossed: Floats


class InverseParts(NamedTuple):
    """Parts of `A⁻¹`.

    Attributes:
        by_level: For each term, the covariance of each level's effects.
        nested: For each level of the chain's first term, the covariance of its effects and those that hold it.
        between: The covariance of those effects with the crossed ones, at the cells of that term's crossing.
        crossed: The covariance of all crossed effects.
    """

    by_level: list[Floats]
    nested: Floats
    between: Floats
    crossed: Floats


@frozen(eq=False)
class Precision:
    """`A = LL'`. `corner` is the crossed effects' part of `L`. Where `A` is not positive definite, `log_det` is NaN."""

    design: RandomDesign
    roots: Sequence[Floats]
    tiers: list[Eliminated]
    corner: Floats
    log_det: float

    @classmethod
    def of(
        cls, design: RandomDesign, roots: Sequence[Floats], weights: Floats | None, gram: Floats | None = None
    ) -> Self:
        """`gram` is `design.nested_gram(weights)`, if that is known."""
        nested_root = block_diagonal([roots[place] for place in design.nested])
        front = sandwiched(nested_root, design.nested_gram(weights) if gram is None else gram)
        side, corner = _crossed_gram(design, roots, nested_root, weights) if design.crossed else (np.empty(0),) * 2
        tiers, log_det = [], 0.0
        for tier, above in zip(design.chain, (*design.chain[1:], None), strict=True):
            width, crossed = design.terms[tier.term].width, side
            inverse, own_log_det = inverse_cholesky(front[:width, :width])
            outer = front[:, width:] if above is None else product(inverse, front[:width, width:])
            if tier.crossing is not None:
                crossed = _times(tier.crossing.at_cells(inverse), side[:width])
                tier.crossing.subtract_gram(corner, crossed)
            if above is not None:
                rest = front[width:, width:] - product(transposed(outer), outer)
                front = sum_by(rest, tier.parents, design.terms[above.term].n_levels)
                if tier.crossing is not None and above.crossing is not None:
                    rest = side[width:] - _times(tier.crossing.at_cells(transposed(outer)), crossed)
                    side = sum_by(rest, above.cells, len(above.crossing.levels))
            tiers.append(Eliminated(inverse, outer, crossed))
            log_det += own_log_det
        if design.crossed:
            corner, failed = dpotrf(corner.T, lower=True, overwrite_a=True, clean=False)
            log_det += math.nan if failed else 2 * float(np.log(corner.diagonal()).sum())
        return cls(design, roots, tiers, corner, log_det)

    def forward(self, vectors: Floats) -> Floats:
        """`L⁻¹ v` for each row `v` of `vectors`, which it overwrites."""
        design = self.design
        parts, crossed = design.by_term(vectors), vectors[:, design.n_effects - design.n_crossed :]
        passed = None
        for place, (tier, rows) in enumerate(zip(design.chain, self.tiers, strict=True)):
            own, width = parts[tier.term], len(rows.inverse)
            own[...] = product(own if passed is None else own - passed[:, :width], transposed(rows.inverse))
            if tier.crossing is not None:
                crossed -= tier.crossing.t_dot(rows.crossed, own)
            if not tier.is_last:
                upwards = product(own, rows.outer) + (0 if passed is None else passed[:, width:])
                passed = sum_by(upwards, tier.parents, design.terms[design.nested[place + 1]].n_levels)
        if design.crossed:
            crossed[...] = dtrtrs(self.corner, crossed.T, lower=True)[0].T
        return vectors

    def backward(self, vectors: Floats) -> Floats:
        """`L'⁻¹ v` for each row `v` of `vectors`, which it overwrites."""
        design = self.design
        parts, crossed = design.by_term(vectors), vectors[:, design.n_effects - design.n_crossed :]
        if design.crossed:
            crossed[...] = dtrtrs(self.corner, crossed.T, lower=True, trans=1)[0].T
        solved: list[Floats] = []
        for tier, rows in zip(reversed(design.chain), reversed(self.tiers), strict=True):
            own = parts[tier.term]
            if not tier.is_last:
                solved = [np.concatenate(solved, axis=1).take(tier.parents, axis=-1)]
                own -= product(solved[0], transposed(rows.outer))
            if tier.crossing is not None:
                own -= tier.crossing.dot(rows.crossed, crossed)
            own[...] = product(own, rows.inverse)
            solved.insert(0, own)
        return vectors

    def half_of(self, fixed: Design, weights: Floats) -> Floats:
        """`L⁻¹ Λ'Z'W x` for each fixed column `x`."""
        return self.forward(self.design.transformed([root.T for root in self.roots], self.design.cross(fixed, weights)))

    def solve(self, vector: Floats) -> Floats:
        """`A⁻¹ v`."""
        return self.backward(self.forward(vector[None].copy()))[0]  # type: ignore[no-any-return]

    @cached_property
    def covariance(self) -> InverseParts:
        design = self.design
        crossed = _inverse(self.corner) if design.crossed else self.corner
        by_level = {place: _diagonal_blocks(design, place, crossed) for place in design.crossed}
        nested = between = np.empty(0)
        for tier, above, rows in reversed(list(zip(design.chain, (*design.chain[1:], None), self.tiers, strict=True))):
            # With `E` the term's entries off the diagonal and `S` the later effects' covariance, the term's own
            # covariance is `F'(I + ESE')F`, and that with the later effects `-F'ES`.
            crossing, back = tier.crossing, transposed(rows.inverse)
            middle: Floats = np.zeros(rows.inverse.shape)
            if crossing is not None:
                with_crossed = crossing.times(rows.crossed, crossed)
            if above is not None:
                nested = nested.take(tier.parents, axis=-1)
                with_outer = product(rows.outer, nested)
                if crossing is not None:
                    between = between.take(above.cells, axis=-1)
                    with_outer += crossing.by_level(rows.crossed[:, None] * between)
                    with_crossed += _times(crossing.at_cells(rows.outer), between)
                middle += product(with_outer, transposed(rows.outer))
            if crossing is not None:
                middle += crossing.by_level(with_crossed[:, None] * rows.crossed)
                own_between = -_times(crossing.at_cells(back), with_crossed)
                between = own_between if above is None else np.concatenate([own_between, between])
            is_last = above is None and crossing is None
            own = product(back, rows.inverse if is_last else rows.inverse + product(middle, rows.inverse))
            nested = own if above is None else _bordered(own, -product(back, with_outer), nested)
            by_level[tier.term] = own
        return InverseParts([by_level[place] for place in range(len(design.terms))], nested, between, crossed)

    def shrinkage(self) -> list[Floats]:
        """For each term, the sum over its levels of `I - A⁻¹`: half the slope of `log_det` in `log Λ`."""
        return [own.shape[-1] * np.eye(len(own)) - own.sum(axis=-1) for own in self.covariance.by_level]

    def row_variances(self) -> Floats:
        """The diagonal of `ZΛ A⁻¹ Λ'Z'`."""
        design, covariance, first = self.design, self.covariance, self.design.chain[0]
        nested = _scaled_columns(design, self.roots, design.nested)
        codes, variances = design.terms[first.term].codes, np.zeros(nested.shape[1])
        for column, row in zip(nested, covariance.nested, strict=True):
            variances += column * np.einsum("kn,kn->n", nested, row.take(codes, axis=-1))
        if design.crossed:
            columns, effects = _scaled_columns(design, self.roots, design.crossed), design.crossed_effects
            for column, cells, own in zip(columns, first.cells, effects, strict=True):
                between = np.einsum("kn,kn->n", nested, covariance.between.take(cells, axis=-1))
                variances += column * (2 * between + np.einsum("kn,kn->n", columns, covariance.crossed[own, effects]))
        return variances


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return product(matrices, vectors[:, None])[:, 0]


def _bordered(first: Floats, border: Floats, second: Floats) -> Floats:
    top, bottom = np.concatenate([first, border], axis=1), np.concatenate([transposed(border), second], axis=1)
    return np.concatenate([top, bottom])


def _scaled_columns(design: RandomDesign, roots: Sequence[Floats], places: Sequence[int]) -> Floats:
    return np.concatenate([roots[place].T @ design.terms[place].columns for place in places])


def _crossed_gram(
    design: RandomDesign, roots: Sequence[Floats], nested_root: Floats, weights: Floats | None
) -> tuple[Floats, Floats]:
    """The entries of `A` between the chain and the crossed effects, and the upper triangle of those among them."""
    first, effects, size = design.chain[0], design.crossed_effects, design.n_crossed
    assert first.crossing is not None
    columns = _scaled_columns(design, roots, design.crossed)
    weighted = columns if weights is None else columns * weights
    products = (design.nested_columns[:, None] * weighted).reshape(len(nested_root), -1)
    side = sum_by(products, first.cells.ravel(), len(first.crossing.levels))
    corner = np.eye(size)
    for i, j in combinations_with_replacement(range(len(columns)), 2):
        np.add.at(corner.reshape(-1), effects[i] * size + effects[j], weighted[i] * columns[j])
    return nested_root.T @ side, corner


def _inverse(lower: Floats) -> Floats:
    """The inverse of `lower @ lower.T`."""
    inverse: Floats = dpotri(lower, lower=True)[0].T
    for start in range(0, len(inverse), MIRROR_BAND):
        band, stop = slice(start, start + MIRROR_BAND), start + MIRROR_BAND
        inverse[stop:, band] = inverse[band, stop:].T
        inverse[band, band] = np.triu(inverse[band, band]) + np.triu(inverse[band, band], 1).T
    return inverse


def _diagonal_blocks(design: RandomDesign, place: int, crossed: Floats) -> Floats:
    span, term = design.spans[place], design.terms[place]
    effects = np.arange(span.start, span.stop).reshape(term.width, -1) - (design.n_effects - design.n_crossed)
    return np.asarray(crossed[effects[:, None], effects])
