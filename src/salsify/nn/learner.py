"""A network as the training loop sees it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Self

import torch
from torch import Tensor

from salsify.core.errors import TrainingError
from salsify.nn.loop import shuffled_batches
from salsify.nn.losses import Objective
from salsify.nn.network import check_shape

ROWS_AT_ONCE = 4096


class Rows(NamedTuple):
    """An `offset` has a column for each output, and is added to it in the loss's units."""

    x: Tensor
    target: Tensor
    weights: Tensor | None
    offset: Tensor | None = None

    def take(self, index: Tensor | slice) -> Self:
        return self._each(lambda part: part[index])

    def to(self, device: torch.device) -> Self:
        """On the device, with weights whose mean is one."""
        rows = self if self.weights is None else self._replace(weights=self.weights / self.weights.mean())
        return rows._each(lambda part: part.to(device))

    def _each(self, change: Callable[[Tensor], Tensor]) -> Self:
        optional = (None if part is None else change(part) for part in (self.weights, self.offset))
        return type(self)(change(self.x), change(self.target), *optional)


class NetworkLearner:
    """With `flatten`, the optimiser sees one long vector, which takes a fraction of the time of many short ones.

    The parameters are then views of that vector.
    """

    def __init__(self, objective: Objective, training: Rows, validation: Rows | None, *, flatten: bool) -> None:
        self.objective, self.training, self.validation = objective, training, validation
        self.n_outputs = objective.problem.n_outputs
        self.trained: list[Tensor] = _trainable(objective)
        if not self.trained:
            raise TrainingError("The network has no parameters to train.", "Check the layers in nn_arch().")
        has_one_type = len({parameter.dtype for parameter in self.trained}) == 1
        self.flat = _flattened(self.trained) if flatten and has_one_type else None
        self.views = [] if self.flat is None else [(parameter, parameter.data) for parameter in self.trained]
        self.parameters = self.trained if self.flat is None else [self.flat]

    def batches(self, size: int | None) -> Iterator[Rows]:
        self.objective.train()
        order, places = shuffled_batches(len(self.training.x), size, self.training.x.device)
        return map((self.training if order is None else self.training.take(order)).take, places)

    def _output(self, x: Tensor) -> Tensor:
        # A copy, since a user's layer may write over its input.
        output: Tensor = self.objective.net(x.clone())
        check_shape(output, len(x), self.n_outputs)
        return output

    def _restore_views(self) -> None:
        """A layer that assigns to `weight.data` cuts it loose from the vector. Take its values in, and tie it again."""
        for parameter, view in self.views:
            if not parameter.is_set_to(view):
                parameter.data = view.copy_(parameter.data.clone())

    def backward(self, batch: Rows) -> Tensor:
        loss = self.objective.regularised(self.objective.fit_term(self._output(batch.x), *batch[1:]))
        gradients = torch.autograd.grad(loss, self.trained, materialize_grads=True)
        if self.flat is not None:
            self._restore_views()
            gradients = (torch.cat([gradient.flatten() for gradient in gradients]),)
        for parameter, gradient in zip(self.parameters, gradients, strict=True):
            parameter.grad = gradient
        return loss.detach()

    @torch.no_grad()
    def measure(self) -> dict[str, float]:
        """Only the training loss has the KL term and the penalty."""
        self.objective.measuring()
        row = self._scores(self.training)
        row["fit"], row["loss"] = row["loss"], self.objective.regularised(row["loss"])
        if self.validation is not None:
            row |= {f"valid_{name}": value for name, value in self._scores(self.validation).items()}
        self._restore_views()
        if not set(self.trained).issuperset(_trainable(self.objective)):
            raise TrainingError(
                "A layer made, replaced or unfroze a parameter as it ran, and the optimizer cannot train that one.",
                "Make parameters in __init__. To change one in forward, assign to its `.data`.",
            )
        return {name: float(value) for name, value in row.items()}

    def _scores(self, rows: Rows) -> dict[str, Tensor]:
        output = torch.cat([self._output(x) for x in rows.x.split(ROWS_AT_ONCE)])
        scores = {"loss": self.objective.fit_term(output, *rows[1:])}
        if self.objective.problem.classifies:
            output = output if rows.offset is None else output + rows.offset
            correct = (output.argmax(dim=1) == rows.target).to(output.dtype)
            scores["accuracy"] = (correct if rows.weights is None else correct * rows.weights).mean()
        return scores

    def state(self) -> list[Tensor]:
        return [*self.parameters, *self.objective.buffers()]


def _trainable(objective: Objective) -> list[Tensor]:
    return [parameter for parameter in objective.parameters() if parameter.requires_grad]


def _flattened(parameters: list[Tensor]) -> Tensor:
    """One vector, of which the parameters become views."""
    flat = torch.nn.utils.parameters_to_vector(parameters).detach()
    torch.nn.utils.vector_to_parameters(flat, parameters)
    return flat.requires_grad_()
