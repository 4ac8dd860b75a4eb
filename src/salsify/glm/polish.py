"""Finishing the rough solutions of a whole path together, so that each sweep over the rows serves every penalty."""

import math
from collections.abc import Sequence

import numpy as np
from attrs import define, field

from salsify.core.arrays import Array, Floats, like_array, to_numpy
from salsify.design.design import Design
from salsify.design.partwise import InParts
from salsify.glm.families import Binomial, Family, Poisson
from salsify.glm.lasso import Explicit, Penalty, minimise
from salsify.glm.likelihood import Likelihood


@define(eq=False)
class Draft:
    """Coefficients near one penalty's optimum, with the information from close by. Losses are per unit weight."""

    penalty: Penalty
    coef: Floats
    curvature: Explicit
    loss: float = math.nan
    score: Floats = field(factory=lambda: np.zeros(0))
    step: Floats | None = None
    is_done: bool = False

    def advance(self, score: Floats, loss: float, tolerance: float) -> bool:
        """Take a step, given the score where the last one ended. Returns whether another sweep is worth its cost."""
        last_size = math.inf
        if self.step is not None:
            # Over so short a step, the scores at its ends give the change in the loss to rounding.
            loss = self.loss - float((self.score + score) @ self.step) / 2
            self.curvature.correct(self.step, self.score - score)
            last_size = float(np.abs(self.step).max())
        if not (math.isfinite(loss) and np.isfinite(score).all()):
            return False
        step = minimise(self.curvature, score, self.coef, self.penalty) - self.coef
        size = np.abs(step).max()
        self.coef, self.loss, self.score, self.step = self.coef + step, loss, score, step
        self.is_done = bool(size < tolerance)
        return not self.is_done and size < min(last_size / 2, 0.01)


def can_polish(likelihood: Likelihood) -> bool:
    return isinstance(likelihood.family, Binomial | Poisson) and not isinstance(likelihood.design, InParts)


def polish(likelihood: Likelihood, drafts: Sequence[Draft], tolerance: float) -> None:
    """Step each draft until it is done. One whose steps do not shrink quickly is left for a solver that searches."""
    is_first = True
    while drafts:
        scores, losses = _sweep(likelihood, np.array([draft.coef for draft in drafts]), with_loss=is_first)
        drafts = [d for d, s, loss in zip(drafts, scores, losses, strict=True) if d.advance(s, loss, tolerance)]
        is_first = False


def _sweep(likelihood: Likelihood, coefs: Floats, *, with_loss: bool) -> tuple[Floats, Floats]:
    """The score, and perhaps half the deviance, for each row of `coefs`."""
    runs = likelihood.design.shared_out(lambda run: _sums(run, likelihood.family, coefs, with_loss), 4 * len(coefs))
    scores, losses = np.sum([run[0] for run in runs], axis=0), np.sum([run[1] for run in runs], axis=0)
    return scores / likelihood.total_weight, (losses - likelihood.least_loss) / likelihood.total_weight


def _sums(design: Design, family: Family, coefs: Floats, with_loss: bool) -> tuple[Floats, Floats]:
    scores, losses, shaped = np.zeros(coefs.shape), np.zeros(len(coefs)), like_array(coefs, design.outcome)
    outcome: Array = design.outcome
    for rows, block in design.blocks(4 * len(coefs)):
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
