"""The guards against overfitting that a network may get, where the user has set none."""

from attrs import evolve
from torch import Tensor

from salsify.nn.bayes import BayesLinear
from salsify.nn.defaults import USUAL_PENALTY, penalty_for, stopping_early
from salsify.nn.network import Net
from salsify.nn.problem import Network
from salsify.nn.ramps import with_ramps

# From the strongest, which wins a tie. A penalty is one of these over the root of the number of rows.
PENALTY_STRENGTHS = (0.7, 0.25, 0.09, 0.03, 0.008)
# The KL term's weight, a penalty's strength, and the multiple of that penalty for bending the predictors. At full
# weight, the KL term switches off most units.
BAYESIAN_STRENGTHS = ((0.1, 0.6, 0.04), (0.1, 0.14, 0.04), (0.1, 0.14, 4), (0.05, 0.025, 0.08), (0.008, 0.004, 1.2))
USUAL_STRENGTH = 1
# Those of a network that learns from a blend, which needs little. Its KL weight falls with the rows, as a penalty does.
STUDENT_STRENGTHS = (0.1, 0.0005, 0.04)
# It makes the prior as wide as one of 10, which leaves standardised coefficients as the data has them.
REGRESSION_KL_WEIGHT = 0.01
# Past so many numeric predictors, bends double the time and gain nothing.
MOST_BENT = 40
# A bend has a ramp for so many rows, within these limits.
ROWS_PER_RAMP, FEWEST_RAMPS, MOST_RAMPS = 20, 12, 24


def with_bending(problem: Network, x: Tensor) -> Network:
    """A Bayesian network that is left to its defaults also learns the scale on which to read each predictor."""
    arch = problem.arch
    is_plain = arch.layer is BayesLinear and set(arch.given()) <= {"layer", "out_layer"}
    if not is_plain or not is_unguarded(problem):
        return problem
    bent = with_ramps(problem, x, min(max(len(x) // ROWS_PER_RAMP, FEWEST_RAMPS), MOST_RAMPS))
    return bent if len(bent.ramped) <= MOST_BENT else problem


def is_unguarded(problem: Network) -> bool:
    """Whether it has hidden layers and the usual loss, and the user has said nothing of how to regularise them."""
    options = problem.options
    has_own = problem.dropout or problem.validation or options.stop_iter or "weight_decay" in options.optimizer_args
    return bool(problem.hidden and problem.loss in (None, "elbo") and "penalty" in problem.unset and not has_own)


def candidate_guards(problem: Network, net: Net, n_rows: int) -> tuple[Network, list[Network]]:
    """What to train if there is no search, and what a search would compare."""
    if problem.validation:
        problem = stopping_early(problem, n_rows)
    if layers := net.bayesian_layers():
        if problem.loss not in (None, "elbo"):
            return stopping_early(problem, n_rows) if problem.hidden else problem, []
        if any(layer.has_given_prior for layer in layers):
            return problem, []
        problem = evolve(problem, learns_prior=True)
        if not problem.hidden:
            return evolve(problem, kl_weight=REGRESSION_KL_WEIGHT), []
        candidates = [_bayesian(problem, strengths, n_rows) for strengths in BAYESIAN_STRENGTHS]
        return candidates[USUAL_STRENGTH], candidates
    if not problem.hidden or problem.penalty:
        return problem, []
    if (
        "penalty" not in problem.unset
        or problem.has_own_loss
        or "weight_decay" in problem.options.optimizer_args
        or not net.weights()
    ):
        return stopping_early(problem, n_rows), []
    usual = stopping_early(_penalised(problem, USUAL_PENALTY / 5, n_rows), n_rows)
    return usual, [_penalised(problem, strength, n_rows) for strength in PENALTY_STRENGTHS]


def _penalised(problem: Network, strength: float, n_rows: int) -> Network:
    penalty = penalty_for(strength, n_rows)
    return evolve(problem, penalty=penalty, mixture=0.0, group_penalty=penalty / 4)


def _bayesian(problem: Network, strengths: tuple[float, float, float], n_rows: int) -> Network:
    kl_weight, strength, multiple = strengths
    if "penalty" in problem.unset:
        problem = _penalised(problem, strength, n_rows)
    return evolve(problem, kl_weight=kl_weight, input_penalty=multiple * problem.penalty)


def lightly_guarded(problem: Network, n_rows: int) -> Network:
    """For a Bayesian network that learns from a blend."""
    kl_strength, strength, multiple = STUDENT_STRENGTHS
    return _bayesian(problem, (penalty_for(kl_strength, n_rows), strength, multiple), n_rows)
