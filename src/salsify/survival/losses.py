"""The partial likelihood as the loss of the path solver, and of a network."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError
from salsify.design.design import Design
from salsify.glm.loss import RowLoss
from salsify.survival.partial import Hazards, PartialLikelihood
from salsify.survival.risk_sets import RiskSets, Times

if TYPE_CHECKING:
    from torch import Tensor


@frozen(eq=False)
class BreslowCurvature:
    """The Hessian in the linear predictor, as if each step's risk set were whole. That is close under either ties."""

    hazards: Hazards

    @cached_property
    def _risks(self) -> Floats:
        return self.hazards.risk * self.hazards.partial.sets.weights

    @cached_property
    def _per_risk(self) -> Floats:
        """One over each slot's sum of risks."""
        sets = self.hazards.partial.sets
        return np.divide(1, sets.at_risk(self._risks), out=np.zeros(sets.n_slots), where=~sets.is_opening)

    @cached_property
    def diagonal(self) -> Floats:
        sets = self.hazards.partial.sets
        return (self._risks * sets.while_at_risk(sets.n_event * self._per_risk))[None]

    def times(self, moves: Floats) -> Floats:
        sets, products = self.hazards.partial.sets, moves * self.diagonal
        steps = sets.n_event * self._per_risk**2
        for move, product in zip(
            moves.reshape(-1, moves.shape[-1]), products.reshape(-1, moves.shape[-1]), strict=True
        ):
            product -= self._risks * sets.while_at_risk(steps * sets.at_risk(self._risks * move))
        return products


@frozen(eq=False)
class CoxLoss:
    """Half the deviance, as glmnet defines it."""

    n_predictors: ClassVar[int] = 1

    partial: PartialLikelihood

    def at(self, eta: Floats) -> RowLoss:
        with np.errstate(all="ignore"):
            hazards = self.partial.at(eta[0])
            value = self.partial.saturated - hazards.log_likelihood
            residual = hazards.martingale * self.partial.sets.weights
        return RowLoss(value if np.isfinite(value) else np.inf, residual[None], partial(BreslowCurvature, hazards))


def path_problem(design: Design, ties: str) -> tuple[Design, CoxLoss]:
    """The columns and the loss that the path solver takes, for a design whose outcome is `Times`."""
    return evolve(design, outcome=None), CoxLoss(PartialLikelihood.of_design(design, ties))


def network_targets(times: Times, weights: Floats | None) -> Floats:
    """A row of targets for each row of the data. Times become ranks, which single precision holds exactly."""
    (_, stops, starts), n_rows = times.ranked(), len(times.stop)
    weights = np.ones(n_rows) if weights is None else weights / weights.mean()
    strata = np.zeros(n_rows) if times.strata is None else times.strata
    return np.column_stack([stops, times.event, np.full(n_rows, -1) if starts is None else starts, strata, weights])


def partial_likelihood(output: "Tensor", target: "Tensor", model: Any) -> "Tensor":
    """Minus Efron's partial log-likelihood of a batch, per row. The risk sets are those within the batch."""
    if model.bayesian_layers():
        raise ArgumentError("A Bayesian layer is not supported for censored regression.", "Use ordinary layers.")
    stops, events, starts, strata, weights = target.reshape(len(target), -1).cpu().numpy().T.astype(np.float64)
    times = Times(stops, events == 1, starts if starts[0] >= 0 else None, strata.astype(np.intp))
    score, sets = output.flatten(), RiskSets.of(times, weights)
    with np.errstate(all="ignore"):
        hazards = PartialLikelihood.of(sets, "efron").at(score.detach().cpu().numpy().astype(np.float64))
        slopes = score.new_tensor(hazards.martingale * weights)
    # The second term is zero, and gives autograd the gradient that was worked out above.
    return -(hazards.log_likelihood + slopes @ (score - score.detach())) / len(score)
