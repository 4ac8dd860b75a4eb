"""What Cox and parametric fits share beyond any fit by maximum likelihood."""

from abc import ABC, abstractmethod

import pandas as pd
from attrs import frozen

from salsify.core.arrays import Floats
from salsify.core.errors import DataError
from salsify.design.design import Design
from salsify.models.estimate import Reread
from salsify.models.inputs.training import Prepared
from salsify.models.likelihood.estimate import LikelihoodEstimate, constrained
from salsify.models.survival.strata import timed_design
from salsify.optimization.point import Solution


@frozen(eq=False, repr=False)
class SurvivalRegression(LikelihoodEstimate, ABC):
    """`null_log_likelihood` is that of the model with no predictors."""

    null_log_likelihood: float

    @abstractmethod
    def solve(self, design: Design) -> Solution:
        """The same model on other columns."""

    @property
    def likelihood_ratio(self) -> float:
        return 2 * (self.log_likelihood - self.null_log_likelihood)

    def refit(self, prepared: Prepared, hypothesis: Floats) -> Solution:
        return self.solve(constrained(timed_design(prepared), hypothesis))

    def cluster_correction(self, n_clusters: int) -> float:
        """R's survival makes none."""
        return 1

    def check_ratios(self, test: str | None, wanted: str) -> None:
        LikelihoodEstimate.check_ratios(self, test, wanted)
        if self.robust is not None:
            raise DataError(
                f"{wanted} compares likelihoods, which does not hold for case weights that are not whole numbers.",
                "Use anova(type=2), whose Wald tests take the robust covariance.",
            )

    def term_tests(self, reread: Reread, type: int, test: str | None) -> pd.DataFrame | None:  # type: ignore[override]
        """As in car, a fit with a robust covariance gets Wald's tests."""
        return LikelihoodEstimate.term_tests(self, reread, type, test) if self.robust is None else None
