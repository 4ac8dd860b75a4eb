"""The posterior that a Bayesian network predicts from: a linearised Laplace approximation about its trained means.

Mean-field weights are independent, which makes their intervals too narrow. Here a draw of the outputs is
`mean(x) + J(x) d`. `J` holds the slopes in the weights, and `d` is Gaussian with the precision `J' W J + prior`, where
`W` is the likelihood's curvature (Immer, Korzepa and Bauer, 2021).
"""

import copy
import math
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
import torch
from attrs import evolve, frozen
from torch import Tensor
from torch.quasirandom import SobolEngine

from salsify.core.arrays import Floats
from salsify.nn.bayes import BayesLinear
from salsify.nn.curvature import WeightPrecision
from salsify.nn.jacobian import LinearLayer, is_right, jacobian, linear_layers
from salsify.nn.learner import Rows
from salsify.nn.network import PROBE_ROWS, Net
from salsify.nn.noise import NoiseModel
from salsify.nn.outputs import TorchOutputs
from salsify.nn.problem import LayerPosterior, Network
from salsify.nn.ramps import InputBending
from salsify.nn.runtime import explained, threads_for

# Mean-field draws in the mean. Their spread is less than the posterior's, so few are enough.
MEAN_DRAWS = 50
MAX_WEIGHTS = 100_000
# The most slopes to find in all, which takes some seconds, and at once. Past the first, a sample stands for the rows.
MAX_SLOPES, SLOPES_AT_ONCE = 200_000_000, 2_000_000
MAX_ROWS = 200_000
# The noise level and the degrees of freedom depend on each other, and settle in a few rounds.
NOISE_ROUNDS = 3
FEWEST_DEGREES = 4.0
# A row whose class is certain has no curvature at the mean, which would leave its logits free to change sides. So the
# curvature is averaged over the posterior's own draws, as in a variational fit (Opper and Archambeau, 2009).
CLASS_ROUNDS, CURVATURE_DRAWS = 3, 32
LEAST_CURVATURE = 1e-12
# Where no prior was given, the sum of the variances of a unit's weights. The prior that predicts best is narrower, and
# shrinks the fit. This one is wide enough for the intervals to allow for that bias.
# Bends add doubt of their own, so the layers after them need less.
GAIN, GAIN_AFTER_BENDS = 12.0, 4.0
# The sum of the prior variances of the bends' heights. Logits range more widely than a standardised outcome. All these
# were set by the coverage of simulated functions.
BEND_GAINS = {"regression": 10.0, "classification": 75.0}


@frozen(eq=False)
class SolvedLaplace:
    """The weights' covariance is `directions' directions`. Classes and counts have no `noise`."""

    directions: Floats
    noise: NoiseModel | None


@frozen(eq=False)
class LikelihoodRows:
    """The training rows, with each one's weight in the likelihood. With `is_log`, the output is a log rate."""

    rows: Rows
    counts: Tensor
    is_log: bool


@frozen(eq=False, slots=False)
class LaplacePosterior:
    """It is solved when first needed, since that can take longer than a short run, and a mean does not need it."""

    outputs: TorchOutputs
    source: SolvedLaplace | LikelihoodRows

    @cached_property
    def solved(self) -> SolvedLaplace:
        if isinstance(self.source, SolvedLaplace):
            return self.source
        with threads_for(len(self.source.counts) * self.n_weights), torch.no_grad():
            return self._solve(self.source)

    def without_rows(self) -> Self:
        return evolve(self, source=self.solved)

    @cached_property
    def net(self) -> Net:
        return _at_means(self.outputs.net)

    @cached_property
    def _linearised(self) -> Net:
        """Slopes are taken at one mean-field draw. At the means, a unit that is switched off would add no doubt."""
        net, generator = _at_means(self.net), torch.Generator().manual_seed(self.outputs.seed)
        for layer in net.bayesian_layers():
            for mu, log_sigma in layer.posteriors():
                mu.data += log_sigma.data.exp() * torch.randn(mu.shape, dtype=mu.dtype, generator=generator)
        return net

    @cached_property
    def n_weights(self) -> int:
        return sum(layer.mean.numel() for layer in linear_layers(self.net))

    @property
    def sigma(self) -> float:
        return self.solved.noise.sigma if self.solved.noise else 0.0

    @property
    def reads_columns(self) -> bool:
        first = 0 if self.net.bending is None else 1
        return all(type(self.net[end]) in (BayesLinear, torch.nn.Linear) for end in (first, -1))

    def noise(self, x: Floats, mean: Floats) -> Floats:
        return self.solved.noise(x, mean) if self.solved.noise else np.zeros(len(x))

    def mean(self, x: Floats) -> Floats:
        if self.outputs.problem.hidden:
            return np.asarray(self.outputs(x, MEAN_DRAWS).mean(axis=0, keepdims=True))
        with threads_for(x.size), torch.no_grad():
            return self.net(self._rows(x)).double().numpy()[None]  # type: ignore[no-any-return]

    def draws(self, x: Floats, count: int) -> Floats:
        with threads_for(len(x) * self.n_weights), torch.no_grad():
            draws: Floats = self._deviations(x, self._directions, count).numpy()
        draws += self.mean(x)
        return draws

    def _deviations(self, x: Floats, directions: Tensor, count: int) -> Tensor:
        """Draws by rows by outputs. Rows lie last in memory, as the summaries over classes and draws want them."""
        deviations = torch.zeros(count, self.outputs.problem.n_outputs, len(x), dtype=torch.float64)
        multiples = _multiples(count, len(directions), self.outputs.seed)
        for rows, slopes in self._slopes(x):
            moves = torch.linalg.multi_dot([multiples, directions, slopes.flatten(0, 1).T])
            deviations[:, -slopes.shape[1] :, rows] = moves.unflatten(1, slopes.shape[:2]).mT
        return deviations.mT

    def weights(self) -> list[LayerPosterior]:
        layers, directions = linear_layers(self.net), self._directions
        parts = directions.split([layer.mean.numel() for layer in layers], dim=1)
        return [
            LayerPosterior(
                layer.mean.double().numpy(), part.unflatten(1, layer.mean.shape).numpy(), layer.bias is not None
            )
            for layer, part in zip(layers, parts, strict=True)
            if layer.module is not self.net.bending
        ]

    @cached_property
    def _directions(self) -> Tensor:
        return torch.tensor(self.solved.directions, dtype=torch.float64)

    def _rows(self, x: Floats) -> Tensor:
        return torch.tensor(x, dtype=next(self.net.parameters()).dtype).contiguous()

    def _slopes(self, x: Floats) -> Iterator[tuple[slice, Tensor]]:
        step = max(SLOPES_AT_ONCE // (self.n_weights * self.outputs.problem.n_outputs), 1)
        for start in range(0, len(x), step):
            with explained("Predicting", "Check the transforms in nn_arch()."):
                slopes = jacobian(self._linearised, self._rows(x[start : start + step]))
            yield slice(start, start + step), slopes

    def _solve(self, evidence: LikelihoodRows) -> SolvedLaplace:
        problem, rows, counts = self.outputs.problem, evidence.rows, evidence.counts
        x, generator = rows.x.double().numpy(), torch.Generator().manual_seed(self.outputs.seed)
        mean = torch.from_numpy(self.mean(x)[0])
        linear = mean if rows.offset is None else mean + rows.offset
        spreads = torch.cat([_prior_spreads(layer, problem).flatten() for layer in linear_layers(self.net)])

        def curvature_of(by_row: Tensor) -> WeightPrecision:
            roots = torch.linalg.cholesky(by_row).mT * counts.sqrt()[:, None, None]
            blocks = ((roots[some] @ slopes).flatten(0, 1).mul_(spreads) for some, slopes in self._slopes(x))
            return WeightPrecision(blocks, roots.shape[0] * roots.shape[1], self.n_weights, generator)

        def directions_of(curvature: WeightPrecision, variance: float = 1.0) -> Tensor:
            return curvature.directions(variance, exact=not problem.hidden) * spreads

        if evidence.is_log:
            return self._solved(directions_of(curvature_of(linear.exp()[:, None] + LEAST_CURVATURE)))
        if problem.classifies:
            by_row = _class_curvature(linear[None])
            directions = directions_of(curvature_of(by_row))
            for done in range(1, CLASS_ROUNDS if problem.hidden else 1):
                drawn = linear + self._deviations(x, directions, CURVATURE_DRAWS)
                by_row = torch.lerp(by_row, _class_curvature(drawn), 1 / (done + 1))
                directions = directions_of(curvature_of(by_row))
            return self._solved(directions)
        curvature = curvature_of(torch.ones_like(linear)[:, None])
        squares, n_rows = (rows.target - linear)[:, 0].square(), float(counts.sum())
        degrees, total = n_rows, max(float(squares @ counts), 1e-12)
        for _ in range(NOISE_ROUNDS):
            degrees = max(n_rows - curvature.effective_weights(total / degrees), min(FEWEST_DEGREES, n_rows))
        # The noise level is itself uncertain, which gives the weights the variance of a t distribution.
        stretch = 1 / math.sqrt(1 - 2 / max(degrees, FEWEST_DEGREES))
        noise = NoiseModel.learn(x, mean[:, 0].numpy(), (squares * counts).numpy(), math.sqrt(total / degrees))
        return self._solved(directions_of(curvature, total / degrees) * stretch, noise)

    def _solved(self, directions: Tensor, noise: NoiseModel | None = None) -> SolvedLaplace:
        return SolvedLaplace(
            directions.numpy().astype(np.float32 if self.outputs.problem.hidden else np.float64), noise
        )


def posterior_of(outputs: TorchOutputs, rows: Rows, mean_weight: float, *, is_log: bool) -> LaplacePosterior | str:
    """The posterior, or why there can be none. `rows` have weights that were divided by `mean_weight`."""
    net = _at_means(outputs.net)
    n_weights = sum(layer.mean.numel() for layer in linear_layers(net))
    if outputs.problem.embedded:
        return "it has a factor of very many levels"
    if n_weights > MAX_WEIGHTS:
        return f"its {n_weights:,} weights are past the limit of {MAX_WEIGHTS:,}"
    probe = rows.x[torch.arange(PROBE_ROWS) % len(rows.x)].to(next(net.parameters()).dtype)
    if not net.can_stack and not (n_weights and is_right(net, probe)):
        return "its Bayesian layers do not each get the rows apart, along the first axis"
    counts = torch.ones(len(rows.x), dtype=torch.float64) if rows.weights is None else rows.weights.double()
    if is_log or outputs.problem.classifies:
        # With no noise level to take up their size, case weights count rows, as in `glm`.
        counts = counts * mean_weight
    most = min(MAX_SLOPES // (n_weights * max(outputs.problem.n_outputs - 1, 1)), MAX_ROWS)
    if len(counts) > most:
        sample = torch.randperm(len(counts))[:most]
        rows, counts = rows.take(sample), counts[sample] * (len(counts) / most)
    return LaplacePosterior(outputs, LikelihoodRows(rows, counts, is_log))


def _at_means(net: Net) -> Net:
    with torch.inference_mode(False):
        net = copy.deepcopy(net)
    for layer in net.bayesian_layers():
        layer.draws_weights = False
    return net


def _prior_spreads(layer: LinearLayer, problem: Network) -> Tensor:
    module, one = layer.module, layer.weight.new_ones(())
    gain = GAIN_AFTER_BENDS if problem.ramped else GAIN
    weight, bias = one * min(gain / layer.weight.shape[1], 1), one
    if isinstance(module, InputBending):
        weight = one * BEND_GAINS[problem.mode] / layer.weight.numel()
    elif isinstance(module, BayesLinear) and (module.has_given_prior or not problem.hidden):
        # A lighter KL term shrinks the means as a wider prior would.
        weight = bias = one * module.prior_sigma**2 / problem.kl_weight
    elif isinstance(module, BayesLinear) and problem.learns_prior:
        shares = module.prior_variances(learnt=True)[0]
        # An input that was switched off may still matter.
        weight, bias = gain * shares.clamp(min=shares.mean()), gain * one
    return layer.joined(weight, None if layer.bias is None else bias).double().sqrt()


def _class_curvature(logits: Tensor) -> Tensor:
    """For each row, the curvature of the cross-entropy in the contrasts, as a mean over draws of the logits."""
    chances = logits.softmax(dim=-1)[..., 1:]
    products = torch.einsum("dra,drb->rab", chances, chances) / len(chances)
    return torch.diag_embed(chances.mean(dim=0) + LEAST_CURVATURE) - products


@lru_cache(maxsize=4)
def _multiples(count: int, rank: int, seed: int) -> Tensor:
    """Standard normal draws, evenly spread, with a mean of exactly zero and as near an exact covariance as can be."""
    uniform = SobolEngine(rank, scramble=True, seed=seed).draw(count, dtype=torch.float64)
    normal: Tensor = torch.special.ndtri(uniform.clamp(1e-9, 1 - 1e-9))
    if count == 1:
        return normal
    left, _, right = torch.linalg.svd(normal - normal.mean(dim=0), full_matrices=False)
    kept = min(count - 1, rank)
    return left[:, :kept] @ right[:kept] * math.sqrt(count * rank / kept)  # type: ignore[no-any-return]
