"""Solving a long path on many rows roughly, and then finishing it so that each sweep serves every penalty."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from attrs import define

from salsify.core.arrays import Floats
from salsify.glm.families import Binomial, Poisson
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
    is_closing_in: bool = False

    def begin(self, deviance: float, score: Floats) -> None:
        """Take the first step, given the loss at the draft."""
        self._step(deviance, score, LONGEST_STEP)

    def advance(self, score: Floats) -> None:
        """Take another step, given the score where the last one ended."""
        assert self.point is not None
        move = self.coef - self.point.coef
        self.information = bfgs_update(self.information, move, self.point.score - score)
        # Over so short a step, the scores at its ends give the change in the deviance to rounding.
        deviance = self.point.deviance - float((self.point.score + score) @ move)
        self._step(deviance, score, float(np.abs(move).max()) / 2)

    def _step(self, deviance: float, score: Floats, longest: float) -> None:
        """Another sweep is worth its cost only after a step that is shorter than `longest`."""
        self.is_closing_in = False
        if math.isfinite(deviance) and np.isfinite(score).all():
            self.point = Point(self.coef, deviance, score, self.information)
            step = proximal_step(self.point, self.penalty)
            size = float(np.abs(step).max())
            self.coef, self.is_done = self.coef + step, size < TOLERANCE
            self.is_closing_in = TOLERANCE <= size < longest


def polished(
    likelihood: Likelihood, evaluate: Evaluate, start: Point, penalties: Sequence[Penalty], precision: Tolerances
) -> list[PenalizedMinimum | None]:
    """Each penalty's minimum, or None where its steps did not shrink quickly."""
    drafts, total = list(_drafts(evaluate, start, penalties, precision)), likelihood.total_weight
    deviances, scores = likelihood.at_each(np.array([draft.coef for draft in drafts]))
    for draft, deviance, score in zip(drafts, deviances / total, scores / total, strict=True):
        draft.begin(deviance, score)
    while unfinished := [draft for draft in drafts if draft.is_closing_in]:
        scores = likelihood.canonical_scores(np.array([draft.coef for draft in unfinished]))
        for draft, score in zip(unfinished, scores / total, strict=True):
            draft.advance(score)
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
