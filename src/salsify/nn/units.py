"""What a network's output stands for, under a loss of the user's own.

Such a loss gets the outcome as it is, since standardising would change what most losses estimate. Only the loss knows
what the output then means, so we find the output that minimises it for a known outcome.
"""

import math

import torch
from torch import Tensor, nn

from salsify.nn.bayes import BayesLinear
from salsify.nn.learner import Rows
from salsify.nn.losses import Objective
from salsify.nn.network import PROBE_ROWS, Net
from salsify.nn.problem import Units

# Small enough to tell log(y) from log(1 + y), and large enough to show in float32.
LOG_STEP = 0.01


@torch.no_grad()
def find_units(objective: Objective, training: Rows) -> Units:
    outcome = training.target
    mean, spread = float(outcome.double().mean()), float(outcome.double().std(correction=0)) or 1.0
    target = outcome[outcome[:, 0] > 0] if (outcome > 0).any() else torch.ones_like(outcome)

    def at(output: Tensor) -> float:
        value = float(objective.fit_term(output, target.clone()))
        return value if math.isfinite(value) else math.inf

    if at(target.log()) < min(at(target.log() - LOG_STEP), at(target.log() + LOG_STEP)):
        return Units(is_log=True)
    best = at(target.clone())
    is_the_outcome = best < math.inf and best <= min(at(target - spread / 4), at(target + spread / 4))
    if not (is_the_outcome and _ends_linear(objective.net, training.x[:PROBE_ROWS])):
        return Units()
    # Moving and stretching a linear layer's output changes only how soon it reaches the outcome.
    bend = mean / 20 if mean > 0 and at(-target) == math.inf else 0.0
    if objective.problem.through_origin:
        return Units(0.0, math.hypot(mean, spread), bend=bend)
    return Units(mean, min(spread, mean / 2) if bend else spread, bend=bend)


def _ends_linear(net: Net, rows: Tensor) -> bool:
    """Whether the output layer is linear, and what follows only rearranges its numbers and sets them no bounds."""
    layers = list(net)
    end = max((place for place, layer in enumerate(layers, 1) if list(layer.parameters())), default=1)
    if type(layers[end - 1]) not in (nn.Linear, BayesLinear, nn.Conv1d, nn.Conv2d, nn.Conv3d):
        return False
    head, tail = nn.Sequential(*layers[:end]), nn.Sequential(*layers[end:])
    huge = head(rows.clone()) * 1e20
    return all(torch.isin(tail(output.clone()), output).all() for output in (huge, -huge))
