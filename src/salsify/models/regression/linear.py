"""What penalised and unpenalised regressions share: predicting from coefficients."""

import math
from abc import ABC
from collections.abc import Sequence

import numpy as np
import pandas as pd
from attrs import frozen

from salsify.core.arrays import Floats, Mask
from salsify.core.errors import ArgumentError, counted, listing, warn
from salsify.design.design import Design
from salsify.glm.families import class_probabilities, family_of
from salsify.glm.inference import mean_interval
from salsify.glm.problem import Glm
from salsify.inference.coefficients import ESTIMABLE
from salsify.models.estimate import Estimate
from salsify.models.outcomes.base import Outcome
from salsify.models.outcomes.classes import class_columns
from salsify.optimization.point import Status

# What rounding may leave of a dependency in a row whose terms are all zero.
NEAR_ZERO = 1e-9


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

    def coef(self, epoch: int | None) -> "pd.Series[float]":
        return coef_series(self.labels(), self.coefficients, epoch)

    def linear_predictor(self, design: Design) -> Floats:
        return design.linear_predictor(self.coefficients)

    def point_prediction(self, eta: Floats, type: str) -> dict[str, Floats]:
        if type == "raw":
            return dict(
                zip([f".pred_link_{c}" for c in self.classes] if len(eta) > 1 else [".pred_link"], eta, strict=True)
            )
        if type == "prob":
            against_first = eta[1:] - eta[0] if len(eta) == len(self.outcome.levels) else eta
            return class_columns(self.outcome, class_probabilities(against_first, self.problem.link))
        return {".pred": family_of(self.problem).mean(eta)[0]}

    def interval_prediction(self, eta: Floats, margin: Floats) -> dict[str, Floats]:
        """The interval `eta ± margin`, as one of the mean or of each class's probability."""
        if not self.outcome.levels:
            return dict(zip((".pred_lower", ".pred_upper"), mean_interval(self.problem, eta, margin), strict=True))
        return class_intervals(self.outcome, self.problem.link, eta, margin)

    def check_estimable(self, design: Design, incomplete: Mask | None, dependencies: Floats) -> None:
        check_estimable(design, incomplete, self.coefficients[0], dependencies)


def coef_series(names: Sequence[str], values: Floats, epoch: int | None = None) -> "pd.Series[float]":
    """What `coef()` gives. A model that has no epochs passes on the user's `epoch`, which is then refused."""
    if epoch is not None:
        raise ArgumentError("coef(epoch=) needs a fit that ran in epochs, and this model has none.", "Leave it out.")
    return pd.Series(values.flatten(), index=pd.Index(names, name="term"), name="estimate")


def class_intervals(outcome: Outcome, link: str, eta: Floats, margin: Floats) -> dict[str, Floats]:
    """The interval `eta ± margin`, as one of each of two classes' probabilities."""
    low, high = (class_probabilities(end, link) for end in (eta - margin, eta + margin))
    first, second = outcome.labels
    return {
        f".pred_lower_{first}": high[0],
        f".pred_upper_{first}": low[0],
        f".pred_lower_{second}": low[1],
        f".pred_upper_{second}": high[1],
    }


def check_estimable(design: Design, incomplete: Mask | None, coef: Floats, dependencies: Floats) -> None:
    """Warn of rows whose prediction depends on which of some aliased terms was dropped."""
    if not len(dependencies):
        return
    # One arbitrary blend of the dependencies is zero only where all of them are.
    blend = np.sqrt(np.arange(2, len(dependencies) + 2) + math.pi) @ dependencies
    doubtful = np.zeros(design.n_rows, dtype=bool)
    for rows, block in design.blocks():
        doubtful[rows] = np.abs(block.dot(blend[None])[0]) > ESTIMABLE * block.magnitude(blend) + NEAR_ZERO
    if count := int((doubtful if incomplete is None else doubtful & ~incomplete).sum()):
        aliased = [design.names[column] for column in np.flatnonzero(np.isnan(coef))]
        warn(
            f"The training data does not determine the prediction of {counted(count, 'row')}, which depends on "
            f"the aliased {listing(aliased, quote=False, last='or')}. As in R, aliased terms count as zero."
        )
