"""Predicted survival beside the observed times, and the names of its columns."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from salsify.core.arguments import refuse
from salsify.core.arrays import Floats, Ints, Mask
from salsify.core.errors import ColumnError
from salsify.data.columns import require_numbers
from salsify.data.frames import Frame, as_pandas, require_column
from salsify.data.weights import read_weights
from salsify.formula.evaluator import Evaluator
from salsify.formula.memory import Memory
from salsify.formula.nodes import Call
from salsify.formula.parser import parse_formula
from salsify.formula.scope import Scope
from salsify.formula.values import as_numbers
from salsify.scoring.groups import Groups
from salsify.scoring.observations import Observations
from salsify.survival.functions import times_of
from salsify.survival.risk_sets import Times

SURVIVAL, CENSORING_WEIGHT = ".pred_survival_", ".weight_censored_"
TIME, LINEAR_PREDICTOR = ".pred_time", ".pred_linear_pred"


@frozen(eq=False)
class SurvivalObservations(Observations):
    """`truth` has the columns of `Surv()`, and `estimate` is the predicted time.

    `probabilities` and `censoring_weights` have a row for each `eval_time`. A weight is missing for a row whose state
    at that time is unknown.
    """

    eval_time: Floats = field(factory=lambda: np.empty(0), kw_only=True)
    censoring_weights: Floats | None = field(default=None, kw_only=True)

    @property
    def times(self) -> Times:
        return times_of(np.asarray(self.truth, dtype=np.float64))

    @property
    def case_weights(self) -> Floats:
        return np.ones(self.truth.shape[1]) if self.weights is None else self.weights

    def rows(self, index: Ints | Mask | None) -> Self:
        if index is None or self.censoring_weights is None:
            return Observations.rows(self, index)
        return evolve(Observations.rows(self, index), censoring_weights=self.censoring_weights[:, index])

    def at_each_time(self, *, by_survival: bool = False) -> Iterator[tuple[Mask, Floats, Floats]]:
        """Whether each row has had its event, its probability of survival, and its weight, which is zero if unknown.

        `by_survival` sorts the rows from the lowest curve up. Curves that never cross are then in order at every time.
        """
        assert self.probabilities is not None
        assert self.censoring_weights is not None
        order = np.argsort(self.probabilities.sum(axis=0)) if by_survival else slice(None)
        times, case_weights = self.times[order], self.case_weights[order]
        for time, survival, weights in zip(self.eval_time, self.probabilities, self.censoring_weights, strict=True):
            has_left, known = times.stop <= time, np.fmax(weights[order], 0)
            known *= times.event | ~has_left
            yield has_left, survival[order], known if self.weights is None else known * case_weights


def read_survival(
    data: Frame, truth: str, estimate: str | None, case_weights: str | None, caller: str, *, curves: bool
) -> tuple[Groups, SurvivalObservations]:
    """A frame's outcome, with the predicted times that `estimate` names and, for `curves`, the columns of `augment`."""
    groups = Groups.of(data, ())
    if groups.keys is None:
        groups = Groups(as_pandas(data))
    frame = groups.data
    observations = SurvivalObservations(
        _read_truth(frame, truth),
        None if estimate is None else _numbers(frame, estimate, caller),
        weights=read_weights(frame, case_weights, caller=caller),
    )
    if not curves:
        return groups, observations
    labels = [name.removeprefix(SURVIVAL) for name in map(str, frame.columns) if name.startswith(SURVIVAL)]
    eval_time = np.asarray(pd.to_numeric(labels, errors="coerce"), dtype=np.float64)
    if not labels or np.isnan(eval_time).any() or any(CENSORING_WEIGHT + label not in frame for label in labels):
        raise ColumnError(
            f"{caller}() needs the columns {SURVIVAL}<time> and {CENSORING_WEIGHT}<time>, for each time.",
            "augment(new_data, eval_time=[...]) adds them where the data has the outcome, Surv(time, status).",
        )
    survival, weights = (
        np.array([_numbers(frame, prefix + label, caller) for label in labels])
        for prefix in (SURVIVAL, CENSORING_WEIGHT)
    )
    return groups, evolve(observations, probabilities=survival, eval_time=eval_time, censoring_weights=weights)


def _numbers(frame: pd.DataFrame, name: str, caller: str) -> Floats:
    return require_numbers(require_column(frame, name, caller=caller), role=f"For {caller}(), the column")


def _read_truth(frame: pd.DataFrame, truth: Any) -> Floats:
    is_call = isinstance(truth, str) and "Surv(" in truth
    node = parse_formula(f"~ {truth}").right if is_call else None
    if not (isinstance(node, Call) and node.function == "Surv"):
        raise refuse("truth", truth, 'the outcome as it is in the formula, such as "Surv(time, status)"')
    scope = Scope().with_callers([node], frame.columns)
    return as_numbers(Evaluator(frame, Memory(), scope).variable(node))
