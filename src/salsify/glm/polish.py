"""Solving a long path on many rows roughly, and then finishing it so that each sweep serves every penalty."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from attrs import define

from salsify.core.arrays import Array, Floats, like_array, to_numpy
from salsify.design.design import Design
from salsify.glm.families import Binomial, Family, Poisson
from salsify.glm.lasso import Penalty
from salsify.glm.likelihood import Likelihood
from salsify.glm.proximal import Evaluate, PenalizedMinimum, Tolerances, proximal_step, proximal_steps
from salsify.optimization.newton import TOLERANCE, bfgs_update
from salsify.optimization.point import Point

# Drafts pay from this many penalties on, while their information matrices hold no more numbers than this.
FEWEST_DRAFTS, MOST_DRAFT_CELLS = 8, 5e7
# How far, in the information's own metric, a draft may lie from the last sweep, and the path from its last information.
DRAFT_REACH, REFRESH_REACH = 0.03, 0.3
MAX_DRAFT_STEPS = 10
# No step is halved while polishing, so a draft whose steps are longer than this is left for a solver that searches.
LONGEST_STEP = 0.01
# A sweep holds about this many numbers for each row and penalty.
TEMPORARIES = 4


def can_polish(likelihood: Likelihood, n_penalties: int) -> bool:
    is_worth_it = FEWEST_DRAFTS <= n_penalties <= MOST_DRAFT_CELLS / likelihood.design.n_columns**2
    return is_worth_it and isinstance(likelihood.family, Binomial | Poisson)


@define(eq=False)
class _Draft:
    """Coefficients near one penalty's optimum, the information from close by, and the last point that was swept."""

    penalty: Penalty
    coef: Floats
    information: Floats
    point: Point | None = None
    is_done: bool = False

    def advance(self, score: Floats, deviance: float) -> bool:
        """Take a step, given the score where the last one ended. Returns whether another sweep is worth its cost."""
        last_size = math.inf
        if self.point is not None:
            # Over so short a step, the scores at its ends give the change in the deviance to rounding.
            move = self.coef - self.point.coef
            deviance = self.point.deviance - float((self.point.score + score) @ move)
            self.information = bfgs_update(self.information, move, self.point.score - score)
            last_size = float(np.abs(move).max())
        if not (math.isfinite(deviance) and np.isfinite(score).all()):
            return False
        self.point = Point(self.coef, deviance, score, self.information)
        step = proximal_step(self.point, self.penalty)
        size = float(np.abs(step).max())
        self.coef, self.is_done = self.coef + step, size < TOLERANCE
        return not self.is_done and size < min(last_size / 2, LONGEST_STEP)


def polished(
    likelihood: Likelihood, evaluate: Evaluate, start: Point, penalties: Sequence[Penalty], precision: Tolerances
) -> list[PenalizedMinimum | None]:
    """Each penalty's minimum, or None where its steps did not shrink quickly."""
    unfinished = drafts = list(_drafts(evaluate, start, penalties, precision))
    while unfinished:
        coefs = np.array([draft.coef for draft in unfinished])
        scores, deviances = _sweep(likelihood, coefs, with_loss=unfinished is drafts)
        unfinished = [d for d, *at in zip(unfinished, scores, deviances, strict=True) if d.advance(*at)]
    return [
        PenalizedMinimum(draft.point, draft.coef, True) if draft.point and draft.is_done else None for draft in drafts
    ]


def _drafts(evaluate: Evaluate, point: Point, penalties: Sequence[Penalty], precision: Tolerances) -> Iterator[_Draft]:
    """Rough solutions. One costs a sweep only where the path has moved far since the last."""
    travelled = 0.0

    def lazily(coef: Floats) -> Point:
        return evaluate(coef, travelled == 0)

    for penalty in penalties:
        steps = proximal_steps(lazily, point, penalty, partial(proximal_step, penalty=penalty), precision)
        for number, (point, step) in enumerate(steps):
            reach = math.sqrt(max(float(step @ point.information @ step), 0))
            if reach < DRAFT_REACH or number == MAX_DRAFT_STEPS:
                break
            travelled = 0 if travelled + reach > REFRESH_REACH else travelled + reach
        yield _Draft(penalty, point.coef + step, np.asarray(point.information))


def _sweep(likelihood: Likelihood, coefs: Floats, *, with_loss: bool) -> tuple[Floats, Floats]:
    """Per unit of weight, the score and perhaps the deviance for each row of `coefs`."""
    design = likelihood.design
    runs = design.shared_out(lambda run: _sums(run, likelihood.family, coefs, with_loss), TEMPORARIES * len(coefs))
    scores, losses = np.sum([run[0] for run in runs], axis=0), np.sum([run[1] for run in runs], axis=0)
    return scores / design.total_weight, 2 * (losses - likelihood.least_loss) / design.total_weight


def _sums(design: Design, family: Family, coefs: Floats, with_loss: bool) -> tuple[Floats, Floats]:
    scores, losses, shaped = np.zeros(coefs.shape), np.zeros(len(coefs)), like_array(coefs, design.outcome)
    outcome: Array = design.outcome
    for rows, block in design.blocks(TEMPORARIES * len(coefs)):
        y, eta = outcome[rows], block.dot(shaped)
        if design.offset is not None:
            eta += design.offset[rows]
        with np.errstate(all="ignore"):
            if with_loss:
                loss, residual, _ = family.terms(y, eta[None])
                losses += to_numpy(loss.sum(-1) if design.weights is None else loss @ design.weights[rows])
            else:
                residual = (y - family.mean(eta))[None]
            scores += to_numpy(
                block.t_dot(residual[0] if design.weights is None else residual[0] * design.weights[rows])
            )
    return scores, losses
