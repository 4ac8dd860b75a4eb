"""Networks on torch."""

import copy
import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import cast

import numpy as np
import torch
from attrs import evolve, frozen

from salsify.core.errors import ArgumentError, DataError
from salsify.core.printing import call_text
from salsify.core.random import settled_seed
from salsify.design.design import Design
from salsify.nn.architecture import ACTIVATIONS
from salsify.nn.bagging import Bag, ramps_of
from salsify.nn.defaults import chosen_settings
from salsify.nn.laplace import LaplacePosterior, posterior_of
from salsify.nn.layers import Average
from salsify.nn.learner import NetworkLearner, Rows
from salsify.nn.loop import TrainingRun, train_in_step
from salsify.nn.losses import Objective
from salsify.nn.network import Net, build
from salsify.nn.optimizers import takes_one_gradient, takes_one_vector
from salsify.nn.outputs import TorchOutputs
from salsify.nn.problem import LOSSES, OPTIMIZERS, BaggedNetwork, Network, NetworkFit, Units
from salsify.nn.runtime import choose_device, explained, seeded, threads_for
from salsify.nn.search import SearchInterrupted, regularised
from salsify.nn.stack import stacked_learners
from salsify.nn.stopping import check_interruption
from salsify.nn.units import find_units

# Multiplications in a stack's step, above which the arithmetic is all that takes time.
MAX_STACKED_WORK = 20_000_000
# The optimiser's step for one level of an embedded factor takes as long as so many multiplications.
LEVEL_WORK = 100
# Threads meet after each operation, and on a busy machine each meeting takes milliseconds.
OPERATIONS_IN_A_STEP = 50
# Up to so many rows, training a bag twice still takes only a few seconds.
FEW_ROWS = 600


def fit_network(design: Design, problem: Network) -> NetworkFit:
    return fit_networks(design, [problem])[0]


def fit_networks(design: Design, problems: Sequence[Network]) -> list[NetworkFit]:
    """Networks that differ only in their rates, optimisers, penalties and epochs train as one stack."""
    problems = [evolve(each, options=evolve(each.options, seed=settled_seed(each.options.seed))) for each in problems]
    searched = [_search(design, problem) if "epochs" in problem.unset else problem for problem in problems]
    fits = {place: each for place, each in enumerate(searched) if isinstance(each, NetworkFit)}
    ready = {place: each for place, each in enumerate(searched) if isinstance(each, Network)}
    while waiting := [place for place in ready if place not in fits]:
        alike = [place for place in waiting if _shared(ready[place]) == _shared(ready[waiting[0]])]
        fits |= zip(alike, _fit_some(design, [ready[place] for place in alike]), strict=False)
    return [fits[place] for place in range(len(problems))]


def fit_bag(design: Design, problem: BaggedNetwork) -> NetworkFit:
    """Ramps help where the truth has thresholds. On few rows they can cost more than that, so both ways are tried."""
    ramps = ramps_of(design.dense().T[: design.n_columns - len(problem.embedded)])
    problem = evolve(problem, options=evolve(problem.options, seed=settled_seed(problem.options.seed)))
    fits = [_fit_members(design, evolve(problem, ramps=ramps))]
    if ramps and "epochs" in problem.unset and design.n_rows <= FEW_ROWS and fits[0].stopped != "interrupted":
        fits.append(_fit_members(design, problem))
    best = min(fits, key=lambda fit: fit.history["valid_loss"][fit.epoch])
    return evolve(best, stopped="interrupted") if fits[-1].stopped == "interrupted" else best


def _fit_members(design: Design, problem: BaggedNetwork) -> NetworkFit:
    with _training(design, problem) as setup:
        members = cast("Average", setup.net[0])
        objectives = [setup.objective(problem, cast("Net", member)) for member in members]
        if not objectives[0].can_stack:
            raise ArgumentError("A bag's members train as one stack, which this activation cannot.", "Use another.")
        bag = Bag(objectives, setup.training, keeps_best=problem.options.stop_iter is not None)
        (run,) = train_in_step([bag], [problem.options])
        bag.restore_best()
        return setup.fit_of(setup.objective(problem, setup.net), run)


def _shared(problem: Network) -> tuple[object, ...]:
    """What the networks of a stack have in common."""
    options, penalty, mixture = problem.options, problem.penalty, problem.mixture
    return (
        *(problem.hidden, problem.activations, problem.arch, problem.loss, problem.dropout, problem.validation),
        *(options.batch_size, options.seed, options.device, options.verbose, takes_one_gradient(options)),
        *(bool(penalty * mixture), bool(penalty * (1 - mixture)), bool(problem.group_penalty), problem.learns_prior),
    )


def _search(design: Design, problem: Network) -> Network | NetworkFit:
    """The problem with its regularisation chosen, or after Ctrl-C the best fit that the search had."""
    with _training(design, problem) as setup:
        work = setup.work if setup.can_stack(setup.objective(problem)) else math.inf
        try:
            return regularised(problem, setup.net, setup.training, setup.objective, work)
        except SearchInterrupted as interruption:
            best = interruption.best
        scores = NetworkLearner(best, setup.training, setup.validation, flatten=False).measure()
        history = {name: np.array([value]) for name, value in {"epoch": 0, **scores}.items() if name != "fit"}
        return setup.fit_of(best, TrainingRun(history, 0, "interrupted", is_falling=False))


def _fit_some(design: Design, problems: Sequence[Network]) -> list[NetworkFit]:
    """The fits of the first problem, and of as many after it as can join its stack."""
    with _training(design, problems[0]) as setup:
        objectives, rows = [setup.objective(problems[0], setup.net)], (setup.training, setup.validation)
        if setup.can_stack(objectives[0]):
            objectives += map(setup.objective, problems[1 : MAX_STACKED_WORK // setup.work])
            learners: Sequence[NetworkLearner] = stacked_learners(objectives, *rows)
        else:
            learners = [NetworkLearner(objectives[0], *rows, flatten=takes_one_vector(problems[0].options))]
        runs = train_in_step(learners, [objective.problem.options for objective in objectives])
        return [setup.fit_of(objective, run) for objective, run in zip(objectives, runs, strict=True)]


@frozen(eq=False)
class _Setup:
    """The untrained network and its rows. `work` is the multiplications in a step."""

    design: Design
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
def _training(design: Design, problem: Network) -> Iterator[_Setup]:
    """Seeded, with gradients on, and with as many threads as the work is worth."""
    options, n_rows = problem.options, design.n_rows
    n_weights = sum(a * b for a, b in itertools.pairwise([design.n_columns, *problem.hidden, problem.n_outputs]))
    batch_size = min(options.batch_size or n_rows, n_rows)
    work = batch_size * n_weights + LEVEL_WORK * sum(problem.embedded)
    seed, device = settled_seed(options.seed), choose_device(options.device)
    with seeded(seed, device), torch.inference_mode(False), torch.enable_grad():
        with threads_for(work):
            rows = _rows(design, problem)
            net = build(problem, rows.x)
            training, validation = _split(rows, problem.validation, device)
        # A reshaped row can meet each weight once for each of its columns, as in a convolution.
        meetings = design.n_columns if problem.arch.input_transform else 1
        known_work = batch_size * meetings * sum(p.numel() for p in net.parameters())
        with (
            threads_for(known_work / OPERATIONS_IN_A_STEP),
            explained("Training", "Check the loss, and the layers and transforms in nn_arch()."),
        ):
            yield _Setup(design, net, training, validation, work, seed)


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


def describe_network(problem: Network) -> str:
    arch, options = problem.arch, problem.options
    layer, out_layer = (_name(make or arch.layer or "Linear") for make in (arch.layer, arch.out_layer))
    layers = []
    for n_in, n_out, activation in zip(
        ["n_predictors", *problem.hidden], problem.hidden, problem.activations, strict=False
    ):
        layers.append(call_text(layer, arch.layer_args or {}, str(n_in), str(n_out)))
        layers.append(f"{ACTIVATIONS[activation]}()" if isinstance(activation, str) else _name(activation))
        if problem.dropout:
            layers.append(f"Dropout({problem.dropout})")
    last = str(problem.hidden[-1]) if problem.hidden else "n_predictors"
    layers.append(call_text(out_layer, {} if arch.out_layer else arch.layer_args or {}, last, "n_outputs"))
    optimizer = (
        f"torch.optim.{OPTIMIZERS[options.optimizer]}"
        if isinstance(options.optimizer, str)
        else _name(options.optimizer)
    )
    length = f"{options.epochs} epochs, batches of {options.batch_size or 'all'} rows"
    rate = {} if "learn_rate" in problem.unset else {"lr": options.learn_rate}
    return (
        f"net = torch.nn.Sequential({', '.join(layers)})\n"
        + call_text(optimizer, {**rate, **options.optimizer_args}, "net.parameters()")
        + f"  # {'until converged; what is not given is chosen from the data' if 'epochs' in problem.unset else length}"
    )


def describe_bag(problem: BaggedNetwork) -> str:
    return (
        f"# The mean of {problem.times} of these, each with a tenth of the rows held out\n{describe_network(problem)}"
    )


def _name(thing: object) -> str:
    return str(getattr(thing, "__name__", thing))
