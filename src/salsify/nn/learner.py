"""A network as the training loop sees it."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import torch
from torch import Tensor

from salsify.core.errors import TrainingError
from salsify.nn.loop import shuffled_batches
from salsify.nn.losses import Objective
from salsify.nn.network import check_shape

ROWS_AT_ONCE = 4096


class Rows(NamedTuple):
    x: Tensor
    target: Tensor
    weights: Tensor | None

    def take(self, index: Tensor | slice) -> Self:
        return type(self)(self.x[index], self.target[index], None if self.weights is None else self.weights[index])

    def to(self, device: torch.device) -> Self:
        """On the device, with weights whose mean is one."""
        weights = None if self.weights is None else (self.weights / self.weights.mean()).to(device)
        return type(self)(self.x.to(device), self.target.to(device), weights)


class NetworkLearner:
    """With `flatten`, the optimiser sees one long vector, which takes a fraction of the time of many short ones."""

    def __init__(self, objective: Objective, training: Rows, validation: Rows | None, *, flatten: bool) -> None:
        self.objective, self.training, self.validation = objective, training, validation
        self.n_outputs = objective.problem.n_classes or 1
        self.trained: list[Tensor] = [parameter for parameter in objective.parameters() if parameter.requires_grad]
        if not self.trained:
            raise TrainingError("The network has no parameters to train.", "Check the layers in nn_arch().")
        self.flat = _flattened(self.trained) if flatten else None
        self.parameters = self.trained if self.flat is None else [self.flat]

    def batches(self, size: int | None) -> Iterator[Rows]:
        self.objective.train()
        order, places = shuffled_batches(len(self.training.x), size, self.training.x.device)
        return map((self.training if order is None else self.training.take(order)).take, places)

    def _output(self, x: Tensor) -> Tensor:
        output: Tensor = self.objective.net(x)
        check_shape(output, len(x), self.n_outputs)
        return output

    def backward(self, batch: Rows) -> Tensor:
        loss = self.objective.regularised(self.objective.fit_term(self._output(batch.x), batch.target, batch.weights))
        gradients = torch.autograd.grad(loss, self.trained, materialize_grads=True)
        if self.flat is not None:
            gradients = (torch.cat([gradient.flatten() for gradient in gradients]),)
        for parameter, gradient in zip(self.parameters, gradients, strict=True):
            parameter.grad = gradient
        return loss.detach()

    @torch.no_grad()
    def measure(self) -> dict[str, float]:
        """Dropout is off, and Bayesian layers stay random. Only the training loss has the KL term and the penalty."""
        self.objective.eval()
        for layer in self.objective.net.bayesian_layers():
            layer.train()
        row = self._scores(self.training)
        row["loss"] = self.objective.regularised(row["loss"])
        if self.validation is not None:
            row |= {f"valid_{name}": value for name, value in self._scores(self.validation).items()}
        return {name: float(value) for name, value in row.items()}

    def _scores(self, rows: Rows) -> dict[str, Tensor]:
        output = torch.cat([self._output(x) for x in rows.x.split(ROWS_AT_ONCE)])
        scores = {"loss": self.objective.fit_term(output, rows.target, rows.weights)}
        if self.objective.problem.n_classes:
            correct = (output.argmax(dim=1) == rows.target).to(output.dtype)
            scores["accuracy"] = (correct if rows.weights is None else correct * rows.weights).mean()
        return scores

    def state(self) -> list[Tensor]:
        return [*self.parameters, *self.objective.buffers()]


def _flattened(parameters: list[Tensor]) -> Tensor:
    """One vector, of which the parameters become views."""
    flat = torch.nn.utils.parameters_to_vector(parameters).detach()
    torch.nn.utils.vector_to_parameters(flat, parameters)
    return flat.requires_grad_()
