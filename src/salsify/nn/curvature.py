"""A Gaussian posterior's precision, and draws from it, for any number of rows and weights."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

# A covariance of more weights than this is kept as so many draws, which gives each interval's width to 5%.
RANK = 192
# The side of the largest matrix that is factorised.
LARGEST_SYSTEM = 1536


class WeightPrecision:
    """The precision `I + A' A / variance` of weights that are scaled to have a standard prior. `A` comes in blocks.

    With few weights, `A' A` is summed. With many, Woodbury's identity needs only `A A'`. If the rows are too many as
    well, they are first added into fewer with random signs, which keeps `A' A` on average and errs towards wide.
    """

    def __init__(self, blocks: Iterator[Tensor], n_rows: int, n_weights: int, generator: torch.Generator) -> None:
        self.rows: Tensor | None = None
        self.generator = generator
        if n_weights <= min(max(n_rows, RANK), LARGEST_SYSTEM):
            self.gram = sum((block.T @ block for block in blocks), torch.zeros(()))
            return
        size = min(n_rows, LARGEST_SYSTEM)
        self.rows, done = torch.zeros(size, n_weights, dtype=torch.float64), 0
        places = torch.randperm(n_rows, generator=generator) % size
        for block in blocks:
            signs = torch.randint(2, (len(block), 1), generator=generator) * 2 - 1
            self.rows.index_add_(0, places[done : done + len(block)], block.mul_(signs))
            done += len(block)
        self.gram = self.rows @ self.rows.T

    def _inverse_root(self, variance: float) -> Tensor:
        """A `B` whose `B' B` is the inverse of `I + gram / variance`."""
        identity = torch.eye(len(self.gram), dtype=torch.float64)
        # Rounding must not make the matrix indefinite where the noise is next to nothing.
        ridge = max(1.0, 1e-13 * float(self.gram.trace()) / variance)
        lower = torch.linalg.cholesky(ridge * identity + self.gram / variance)
        return torch.linalg.solve_triangular(lower, identity, upper=False)  # type: ignore[no-any-return]

    def effective_weights(self, variance: float) -> float:
        """How many of the weights the data decide: the trace of the hat matrix."""
        return len(self.gram) - float(self._inverse_root(variance).square().sum())

    def directions(self, variance: float, *, exact: bool) -> Tensor:
        """A `D` whose `D' D` is the covariance, or is so on average."""

        def noise(size: int) -> Tensor:
            return torch.randn(RANK, size, dtype=torch.float64, generator=self.generator) / math.sqrt(RANK)

        root = self._inverse_root(variance)
        if self.rows is None:
            return root if exact or len(root) <= RANK else noise(len(root)) @ root
        # Matheron's rule: a draw from the prior, less its regression on noisy observations of itself.
        rows, prior = self.rows / math.sqrt(variance), noise(self.rows.shape[1])
        return prior - (prior @ rows.T + noise(len(root))) @ root.T @ root @ rows
