"""Choosing how strongly to regularise a network, by cross-validating a few strengths in one stack."""

import math
from collections.abc import Callable, Iterator
from itertools import chain, count, islice

import torch
from attrs import evolve
from torch import Tensor

from salsify.nn.defaults import USUAL_PENALTY, penalty_for, stopping_early
from salsify.nn.learner import Rows
from salsify.nn.loop import train_in_step
from salsify.nn.losses import Objective
from salsify.nn.members import Members, fold_numbers
from salsify.nn.network import Net
from salsify.nn.problem import Network

# From the strongest, which wins a tie. A penalty is one of these over the root of the number of rows.
PENALTY_STRENGTHS = (0.7, 0.25, 0.09, 0.03, 0.008)
# Pairs of the KL term's weight and a penalty's strength. At full weight, the KL term switches off most units.
BAYESIAN_STRENGTHS, USUAL_STRENGTH = ((0.1, 0.7), (0.1, 0.25), (0.1, 0.08), (0.05, 0.025), (0.008, 0.004)), 1
# It makes the prior as wide as one of 10, which leaves standardised coefficients as the data has them.
REGRESSION_KL_WEIGHT = 0.01
# Of five folds, as many are used as hold out this many rows.
N_FOLDS, ENOUGH_HELD_OUT = 5, 500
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


def regularised(
    problem: Network, net: Net, rows: Rows, objective_of: Callable[[Network], Objective], work: float
) -> Network:
    """The problem with a guard against overfitting, if its run is open-ended and the user has set none.

    `work` is the multiplications in a step, or infinity for a network that cannot be stacked.
    """
    unset, n_rows = problem.unset, len(rows.x)
    if "epochs" not in unset:
        return problem
    if problem.validation:
        problem = stopping_early(problem, n_rows)
    if layers := net.bayesian_layers():
        if problem.loss not in (None, "elbo"):
            return stopping_early(problem, n_rows) if problem.hidden else problem
        if any(layer.has_given_prior for layer in layers):
            return problem
        problem = evolve(problem, learns_prior=True)
        if not problem.hidden:
            return evolve(problem, kl_weight=REGRESSION_KL_WEIGHT)
        candidates = [
            evolve(_penalised(problem, strength, n_rows) if "penalty" in unset else problem, kl_weight=weight)
            for weight, strength in BAYESIAN_STRENGTHS
        ]
        usual = candidates[USUAL_STRENGTH]
    elif not problem.hidden or problem.penalty:
        return problem
    elif (
        "penalty" not in unset
        or problem.has_own_loss
        or "weight_decay" in problem.options.optimizer_args
        or not net.weights()
    ):
        return stopping_early(problem, n_rows)
    else:
        candidates = [_penalised(problem, strength, n_rows) for strength in PENALTY_STRENGTHS]
        usual = stopping_early(_penalised(problem, USUAL_PENALTY / 5, n_rows), n_rows)
    n_folds = min(N_FOLDS, math.ceil(ENOUGH_HELD_OUT * N_FOLDS / n_rows), int(MAX_WORK / work / len(candidates)))
    if not n_folds or n_rows < 2 * N_FOLDS:
        return usual
    return _best(candidates, rows, objective_of, n_folds)


def _penalised(problem: Network, strength: float, n_rows: int) -> Network:
    penalty = penalty_for(strength, n_rows)
    return evolve(problem, penalty=penalty, mixture=0.0, group_penalty=penalty / 4)


class _Trials(Members):
    """An epoch of theirs is a set number of steps, and only their last state is scored."""

    def batches(self, size: int | None) -> Iterator[Tensor]:
        epochs = (Members.batches(self, size) for _ in count())
        return islice(chain.from_iterable(epochs), ROUND_STEPS)

    def measure(self) -> dict[str, float]:
        return {"loss": 0.0}


def _best(candidates: list[Network], rows: Rows, objective_of: Callable[[Network], Objective], n_folds: int) -> Network:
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
    return candidates[best]
