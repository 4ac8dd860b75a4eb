"""Networks on torch."""

import copy
import itertools
import math
from collections.abc import Sequence

import torch
from attrs import evolve

from salsify.core.errors import DataError
from salsify.core.printing import call_text
from salsify.core.random import settled_seed
from salsify.design.design import Design
from salsify.nn.architecture import ACTIVATIONS
from salsify.nn.learner import NetworkLearner, Rows
from salsify.nn.loop import Run, train_in_step
from salsify.nn.losses import Objective
from salsify.nn.network import build
from salsify.nn.optimizers import takes_one_gradient, takes_one_vector
from salsify.nn.outputs import TorchOutputs
from salsify.nn.problem import OPTIMIZERS, Network, NetworkFit
from salsify.nn.runtime import choose_device, explained, seeded, threads_for
from salsify.nn.stack import stacked_learners
from salsify.nn.units import find_units

# Multiplications in a stack's step, above which the arithmetic is all that takes time.
MAX_STACKED_WORK = 20_000_000


def fit_network(design: Design, problem: Network) -> NetworkFit:
    return fit_networks(design, [problem])[0]


def fit_networks(design: Design, problems: Sequence[Network]) -> list[NetworkFit]:
    """Networks that differ only in their rates, optimisers, penalties and epochs train as one stack."""
    fits: dict[int, NetworkFit] = {}
    problems = [evolve(each, options=evolve(each.options, seed=settled_seed(each.options.seed))) for each in problems]
    shared = [_shared(problem) for problem in problems]
    while waiting := [place for place in range(len(problems)) if place not in fits]:
        alike = [place for place in waiting if shared[place] == shared[waiting[0]]]
        fits |= zip(alike, _fit_some(design, [problems[place] for place in alike]), strict=False)
    return [fits[place] for place in range(len(problems))]


def _shared(problem: Network) -> tuple[object, ...]:
    """What the networks of a stack have in common."""
    options, penalty, mixture = problem.options, problem.penalty, problem.mixture
    return (
        *(problem.hidden, problem.activations, problem.arch, problem.loss, problem.dropout, problem.validation),
        *(options.batch_size, options.seed, options.device, options.verbose, takes_one_gradient(options)),
        *(bool(penalty * mixture), bool(penalty * (1 - mixture))),
    )


def _fit_some(design: Design, problems: Sequence[Network]) -> list[NetworkFit]:
    """The fits of the first problem, and of as many after it as can join its stack."""
    first, options, n_rows, n_inputs = problems[0], problems[0].options, design.n_rows, design.n_columns
    n_weights = sum(a * b for a, b in itertools.pairwise([n_inputs, *first.hidden, first.n_outputs]))
    batch_size = min(options.batch_size or n_rows, n_rows)
    work = batch_size * n_weights
    seed, device = settled_seed(options.seed), choose_device(options.device)
    with seeded(seed, device), torch.inference_mode(False), torch.enable_grad():
        with threads_for(work):
            rows = _rows(design, first)
            net = build(first, rows.x)
            training, validation = _split(rows, first.validation, device)

        def objective_of(problem: Network) -> Objective:
            own = net if problem is first else copy.deepcopy(net)
            objective = Objective(own, problem, len(training.x), weighted=rows.weights is not None).to(device)
            if problem.has_own_loss:
                objective.units = find_units(objective, training)
            return objective

        # Reshaped rows can meet each weight any number of times, as in a convolution.
        known_work = math.inf if first.arch.input_transform else batch_size * sum(p.numel() for p in net.parameters())
        with (
            threads_for(known_work),
            explained("Training", "Check the loss, and the layers and transforms in nn_arch()."),
        ):
            objectives = [objective_of(first)]
            if objectives[0].can_stack and takes_one_gradient(options) and work <= MAX_STACKED_WORK:
                objectives += map(objective_of, problems[1 : MAX_STACKED_WORK // work])
                learners: Sequence[NetworkLearner] = stacked_learners(objectives, training, validation)
            else:
                learners = [NetworkLearner(objectives[0], training, validation, flatten=takes_one_vector(options))]
            runs = train_in_step(learners, [objective.problem.options for objective in objectives])
            return [_fit_of(objective, run, n_inputs, seed) for objective, run in zip(objectives, runs, strict=True)]


def _fit_of(objective: Objective, run: Run, n_inputs: int, seed: int) -> NetworkFit:
    net = objective.net.cpu().eval()
    for parameter in net.parameters():
        parameter.data, parameter.grad = parameter.data.clone(memory_format=torch.contiguous_format), None
    return NetworkFit(
        TorchOutputs.of(net, objective.problem, n_inputs, seed),
        run.history,
        run.epoch,
        sum(parameter.numel() for parameter in objective.parameters()),
        objective.name,
        is_bayesian=bool(net.bayesian_layers()),
        noise=objective.noise,
        native=net,
        units=objective.units,
    )


def _rows(design: Design, problem: Network) -> Rows:
    dtype = torch.get_default_dtype()
    target = torch.tensor(design.outcome, dtype=torch.long if problem.classifies else dtype)
    weights = None if design.weights is None else torch.tensor(design.weights / design.weights.mean(), dtype=dtype)
    x = torch.from_numpy(design.dense()).to(dtype, memory_format=torch.contiguous_format, copy=True)
    return Rows(x, target if problem.classifies else target[:, None], weights)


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
    return (
        f"net = torch.nn.Sequential({', '.join(layers)})\n"
        + call_text(optimizer, {"lr": options.learn_rate, **options.optimizer_args}, "net.parameters()")
        + f"  # {options.epochs} epochs, batches of {options.batch_size or 'all'} rows"
    )


def _name(thing: object) -> str:
    return str(getattr(thing, "__name__", thing))
