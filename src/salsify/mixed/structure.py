"""The random effects' matrix `Z`, split into a chain of nested terms and the terms that cross them."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, combinations_with_replacement, pairwise
from typing import Self

import numpy as np
from attrs import field, frozen

from salsify.core.arrays import Floats, Ints
from salsify.design.design import Design
from salsify.mixed.crossing import Crossing
from salsify.mixed.problem import RandomTerm


@frozen(eq=False)
class Tier:
    """One term of the chain.

    Attributes:
        term: Its place among the terms.
        parents: For each level, the level of the next term that holds it. Empty for the last term.
        crossing: The crossed effects that each level meets. None if there are none.
        cells: The crossing's cell for each entry of the crossed columns, or for each cell of the term before.
    """

    term: int
    parents: Ints
    crossing: Crossing | None = None
    cells: Ints = field(factory=lambda: np.empty(0, dtype=np.intp))

    @property
    def is_last(self) -> bool:
        return not len(self.parents)


@frozen(eq=False)
class RandomDesign:
    """A vector of effects has those of the chain, from the inside out, and then those of the `crossed` terms.

    Within a term it has every level's first effect, then every level's second, and so on.
    """

    terms: tuple[RandomTerm, ...]
    chain: tuple[Tier, ...]
    crossed: tuple[int, ...]

    @classmethod
    def of(cls, terms: Sequence[RandomTerm]) -> Self:
        nested = longest_chain(terms)
        crossed = tuple(place for place in range(len(terms)) if place not in nested)
        parents = [_parents(terms[inner], terms[outer]) for inner, outer in pairwise(nested)]
        parents.append(np.empty(0, dtype=np.intp))
        if not crossed:
            return cls(tuple(terms), tuple(map(Tier, nested, parents)), crossed)
        chain, n_crossed = [], sum(terms[place].n_effects for place in crossed)
        levels, effects = terms[nested[0]].codes, _effect_numbers([terms[place] for place in crossed])
        for place, above in zip(nested, parents, strict=True):
            crossing, cells = Crossing.of(levels, effects, terms[place].n_levels, n_crossed)
            chain.append(Tier(place, above, crossing, cells))
            if len(above):
                levels, effects = above[crossing.levels], crossing.effects
        return cls(tuple(terms), tuple(chain), crossed)

    @cached_property
    def nested(self) -> tuple[int, ...]:
        return tuple(tier.term for tier in self.chain)

    @cached_property
    def has_one_factor(self) -> bool:
        """Whether all terms have the same levels, so that each level's effects are independent of the others'."""
        return all(np.array_equal(term.codes, self.terms[0].codes) for term in self.terms[1:])

    @cached_property
    def spans(self) -> list[slice]:
        """Where each term's effects lie in a vector."""
        order = self.nested + self.crossed
        ends = dict(zip(order, accumulate(self.terms[place].n_effects for place in order), strict=True))
        return [slice(ends[place] - term.n_effects, ends[place]) for place, term in enumerate(self.terms)]

    @cached_property
    def n_effects(self) -> int:
        return sum(term.n_effects for term in self.terms)

    @cached_property
    def n_crossed(self) -> int:
        return sum(self.terms[place].n_effects for place in self.crossed)

    @cached_property
    def nested_columns(self) -> Floats:
        return np.concatenate([self.terms[place].columns for place in self.nested])

    @cached_property
    def crossed_effects(self) -> Ints:
        """For each crossed column and row, its effect's number among the crossed effects."""
        return _effect_numbers([self.terms[place] for place in self.crossed])

    def dot(self, effects: Floats, rows: slice = slice(None)) -> Floats:
        """Some rows of `Z b`, for each vector `b` of `effects`."""
        return sum(  # type: ignore[return-value]
            np.einsum("...kn,kn->...n", part.take(term.codes[rows], axis=-1), term.columns[:, rows])
            for term, part in zip(self.terms, self.by_term(effects), strict=True)
        )

    def t_dot(self, values: Floats) -> Floats:
        """`Z' v` for each row `v` of `values`."""
        sums = np.empty((len(values), self.n_effects))
        for term, part in zip(self.terms, self.by_term(sums), strict=True):
            for row, by_column in zip(values, part, strict=True):
                for column, by_level in zip(term.columns, by_column, strict=True):
                    by_level[:] = np.bincount(term.codes, row * column, term.n_levels)
        return sums

    def cross(self, fixed: Design, weights: Floats | None) -> Floats:
        """`X'WZ`."""
        products = np.empty((fixed.n_columns, self.n_effects))
        for term, part in zip(self.terms, self.by_term(products), strict=True):
            for place, column in enumerate(term.columns if weights is None else term.columns * weights):
                part[:, place] = fixed.sums_by(term.codes, term.n_levels, column)
        return products

    def by_term(self, vectors: Floats) -> list[Floats]:
        """Views of vectors of effects, in which the last axis has become two: the column and the level."""
        return [
            vectors[..., span].reshape(*vectors.shape[:-1], term.width, term.n_levels)
            for term, span in zip(self.terms, self.spans, strict=True)
        ]

    def transformed(self, matrices: Sequence[Floats], vectors: Floats) -> Floats:
        """Vectors of effects, with each level's effects multiplied by their term's matrix."""
        result = np.empty(vectors.shape)
        for matrix, part, target in zip(matrices, self.by_term(vectors), self.by_term(result), strict=True):
            np.matmul(matrix, part, out=target)
        return result

    def nested_gram(self, weights: Floats | None) -> Floats:
        """`Z'WZ` for the chain's columns, within each level of its first term."""
        first, columns = self.terms[self.nested[0]], self.nested_columns
        weighted = columns if weights is None else columns * weights
        gram = np.empty((len(columns), len(columns), first.n_levels))
        for i, j in combinations_with_replacement(range(len(columns)), 2):
            gram[i, j] = gram[j, i] = np.bincount(first.codes, weighted[i] * columns[j], first.n_levels)
        return gram


def longest_chain(terms: Sequence[RandomTerm]) -> tuple[int, ...]:
    """The terms, each nested in the next, that have the most effects between them."""

    def size(chain: tuple[int, ...]) -> int:
        return sum(terms[place].n_effects for place in chain)

    ending_at: dict[int, tuple[int, ...]] = {}
    for outer in sorted(range(len(terms)), key=lambda place: -terms[place].n_levels):
        inside = [chain for inner, chain in ending_at.items() if is_nested(terms[inner], terms[outer])]
        ending_at[outer] = (*max(inside, key=size, default=()), outer)
    return max(ending_at.values(), key=size)


def is_nested(inner: RandomTerm, outer: RandomTerm) -> bool:
    return np.array_equal(_parents(inner, outer)[inner.codes], outer.codes)


def _parents(inner: RandomTerm, outer: RandomTerm) -> Ints:
    """For each inner level, an outer level that it occurs in."""
    parents = np.empty(inner.n_levels, dtype=np.intp)
    parents[inner.codes] = outer.codes
    return parents


def _effect_numbers(terms: Sequence[RandomTerm]) -> Ints:
    sizes = [term.n_levels for term in terms for _ in range(term.width)]
    codes = [term.codes for term in terms for _ in range(term.width)]
    return np.array([each + end - size for each, end, size in zip(codes, accumulate(sizes), sizes, strict=True)])
