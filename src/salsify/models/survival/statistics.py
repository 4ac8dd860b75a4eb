"""The statistics of a Cox fit that only `glance()` and `summary()` show."""

import math
from functools import cached_property
from typing import Self

import numpy as np
from attrs import frozen

from salsify.core.arrays import Floats
from salsify.models.inputs.training import Prepared
from salsify.models.survival.revisit import CoxRevisit, linear_score
from salsify.survival.concordance import concordance_influence
from salsify.survival.cox import CoxPoint
from salsify.survival.proportionality import quadratic_form


@frozen
class CoxStatistics:
    """Only a fit with sampling weights has the robust score test."""

    score_test: float
    robust_score_test: float
    concordance: float
    concordance_error: float

    @property
    def computed(self) -> Self:
        return self


@frozen(eq=False)
class PendingCoxStatistics:
    """They cost as much as the fit, so they are worked out on first use, or when the fit is saved."""

    prepared: Prepared
    ties: str
    coefficients: Floats

    @cached_property
    def computed(self) -> CoxStatistics:
        point = CoxRevisit.of(self.prepared, self.ties, self.coefficients).point
        null = CoxPoint.at(point.design, point.hazards.partial, np.zeros(point.design.n_columns))
        score, robust_test = null.score(), math.nan
        if null.sets.has_sampling_weights:
            shares = null.score_residuals() * null.sets.weights
            robust_test = quadratic_form(score, shares @ shares.T)
        concordance, influence = concordance_influence(null.sets, linear_score(self.prepared.design, self.coefficients))
        score_test = quadratic_form(score, null.information())
        return CoxStatistics(score_test, robust_test, concordance, float(np.linalg.norm(influence)))

    def without_rows(self) -> CoxStatistics:
        return self.computed
