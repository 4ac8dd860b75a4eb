"""Choosing how strongly to regularise a network, by cross-validating a few strengths in one stack."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, count, islice
from typing import NamedTuple

import torch
from attrs import evolve
from torch import Tensor

from salsify.nn.blending import HeldOut, blend_shares
from salsify.nn.defaults import ADAMS
from salsify.nn.distilling import as_student, lesson_of
from salsify.nn.guards import candidate_guards, is_unguarded, lightly_guarded
from salsify.nn.learner import Rows
from salsify.nn.loop import train_in_step
from salsify.nn.losses import Objective
from salsify.nn.members import N_FOLDS, Members, fold_numbers
from salsify.nn.network import Net
from salsify.nn.problem import Network

# Past so many rows a blend gains little, and the search's short run learns less than a full one.
MOST_BLENDED_ROWS = 2500
# If the two weakest penalties have this share of a blend, the rows hold more than the search's short run has learnt.
UNDERFIT_SHARE = 0.7
# Without a blend, as many of the folds are used as hold out this many rows.
ENOUGH_HELD_OUT = 500
# The rate falls from one round to the next.
ROUNDS, ROUND_STEPS = 10, 80
# Multiplications in a step of the search, beyond which it would take over ten seconds or so.
MAX_WORK = 100_000_000
DRAWS = 8
# The log-likelihood that each step to a weaker penalty must gain. On a few dozen rows, squared errors can favour one
# by chance, and it then predicts far worse.
WEAKER_COST = 1.5


class SearchInterrupted(KeyboardInterrupt):
    """Ctrl-C, with the best network that the search had trained by then."""

    def __init__(self, best: Objective) -> None:
        super().__init__()
        self.best = best


class Guard(NamedTuple):
    """The problem with its regularisation chosen, and any `lesson` to train on, from `n_blended` networks."""

    problem: Network
    lesson: Rows | None = None
    n_blended: int = 0


def regularised(
    problem: Network, net: Net, rows: Rows, objective_of: Callable[[Network], Objective], work: float
) -> Guard:
    """A guard against overfitting, for an open-ended run for which the user has set none.

    `work` is the multiplications in a step, or infinity for a network that cannot be stacked.
    """
    usual, candidates = candidate_guards(problem, net, len(rows.x))
    n_folds = min(N_FOLDS, int(MAX_WORK / work / len(candidates))) if candidates else 0
    if not n_folds or len(rows.x) < 2 * N_FOLDS:
        return Guard(usual)
    if n_folds > 1 and _can_blend(usual, len(rows.x)):
        return _blended(_tried(candidates, rows, partial(_drawn_afresh, objective_of), n_folds), rows)
    n_folds = min(n_folds, math.ceil(ENOUGH_HELD_OUT * N_FOLDS / len(rows.x)))
    tried = _tried(candidates, rows, objective_of, n_folds)
    return Guard(candidates[tried.best])


def _can_blend(problem: Network, n_rows: int) -> bool:
    """With a rate or an optimiser of the user's, the search's short run could end before it has learnt anything."""
    options, is_chosen = problem.options, {"learn_rate", "batch_size", "rate_schedule"}.issubset(problem.unset)
    is_usual = is_chosen and options.optimizer in ADAMS and not options.optimizer_args
    return problem.learns_prior and is_unguarded(problem) and is_usual and n_rows <= MOST_BLENDED_ROWS


def _drawn_afresh(objective_of: Callable[[Network], Objective], problem: Network) -> Objective:
    """Networks that start apart make different errors, which a blend cancels."""
    objective = objective_of(problem)
    for layer in objective.net.bayesian_layers():
        layer.reset_parameters()
    return objective


class _Trials(Members):
    """An epoch of theirs is a set number of steps, and only their last state is scored."""

    def batches(self, size: int | None) -> Iterator[Tensor]:
        epochs = (Members.batches(self, size) for _ in count())
        return islice(chain.from_iterable(epochs), ROUND_STEPS)

    def measure(self) -> dict[str, float]:
        return {"loss": 0.0}


class _Tried(NamedTuple):
    """`outputs` is candidates by folds by scored rows by outputs, and `best` the number of the best candidate."""

    candidates: list[Network]
    trials: _Trials
    outputs: Tensor
    best: int


def _tried(candidates: list[Network], rows: Rows, objective_of: Callable[[Network], Objective], n_folds: int) -> _Tried:
    folds = fold_numbers(rows, N_FOLDS)
    held_out = torch.stack([folds == fold for fold in range(n_folds)], dim=1).repeat(1, len(candidates))
    objectives = [objective_of(each) for each in candidates for _ in range(n_folds)]
    trials = _Trials(objectives, rows, held_out)
    first = candidates[0]
    options = evolve(first.options, epochs=ROUNDS, rate_schedule="cosine", window=None, stop_iter=None, verbose=False)
    (run,) = train_in_step([trials], [options])
    outputs = trials.outputs(DRAWS if first.learns_prior else 1)
    if first.learns_prior and not first.classifies:
        # The likelihood would also score each trial's noise level, which is found again after training.
        losses = (outputs - trials.scored.target).square()[..., 0]
    else:
        losses = trials.stack.losses(outputs, trials.scored)
    totals = (losses * trials.held_weights).view(len(candidates), -1).sum(dim=1)
    if first.standardises_outcome:
        log_likelihoods = -trials.held_weights[:n_folds].sum() / 2 * totals.log()
        totals = WEAKER_COST * torch.arange(len(candidates), device=totals.device) - log_likelihoods
    best = int(totals.nan_to_num(math.inf).argmin())
    if run.stopped == "interrupted":
        raise SearchInterrupted(objectives[best * n_folds])
    return _Tried(candidates, trials, outputs.unflatten(0, (len(candidates), n_folds)), best)


def _blended(tried: _Tried, rows: Rows) -> Guard:
    candidates, trials, outputs, best = tried
    first, held = candidates[0], trials.held_weights[: outputs.shape[1]]
    shares = blend_shares(HeldOut.of(outputs, held, trials.scored), classifies=first.classifies)
    if shares[-2:].sum() > UNDERFIT_SHARE:
        return Guard(candidates[best])
    variance = 0.0
    if not first.classifies:
        errors = (torch.tensordot(held.new_tensor(shares), outputs, 1) - trials.scored.target)[..., 0]
        variance = float((errors.square() * held).sum() / held.sum())
    student = as_student(lightly_guarded(first, len(rows.x)))
    return Guard(student, lesson_of(trials, shares, variance, rows), len(trials.held_weights))
