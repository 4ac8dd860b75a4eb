"""What penalised and unpenalised regressions share: predicting from coefficients."""

from abc import ABC

import numpy as np
from attrs import frozen

from salsify.core.arrays import Floats
from salsify.design.design import Design
from salsify.glm.families import class_probabilities, family_of
from salsify.glm.problem import Glm
from salsify.models.estimate import Estimate
from salsify.models.outcomes.base import Outcome
from salsify.models.outcomes.classes import class_columns
from salsify.optimization.point import Status


@frozen(eq=False, repr=False)
class LinearEstimate(Estimate, ABC):
    """`coefficients` has a row for each linear predictor, on the scale of the original columns."""

    problem: Glm
    outcome: Outcome
    terms: tuple[str, ...]
    coefficients: Floats
    status: Status

    @property
    def classes(self) -> list[str]:
        """The class of each row of coefficients."""
        return self.outcome.labels[-len(self.coefficients) :]

    def labels(self) -> list[str]:
        if len(self.coefficients) == 1:
            return list(self.terms)
        return [f"{level}:{term}" for level in self.classes for term in self.terms]

    def linear_predictor(self, design: Design) -> Floats:
        eta: Floats = design.dot(np.nan_to_num(self.coefficients))
        return eta if design.offset is None else eta + design.offset

    def point_prediction(self, eta: Floats, type: str) -> dict[str, Floats]:
        if type == "raw":
            return dict(
                zip([f".pred_link_{c}" for c in self.classes] if len(eta) > 1 else [".pred_link"], eta, strict=True)
            )
        if type == "prob":
            against_first = eta[1:] - eta[0] if len(eta) == len(self.outcome.levels) else eta
            return class_columns(self.outcome, class_probabilities(against_first, self.problem.link))
        return {".pred": family_of(self.problem).mean(eta)[0]}
