"""The columns that a network reads: the model matrix, with codes in place of the indicators of very many levels."""

from itertools import takewhile

import numpy as np
from attrs import evolve

from salsify.core.arrays import Ints
from salsify.design.design import Design

# A factor with so many indicators is embedded.
MANY_LEVELS = 500


def embedded_terms(design: Design) -> tuple[int, ...]:
    """The numbers of the factor terms that are plain indicators of very many levels."""
    return tuple(
        number
        for number, term in enumerate(design.factors)
        if term.contrast is None and term.multiplier is None and _columns_of(design, number).size >= MANY_LEVELS
    )


def _columns_of(design: Design, number: int) -> Ints:
    start = len(design.numeric) + sum(term.width for term in design.factors[:number])
    return np.flatnonzero((start <= design.places) & (design.places < start + design.factors[number].width))


def _shared_start(first: str, last: str) -> str:
    """The factor's name, with which the names of its indicators start."""
    return "".join(letter for letter, _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, last, strict=False)))


def with_codes(design: Design, embedded: tuple[int, ...]) -> Design:
    """The design with one column of codes for each of these terms, after its other columns."""
    if not embedded:
        return design
    indicators = [_columns_of(design, number) for number in embedded]
    others = design.columns(np.setdiff1d(np.arange(design.n_columns), np.concatenate(indicators)))
    # Their products with the identity, since `dense` spells out even the columns that it then leaves out.
    columns = [*others.dot(np.eye(others.n_columns)), *(design.factors[number].codes for number in embedded)]
    names = (*others.names, *(_shared_start(design.names[own[0]], design.names[own[-1]]) for own in indicators))
    return evolve(design, names=names, numeric=np.array(columns, dtype=float), factors=(), layout=None)
