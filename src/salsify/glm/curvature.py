"""The Hessian of a loss in its flattened coefficients: as a matrix, or only as its products with vectors."""

from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from attrs import define, field, frozen

from salsify.core.arrays import Floats, Ints, cholesky, cholesky_solve
from salsify.design.design import Design
from salsify.glm.columns import Columns
from salsify.glm.loss import Loss, RowCurvature, RowLoss
from salsify.optimization.point import Point

# These shares are added to the diagonal in turn, until dependent columns can be solved for. Later steps undo it.
DAMPINGS = (1e-12, 1e-9, 1e-6, 1e-3, 1)
# It keeps a diagonal entry positive where every row's curvature has vanished.
LEAST_DIAGONAL = 1e-30
# A Cholesky factor costs less than conjugate gradients while the active columns hold no more numbers than this.
SMALL_BLOCK = 250_000
# Where conjugate gradients stall, it is used up to this many numbers, and this many coefficients.
LARGE_BLOCK, MOST_FACTORED = 50_000_000, 6_000
MAX_CG_STEPS = 100
# Conjugate gradients stop when the residual has fallen to this share, since by then some signs are likely wrong.
CG_REDUCTION = 0.2
CG_DAMPING = 1e-6


class Move(NamedTuple):
    """A change `d` in the coefficients, and `H d`, by which the score falls."""

    step: Floats
    fall: Floats


class Curvature(Protocol):
    def times(self, vector: Floats) -> Floats: ...

    def is_exact(self, n_active: int) -> bool:
        """Whether `solve` is exact for that many coefficients."""

    def solve(self, active: Ints, ridge: Floats, right: Floats, tolerance: float) -> Move:
        """The `d` of `(H + diag(ridge)) d = right` in the active coefficients, with zeros for the others."""


@frozen(eq=False)
class Explicit:
    matrix: Floats

    def times(self, vector: Floats) -> Floats:
        return self.matrix @ vector

    def is_exact(self, n_active: int) -> bool:
        return True

    def solve(self, active: Ints, ridge: Floats, right: Floats, tolerance: float) -> Move:
        step = _by_cholesky(self.matrix.take(active, 0).take(active, 1), active, ridge, right)
        return Move(step, self.times(step))


@define(eq=False)
class Implicit:
    """`X' C X / total`, where `C` is the curvature of `rows`. Only the block of the active coefficients is ever formed.

    `has_stalled` says that conjugate gradients failed here or earlier on the path, so that factors are worth more.
    """

    columns: Columns
    rows: RowLoss
    total: float
    has_stalled: bool = False
    _formed: Ints = field(init=False, factory=lambda: np.zeros(0, dtype=np.intp))
    _block: Floats = field(init=False, factory=lambda: np.zeros((0, 0)))

    @cached_property
    def _curvature(self) -> RowCurvature:
        return self.rows.curvature()

    @cached_property
    def _diagonal(self) -> Floats:
        return self.columns.rounded.squares(self._curvature.diagonal).ravel() / self.total + LEAST_DIAGONAL

    def times(self, vector: Floats) -> Floats:
        columns = self.columns if self.is_exact(len(self._formed) or len(vector)) else self.columns.rounded
        moves = columns.dot(vector.reshape(len(self.rows.residual), -1))
        return columns.t_dot(self._curvature.times(moves)).ravel() / self.total

    def is_exact(self, n_active: int) -> bool:
        limit = LARGE_BLOCK if self.has_stalled else SMALL_BLOCK
        return n_active <= MOST_FACTORED and n_active * max(self.rows.residual.size, n_active) <= limit

    def block(self, active: Ints) -> Floats:
        """The rows and columns of some coefficients, which are in order."""
        if not np.isin(active, self._formed).all():
            predictors, index = np.divmod(active, len(self.columns))
            columns, moves = self.columns.spelt_out(index), np.zeros((len(active), *self.rows.residual.shape))
            moves[np.arange(len(active)), predictors] = columns
            products = self._curvature.times(moves)
            bands = [columns[predictors == k] @ products[:, k].T for k in range(moves.shape[1])]
            self._formed, self._block = active, np.concatenate(bands) / self.total
        places = np.searchsorted(self._formed, active)
        return self._block.take(places, 0).take(places, 1)

    def solve(self, active: Ints, ridge: Floats, right: Floats, tolerance: float) -> Move:
        if self.is_exact(len(active)):
            step = _by_cholesky(self.block(active), active, ridge, right)
            return Move(step, self.times(step))
        return self._by_conjugate_gradients(active, ridge, right, tolerance)

    def _by_conjugate_gradients(self, active: Ints, ridge: Floats, right: Floats, tolerance: float) -> Move:
        """Preconditioned by the diagonal. A coefficient that is not active has a preconditioner of zero."""
        ridge = ridge + CG_DAMPING * self._diagonal
        inverse, step, residual = np.zeros(len(right)), np.zeros(len(right)), right.copy()
        inverse[active] = 1 / (self._diagonal + ridge)[active]
        target = max(CG_REDUCTION * np.abs(right[active]).max(), tolerance)
        direction = inverse * residual
        length = direction @ residual
        for _ in range(MAX_CG_STEPS):
            product = self.times(direction) + ridge * direction
            if not (bend := direction @ product) > 0:
                break
            step += length / bend * direction
            residual -= length / bend * product
            if np.abs(residual[active]).max() <= target:
                break
            scaled = inverse * residual
            length, before = scaled @ residual, length
            direction = scaled + length / before * direction
        else:
            self.has_stalled = True
        return Move(step, right - residual - ridge * step)


def point_of(columns: Columns, loss: Loss, coef: Floats, design: Design, *, has_stalled: bool = False) -> Point:
    """The loss per unit of weight at the flattened coefficients of some of a design's columns, with an `Implicit`."""
    eta, total = columns.dot(coef.reshape(loss.n_predictors, -1)), design.total_weight
    rows = loss.at(eta if design.offset is None else eta + design.offset)
    with np.errstate(all="ignore"):
        score = columns.t_dot(rows.residual).ravel() / total
    return Point(coef, 2 * rows.value / total, score, Implicit(columns, rows, total, has_stalled))


def _by_cholesky(block: Floats, active: Ints, ridge: Floats, right: Floats) -> Floats:
    step, diagonal = np.zeros(len(right)), block.diagonal() + ridge[active]
    for damping in DAMPINGS:
        np.fill_diagonal(block, diagonal * (1 + damping) + LEAST_DIAGONAL)
        if (lower := cholesky(block.T)) is not None:
            step[active] = cholesky_solve(lower, right[active])
            break
    return step
