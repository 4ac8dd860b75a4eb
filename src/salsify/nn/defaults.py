"""The settings that the user left out, as far as they follow from the number of rows."""

import math
from typing import Any

import numpy as np
from attrs import evolve

from salsify.nn.problem import BaggedNetwork, Network, TrainingOptions

# What can be chosen. The others have one default for all data.
CHOSEN = (
    *("epochs", "batch_size", "learn_rate", "rate_schedule"),
    *("penalty", "validation", "stop_iter", "dropout"),
)
# These move a weight by about the rate at each step, whatever the gradient's size.
ADAMS = ("adam", "adamw", "adamax", "nadam", "radam")
# How far a fixed run should be able to move a weight, on the standardised scale, and the highest rate that is safe.
REACH, HIGHEST_RATE = 3.0, 0.03
# The rate for layers of up to `NARROW` units. A wider layer adds up more steps, so its rate is lower.
RATE, NARROW = 0.02, 32
OTHER_RATES = {"lbfgs": 1.0, "adadelta": 1.0, "adagrad": 0.1}
CAUTIOUS_RATE = 0.01
# Steps between checks of the loss, and the most that a run takes, unless that is under `FEWEST_EPOCHS`.
WINDOW_STEPS, MOST_STEPS, FEWEST_EPOCHS = 100, 6000, 30
# The length of a run whose end must be known at its start.
PLANNED_STEPS = 1500
# Steps with no better loss on held-out rows, after which none is expected.
PATIENCE_STEPS, LEAST_PATIENCE = 200, 5
HELD_OUT, FEWEST_TO_HOLD_OUT = 0.2, 10
# The penalty for a network that has no search for one, times the root of the number of rows.
USUAL_PENALTY = 0.1


def with_defaults(problem: Network, n_rows: int) -> Network:
    """A run of given `epochs` has only its rate chosen. Any other runs until it has converged."""
    options, unset = problem.options, problem.unset
    if "epochs" not in unset:
        if "learn_rate" not in unset or options.optimizer not in ADAMS:
            return problem
        steps = options.epochs * steps_per_epoch(options, n_rows)
        rate = _rounded(np.clip(REACH / steps, options.learn_rate, HIGHEST_RATE))
        return evolve(problem, options=evolve(options, learn_rate=rate))
    if "batch_size" in unset:
        options = evolve(options, batch_size=n_rows if options.optimizer in ("lbfgs", "rprop") else _batch_size(n_rows))
    if isinstance(problem, BaggedNetwork):
        return _bag_defaults(evolve(problem, options=options), n_rows)
    if "learn_rate" in unset:
        options = evolve(options, learn_rate=_rate(problem))
    if options.rate_schedule == "cosine":
        return evolve(problem, options=planned(options, n_rows))
    # A step of L-BFGS is up to twenty iterations.
    steps = steps_per_epoch(options, n_rows) * (20 if options.optimizer == "lbfgs" else 1)
    options = evolve(
        options,
        epochs=max(math.ceil(MOST_STEPS / steps), FEWEST_EPOCHS),
        window=math.ceil(WINDOW_STEPS / steps),
        cools="rate_schedule" in unset and options.optimizer not in ("lbfgs", "rprop"),
    )
    return evolve(problem, options=options)


def _bag_defaults(problem: BaggedNetwork, n_rows: int) -> BaggedNetwork:
    options = planned(problem.options, n_rows)
    options = evolve(options, stop_iter=options.stop_iter or patience(options, n_rows))
    return evolve(problem, options=options)


def chosen_settings(problem: Network) -> dict[str, float | str]:
    """What the printout says was chosen."""
    options, unset = problem.options, problem.unset
    if isinstance(problem, BaggedNetwork):
        # Each kind of member has its own.
        unset = tuple(name for name in unset if name not in ("learn_rate", "penalty"))
    if "epochs" not in unset:
        return {"learn_rate": options.learn_rate} if "learn_rate" in unset else {}
    settings: dict[str, Any] = {
        "batch_size": options.batch_size,
        "learn_rate": options.learn_rate,
        "penalty": problem.penalty,
        "validation": problem.validation,
        "stop_iter": options.stop_iter,
    }
    chosen = {name: value for name, value in settings.items() if value and name in unset}
    if options.cools:
        chosen["final rate"] = 0
    if problem.learns_prior and problem.hidden:
        chosen["KL weight"] = problem.kl_weight
    return chosen


def planned(options: TrainingOptions, n_rows: int) -> TrainingOptions:
    epochs = max(math.ceil(PLANNED_STEPS / steps_per_epoch(options, n_rows)), FEWEST_EPOCHS)
    return evolve(options, epochs=epochs, window=None, cools=False)


def stopping_early(problem: Network, n_rows: int) -> Network:
    """Hold some rows out, and stop when their loss no longer falls, as far as the user has not said otherwise."""
    if "validation" in problem.unset and n_rows >= FEWEST_TO_HOLD_OUT:
        problem = evolve(problem, validation=HELD_OUT)
    if not problem.validation or "stop_iter" not in problem.unset:
        return problem
    return evolve(problem, options=evolve(problem.options, stop_iter=patience(problem.options, n_rows)))


def patience(options: TrainingOptions, n_rows: int) -> int:
    return max(math.ceil(PATIENCE_STEPS / steps_per_epoch(options, n_rows)), LEAST_PATIENCE)


def penalty_for(strength: float, n_rows: int) -> float:
    """The noise in a mean loss's gradient, which a penalty should match, falls as the root of the number of rows."""
    return _rounded(strength / math.sqrt(n_rows))


def steps_per_epoch(options: TrainingOptions, n_rows: int) -> int:
    return math.ceil(n_rows / (options.batch_size or n_rows))


def _batch_size(n_rows: int) -> int:
    """Equal batches of 128 to 512 rows at most. A smaller one takes nearly as long."""
    return math.ceil(n_rows / math.ceil(n_rows / min(max(4 * math.sqrt(n_rows), 128), 512)))


def _rate(problem: Network) -> float:
    optimizer = problem.options.optimizer
    if optimizer not in ADAMS:
        return OTHER_RATES.get(str(optimizer), CAUTIOUS_RATE)
    return _rounded(RATE * math.sqrt(NARROW / max((NARROW, *problem.hidden))))


def _rounded(value: float) -> float:
    """To the two digits that the printout shows."""
    return float(f"{value:.2g}")
