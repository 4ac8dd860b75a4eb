"""Minimising a quadratic plus an elastic-net penalty, by an active-set method that ends at the exact solution."""

from typing import Protocol

import numpy as np
from attrs import frozen

from salsify.core.arrays import Floats, Ints, cholesky, cholesky_solve

# This share is added to the diagonal, so that dependent columns can be solved for. The outer iteration undoes it.
DAMPING = 1e-12


class Curvature(Protocol):
    def times(self, vector: Floats) -> Floats: ...

    def block(self, index: Ints) -> Floats: ...


@frozen(eq=False)
class Explicit:
    matrix: Floats

    def times(self, vector: Floats) -> Floats:
        return self.matrix @ vector

    def block(self, index: Ints) -> Floats:
        return self.matrix.take(index, 0).take(index, 1)

    def correct(self, move: Floats, fall: Floats) -> None:
        """The BFGS rule, which keeps an old matrix true along a move, given the fall in the score."""
        expected = self.times(move)
        if min(fall @ move, expected @ move) > 1e-20:
            pair = np.array([fall, expected])
            self.matrix[:] += pair.T @ (pair / [[fall @ move], [-expected @ move]])


@frozen(eq=False)
class Factored:
    """`root @ root.T`, which is never formed. It serves where there are more columns than rows."""

    root: Floats

    def times(self, vector: Floats) -> Floats:
        return self.root @ (vector @ self.root)

    def block(self, index: Ints) -> Floats:
        rows = self.root[index]
        return rows @ rows.T


@frozen(eq=False)
class Penalty:
    """`l1 |b| + l2 b² / 2`, with a weight of each kind for each coefficient."""

    l1: Floats
    l2: Floats

    def __call__(self, coef: Floats) -> float:
        return float(self.l1 @ np.abs(coef) + self.l2 @ coef**2 / 2)

    def violation(self, coef: Floats, score: Floats) -> float:
        """The most by which the optimality conditions fail, given minus the gradient of the loss."""
        pull = score - self.l2 * coef
        return float(np.where(coef == 0, np.abs(pull) - self.l1, np.abs(pull - self.l1 * np.sign(coef))).max(initial=0))


def minimise(curvature: Curvature, score: Floats, start: Floats, penalty: Penalty) -> Floats:
    """The minimum of `d'Hd / 2 - score'd + penalty(start + d)`, with the signs of `start` as the first guess."""
    coef, signs, is_free = start.copy(), np.sign(start), penalty.l1 == 0
    is_settled, best = False, np.inf
    for _ in range(20 * len(coef) + 100):
        residual = score - curvature.times(coef - start)
        pull = residual - penalty.l2 * coef
        if is_settled:
            excess = np.where((coef == 0) & ~is_free, np.abs(pull) - penalty.l1 * (1 + 1e-12), 0)
            objective = penalty(coef) - float((score + residual) @ (coef - start)) / 2
            if excess.max() <= 1e-15 or objective >= best:
                break
            # Letting in too many at once would only see most of them turned out again.
            entering = np.argsort(-excess, kind="stable")[: min(max(8, np.count_nonzero(coef)), (excess > 0).sum())]
            signs[entering], best = np.sign(pull[entering]), objective
        active = np.flatnonzero(is_free | (signs != 0))
        matrix = curvature.block(active)
        matrix.flat[:: len(active) + 1] += penalty.l2[active]
        downhill = (pull - penalty.l1 * signs)[active]
        step = _solve(matrix, downhill)
        now, own_signs = coef[active], signs[active]
        crosses = ((now + step) * own_signs < 0) & ~is_free[active]
        is_settled = not crosses.any()
        if not is_settled:
            step, crosses = _within_signs(now, step, crosses, matrix, downhill)
        coef[active] = np.where(crosses, 0, now + step)
        signs[active[crosses]] = 0
    return coef


def _solve(matrix: Floats, vector: Floats) -> Floats:
    for damping in (DAMPING, 1e-9, 1e-6, 1e-3, 1):
        if not len(matrix) or (lower := cholesky(matrix + np.diag(damping * matrix.diagonal() + 1e-30))) is not None:
            return np.asarray(cholesky_solve(lower, vector)) if len(matrix) else vector
    return np.zeros(len(vector))


def _within_signs(
    now: Floats, step: Floats, crosses: np.ndarray, matrix: Floats, downhill: Floats
) -> tuple[Floats, np.ndarray]:
    """The better of two moves that change no sign: to the first zero, or all the way with the crossers at zero."""
    reach = np.divide(-now, step, out=np.full(len(now), np.inf), where=crosses)
    moves = [(step * reach.min(), reach <= reach.min()), (np.where(crosses, -now, step), crosses)]
    return min(moves, key=lambda move: move[0] @ (matrix @ move[0] / 2 - downhill))
