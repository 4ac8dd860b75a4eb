"""The elastic-net penalty, and minimising a quadratic plus that penalty by an active-set method."""

from typing import TypeAlias

import numpy as np
from attrs import frozen

from salsify.core.arrays import Floats, Mask
from salsify.glm.curvature import Curvature, Move

# A score must pass its threshold by this share to count, so that rounding lets in no coefficient.
ROUNDING = 1e-12
# Letting in many coefficients at once would only see most of them turned out again. At most their number doubles.
FEWEST_ENTERING = 8
# A step that changes signs is halved at most this often, with those coefficients held at zero.
MAX_PROJECTIONS = 8
# Conjugate gradients on the wrong signs are wasted, so they get more steps only while no sign changes.
FEWEST_CG_STEPS, MOST_CG_STEPS = 20, 640
# Every round that ends within the signs lowers the objective, so these limits only guard against rounding.
ROUNDS_PER_COEFFICIENT, MAX_INEXACT_ROUNDS = 20, 50

Factors: TypeAlias = Floats | tuple[float, ...] | None


@frozen(eq=False)
class Penalty:
    """`l1 |b| + l2 b² / 2`, with a weight of each kind for each coefficient."""

    l1: Floats
    l2: Floats

    def __call__(self, coef: Floats) -> float:
        return float(self.l1 @ np.abs(coef) + self.l2 @ coef**2 / 2)

    def downhill(self, coef: Floats, score: Floats) -> Floats:
        """Minus the least subgradient of the objective, given minus the loss's gradient. It is zero at the optimum."""
        pull = score - self.l2 * coef
        threshold = self.l1 * (1 + ROUNDING)
        return pull - np.where(coef == 0, np.clip(pull, -threshold, threshold), np.copysign(self.l1, coef))

    def violation(self, coef: Floats, score: Floats) -> float:
        """The most by which the optimality conditions fail."""
        return float(np.abs(self.downhill(coef, score)).max(initial=0))


@frozen(eq=False)
class ElasticNet:
    """`l1 |b| + l2 b² / 2` for each column but the intercept, times the column's factor if there are any."""

    l1: float
    l2: float
    factors: Factors = None

    def weights(self, n_columns: int, intercept: bool) -> Floats:
        weights = np.ones(n_columns) if self.factors is None else np.array(self.factors, dtype=np.float64)
        weights[: int(intercept)] = 0
        return weights

    def penalty(self, weights: Floats, n_predictors: int) -> Penalty:
        """The penalty on the flattened coefficients of columns that have these weights."""
        weights = np.tile(weights, n_predictors)
        return Penalty(self.l1 * weights, self.l2 * weights)


def minimise(curvature: Curvature, score: Floats, start: Floats, penalty: Penalty, tolerance: float = 0) -> Floats:
    """The minimum of `d'Hd / 2 - score'd + penalty(start + d)`, to within `tolerance` in the optimality conditions.

    With the signs fixed the objective is quadratic, and one linear system gives its minimum. Each round solves that
    system and moves towards the solution, holding at zero the coefficients that would change sign. Then those whose
    score passes their threshold come in. With exact solutions that waits until no sign changes, and the method ends at
    the exact minimum.
    """
    coef, signs, is_free = start, np.sign(start), penalty.l1 == 0
    may_enter, is_solved, n_inexact, gain, max_steps = True, False, 0, 0.0, FEWEST_CG_STEPS
    for _ in range(ROUNDS_PER_COEFFICIENT * (len(coef) + FEWEST_ENTERING)):
        if may_enter:
            downhill = penalty.downhill(coef, score)
            excess = np.where(is_free | (coef != 0), 0, np.abs(downhill))
            if np.abs(downhill).max() <= tolerance or (is_solved and (excess.max() <= tolerance or gain <= 0)):
                break
            signs, gain = np.sign(np.where(_entering(excess, int(np.count_nonzero(coef))), downhill, coef)), 0
        active = np.flatnonzero(is_free | (signs != 0))
        if not len(active):
            break
        is_exact = curvature.is_exact(len(active))
        downhill = score - penalty.l2 * coef - penalty.l1 * signs
        move = curvature.solve(active, penalty.l2, downhill, tolerance, max_steps)
        crosses = ((coef + move.step) * signs < 0) & ~is_free
        is_solved = is_exact and not crosses.any()
        max_steps = FEWEST_CG_STEPS if crosses.any() else min(2 * max_steps, MOST_CG_STEPS)
        may_enter = is_solved or not is_exact
        if crosses.any():
            reach = np.divide(-coef, move.step, out=np.full(len(coef), np.inf), where=crosses)
            projected = _projected(curvature, coef, move, reach, downhill, penalty)
            move, crosses = projected or (move.scaled(reach.min()), reach <= reach.min())
            may_enter &= projected is not None
        gain += _gain(move, downhill, penalty)
        coef, score, signs = np.where(crosses, 0, coef + move.step), score - move.fall, np.where(crosses, 0, signs)
        n_inexact += not is_exact
        if n_inexact == MAX_INEXACT_ROUNDS:
            break
    return coef


def _entering(excess: Floats, n_nonzero: int) -> Mask:
    most, is_over = max(FEWEST_ENTERING, n_nonzero), excess > 0
    if np.count_nonzero(is_over) > most:
        is_over[np.argsort(-excess, kind="stable")[most:]] = False
    return is_over


def _gain(move: Move, downhill: Floats, penalty: Penalty) -> float:
    """The fall in the objective over a move that changes no sign."""
    return float(move.step @ (downhill - (move.fall + penalty.l2 * move.step) / 2))


def _projected(
    curvature: Curvature, coef: Floats, move: Move, reach: Floats, downhill: Floats, penalty: Penalty
) -> tuple[Move, Mask] | None:
    """The first of the step and its halves, with the crossers held at zero, that beats stopping at the first zero.

    `reach` is the share of the step at which each coefficient is zero. Those that are held come with the move.
    """
    to_beat = _gain(move.scaled(reach.min()), downhill, penalty)
    for share in 0.5 ** np.arange(MAX_PROJECTIONS):
        if share <= reach.min():
            break
        step = np.where(reach < share, -coef, share * move.step)
        if _gain(projected := Move(step, curvature.times(step)), downhill, penalty) > to_beat:
            return projected, reach < share
    return None
