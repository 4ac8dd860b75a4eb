"""What every network on torch trains with: its rows as tensors, its seed and threads, and the fit that it ends in."""

import copy
import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from attrs import frozen
from torch import Tensor

from salsify.core.errors import DataError
from salsify.core.random import settled_seed
from salsify.design.design import Design
from salsify.nn.defaults import chosen_settings
from salsify.nn.laplace import LaplacePosterior, posterior_of
from salsify.nn.learner import Rows
from salsify.nn.loop import TrainingRun
from salsify.nn.losses import Objective
from salsify.nn.network import Net, build
from salsify.nn.optimizers import takes_one_gradient
from salsify.nn.outputs import TorchOutputs
from salsify.nn.problem import LOSSES, Network, NetworkFit, Units
from salsify.nn.runtime import choose_device, explained, seeded, threads_for
from salsify.nn.stopping import check_interruption
from salsify.nn.units import find_units

# Multiplications in a stack's step, above which the arithmetic is all that takes time.
MAX_STACKED_WORK = 20_000_000
# The optimiser's step for one level of an embedded factor takes as long as so many multiplications.
LEVEL_WORK = 100
# Threads meet after each operation, and on a busy machine each meeting takes milliseconds.
OPERATIONS_IN_A_STEP = 50


@frozen(eq=False)
class Setup:
    """The untrained network and its rows. `work` is the multiplications in a step."""

    design: Design
    problem: Network
    net: Net
    training: Rows
    validation: Rows | None
    work: int
    seed: int

    def objective(self, problem: Network, net: Net | None = None) -> Objective:
        """With no `net`, it has a copy of the untrained one."""
        rows, own = self.training, copy.deepcopy(self.net) if net is None else net
        objective = Objective(own, problem, len(rows.x), weighted=rows.weights is not None).to(rows.x.device)
        if problem.has_own_loss:
            objective.units = find_units(objective, rows)
        return objective

    def can_stack(self, objective: Objective) -> bool:
        return objective.can_stack and takes_one_gradient(objective.problem.options) and self.work <= MAX_STACKED_WORK

    def fit_of(self, objective: Objective, run: TrainingRun) -> NetworkFit:
        if run.stopped == "interrupted":
            check_interruption()
        net, problem = objective.net.cpu().eval(), objective.problem
        for parameter in net.parameters():
            parameter.data, parameter.grad = parameter.data.clone(memory_format=torch.contiguous_format), None
        outputs = TorchOutputs.of(net, problem, self.design.n_columns, self.seed)
        posterior = self._posterior(outputs, objective.units) if net.bayesian_layers() else None
        return NetworkFit(
            outputs,
            run.history,
            run.epoch,
            sum(parameter.numel() for parameter in objective.parameters()),
            objective.name,
            is_bayesian=bool(net.bayesian_layers()),
            noise=objective.noise,
            native=net,
            units=objective.units,
            settings=chosen_settings(problem),
            stopped=run.stopped,
            is_falling=run.is_falling,
            posterior=posterior if isinstance(posterior, LaplacePosterior) else None,
            no_posterior=posterior if isinstance(posterior, str) else None,
        )

    def _posterior(self, outputs: TorchOutputs, units: Units | None) -> LaplacePosterior | str | None:
        """Only the plain modes give intervals."""
        problem, weights = outputs.problem, self.design.weights
        if problem.mode not in LOSSES:
            return None
        rows, is_log = self.training.to(torch.device("cpu")), units.is_log if units else problem.is_poisson
        if units and not is_log:
            target = rows.target if rows.offset is None else rows.target - rows.offset
            rows = rows._replace(target=(target - units.center) / units.scale, offset=None)
        return posterior_of(outputs, rows, 1.0 if weights is None else float(weights.mean()), is_log=is_log)


@contextmanager
def set_up(
    design: Design, problem: Network, completed: Callable[[Any, Tensor], Network] | None = None
) -> Iterator[Setup]:
    """Seeded, with gradients on, and with as many threads as the work is worth.

    `completed` gives the problem the layers that depend on the rows.
    """
    options, n_rows = problem.options, design.n_rows
    n_weights = sum(a * b for a, b in itertools.pairwise([design.n_columns, *problem.hidden, problem.n_outputs]))
    batch_size = min(options.batch_size or n_rows, n_rows)
    work = batch_size * n_weights + LEVEL_WORK * sum(problem.embedded)
    seed, device = settled_seed(options.seed), choose_device(options.device)
    with seeded(seed, device), torch.inference_mode(False), torch.enable_grad():
        with threads_for(work):
            rows = _rows(design, problem)
            problem = completed(problem, rows.x) if completed else problem
            net = build(problem, rows.x)
            training, validation = _split(rows, problem.validation, device)
        # A reshaped row can meet each weight once for each of its columns, as in a convolution.
        meetings = design.n_columns if problem.arch.input_transform else 1
        known_work = batch_size * meetings * sum(p.numel() for p in net.parameters())
        with (
            threads_for(known_work / OPERATIONS_IN_A_STEP),
            explained("Training", "Check the loss, and the layers and transforms in nn_arch()."),
        ):
            yield Setup(design, problem, net, training, validation, work, seed)


def _rows(design: Design, problem: Network) -> Rows:
    dtype = torch.get_default_dtype()
    target = torch.tensor(design.outcome, dtype=torch.long if problem.classifies else dtype)
    weights = None if design.weights is None else torch.tensor(design.weights / design.weights.mean(), dtype=dtype)
    x = torch.from_numpy(design.dense()).to(dtype, memory_format=torch.contiguous_format, copy=True)
    offset = None if design.offset is None else torch.tensor(design.offset, dtype=dtype)[:, None]
    if offset is not None and problem.classifies:
        # As in a logistic regression, it adds to the log odds of the second class.
        offset = torch.cat([torch.zeros_like(offset), offset], dim=1)
    return Rows(x, target if problem.classifies else target[:, None], weights, offset)


def _split(rows: Rows, share: float, device: torch.device) -> tuple[Rows, Rows | None]:
    if not share:
        return rows.to(device), None
    held = max(round(share * len(rows.x)), 1)
    if held >= len(rows.x):
        raise DataError(f"validation={share:g} leaves none of the {len(rows.x)} rows to train on.", "Lower it.")
    order = torch.randperm(len(rows.x))
    return rows.take(order[held:]).to(device), rows.take(order[:held]).to(device)
