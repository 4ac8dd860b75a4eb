"""The forward pass of Friedman (1991), "Multivariate adaptive regression splines".

Each step adds the pair `b * max(0, x - t)` and `b * max(0, t - x)` that lowers the residual sum of squares most, over
every term b, column x and knot t. With Q an orthonormal basis of the terms so far and r the residuals, a candidate h
lowers it by `(h'r)² / (h'h - |Q'h|²)`. Those sums are kept for all candidates, and only brought up to date for each
new column of Q.
"""

import math
from collections.abc import Sequence

import numpy as np
from attrs import frozen
from scipy.sparse import csr_array

from salsify.core.arguments import check_count, check_number
from salsify.core.arrays import Floats, Mask
from salsify.core.memory import require_memory
from salsify.engines.mars.terms import Hinge, HingeProduct, basis_of

MOST_KNOTS, MOST_NK = 512, 1_000
LEAST_GAIN = 0.001
# A candidate with less than this share of its sum of squares outside the terms so far is taken to lie within them.
COLLINEAR = 1e-9
# The chance that Friedman's spans allow for a run of errors of one sign to draw a knot.
RUN_CHANCE = 0.05
# The rows' intervals and their sparse matrices, in numbers for each value of the data.
COPIES = 7


@frozen
class SearchLimits:
    """The most hinges in a term, and earth's arguments.

    Attributes:
        nk: The most terms.
        thresh: The pass ends when a step would add less than this to R², or when less than this is left.
        minspan: The rows between knots, or 0 for Friedman's formula.
        endspan: The rows beyond the last knot, or 0 for his formula.
    """

    degree: int
    nk: int
    thresh: float = LEAST_GAIN
    minspan: int = 0
    endspan: int = 0

    def __attrs_post_init__(self) -> None:
        check_count("nk", self.nk)
        check_number("nk", self.nk, 1, MOST_NK)
        check_number("thresh", self.thresh, 0, 1)
        check_count("minspan", self.minspan, 0)
        check_count("endspan", self.endspan, 0)


class KnotGrid:
    """Each column's knots, the first of which is its minimum, and sums over the rows at or above each knot."""

    def __init__(self, columns: Sequence[Floats], minspan: int) -> None:
        n_rows = len(columns[0])
        minspan = minspan or int(-math.log2(-math.log1p(-RUN_CHANCE) / (len(columns) * n_rows)) / 2.5)
        step = max(minspan, math.ceil(n_rows / MOST_KNOTS))
        self.knots = np.array([_knots(column, step) for column in columns])
        places = [
            np.searchsorted(knots, column, side="right") - 1 for knots, column in zip(self.knots, columns, strict=True)
        ]
        cells = (np.column_stack(places) + self.knots.shape[1] * np.arange(len(columns))).ravel()

        # Sums of powers keep their digits on columns that are centred and scaled.
        x = np.column_stack(columns)
        center, scale = np.median(x, axis=0), np.where(np.ptp(x, axis=0) > 0, np.ptp(x, axis=0), 1)
        x, self.scaled_knots = ((x - center) / scale).ravel(), (self.knots - center[:, None]) / scale[:, None]
        # No row is at or above a knot that only fills its column's list, so any finite value serves.
        self.scaled_knots[np.isinf(self.knots)] = 0
        starts, shape = np.arange(n_rows + 1) * len(columns), (n_rows, self.knots.size)
        self._by_power = [csr_array((x**power, cells, starts), shape).T for power in range(3)]
        self._on_knot = csr_array(((x == self.scaled_knots.ravel()[cells]).astype(float), cells, starts), shape).T

    def sums(self, values: Floats, power: int) -> Floats:
        """Of `values` times a power of the column. The result is by column, knot and column of `values`."""
        return _from_above((self._by_power[power] @ values).reshape(*self.knots.shape, -1))

    def products(self, values: Floats) -> Floats:
        """With each hinge `max(0, x - t)`."""
        return self.sums(values, 1) - self.scaled_knots[..., None] * self.sums(values, 0)

    def has_room(self, is_used: Mask, endspan: int) -> Mask:
        """Whether a knot has that many of the rows on each side, with those on it counted below."""
        at_or_above = self.sums(is_used[:, None].astype(float), 0)[..., 0]
        above = at_or_above - (self._on_knot @ is_used.astype(float)).reshape(self.knots.shape)
        total = np.count_nonzero(is_used)
        return np.asarray((above >= endspan) & (total - above >= endspan) & (at_or_above < total))


def _knots(column: Floats, step: int) -> Floats:
    """Every so many values in order. Repeats give way to infinity, so that all columns have as many."""
    chosen = np.sort(column)[::step]
    distinct = np.unique(chosen)
    return np.append(distinct, np.full(len(chosen) - len(distinct), np.inf))


def _from_above(sums: Floats) -> Floats:
    return np.cumsum(sums[:, ::-1], axis=1)[:, ::-1]


class ParentTerm:
    """The candidates that multiply one term. Those at each column's first knot are linear in that column."""

    def __init__(self, term: HingeProduct, values: Floats, grid: KnotGrid, endspan: int, y: Floats) -> None:
        self.term, self.values, self.grid = term, values[:, None], grid
        knots, (ones, firsts, seconds) = (
            grid.scaled_knots,
            (grid.sums(self.values**2, power)[..., 0] for power in range(3)),
        )
        self.squares = seconds - 2 * knots * firsts + knots**2 * ones
        self.with_linear = self.squares + (knots - knots[:, :1]) * (firsts - knots * ones)
        self.with_residuals = grid.products(self.values * y)
        self.least = COLLINEAR * (seconds + knots**2 * ones)
        # As in earth, a knot of an interaction keeps further from the ends.
        self.is_allowed = grid.has_room(values != 0, 3 * endspan if term else endspan)
        self.is_free = ~np.isin(np.arange(len(knots)), [hinge.column for hinge in term])

    def project_out(self, directions: Floats, y: Floats) -> None:
        """`directions` has new orthonormal columns of the model."""
        along = self.grid.products(self.values * directions)
        self.squares -= np.einsum("ckd,ckd->ck", along, along)
        self.with_linear -= np.einsum("ckd,cd->ck", along, along[:, 0])
        self.with_residuals -= along @ (directions.T @ y)

    def best(self) -> tuple[float, int, int]:
        """The largest fall in the residual sum of squares, with its column and its knot's number."""
        linear = np.where(self.squares[:, :1] > self.least[:, :1], self.squares[:, :1], np.inf)
        slopes = self.with_linear / linear
        squares = self.squares - slopes * self.with_linear
        products = self.with_residuals - slopes[..., None] * self.with_residuals[:, :1]
        gains = np.square(products).sum(axis=2) / np.where(self.is_allowed & (squares > self.least), squares, np.inf)
        gains += np.square(self.with_residuals[:, :1]).sum(axis=2) / linear
        gains[~self.is_free] = 0
        column, knot = np.unravel_index(gains.argmax(), gains.shape)
        return float(gains[column, knot]), int(column), int(knot)


def forward_pass(columns: Sequence[Floats], y: Floats, roots: Floats, limits: SearchLimits) -> list[HingeProduct]:
    """The terms, the intercept first. `y` has a centred column for each outcome, times the `roots` of the weights."""
    n_parents = limits.nk if limits.degree > 1 else 1
    require_memory(
        len(columns) * (COPIES * len(y) + n_parents * min(len(y), MOST_KNOTS) * (y.shape[1] + 3)),
        f"MARS on {len(y):,} rows by {len(columns):,} columns",
        "Use fewer columns, or prod_degree=1.",
    )
    grid = KnotGrid(columns, limits.minspan)
    endspan = limits.endspan or int(3 - math.log2(RUN_CHANCE / len(columns)))
    terms: list[HingeProduct] = []
    parents: list[ParentTerm] = []
    q = np.empty((len(y), 0), order="F")

    def add(candidates: list[HingeProduct]) -> None:
        nonlocal q
        n_known, new_parents = len(terms), []
        for term, values in zip(candidates, basis_of(candidates, columns) * roots, strict=True):
            if (direction := _new_direction(values, q)) is not None:
                terms.append(term)
                q = np.column_stack([q, direction])
                if len(term) < limits.degree:
                    new_parents.append(ParentTerm(term, values / np.abs(values).max(), grid, endspan, y))
        for parent in parents if len(terms) > n_known else ():
            parent.project_out(q[:, n_known:], y)
        for parent in new_parents:
            parent.project_out(q, y)
        parents.extend(new_parents)

    add([()])
    unexplained = total = float(np.square(y).sum())
    # As in earth, each step takes two of the places, even if it adds one term.
    for _ in range((limits.nk - 1) // 2):
        (gain, column, knot), parent = max(((each.best(), each) for each in parents), key=lambda found: found[0][0])
        if gain <= max(limits.thresh, COLLINEAR) * total or unexplained <= limits.thresh * total:
            break
        sides = (1, -1) if knot else (0,)
        add([(*parent.term, Hinge(column, float(grid.knots[column, knot]), side)) for side in sides])
        unexplained -= gain
    return terms


def _new_direction(values: Floats, q: Floats) -> Floats | None:
    """Gram and Schmidt's step, twice for accuracy. None if the values lie within the columns of `q`."""
    rest = values = values / (np.abs(values).max() or 1)
    for _ in range(2):
        rest = rest - q @ (q.T @ rest)
    return rest / np.linalg.norm(rest) if rest @ rest > COLLINEAR**2 * (values @ values) * len(values) else None
