"""Networks on torch."""

import math
from collections.abc import Sequence

import numpy as np
from attrs import evolve

from salsify.core.printing import call_text
from salsify.core.random import settled_seed
from salsify.design.design import Design
from salsify.engines.torch.training import MAX_STACKED_WORK, Setup, set_up
from salsify.nn.architecture import ACTIVATIONS
from salsify.nn.distilling import Student
from salsify.nn.guards import with_bending
from salsify.nn.learner import NetworkLearner
from salsify.nn.loop import TrainingRun, train_in_step
from salsify.nn.losses import Objective
from salsify.nn.optimizers import takes_one_gradient, takes_one_vector
from salsify.nn.problem import OPTIMIZERS, Network, NetworkFit
from salsify.nn.search import SearchInterrupted, regularised
from salsify.nn.stack import stacked_learners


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


def _shared(problem: Network) -> tuple[object, ...]:
    """What the networks of a stack have in common."""
    options, penalty, mixture = problem.options, problem.penalty, problem.mixture
    return (
        *(problem.hidden, problem.activations, problem.arch, problem.loss, problem.dropout, problem.validation),
        *(options.batch_size, options.seed, options.device, options.verbose, takes_one_gradient(options)),
        *(bool(penalty * mixture), bool(penalty * (1 - mixture)), bool(problem.group_penalty), problem.learns_prior),
        problem.ramped,
    )


def _search(design: Design, problem: Network) -> Network | NetworkFit:
    """The problem with its regularisation chosen, or its fit if it learns from the search's networks."""
    with set_up(design, problem, with_bending) as setup:
        problem = setup.problem
        work = setup.work if setup.can_stack(setup.objective(problem)) else math.inf
        try:
            guard = regularised(problem, setup.net, setup.training, setup.objective, work)
        except SearchInterrupted as interruption:
            return _as_it_stands(interruption.best, setup)
        if guard.lesson is None:
            return guard.problem
        objective = setup.objective(guard.problem, setup.net)
        student = Student(objective, guard.lesson, setup.training)
        fit = setup.fit_of(objective, *train_in_step([student], [guard.problem.options]))
        # Its own light penalties are not what guards it.
        settings = {name: value for name, value in fit.settings.items() if name not in ("penalty", "KL weight")}
        teachers = f"{guard.n_blended} cross-validated networks, on {len(guard.lesson.x):,} made-up rows"
        return evolve(fit, settings=settings | {"taught by": teachers})


def _as_it_stands(objective: Objective, setup: Setup) -> NetworkFit:
    """The fit of one of the search's networks, after Ctrl-C."""
    scores = NetworkLearner(objective, setup.training, setup.validation, flatten=False).measure()
    history = {name: np.array([value]) for name, value in {"epoch": 0, **scores}.items() if name != "fit"}
    return setup.fit_of(objective, TrainingRun(history, 0, "interrupted", is_falling=False))


def _fit_some(design: Design, problems: Sequence[Network]) -> list[NetworkFit]:
    """The fits of the first problem, and of as many after it as can join its stack."""
    with set_up(design, problems[0]) as setup:
        objectives, rows = [setup.objective(problems[0], setup.net)], (setup.training, setup.validation)
        if setup.can_stack(objectives[0]):
            objectives += map(setup.objective, problems[1 : MAX_STACKED_WORK // setup.work])
            learners: Sequence[NetworkLearner] = stacked_learners(objectives, *rows)
        else:
            learners = [NetworkLearner(objectives[0], *rows, flatten=takes_one_vector(problems[0].options))]
        runs = train_in_step(learners, [objective.problem.options for objective in objectives])
        return [setup.fit_of(objective, run) for objective, run in zip(objectives, runs, strict=True)]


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


def _name(thing: object) -> str:
    return str(getattr(thing, "__name__", thing))
