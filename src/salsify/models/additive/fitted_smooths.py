"""The plain data of a fitted additive model, and the columns that it predicts from."""

import math
from abc import ABC
from collections.abc import Sequence

import numpy as np
from attrs import frozen

from salsify.additive.working import side_by_side
from salsify.core.arrays import Floats, Ints, Mask
from salsify.design.design import Design
from salsify.formula.encoder import SpecialRows
from salsify.formula.model_frame import any_of
from salsify.glm.families import family_of
from salsify.glm.influence import Influence, row_variances
from salsify.glm.likelihood import Likelihood
from salsify.inference.coefficients import Coefficients
from salsify.models.additive.statistics import AdditiveStatistics, FittedSmooth
from salsify.models.additive.terms import SmoothTerm
from salsify.models.inputs.training import Prepared
from salsify.models.regression.linear import LinearEstimate
from salsify.models.regression.trouble import changed_rows_error
from salsify.optimization.factorization import Root

# Rows that are read again must give the fit's deviance to within this share of the null deviance.
SAME_DEVIANCE = 1e-6


@frozen(eq=False, repr=False)
class FittedSmooths(LinearEstimate, ABC):
    """The columns are the plain terms' and then each smooth's. An aliased one has a coefficient of NaN.

    Attributes:
        covariance: The Bayesian covariance of the coefficients that are not aliased, mgcv's `Vp`.
        dependencies: For each aliased column, a combination of the columns that was zero in every training row.
        smooth_terms: One for each of the encoder's special terms.
    """

    covariance: Root
    dependencies: Floats
    smooth_terms: tuple[SmoothTerm, ...]
    smooths: tuple[FittedSmooth, ...]
    statistics: AdditiveStatistics

    @property
    def n_plain(self) -> int:
        return self.smooths[0].start if self.smooths else len(self.terms)

    @property
    def test_df(self) -> float:
        """The denominator's degrees of freedom, which are infinite where the dispersion is known."""
        return self.statistics.df_residual if self.problem.has_dispersion else math.inf

    @property
    def inference(self) -> Coefficients:
        return Coefficients(self.terms, self.coefficients[0], self.covariance, self.test_df, self.dependencies)

    def whole_design(
        self, plain: Design, incomplete: Mask | None, specials: Sequence[SpecialRows | None]
    ) -> tuple[Design, Mask | None]:
        """The columns of some rows, and which are incomplete. A term that is None has no columns."""
        encoded = [term.encode(rows.values) for term, rows in zip(self.smooth_terms, specials, strict=True) if rows]
        masks = [mask for mask in (incomplete, *(mask for _, mask in encoded)) if mask is not None and mask.any()]
        return side_by_side([plain, *(design for design, _ in encoded)]), any_of(masks)

    def variances(self, design: Design, columns: Ints | None = None) -> Floats:
        """That of each row's product with the coefficients, where the design has these `columns`, or all."""
        columns = np.arange(len(self.terms)) if columns is None else columns
        is_kept = ~np.isnan(self.coefficients[0])
        places = (np.cumsum(is_kept) - 1)[columns[is_kept[columns]]]
        root = Root(self.covariance.dense[:, places], self.covariance.own[places])
        if not len(root.dense):
            return np.full(design.n_rows, np.nan)
        return row_variances(design.columns(np.flatnonzero(is_kept[columns])), root)

    def training_rows(self, prepared: Prepared) -> Influence:
        """A fit shares its frame's memory, so the rows are checked against the deviance that they gave."""
        design, statistics = self.whole_design(prepared.design, None, prepared.specials)[0], self.statistics
        if design.n_columns == len(self.terms) and design.n_rows == statistics.n_rows:
            likelihood, coef = Likelihood(design, family_of(self.problem)), np.nan_to_num(self.coefficients)
            gap = abs(likelihood.at(coef, information=False).deviance - statistics.deviance)
            if (
                not gap > SAME_DEVIANCE * (statistics.deviance + statistics.null_deviance)
                or self.status == "at the edge"
            ):
                return Influence(likelihood, coef)
        raise changed_rows_error()
