"""Penalised fits of any smooth loss of a linear predictor, each started from the one before it on a path."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from attrs import evolve

from salsify.core.arrays import Floats, to_numpy
from salsify.core.errors import ArgumentError
from salsify.core.memory import require_memory
from salsify.design.block import SparseTerm
from salsify.design.design import Design
from salsify.design.partwise import InParts
from salsify.glm.families import Gaussian, Linked
from salsify.glm.full_matrix import FullMatrixPath
from salsify.glm.lasso import ElasticNet, Factors
from salsify.glm.likelihood import Likelihood
from salsify.glm.loss import FamilyLoss, Loss
from salsify.glm.problem import Glm
from salsify.glm.proximal import Tolerances
from salsify.glm.ridge import DualRidge, has_smaller_dual
from salsify.glm.scoring import flat_start
from salsify.glm.screening import ScreenedPath
from salsify.optimization.point import Solution

# The information matrix of all coefficients is formed for this few, or for this many while the data is far larger.
FEW_COEFFICIENTS, MANY_COEFFICIENTS, FAR_LARGER = 100, 1_000, 16
# A solver with that matrix holds about this many copies of it.
COPIES = 5
# A score this small, against the size of a coefficient, is rounding error.
LEAST_SCORE = 1e-14
# glmnet's path for a ridge starts where that for this share of lasso would.
LEAST_MIXTURE = 1e-3


def solve_path(design: Design, loss: Loss, nets: Sequence[ElasticNet], *, max_iter: int = 100) -> list[Solution]:
    """For each net, the minimum of the loss per unit of weight plus that penalty. The columns are standardised."""
    paths = defaultdict(list)
    for place in _in_order(nets):
        net = nets[place]
        paths[net.l1 == 0, None if net.factors is None else tuple(net.factors)].append(place)
    found: dict[int, Solution] = {}
    for places in paths.values():
        found |= zip(places, _along(design, loss, [nets[place] for place in places], max_iter), strict=True)
    return [found[place] for place in range(len(nets))]


def _in_order(nets: Sequence[ElasticNet]) -> list[int]:
    """From the heaviest down, for each mixture in turn if most have several penalties."""
    mixtures = np.round([net.l1 / (net.l1 + net.l2) for net in nets], 9)
    groups = mixtures if 2 * len(set(mixtures)) <= len(nets) else np.zeros(len(nets))
    return sorted(range(len(nets)), key=lambda place: (groups[place], -nets[place].l1, -nets[place].l2))


def _along(design: Design, loss: Loss, nets: Sequence[ElasticNet], max_iter: int) -> Iterable[Solution]:
    weights = nets[0].weights(design.n_columns, design.intercept)
    if _needs_sweeps(design) and _is_sparse(design):
        raise ArgumentError("Sparse columns are fitted on the CPU.", "Leave out `device`, or make the columns dense.")
    if _needs_sweeps(design) or _suits_full_matrix(design, loss):
        size = loss.n_predictors * design.n_columns
        fix = "Fit in memory and on the CPU, which needs no such matrix, or use fewer columns."
        require_memory(COPIES * size**2, f"The information matrix of {size:,} coefficients", fix)
        on_design = FamilyLoss(evolve(loss.likelihood, design=design)) if isinstance(loss, FamilyLoss) else loss
        return FullMatrixPath(design, on_design, weights, *_start(design, loss)).solve(nets, max_iter)
    design = design.converted(to_numpy)
    if nets[0].l1 == 0 and has_smaller_dual(design, weights):
        dual = DualRidge.of(design, weights)
        solutions = list(_along(dual.design, loss, [evolve(net, factors=dual.weights) for net in nets], max_iter))
        coefs = np.split(dual.to_original(np.concatenate([solution.coef for solution in solutions])), len(nets))
        return [evolve(solution, coef=coef) for solution, coef in zip(solutions, coefs, strict=True)]
    return ScreenedPath(design, loss, weights, *_start(design, loss)).solve(nets, max_iter)


def _needs_sweeps(design: Design) -> bool:
    """Whether the rows are in partitions or on a GPU."""
    return isinstance(design, InParts) or str(getattr(design.numeric, "device", "cpu")) != "cpu"


def _suits_full_matrix(design: Design, loss: Loss) -> bool:
    if _is_sparse(design):
        return False
    size = loss.n_predictors * design.n_columns
    n_entries = design.n_rows * (len(design.numeric) + len(design.factors))
    return size <= FEW_COEFFICIENTS or (size <= MANY_COEFFICIENTS and FAR_LARGER * size**2 <= n_entries)


def _is_sparse(design: Design) -> bool:
    return any(isinstance(term, SparseTerm) for term in design.factors)


def _start(design: Design, loss: Loss) -> tuple[Floats, Tolerances]:
    """Coefficients at which the loss is finite, and the sizes by which to judge a fit."""
    start, scale, floor = np.zeros((loss.n_predictors, design.n_columns)), 1.0, 1.0
    if isinstance(loss, FamilyLoss):
        likelihood = evolve(loss.likelihood, design=design)
        family, y = likelihood.family, likelihood.outcome
        floor += abs(likelihood.least_loss) / design.total_weight
        if design.intercept and isinstance(family, Gaussian | Linked):
            start = to_numpy(flat_start(likelihood))
        if isinstance(family, Gaussian):
            scale = float(max(y.max() - y.mean(), y.mean() - y.min())) or 1.0
            floor = scale**2
        elif isinstance(family, Linked) and family.has_units and design.intercept:
            scale = abs(start[0, 0])
    return start, Tolerances(scale, LEAST_SCORE * scale, floor)


def largest_penalty(design: Design, loss: Loss, mixture: float, factors: Factors = None) -> float:
    """The least penalty that keeps out every penalised column."""
    weights = ElasticNet(1, 0, factors).weights(design.n_columns, design.intercept)
    null, free = np.zeros((loss.n_predictors, design.n_columns)), np.flatnonzero(weights == 0)
    if len(free):
        null[:, free] = solve_path(design.columns(free), loss, [ElasticNet(1, 0, weights[free])])[0].coef
    if isinstance(loss, FamilyLoss):
        score = loss.likelihood.at(null, information=False).score.reshape(null.shape)
    else:
        score = design.t_dot(loss.at(design.dot(null) + (0 if design.offset is None else design.offset)).residual)
    pulls = np.abs(score[:, weights > 0]) / weights[weights > 0]
    return float(pulls.max(initial=0)) / design.total_weight / max(mixture, LEAST_MIXTURE)


def net_of(problem: Glm) -> ElasticNet:
    return ElasticNet(problem.l1, problem.l2, problem.penalty_factor)


def solve_glm_path(likelihood: Likelihood, problems: Sequence[Glm], *, max_iter: int = 100) -> list[Solution]:
    """A solution for each problem. They differ only in their penalties."""
    return solve_path(likelihood.design, FamilyLoss(likelihood), [*map(net_of, problems)], max_iter=max_iter)
