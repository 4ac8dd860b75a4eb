"""A regression with its training rows read again, for the results that its coefficients alone cannot give."""

from functools import cached_property
from typing import Self

import numpy as np
from attrs import frozen

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import DataError
from salsify.design.design import Design
from salsify.formula.assembly import column_names
from salsify.glm.basis import Basis
from salsify.glm.families import family_of
from salsify.glm.influence import Influence
from salsify.glm.likelihood import Likelihood
from salsify.glm.problem import Glm
from salsify.glm.profile import Profile
from salsify.models.inputs.training import Prepared
from salsify.models.regression.linear import LinearEstimate
from salsify.models.regression.statistics import Statistics
from salsify.optimization.factorization import factorize
from salsify.partitions.quantiles import quantiles_by_row


@frozen(eq=False)
class Revisit:
    """`coefficients` are those of the original columns, and `coef` those of the working basis."""

    problem: Glm
    coefficients: Floats
    statistics: Statistics
    prepared: Prepared

    @classmethod
    def of(cls, estimate: LinearEstimate, statistics: Statistics, prepared: Prepared) -> Self:
        """A fit shares its frame's memory, so the rows are checked against the deviance that they gave."""
        design = prepared.design
        if design.names == estimate.terms and design.n_rows == statistics.n_rows:
            likelihood = Likelihood(design, family_of(estimate.problem))
            deviance = likelihood.at(np.nan_to_num(estimate.coefficients), information=False).deviance
            size = statistics.deviance + 1e-3 * np.nan_to_num(statistics.null_deviance, posinf=0)
            # At the edge of a family's range, rounding alone can take a mean outside it.
            is_outside = estimate.status == "at the edge" and not np.isfinite(deviance)
            if is_outside or abs(deviance - statistics.deviance) <= 1e-6 * size + likelihood.rounding(
                statistics.deviance
            ):
                return cls(estimate.problem, estimate.coefficients, statistics, prepared)
        raise DataError("The training data has been changed in place since the fit.", "Fit the model again.")

    @cached_property
    def basis(self) -> Basis:
        return Basis.of(self.prepared.design, self.problem)

    @cached_property
    def likelihood(self) -> Likelihood:
        return Likelihood(self.basis.design, family_of(self.problem))

    @cached_property
    def coef(self) -> Floats:
        kept = self.coefficients[:, self.basis.kept]
        return self.basis.to_working(kept) if kept.size else kept

    @cached_property
    def influence(self) -> Influence:
        return Influence(self.likelihood, self.coef)

    def residual_quartiles(self) -> Floats:
        """Those of a linear model's weighted residuals, with the least and the greatest."""
        coef = np.nan_to_num(self.coefficients)

        def residuals(design: Design) -> Floats:
            plain = design.outcome - design.dot(coef)[0] - (0 if design.offset is None else design.offset)
            return np.asarray(plain if design.weights is None else plain * np.sqrt(design.weights))

        return quantiles_by_row(self.prepared.design, residuals, np.linspace(0, 1, 5))

    def term_columns(self) -> dict[tuple[int, ...], Ints]:
        """Each of the formula's terms, in order, with its columns."""
        encoder = self.prepared.encoder
        ends = np.cumsum([encoder.terms.intercept, *(len(column_names(term)) for term in encoder.parts)], dtype=np.intp)
        return {term: np.arange(ends[place], ends[place + 1]) for place, term in enumerate(encoder.terms.terms)}

    def profile(self, level: float, std_errors: Floats, wanted: Ints) -> Floats:
        """The low and high bounds of every coefficient, which are missing for those that are not `wanted`."""
        kept, statistics = self.basis.kept, self.statistics
        is_normal = not (self.problem.has_dispersion or self.problem.distribution.has_theta)
        df = np.inf if is_normal else statistics.df_residual
        best, bounds = self.likelihood.at(self.coef), np.full((len(std_errors), 2), np.nan)
        if not len(kept) or (factor := factorize(best.information)) is None:
            return bounds.T
        for column, direction in zip(kept, self.basis.to_original(np.eye(len(kept))).T, strict=True):
            if column in wanted and std_errors[column] > 0:
                profile = Profile(self.likelihood, best, factor, direction, statistics.dispersion)
                bounds[column] = profile.interval(std_errors[column], level, df)
        return bounds.T
