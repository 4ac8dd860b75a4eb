"""Networks of one shape as one network, whose step is recorded once. A network that trains alone is a stack of one.

The networks of a stack have one seed. So each would draw the same batches and the same noise if it trained alone, and
the stack draws them once.
"""

import copy
from collections.abc import Iterator, Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from salsify.nn.bayes import affine
from salsify.nn.learner import NetworkLearner, Rows
from salsify.nn.loop import shuffled_batches
from salsify.nn.losses import Objective, prepared
from salsify.nn.network import in_units
from salsify.nn.replay import CheckedReplay

# Each network's parameters start on a cache line, since a product's rounding can depend on its alignment.
ALIGNMENT = 16


class _Linears(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, x: Tensor) -> Tensor:
        return affine(x, self.weight, self.bias)


class _SharedDropout(nn.Dropout):
    def forward(self, x: Tensor) -> Tensor:
        return x * functional.dropout(x.new_ones(x.shape[1:]), self.p) if self.training else x


class Stack:
    """`flat` has a row of parameters for each network. Both the networks and their stacked copy hold views of it."""

    def __init__(self, objectives: Sequence[Objective], training: Rows, alignment: int = ALIGNMENT) -> None:
        self.training, self.stacked = training, _stackable(objectives)
        sizes = [parameter.numel() for parameter in self.stacked.parameters()]
        padded = training.x.new_zeros(len(objectives), sum(sizes) + -sum(sizes) % alignment)
        self.flat = padded[:, : sum(sizes)]
        twins = zip(*(objective.parameters() for objective in objectives), strict=True)
        for stacked, own, columns in zip(self.stacked.parameters(), twins, self.flat.split(sizes, 1), strict=True):
            # Stored transposed, which is how a weight's gradient arrives.
            stacked.data = columns.unflatten(1, torch.atleast_2d(stacked).shape[::-1]).mT
            for parameter, view in zip(own, stacked.data, strict=True):
                parameter.data = view.copy_(parameter.data).view(parameter.shape)
        self.gradients = torch.empty_like(self.flat)
        self.steps: dict[int, tuple[CheckedReplay, list[tuple[Tensor, Tensor]]]] = {}

    def batches(self, size: int | None) -> Iterator[Tensor]:
        """The row numbers of each batch of an epoch."""
        n_rows, device = len(self.training.x), self.training.x.device
        order, places = shuffled_batches(n_rows, size, device)
        order = torch.arange(n_rows, device=device) if order is None else order
        return iter(order.tensor_split([place.start for place in places[1:]]))

    def find_gradients(self, index: Tensor) -> None:
        """Of the training rows at `index`. Each size of batch has its own step, and tensors to hold its rows."""
        if (size := index.shape[0]) not in self.steps:
            batch = self.training.take(index)
            copies = [(a, b) for a, b in zip(self.training, batch, strict=True) if a is not None and b is not None]
            self.steps[size] = (
                CheckedReplay(partial(self._gradients, batch), [self.flat, *batch], self.gradients),
                copies,
            )
        step, copies = self.steps[size]
        for source, batch_part in copies:
            torch.index_select(source, 0, index, out=batch_part)
        step.run()

    def _gradients(self, batch: Rows) -> Tensor:
        """No network's loss depends on another's parameters, so the gradient of their sum holds each one's own."""
        stacked = self.stacked
        losses = self.losses(stacked.net(batch.x.expand(len(self.flat), -1, -1)), batch)
        # The weights may have a column for each network.
        total = (losses if batch.weights is None else losses * batch.weights.t()).sum() / len(batch.x)
        gradients = torch.autograd.grad(stacked.regularised(total), list(stacked.parameters()))
        return torch.cat([gradient.mT.flatten(1) for gradient in gradients], dim=1, out=self.gradients)

    def losses(self, output: Tensor, rows: Rows) -> Tensor:
        """Networks by rows."""
        stacked, count = self.stacked, len(self.flat)
        output, target = in_units(output, stacked.units, rows.offset), rows.target.expand(count, *rows.target.shape)
        if stacked.problem.classifies:
            output, target = output.flatten(0, 1), target.flatten(0, 1)
        losses: Tensor = stacked.loss(output, target)
        return losses.view(count, -1)


def _stackable(objectives: Sequence[Objective]) -> Objective:
    """A copy of the first that takes networks by rows by columns, once its parameters have that first axis too."""
    stacked = copy.deepcopy(objectives[0]).train()
    for place, layer in enumerate(list(stacked.net)):
        if isinstance(layer, nn.Linear):
            stacked.net[place] = _Linears(layer)
        elif isinstance(layer, nn.Dropout):
            stacked.net[place] = _SharedDropout(layer.p)
    stacked.loss = prepared(stacked.loss, by_row=True)
    like = next(stacked.parameters()).data
    for size in stacked.shrinkage:
        stacked.shrinkage[size] = like.new_tensor([each.shrinkage[size] for each in objectives])[:, None, None]
    stacked.kl_weight = like.new_tensor([each.kl_weight for each in objectives])[:, None, None]
    stacked.input_penalty = like.new_tensor([each.input_penalty for each in objectives])[:, None, None]
    return stacked


class StackedLearner(NetworkLearner):
    """One network of a stack. Its `backward` finds the gradients of all."""

    def __init__(self, objective: Objective, validation: Rows | None, stack: Stack, place: int) -> None:
        super().__init__(objective, stack.training, validation, flatten=False)
        self.stack, self.parameters = stack, [stack.flat[place]]
        self.parameters[0].grad = stack.gradients[place]

    def batches(self, size: int | None) -> Iterator[Tensor]:  # type: ignore[override]
        return self.stack.batches(size)

    def backward(self, batch: Tensor) -> None:  # type: ignore[override]
        self.stack.find_gradients(batch)


def stacked_learners(objectives: Sequence[Objective], training: Rows, validation: Rows | None) -> list[StackedLearner]:
    stack = Stack(objectives, training)
    return [StackedLearner(objective, validation, stack, place) for place, objective in enumerate(objectives)]
