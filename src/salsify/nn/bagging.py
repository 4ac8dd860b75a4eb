"""Training the members of a bag as one stack."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from salsify.core.arrays import Floats
from salsify.nn.learner import Rows
from salsify.nn.losses import Objective
from salsify.nn.members import Members, fold_numbers
from salsify.nn.problem import Ramp

N_FOLDS = 10
# Many columns get fewer ramps each, since the first layer is most of the work.
RAMPS_PER_COLUMN, MOST_RAMPS = 4, 300
# A member's weights are averaged over about so many of the latest steps, which takes out the noise of the batches.
AVERAGED_STEPS = 30
# A member with so many rows held out trusts their loss as much as the mean loss of all members.
TRUSTED_ROWS = 100


def ramps_of(columns: Floats) -> tuple[Ramp, ...]:
    """One between each two neighbouring quantiles, for each column of more than two values."""
    n_ramps = min(RAMPS_PER_COLUMN, MOST_RAMPS // max(len(columns), 1))
    ramps: list[Ramp] = []
    for column, values in enumerate(columns):
        knots = np.unique(np.quantile(values, np.linspace(0.02, 0.98, n_ramps + 1), method="nearest").round(4))
        if len(knots) > 2:
            ramps += [(column, start, end) for start, end in pairwise(knots.tolist())]
    return tuple(ramps)


class Bag(Members):
    """Each member holds out a tenth of the rows. With `keeps_best`, it keeps the weights that predicted them best."""

    def __init__(self, objectives: Sequence[Objective], rows: Rows, *, keeps_best: bool) -> None:
        n_members, n_folds = len(objectives), min(N_FOLDS, len(rows.x))
        folds = [fold_numbers(rows, n_folds) for _ in range(0, n_members, n_folds)]
        held_out = torch.stack([folds[place // n_folds] == place % n_folds for place in range(n_members)], dim=1)
        super().__init__(objectives, rows, held_out)
        self.keeps_best, self.steps = keeps_best, 0
        self.average, self.best = self.stack.flat.clone(), self.stack.flat.clone()
        self.best_scores = torch.full_like(self.best[:, 0], torch.inf)
        n_held = len(rows.x) / n_folds
        self.trust = n_held / (n_held + TRUSTED_ROWS)

    def backward(self, batch: Tensor) -> None:
        self.steps += 1
        self.average.lerp_(self.stack.flat, max(1 / AVERAGED_STEPS, 3 / (self.steps + 2)))
        super().backward(batch)

    @torch.no_grad()
    def measure(self) -> dict[str, float]:
        """The members' mean loss on their own training rows, and on the rows that they hold out."""
        flat, latest = self.stack.flat, self.stack.flat.clone()
        flat.copy_(self.average)
        losses = self.stack.losses(self.outputs(), self.scored)
        flat.copy_(latest)
        kept, held = ((losses * each).sum(dim=1) / each.sum(dim=1) for each in (self.kept_weights, self.held_weights))
        scores = torch.lerp(held.mean(), held, self.trust)
        improved = scores < self.best_scores if self.keeps_best else scores.isfinite()
        self.best[improved], self.best_scores[improved] = self.average[improved], scores[improved]
        return {"loss": float(kept.mean()), "valid_loss": float(held.mean())}

    @torch.no_grad()
    def restore_best(self) -> None:
        self.stack.flat.copy_(self.best)
