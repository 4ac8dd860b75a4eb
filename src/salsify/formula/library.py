"""What salsify takes from formulaic: term algebra, contrast matrices and orthogonal polynomials.

Every use of formulaic is here, because some of these names are private to it.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from formulaic.parser import DefaultOperatorResolver
from formulaic.parser.types import Factor, OrderedSet, Term
from formulaic.transforms import poly
from formulaic.transforms.contrasts import Contrasts, HelmertContrasts, PolyContrasts, SumContrasts

from salsify.core.arrays import Floats

TermSet: TypeAlias = OrderedSet[Term]
Recurrence: TypeAlias = tuple[tuple[float, ...], tuple[float, ...]]

_OPERATORS: dict[str, Any] = {op.symbol: op._to_terms for op in DefaultOperatorResolver().operators if op.arity == 2}
_CONTRASTS: dict[str, Contrasts] = {
    "sum": SumContrasts(),
    "helmert": HelmertContrasts(reverse=True, scale=False),
    "poly": PolyContrasts(),
}


def term_set(terms: Iterable[Iterable[int]]) -> TermSet:
    """Terms, each given as the numbers of its variables."""
    return OrderedSet(Term(Factor(str(variable)) for variable in term) for term in terms)


def variables_of(term: Term) -> tuple[int, ...]:
    return tuple(sorted(int(factor.expr) for factor in term.factors))


def union(sets: Iterable[TermSet]) -> TermSet:
    """The sum of many sets in one step, where `+` would copy at each."""
    return OrderedSet(term for terms in sets for term in terms)


def combine(left: TermSet, operator: str, right: TermSet) -> TermSet:
    """Apply one of `-`, `*`, `:` and `/`."""
    combined: TermSet = _OPERATORS[operator](left, right)
    return combined


def contrast_matrix(kind: str, n_levels: int) -> Floats:
    return np.asarray(_CONTRASTS[kind]._get_coding_matrix(range(n_levels)), dtype=np.float64)


def learn_polynomials(x: Floats, degree: int) -> Recurrence:
    """The centres and squared norms that define the polynomials orthogonal on `x`."""
    state: dict[str, dict[int, float]] = {}
    poly(x, degree, _state=state)
    centres, norms = (tuple(float(value) for _, value in sorted(state[key].items())) for key in ("alpha", "norms2"))
    return centres, norms


def polynomials(x: Floats, recurrence: Recurrence) -> Floats:
    """The polynomials at `x`, one in each row."""
    centres, norms = recurrence
    state = {"alpha": dict(enumerate(centres)), "norms2": dict(enumerate(norms))}
    return np.ascontiguousarray(np.asarray(poly(x, len(centres), _state=state)).T)
