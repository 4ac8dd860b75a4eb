"""What is done to the columns, and to a numeric outcome, before an engine has them."""

import math
from typing import NamedTuple

import numpy as np
from attrs import evolve, field, frozen

from salsify.core.arrays import Floats, Mask
from salsify.data.labels import Level
from salsify.design.design import Design
from salsify.engines.matrices import columns_of, with_columns
from salsify.engines.moments import Shift, moments
from salsify.engines.problems import Learning
from salsify.formula.encoder import Encoder
from salsify.models.inputs.reading import CodeEncoder

SAMPLE_ROWS = 10_000
# A standard deviation under this share of the mean is that of a constant.
ROUNDING = 1e-14
# A moderate column has a standard deviation in this range, and a mean within that many of them from zero.
MODERATE_SPREADS, MODERATE_DISTANCE = (0.1, 1e3), 1e3


@frozen(eq=False)
class Features:
    """Columns by number: `ranks` recodes a factor's levels, and `shifts` rescales numbers, as `target` the outcome."""

    ranks: dict[int, Floats] = field(factory=dict)
    shifts: dict[int, Shift] = field(factory=dict)
    target: Shift | None = None

    def apply(self, design: Design, incomplete: Mask | None = None) -> Design:
        design = design.columns(np.arange(int(design.intercept), design.n_columns))
        columns = columns_of(design)
        if incomplete is not None:
            columns = [np.where(incomplete, 0.0, column) for column in columns]
        for place, ranks in self.ranks.items():
            columns[place] = np.append(ranks, np.nan)[np.nan_to_num(columns[place], nan=-1).astype(np.intp)]
        for place, shift in self.shifts.items():
            columns[place] = shift.apply(columns[place])
        if self.target is not None and design.outcome is not None:
            design = evolve(design, outcome=self.target.apply(design.outcome))
        return with_columns(design, columns)


class ColumnKinds(NamedTuple):
    """What the columns are.

    Attributes:
        levels: For each column, its levels if it holds a factor's codes.
        ordered: The columns that hold the codes of an ordered factor.
        contrasts: The columns that the formula made from factors.
    """

    levels: tuple[tuple[Level, ...], ...]
    ordered: tuple[int, ...]
    contrasts: frozenset[int]

    @classmethod
    def of(cls, encoder: Encoder) -> "ColumnKinds":
        coded, ordered = (encoder.coded, encoder.ordered) if isinstance(encoder, CodeEncoder) else ({}, ())
        terms = [term for term in encoder.parts for _ in range(math.prod(len(part.labels) for part in term))]
        return cls(
            tuple(coded.get(term[0].variable, ()) for term in terms),
            tuple(place for place, term in enumerate(terms) if term[0].variable in ordered),
            frozenset(place for place, term in enumerate(terms) if len(term) == 1 and term[0].coding is not None),
        )


def standardized(values: Floats, weights: Floats | None) -> Shift:
    """A constant is only centred."""
    center, spread = moments(values, weights)
    return Shift(center, spread) if spread > ROUNDING * abs(center) else Shift(float(values[0]))


def is_moderate(column: Floats) -> bool:
    """Whether a column is near enough to standard units for a tolerance on variances to mean the same."""
    sample = np.array(column[:: len(column) // SAMPLE_ROWS + 1])
    (least, most), (center, spread) = MODERATE_SPREADS, moments(sample, None)
    return least < spread < most and abs(center) < MODERATE_DISTANCE * spread


def by_outcome(design: Design, problem: Learning) -> dict[int, Floats]:
    """Ranks that put like levels side by side, so that one cut can part them as rpart's best subset would.

    With three or more classes, the order is along the first principal component of the levels' shares.
    """
    ranks, y = {}, np.asarray(design.outcome)
    columns = columns_of(design)
    for place in problem.unordered:
        n_levels, rows = problem.n_levels[place], ~np.isnan(columns[place])
        codes = columns[place][rows].astype(np.intp)
        weights = np.ones(len(codes)) if design.weights is None else design.weights[rows]
        sizes = np.maximum(np.bincount(codes, weights, n_levels), np.finfo(float).tiny)
        if problem.n_classes > 2:
            cells = codes * problem.n_classes + y[rows].astype(np.intp)
            shares = np.bincount(cells, weights, n_levels * problem.n_classes).reshape(n_levels, -1) / sizes[:, None]
            scores = shares @ np.linalg.eigh(np.cov(shares.T, aweights=sizes, ddof=0))[1][:, -1]
        else:
            scores = np.bincount(codes, weights * y[rows], n_levels) / sizes
        ranks[place] = np.argsort(np.argsort(scores, kind="stable")).astype(np.float64)
    return ranks
