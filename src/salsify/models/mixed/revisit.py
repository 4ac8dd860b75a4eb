"""A mixed model with its training rows again, for residuals, refits and profiles."""

import math
from functools import cached_property
from typing import Any, Self

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import ConvergenceWarning, warn
from salsify.glm.influence import Influence
from salsify.glm.likelihood import Likelihood
from salsify.mixed.leverage import leverage
from salsify.mixed.optimizer import Minimum
from salsify.mixed.precision import Precision
from salsify.mixed.profile import MixedProfile
from salsify.mixed.search import maximize_mixed
from salsify.mixed.structure import RandomDesign
from salsify.models.inputs.training import Prepared
from salsify.models.mixed.layout import MixedRows
from salsify.models.mixed.parts import MixedParts, MixedStatistics
from salsify.models.mixed.statistics import given_predictor, statistics_of
from salsify.models.regression.diagnostics import influence_columns
from salsify.models.regression.trouble import changed_rows_error

# The rows are taken to have changed if they give a deviance that is off by more than this share.
CHANGED = 1e-5


@frozen(eq=False)
class MixedRevisit:
    """`fixed` is each row's linear predictor without its random effects, and `eta` with them."""

    fit: MixedParts
    prepared: Prepared
    fixed: Floats
    eta: Floats

    @classmethod
    def of(cls, fit: MixedParts, prepared: Prepared) -> Self:
        """A fit shares its frame's memory, so the rows are checked against the deviance that they gave."""
        design, statistics = prepared.design, fit.statistics
        if design.names == fit.terms and design.n_rows == statistics.n_rows:
            eta = fixed = fit.linear_predictor(design)[0]
            for term in fit.random:
                rows = prepared.specials[term.place]
                eta = eta + term.predict(rows.design, term.grouping.encode(rows.values)[0])
            again = cls(fit, prepared, fixed, eta)
            deviance = again.likelihood.at(np.zeros((1, 0)), information=False).deviance
            if abs(deviance - statistics.deviance) <= CHANGED * deviance + again.likelihood.rounding(deviance):
                return again
        raise changed_rows_error()

    @cached_property
    def likelihood(self) -> Likelihood:
        return given_predictor(self.prepared.design, self.fit.problem, self.eta)

    @cached_property
    def influence(self) -> Influence:
        return Influence(self.likelihood, np.zeros((1, 0)))

    @cached_property
    def leverage(self) -> Floats:
        design, weights = self.rows.basis.design, self.influence.working_weights
        if not self.fit.problem.is_least_squares:
            weights = weights / self.fit.statistics.sigma**2
        roots = self.minimum(self.rows, reml=self.fit.reml).point.parameters.roots
        return leverage(Precision.of(RandomDesign.of(design.terms), roots, weights), design.fixed, weights)

    def diagnostics(self) -> dict[str, Floats]:
        """broom.mixed's columns. `.fitted` and `.fixed` are on the scale of the link."""
        dispersion, rank = self.fit.statistics.sigma**2, int(self.fit.fixed_effects.kept.sum())
        outcome, residuals = self.likelihood.outcome, self.influence.deviance_residuals
        return {
            ".fitted": self.eta,
            ".resid": outcome - self.eta if self.fit.problem.is_least_squares else residuals,
            **influence_columns(self.influence, self.leverage, dispersion, rank),
            ".fixed": self.fixed,
        }

    @cached_property
    def rows(self) -> MixedRows:
        return MixedRows.of(self.prepared, self.fit.problem)

    def minimum(self, rows: MixedRows, *, reml: bool) -> Minimum[Any]:
        problem = evolve(self.fit.mixed_problem, glm=evolve(self.fit.problem, theta=math.inf), reml=reml)
        found = maximize_mixed(rows.basis.design, problem)
        if found.status == "not converged":
            warn("A refit of the mixed model did not converge, so this result is not exact.", ConvergenceWarning)
        return found

    def by_likelihood(self, columns: Ints | None = None) -> MixedStatistics:
        """The statistics of the fit by maximum likelihood, perhaps with only some fixed columns."""
        if columns is None and not self.fit.reml:
            return self.fit.statistics
        rows = self.rows
        if columns is not None:
            rows = MixedRows.of(evolve(self.prepared, design=self.prepared.design.columns(columns)), self.fit.problem)
        return statistics_of(self.fit.problem, rows, self.minimum(rows, reml=False))

    @cached_property
    def _profile(self) -> MixedProfile:
        return MixedProfile.of(self.minimum(self.rows, reml=False), self.rows.basis)

    def profile(self, level: float, effect: str) -> Floats:
        """The bounds of the fixed effects or of the random parameters, on the deviance of maximum likelihood."""
        if effect == "fixed":
            bounds = np.full((len(self.fit.terms), 2), np.nan)
            for place, column in enumerate(self.rows.basis.fixed.kept):
                bounds[column] = self._profile.of_fixed_effect(place, level)
            return bounds.T
        found = [ends for place in range(len(self.fit.random)) for ends in self._profile.of_term(place, level)]
        return np.transpose([*found, self._profile.of_sigma(level)] if self.fit.has_residual_term else found)
