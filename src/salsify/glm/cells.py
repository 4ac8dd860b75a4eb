"""Pooling the rows that have the same levels, where a model has nothing but factors."""

import math

from attrs import evolve

from salsify.core.arrays import index_add, namespace
from salsify.design.partwise import InParts
from salsify.glm.families import Binomial, Poisson
from salsify.glm.likelihood import Likelihood

# Pooling costs about a sweep. That is repaid from this many rows on, if it leaves at most this share of them.
FEWEST_ROWS, MOST_LEFT = 5_000, 0.7


def pooled(likelihood: Likelihood) -> Likelihood | None:
    """A row for each combination of levels, with its rows' mean outcome and total weight. None if that saves little.

    The loss is linear in the outcome, so it is unchanged, and so are the score and the information.
    """
    design = likelihood.design
    if isinstance(design, InParts) or not isinstance(likelihood.family, Binomial | Poisson):
        return None
    has_numbers = len(design.numeric) > design.intercept or any(t.multiplier is not None for t in design.factors)
    n_cells = math.prod(term.n_codes for term in design.factors)
    if has_numbers or design.offset is not None or design.n_rows < max(FEWEST_ROWS, n_cells / 4) or n_cells == 1:
        return None
    y, cells = likelihood.outcome, design.factors[0].codes
    for term in design.factors[1:]:
        cells = cells * term.n_codes + term.codes
    xp = namespace(y)
    weights = xp.ones_like(y) if design.weights is None else design.weights
    totals, sums = (index_add(values[None], cells, n_cells)[0] for values in (weights, weights * y))
    (occupied,) = xp.nonzero(totals)
    if len(occupied) > MOST_LEFT * design.n_rows:
        return None
    factors, rest = [], occupied
    for term in reversed(design.factors):
        factors.append(evolve(term, codes=rest % term.n_codes))
        rest = rest // term.n_codes
    totals, shell = totals[occupied], design.rows(slice(len(occupied)))
    fewer = evolve(shell, factors=tuple(reversed(factors)), outcome=sums[occupied] / totals, weights=totals)
    return evolve(likelihood, design=fewer)
