"""Layers that salsify adds to a network. Those with parameters also work with a first axis of networks."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from salsify.nn.bayes import BayesLinear

# Learnt numbers for each level. They start small, so a level counts for nothing until its rows say otherwise.
EMBEDDING_SIZE, EMBEDDING_SPREAD = 4, 0.01


def _looked_up(table: Tensor, x: Tensor, n_levels: Sequence[int]) -> Tensor:
    """The columns of `table` for the codes that end each row of `x`. The networks of a stack share their rows."""
    codes = (x if x.ndim == 2 else x[0])[:, -len(n_levels) :].long()
    # An incomplete row may hold any code, and its result is not used.
    parts = zip(table.mT.split(list(n_levels), dim=-2), codes.T, strict=True)
    return torch.cat([part.index_select(-2, own.clamp(0, part.shape[-2] - 1)) for part, own in parts], dim=-1)


class LevelEmbedding(nn.Module):
    """Replaces the last columns, which are the codes of factors with `n_levels`, by a few learnt numbers for each."""

    def __init__(self, n_levels: Sequence[int]) -> None:
        super().__init__()
        self.n_levels = n_levels
        self.weight = nn.Parameter(torch.randn(EMBEDDING_SIZE, sum(n_levels)) * EMBEDDING_SPREAD)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x[..., : -len(self.n_levels)], _looked_up(self.weight, x, self.n_levels)], dim=-1)


class BayesEmbedding(BayesLinear):
    """A `LevelEmbedding` whose numbers are independent Gaussians."""

    def __init__(self, n_levels: Sequence[int]) -> None:
        super().__init__(sum(n_levels), EMBEDDING_SIZE, bias=False, initial_sigma=10 * EMBEDDING_SPREAD)
        self.n_levels = n_levels

    def prior_variances(self, *, learnt: bool) -> list[Tensor]:
        """The levels share one prior, as random effects do, with the variance that maximises the ELBO."""
        return [self._squares(self.weight_mu, self.weight_log_sigma).detach().mean(dim=(-2, -1), keepdim=True)]

    def forward(self, x: Tensor) -> Tensor:
        numbers = _looked_up(self.weight_mu, x, self.n_levels)
        if self.training or self.draws_weights:
            if self.training:
                noise = numbers.new_empty(numbers.shape[-2:]).normal_()
            else:
                noise = _looked_up(torch.randn_like(self.weight_mu), x, self.n_levels)
            numbers = numbers + _looked_up(self.weight_log_sigma, x, self.n_levels).exp() * noise
        return torch.cat([x[..., : -len(self.n_levels)], numbers], dim=-1)


class Average(nn.ModuleList):
    """Its members' outputs blended in `shares`, or for classes the log of their blended probabilities.

    Members that stop early are too unsure of the class, so those are raised to the power `sharpness`.
    """

    def __init__(self, members: Sequence[nn.Module], *, classifies: bool) -> None:
        super().__init__(members)
        self.classifies, self.shares = classifies, nn.Buffer(torch.full((len(members),), 1 / len(members)))
        self.sharpness = nn.Buffer(torch.ones(()))

    def forward(self, x: Tensor) -> Tensor:
        outputs, shares = torch.stack([member(x) for member in self]), self.shares[:, None, None] / self.shares.sum()
        if self.classifies:
            blend = (outputs.log_softmax(dim=-1) + shares.log()).logsumexp(dim=0)
            return (blend * self.sharpness).log_softmax(dim=-1)
        return (outputs * shares).sum(dim=0)
