"""The kinds of network in a bag, and the training of each kind's members as one stack."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from attrs import evolve, fields_dict
from torch import Tensor

from salsify.core.errors import DataError
from salsify.nn.defaults import penalty_for
from salsify.nn.learner import Rows
from salsify.nn.losses import Objective
from salsify.nn.members import N_FOLDS, Members, fold_numbers
from salsify.nn.problem import BaggedNetwork, BagMember, Network
from salsify.nn.ramps import with_ramps

# A member's weights are averaged over about so many of the latest steps, which takes out the noise of the batches.
AVERAGED_STEPS = 30


class Kind(NamedTuple):
    """The two strengths give penalties, through `penalty_for`."""

    name: str
    ramps: int
    clip: float
    dropout: float
    learn_rate: float
    weight_strength: float
    input_strength: float


# No one kind suits all data. The first is best where the truth is nearly linear, the second where few predictors
# matter, and the third where many have thresholds.
KINDS = (
    Kind("smooth", 0, 10.0, 0.0, 0.02, 0.03, 0.01),
    Kind("sparse", 16, 3.0, 0.15, 0.008, 0.03, 0.1),
    Kind("detailed", 12, 3.0, 0.15, 0.008, 0.01, 0.015),
)


def member_of(bag: BaggedNetwork, kind: Kind, x: Tensor) -> BagMember:
    """What the user gave holds for every kind."""
    member = BagMember(**{name: getattr(bag, name) for name in fields_dict(Network)}, clip=kind.clip)
    member = evolve(member, input_penalty=penalty_for(kind.input_strength, len(x)))
    if "penalty" in bag.unset:
        member = evolve(member, penalty=penalty_for(kind.weight_strength, len(x)))
    if "dropout" in bag.unset:
        member = evolve(member, dropout=kind.dropout)
    if "learn_rate" in bag.unset:
        member = evolve(member, options=evolve(bag.options, learn_rate=kind.learn_rate))
    return with_ramps(member, x, kind.ramps)


def held_out_rows(rows: Rows, times: int) -> Tensor:
    """Rows by resamples. They are the folds of a cross-validation, which is repeated if there are more."""
    if (n_folds := min(N_FOLDS, len(rows.x))) < 2:
        raise DataError("A bag holds rows out, so it needs at least two.")
    repeats = [fold_numbers(rows, n_folds) for _ in range(math.ceil(times / n_folds))]
    return torch.stack([folds == fold for folds in repeats for fold in range(n_folds)][:times], dim=1)


class Bag(Members):
    """The members of one kind. They stop together, since one's own few held-out rows would stop it by chance."""

    def __init__(self, objectives: Sequence[Objective], rows: Rows, held_out: Tensor) -> None:
        super().__init__(objectives, rows, held_out)
        self.average, self.steps = self.stack.flat.clone(), 0

    def backward(self, batch: Tensor) -> None:
        self.steps += 1
        self.average.lerp_(self.stack.flat, max(1 / AVERAGED_STEPS, 3 / (self.steps + 2)))
        super().backward(batch)

    def state(self) -> list[Tensor]:
        return [self.average]

    @torch.no_grad()
    def measure(self) -> dict[str, float]:
        """The members' mean loss on their own training rows, and on the rows that they hold out."""
        latest = self.stack.flat.clone()
        self.take_average()
        losses = self.stack.losses(self.outputs(), self.scored)
        self.stack.flat.copy_(latest)
        kept, held = (float((losses * each).sum() / each.sum()) for each in (self.kept_weights, self.held_weights))
        return {"loss": kept, "valid_loss": held}

    @torch.no_grad()
    def take_average(self) -> None:
        self.stack.flat.copy_(self.average)
