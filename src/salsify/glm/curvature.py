"""The Hessian of a loss in its flattened coefficients: as a matrix, or only as its products with vectors."""

from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from attrs import define, field, frozen

from salsify.core.arrays import Floats, Ints, Mask, cholesky, cholesky_solve
from salsify.design.design import Design
from salsify.glm.columns import Columns, ColumnsByPredictor
from salsify.glm.loss import DiagonalCurvature, Loss, RowCurvature, RowLoss
from salsify.optimization.conjugate_gradients import conjugate_gradients
from salsify.optimization.point import Point

# These shares are added to the diagonal in turn, until dependent columns can be solved for. Later steps undo it.
DAMPINGS = (1e-12, 1e-9, 1e-6, 1e-3, 1)
# It keeps a diagonal entry positive where every row's curvature has vanished.
LEAST_DIAGONAL = 1e-30
# A block of the Hessian is formed only if that holds no more numbers than this at one time.
LARGEST_BLOCK = 50_000_000
# For each penalty, exact solutions take about this many factors, and conjugate gradients at least this many products.
FACTORS_PER_FIT, FEWEST_PRODUCTS = 3, 15
# In the multiplications of a factor, a product costs about this much for each entry that it reads, and this to start.
ENTRY_COST, CALL_COST = 20, 2e6
# Below this share of the coefficients, each linear predictor gets a copy of its own candidates' columns.
FEW_CANDIDATES = 0.3
# Conjugate gradients stop when the residual has fallen to this share, since by then some signs are likely wrong.
CG_REDUCTION = 0.2
# Single precision cannot see a curvature below this share of the diagonal.
CG_DAMPING = 1e-6


class Move(NamedTuple):
    """A change `d` in the coefficients, and `H d`, by which the score falls."""

    step: Floats
    fall: Floats

    def scaled(self, share: float) -> "Move":
        return Move(self.step * share, self.fall * share)


class Curvature(Protocol):
    def times(self, vector: Floats) -> Floats: ...

    def is_exact(self, n_active: int) -> bool:
        """Whether `solve` is exact for that many coefficients."""

    def solve(self, active: Ints, ridge: Floats, right: Floats, tolerance: float, max_steps: int) -> Move:
        """The `d` of `(H + diag(ridge)) d = right` in the active coefficients, with zeros for the others.

        An inexact solution need not bring the residual below `tolerance`, and takes at most `max_steps` products.
        """


@frozen(eq=False)
class Explicit:
    matrix: Floats

    def times(self, vector: Floats) -> Floats:
        return self.matrix @ vector

    def is_exact(self, n_active: int) -> bool:
        return True

    def solve(self, active: Ints, ridge: Floats, right: Floats, tolerance: float, max_steps: int) -> Move:
        step = _by_cholesky(self.matrix.take(active, 0).take(active, 1), active, ridge, right)
        return Move(step, self.times(step))


@define
class Effort:
    """The products that conjugate gradients have taken on a path: for this penalty, and at most for any one."""

    now: int = 0
    most: int = FEWEST_PRODUCTS

    def count(self) -> None:
        self.now += 1
        self.most = max(self.most, self.now)


@define(eq=False)
class Implicit:
    """`X' C X / total`, where `C` is the curvature of `rows`. Only the block of the active coefficients is ever formed.

    `candidates` marks the coefficients that may move. The products may leave out the others, whose scores then stand.
    """

    columns: Columns
    rows: RowLoss
    total: float
    effort: Effort
    candidates: Mask | None = None
    _formed: Ints = field(init=False, factory=lambda: np.zeros(0, dtype=np.intp))
    _block: Floats = field(init=False, factory=lambda: np.zeros((0, 0)))

    @cached_property
    def row_curvature(self) -> RowCurvature:
        return self.rows.curvature()

    @cached_property
    def _diagonal(self) -> Floats:
        return self.columns.rounded.squares(self.row_curvature.diagonal).ravel() / self.total + LEAST_DIAGONAL

    @cached_property
    def _rounded(self) -> Columns | ColumnsByPredictor:
        if self.candidates is None or len(self.rows.residual) == 1 or self.candidates.mean() > FEW_CANDIDATES:
            return self.columns.rounded
        return ColumnsByPredictor.of(self.columns.rounded, self.candidates.reshape(len(self.rows.residual), -1))

    def times(self, vector: Floats) -> Floats:
        """Products are exact once a block has been formed. Until then they serve conjugate gradients, and are rough."""
        columns = self.columns if len(self._formed) else self._rounded
        moves = columns.dot(vector.reshape(len(self.rows.residual), -1))
        return columns.t_dot(self.row_curvature.times(moves)).ravel() / self.total

    def is_exact(self, n_active: int) -> bool:
        """Whether Cholesky factors would cost less than the products that conjugate gradients have needed."""
        size = self.rows.residual.size
        factors = FACTORS_PER_FIT * n_active**2 * (size + n_active / 3)
        products = self.effort.most * (ENTRY_COST * self.columns.n_entries + CALL_COST)
        return factors + ENTRY_COST * n_active * size <= products and n_active * max(size, n_active) <= LARGEST_BLOCK

    def block(self, active: Ints) -> Floats:
        """The rows and columns of some coefficients. It is formed for the candidates too, and kept."""
        if not np.isin(active, self._formed).all():
            self._formed = active
            if self.candidates is not None and self.candidates.sum() < 2 * len(active):
                self._formed = np.union1d(active, np.flatnonzero(self.candidates))
            self._block = self._form(self._formed) / self.total
        places = np.searchsorted(self._formed, active)
        return self._block.take(places, 0).take(places, 1)

    def _form(self, coefficients: Ints) -> Floats:
        predictors, index = np.divmod(coefficients, len(self.columns))
        columns = self.columns.spelt_out(index)
        if isinstance(self.row_curvature, DiagonalCurvature):
            columns *= np.sqrt(self.row_curvature.diagonal)
            return columns @ columns.T
        moves = np.zeros((len(index), *self.rows.residual.shape))
        moves[np.arange(len(index)), predictors] = columns
        products = self.row_curvature.times(moves)
        return np.concatenate([columns[predictors == k] @ products[:, k].T for k in range(moves.shape[1])])

    def solve(self, active: Ints, ridge: Floats, right: Floats, tolerance: float, max_steps: int) -> Move:
        if self.is_exact(len(active)):
            step = _by_cholesky(self.block(active), active, ridge, right)
            return Move(step, self.times(step))
        return self._by_conjugate_gradients(active, ridge, right, tolerance, max_steps)

    def _by_conjugate_gradients(
        self, active: Ints, ridge: Floats, right: Floats, tolerance: float, max_steps: int
    ) -> Move:
        """Preconditioned by the diagonal. A coefficient that is not active has a preconditioner of zero."""
        ridge = ridge + CG_DAMPING * self._diagonal
        inverse = np.zeros(len(right))
        inverse[active] = 1 / (self._diagonal + ridge)[active]
        target = max(CG_REDUCTION * np.abs(right[active]).max(), tolerance)

        def times(direction: Floats) -> Floats:
            self.effort.count()
            return self.times(direction) + ridge * direction

        def is_close(residual: Floats, _: float) -> bool:
            return bool(np.abs(residual[active]).max() <= target)

        step, residual = conjugate_gradients(times, inverse.__mul__, right, is_close, max_steps)
        return Move(step, right - residual - ridge * step)


def point_of(columns: Columns, loss: Loss, coef: Floats, design: Design, effort: Effort) -> Point:
    """The loss per unit of weight at the flattened coefficients of some of a design's columns, with an `Implicit`."""
    eta, total = columns.dot(coef.reshape(loss.n_predictors, -1)), design.total_weight
    rows = loss.at(eta if design.offset is None else eta + design.offset)
    with np.errstate(all="ignore"):
        score = columns.t_dot(rows.residual).ravel() / total
    return Point(coef, 2 * rows.value / total, score, Implicit(columns, rows, total, effort))


def _by_cholesky(block: Floats, active: Ints, ridge: Floats, right: Floats) -> Floats:
    step, diagonal = np.zeros(len(right)), block.diagonal() + ridge[active]
    for damping in DAMPINGS:
        np.fill_diagonal(block, diagonal * (1 + damping) + LEAST_DIAGONAL)
        if (lower := cholesky(block.T)) is not None:
            step[active] = cholesky_solve(lower, right[active])
            break
    return step
