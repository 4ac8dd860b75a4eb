"""First layers that cut numeric predictors into ramps, so that thresholds, which trees find at once, are easy to learn.

A ramp rises from one quantile of its column to the next, and is level outside them (Gorishniy, Rubachev and Babenko,
2022). The layers also work with a first axis of networks, which share their rows.
"""

import torch
from attrs import evolve
from torch import Tensor, nn

from salsify.nn.problem import NetworkT
from salsify.nn.runtime import fixed_sample

# The height of a ramp as an input, and in a bend. A bend's are low, so that it learns more slowly than the layers after
# it. Otherwise it folds a predictor's values together before they have found its interactions.
INPUT_HEIGHT, BEND_HEIGHT = 1.5, 0.3
# Many columns get fewer ramps each, since the first layer is most of the work.
MOST_RAMPS = 400
# Even knots lie between these quantiles. All are found from at most so many rows.
OUTER_QUANTILES, KNOT_ROWS = (0.02, 0.98), 10_000
# Knots that are closer than this, in standard deviations, are one.
LEAST_WIDTH = 1e-4


def with_ramps(problem: NetworkT, x: Tensor, per_column: int) -> NetworkT:
    """The problem with ramps for each column that commonly has more than two values."""
    rises = _quantiles(_some_rows(x)[:, : x.shape[1] - len(problem.embedded)], _even(per_column)).diff() > LEAST_WIDTH
    columns = (rises.sum(dim=1) > 1).nonzero().flatten().tolist()
    n_ramps = min(per_column, MOST_RAMPS // max(len(columns), 1))
    return evolve(problem, ramped=tuple(columns), n_ramps=n_ramps) if columns and n_ramps > 1 else problem


def _some_rows(x: Tensor) -> Tensor:
    return x[fixed_sample(len(x), KNOT_ROWS)]


def _even(n_ramps: int) -> Tensor:
    return torch.linspace(*OUTER_QUANTILES, n_ramps + 1)


def _quantiles(x: Tensor, levels: Tensor) -> Tensor:
    """Columns by levels."""
    places = (levels * (len(x) - 1)).round().long()
    return x.sort(dim=0).values[places].T


class RampedInputs(nn.Module):
    """`x` has the training rows, whose quantiles at `levels` are the knots."""

    def __init__(self, x: Tensor, columns: tuple[int, ...], levels: Tensor, height: float) -> None:
        super().__init__()
        self.height = height
        x, self.columns = _some_rows(x), nn.Buffer(torch.tensor(columns, dtype=torch.long))
        knots = _quantiles(x[:, self.columns], levels)
        self.starts = nn.Buffer(knots[:, :-1].contiguous())
        self.slopes = nn.Buffer(torch.where(knots.diff() > LEAST_WIDTH, height / knots.diff(), 0))
        self.means = nn.Buffer(torch.zeros_like(self.starts))
        self.means.copy_(self.ramps(x).mean(dim=0))

    def ramps(self, x: Tensor) -> Tensor:
        """Rows by columns by ramps, each with a mean of zero."""
        rises = (x.index_select(1, self.columns)[..., None] - self.starts) * self.slopes
        return rises.clamp(0, self.height) - self.means

    def size(self) -> Tensor:
        """Its sum is what a problem's `input_penalty` multiplies."""
        raise NotImplementedError


class InputScaling(RampedInputs):
    """Clips each predictor softly, so that no outlier dominates, and adds the ramps as further inputs.

    Each is multiplied by a learnt number, and a lasso on those switches off the idle ones.
    """

    def __init__(self, x: Tensor, columns: tuple[int, ...], n_ramps: int, n_inputs: int, clip: float) -> None:
        super().__init__(x, columns, _even(n_ramps), INPUT_HEIGHT)
        self.clip, self.scale = clip, nn.Parameter(torch.ones(n_inputs + self.starts.numel()))

    def forward(self, x: Tensor) -> Tensor:
        # An embedding before this layer gives each network of a stack its own rows, but not its own ramps.
        rows = x if x.ndim == 2 or x.stride(0) else x[0]
        ramps = self.ramps(x if x.ndim == 2 else x[0].detach()).flatten(1).expand(*rows.shape[:-1], -1)
        return torch.cat([rows * (1 + (rows / self.clip).square()).rsqrt(), ramps], dim=-1) * self.scale

    def size(self) -> Tensor:
        # The root has no slope at zero.
        return (self.scale.square() + 1e-6).sqrt()


class InputBending(RampedInputs):
    """Adds a learnt sum of its own ramps to each predictor. The next layer still has one input for each.

    The ramps are rid of their linear trend. Otherwise a bend could cancel a predictor within its range, and beyond
    that the predictor would come back with a slope that no row had shown.
    """

    def __init__(self, x: Tensor, columns: tuple[int, ...], n_ramps: int) -> None:
        # The knots reach into the tails, where intervals would otherwise take the function for a straight line.
        super().__init__(x, columns, (1 - torch.linspace(0, torch.pi, n_ramps + 1).cos()) / 2, BEND_HEIGHT)
        self.heights = nn.Parameter(torch.zeros_like(self.starts))
        rows = _some_rows(x)
        values = rows[:, self.columns, None]
        self.lows, self.highs, self.centers = (nn.Buffer(each) for each in (*values.aminmax(dim=0), values.mean(dim=0)))
        centered = values - self.centers
        self.trends = nn.Buffer((self.ramps(rows) * centered).sum(dim=0) / centered.square().sum(dim=0))

    def curves(self, x: Tensor) -> Tensor:
        """Rows by columns by ramps, which the heights multiply."""
        within = x.index_select(1, self.columns)[..., None].clamp(self.lows, self.highs)
        return self.ramps(x) - (within - self.centers) * self.trends

    def forward(self, x: Tensor) -> Tensor:
        heights = self.heights.reshape(-1, *self.starts.shape)
        bends = torch.bmm(self.curves(x if x.ndim == 2 else x[0]).transpose(0, 1), heights.permute(1, 2, 0))
        return x.index_add(-1, self.columns, bends.permute(2, 1, 0).reshape(*x.shape[:-1], len(self.columns)))

    def size(self) -> Tensor:
        return self.heights.square() / 2
