"""What follows from a fit: its covariance, its degrees of freedom and its dispersion."""

import math
from functools import cached_property
from typing import Self

import numpy as np
import scipy.linalg
from attrs import frozen

from salsify.additive.penalized import Deviance, Inverse
from salsify.additive.solver import AdditiveFit
from salsify.core.arrays import Floats
from salsify.core.errors import DataError
from salsify.glm.distributions import Univariate
from salsify.glm.links import LINKS

# Fletcher's correction divides by one plus a mean, which is kept above this.
LEAST_SKEW = -0.9
# A prior of this precision on each log smoothing parameter bounds the variance of one that is all but infinite.
PRIOR_PRECISION = 0.1


@frozen(eq=False)
class Posterior:
    """All is in the working columns. `information` is `X' W X` under Fisher's weights, and `inverse` adds the penalty.

    The Bayesian covariance of the coefficients is the dispersion times that inverse.
    """

    fit: AdditiveFit
    source: Deviance
    information: Floats
    inverse: Inverse

    @classmethod
    def of(cls, fit: AdditiveFit) -> Self:
        last, source = fit.trial.fit.fit, fit.trial.fit.source
        if not isinstance(source, Deviance):
            source = Deviance(fit.columns.design, fit.criterion.problem.glm)
        if source.glm.is_plain:
            return cls(fit, source, last.information, last.inverse)
        information = source.expected_information(last.coef)
        if (inverse := Inverse.of(information + np.diag(last.penalty))) is None:
            raise DataError("The fit's information is singular.", "Use the family's default link, or fewer terms.")
        return cls(fit, source, information, inverse)

    @property
    def coef(self) -> Floats:
        return self.fit.trial.fit.fit.coef

    @cached_property
    def penalty(self) -> Floats:
        return np.asarray(self.fit.trial.fit.penalties.sum(axis=0))

    @cached_property
    def edf(self) -> Floats:
        """Each column's effective degrees of freedom: the diagonal of `F = I - H⁻¹ S`."""
        return 1 - self.penalty * self.inverse.matrix.diagonal()

    @cached_property
    def reference_df(self) -> Floats:
        """The diagonal of `2 F - F²`, which allows for the bias of smoothing. Tests use it."""
        return 1 - self.penalty * (self.inverse.matrix**2 @ self.penalty)

    @property
    def df_residual(self) -> float:
        return self.source.design.n_rows - float(self.edf.sum())

    @cached_property
    def eta(self) -> Floats:
        return np.asarray(self.source.expected.linear_predictor(self.coef[None])[0])

    @cached_property
    def dispersion(self) -> float:
        """Pearson's estimate with Fletcher's (2012) correction, `X² / df / (1 + mean(V' (y - μ) / V))`."""
        glm, design = self.source.glm, self.source.design
        if not glm.has_dispersion:
            return 1.0
        assert isinstance(glm.distribution, Univariate)
        mean = LINKS[glm.link].inverse(self.eta)
        (variance, slope), errors = glm.distribution.variance(mean), glm.distribution.deviation(design.outcome, mean)
        pearson = float(np.sum(errors**2 / variance * (1 if design.weights is None else design.weights)))
        skew = max(float(np.mean(slope * errors / variance)), LEAST_SKEW)
        return pearson / self.df_residual / (1 + skew) if self.df_residual > 0 else math.nan

    def corrected_df(self, natural: Floats) -> float:
        """The degrees of freedom that allow for estimating the smoothness (Wood, Pya and Säfken 2016).

        They are `tr(V X' W X) / φ`, where `V` adds to the covariance the variance that the uncertain parameters give
        to the coefficients and to the covariance's triangular root. They never exceed the reference degrees of freedom.
        """
        trial = self.fit.trial
        count, slopes, penalties = len(trial.fit.penalties), trial.fit.slopes, trial.fit.penalties
        if not count or not self.dispersion > 0:
            return float(self.edf.sum())
        curvatures, axes = np.linalg.eigh(np.asarray(trial.information))
        axes, curvatures = axes[:count], np.maximum(curvatures, 0)
        variances = np.divide(1, curvatures, out=np.zeros_like(curvatures), where=curvatures > 0)
        of_coef = np.sum((axes * variances) @ axes.T * (slopes @ self.information @ slopes.T)) / self.dispersion
        # The root U is upper triangular in mgcv's basis, and moves by U times the upper half of U' S_j U.
        root = self.inverse.root.dense
        root = scipy.linalg.rq(natural @ self.fit.columns.to_original(root).T)[1] @ root
        gram, of_root = root @ self.information @ root.T, 0.0
        for penalty in (axes / np.sqrt(curvatures + PRIOR_PRECISION)).T @ penalties:
            change = (root * penalty) @ root.T
            half = np.triu(change) - np.diag(change.diagonal() / 2)
            of_root += np.sum((gram @ half) * half)
        return float(min(self.edf.sum() + of_coef + of_root, self.reference_df.sum()))
