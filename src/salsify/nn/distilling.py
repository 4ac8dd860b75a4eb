"""Training one network to predict as a blend of several does.

The blend predicts better than any of its members, since their errors differ. One network that learns from it keeps
most of that gain, and still has the layers that the user declared, one table of weights and a fast `predict`.
"""

import torch
from attrs import evolve

from salsify.core.arrays import Floats
from salsify.nn.defaults import with_defaults
from salsify.nn.learner import Rows
from salsify.nn.losses import Objective
from salsify.nn.members import Members
from salsify.nn.problem import Network
from salsify.nn.stack import Stack, StackedLearner

MADE_ROWS = 8192
# A made-up row's column moves towards another row's, or away from it, by at most this share of their distance.
FARTHEST_MOVE = 0.4
DRAWS = 2


def lesson_of(members: Members, shares: Floats, variance: float, rows: Rows) -> Rows:
    """Made-up rows, with the blend's probabilities for each, or its mean and the noise's `variance`.

    They lie around the real ones, as new rows will. On the real ones alone, the network would be free in between.
    """
    problem, device = members.stack.stacked.problem, rows.x.device
    near, far = (rows.take(torch.randint(len(rows.x), (MADE_ROWS,), device=device)) for _ in range(2))
    moves = torch.rand(MADE_ROWS, 1, device=device) * FARTHEST_MOVE * torch.empty_like(near.x).uniform_(-1, 1)
    # There is no level between two codes.
    moves[:, moves.shape[1] - len(problem.embedded) :] = 0
    x = torch.lerp(near.x, far.x, moves)
    outputs = members.outputs(DRAWS, x).unflatten(0, (len(shares), -1))
    kinds = (outputs.softmax(dim=-1) if problem.classifies else outputs).mean(dim=1)
    blend = torch.tensordot(x.new_tensor(shares), kinds, 1)
    target = blend if problem.classifies else torch.cat([blend, torch.full_like(blend, variance)], dim=1)
    return Rows(x, target, near.weights)


def as_student(problem: Network) -> Network:
    """Its epochs are passes over the lesson. The real rows' loss is level before that is learnt, so it waits longer."""
    options = with_defaults(problem, MADE_ROWS).options
    return evolve(problem, options=evolve(options, window=options.window and 2 * options.window))


class Student(StackedLearner):
    """It steps through a lesson's rows, and is measured on the real ones."""

    def __init__(self, objective: Objective, lesson: Rows, training: Rows) -> None:
        super().__init__(objective, None, Stack([objective], lesson), 0)
        self.training = training
