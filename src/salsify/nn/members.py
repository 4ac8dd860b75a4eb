"""Networks that train as one stack with one optimiser, each with rows of its own held out."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from salsify.nn.learner import ROWS_AT_ONCE, Rows
from salsify.nn.losses import Objective
from salsify.nn.runtime import fixed_sample
from salsify.nn.stack import Stack

N_FOLDS = 5
# The most rows on which the members are scored. More would cost as much as the training.
SCORED_ROWS = 2 * ROWS_AT_ONCE


def fold_numbers(rows: Rows, n_folds: int) -> Tensor:
    """A fold for each row. Neighbours in the outcome's order go to different folds, so each fold is like the whole."""
    n_rows = len(rows.x)
    shuffled = torch.randperm(n_rows)
    order = shuffled[rows.target.cpu().view(n_rows, -1)[shuffled, 0].argsort(stable=True)]
    return (order.argsort() % n_folds).to(rows.x.device)


class Members:
    """`held_out` is rows by members. A member gives no weight to the rows that it holds out."""

    def __init__(self, objectives: Sequence[Objective], rows: Rows, held_out: Tensor) -> None:
        weights = torch.ones_like(rows.x[:, :1]) if rows.weights is None else rows.weights[:, None]
        kept = weights * ~held_out
        self.stack = Stack(objectives, rows._replace(weights=kept / kept.mean(dim=0)), alignment=1)
        self.parameters = [self.stack.flat.view(-1)]
        self.parameters[0].grad = self.stack.gradients.view(-1)
        # The same for all stacks on these rows, whose outputs can then be blended.
        scored = fixed_sample(len(rows.x), SCORED_ROWS).to(rows.x.device)
        self.scored = rows.take(scored)
        self.kept_weights, self.held_weights = kept[scored].T, (weights * held_out)[scored].T

    def batches(self, size: int | None) -> Iterator[Tensor]:
        self.stack.stacked.train()
        return self.stack.batches(size)

    def backward(self, batch: Tensor) -> None:
        self.stack.find_gradients(batch)

    def state(self) -> list[Tensor]:
        return []

    @torch.no_grad()
    def outputs(self, draws: int = 1, x: Tensor | None = None) -> Tensor:
        """Members by rows by outputs, for `x` or the scored rows. Classes have the log of their mean probability."""
        stacked = self.stack.stacked
        stacked.measuring()
        x = (self.scored.x if x is None else x).expand(len(self.stack.flat), -1, -1)
        drawn = torch.stack([torch.cat([stacked.net(some) for some in x.split(512, 1)], 1) for _ in range(draws)])
        return drawn.log_softmax(dim=-1).logsumexp(dim=0) if stacked.problem.classifies else drawn.mean(dim=0)
