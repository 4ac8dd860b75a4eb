"""A trained torch network as plain data, and its outputs for new rows."""

import copy
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
import torch
from attrs import frozen
from torch import Tensor

from salsify.core.arrays import Floats
from salsify.nn.bayes import BayesLinear
from salsify.nn.learner import ROWS_AT_ONCE
from salsify.nn.network import Net, build, check_shape
from salsify.nn.problem import Network, Recoding
from salsify.nn.runtime import explained, seeded, threads_for

# The most weights of all draws to hold at once, and the most numbers in a layer's result that stay in the cache.
MAX_DRAWN_WEIGHTS = 10_000_000
CACHED_NUMBERS = 131_072


@frozen(eq=False, slots=False)
class TorchOutputs:
    """It has a network of its own, so what is done to the one from `extract_fit_engine` changes no prediction."""

    problem: Network
    n_inputs: int
    state: Mapping[str, Any]
    seed: int

    @classmethod
    def of(cls, trained: Net, problem: Network, n_inputs: int, seed: int) -> Self:
        state = {name: v.numpy().copy() if isinstance(v, Tensor) else v for name, v in trained.state_dict().items()}
        outputs = cls(problem, n_inputs, state, seed)
        # A user's layer can learn things that its state_dict leaves out.
        vars(outputs)["net"] = _for_prediction(copy.deepcopy(trained))
        return outputs

    @cached_property
    def net(self) -> Net:
        state = {name: torch.from_numpy(v.copy()) if isinstance(v, np.ndarray) else v for name, v in self.state.items()}
        with threads_for(0), seeded(self.seed):
            net = build(self.problem, torch.rand(1, self.n_inputs, generator=torch.Generator()))
            with explained("Loading the weights", "Use the layers that the network was trained with."):
                net.load_state_dict(state)
            return _for_prediction(net)

    def restate(self, native: Net, recoding: Recoding) -> Net:
        net = copy.deepcopy(native)
        net.recoding = recoding
        return net

    def __call__(self, x: Floats, draws: int) -> Floats:
        # Rows lie last in memory, as the summaries over classes and over draws want them.
        net, outputs = self.net, torch.empty(draws, self.problem.n_outputs, len(x), dtype=torch.float64).mT
        n_weights = sum(parameter.numel() for parameter in net.parameters())
        with (
            threads_for(min(len(x), ROWS_AT_ONCE) * n_weights),
            torch.no_grad(),
            explained("Predicting", "Check the transforms in nn_arch()."),
        ):
            rows = torch.tensor(x, dtype=next(net.parameters()).dtype).contiguous()
            is_simple = net.can_stack and not self.problem.embedded
            if net.bayesian_layers() and is_simple and draws * n_weights <= MAX_DRAWN_WEIGHTS:
                self._many_draws_at_once(rows, outputs)
            else:
                self._draw_by_draw(rows, outputs)
        return outputs.numpy()

    def _draw_by_draw(self, rows: Tensor, outputs: Tensor) -> None:
        for some, theirs in zip(rows.split(ROWS_AT_ONCE), outputs.split(ROWS_AT_ONCE, 1), strict=True):
            # Seeding again gives every chunk of rows the same weights.
            with seeded(self.seed):
                for draw in theirs:
                    output = self.net(some.clone())
                    check_shape(output, *draw.shape)
                    draw.copy_(output)

    def _many_draws_at_once(self, rows: Tensor, outputs: Tensor) -> None:
        """Each layer's result is draws by units by rows, in which order the narrow last product is fastest."""
        drawn, width = _drawn_weights(self, len(outputs)), max((*self.problem.hidden, outputs.shape[2]))
        n_rows, bending = max(CACHED_NUMBERS // width, 1), self.net.bending
        layers = [(layer, weights) for layer, weights in zip(self.net, drawn, strict=True) if layer is not bending]
        for some, theirs in zip(rows.split(n_rows), outputs.mT.split(n_rows, 2), strict=True):
            # All draws share the bending of the predictors.
            columns = (some if bending is None else bending(some)).T.contiguous()
            n_draws = max(n_rows // len(some), 1)
            for start in range(0, len(outputs), n_draws):
                draws = slice(start, start + n_draws)
                result = columns.expand(len(theirs[draws]), -1, -1)
                for layer, weights in layers:
                    result = _product(result, *(each[draws] for each in weights)) if weights else layer(result)
                theirs[draws] = result


def _product(columns: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.bmm(weight, columns) if bias is None else torch.baddbmm(bias.mT, weight, columns)


@lru_cache(maxsize=2)
def _drawn_weights(outputs: TorchOutputs, draws: int) -> list[list[Tensor]]:
    """For each layer. They are kept, since drawing them takes far longer than predicting a few rows."""

    def draw(layer: torch.nn.Module) -> list[Tensor]:
        if isinstance(layer, BayesLinear):
            return layer.draw(draws)
        return [torch.atleast_2d(parameter).expand(draws, -1, -1) for parameter in layer.parameters()]

    with seeded(outputs.seed):
        return [draw(layer) for layer in outputs.net]


def _for_prediction(net: Net) -> Net:
    for layer in net.bayesian_layers():
        layer.draws_weights = True
    # In float32 a row's last digits depend on its batch. The user's own code may count on float32, though.
    return (net.double() if net.is_stock else net).eval()
