"""A regression with its training rows read again, for the results that its coefficients alone cannot give."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from attrs import evolve, frozen
from scipy.linalg import null_space, orth

from salsify.core.arrays import Floats, Ints
from salsify.core.threads import threads_if_large
from salsify.design.design import Design
from salsify.glm.basis import Basis
from salsify.glm.families import family_of
from salsify.glm.influence import Influence
from salsify.glm.likelihood import Likelihood
from salsify.glm.newton import solve
from salsify.glm.problem import Glm
from salsify.glm.profile import MAX_STEPS, Profile, profile_intervals
from salsify.glm.restricted import deviances_under, deviances_with_columns
from salsify.glm.structured import likelihood_of
from salsify.models.inputs.training import Prepared
from salsify.models.regression.linear import LinearEstimate
from salsify.models.regression.statistics import Statistics
from salsify.models.regression.trouble import changed_rows_error
from salsify.optimization.factorization import factorize
from salsify.optimization.point import Status
from salsify.partitions.quantiles import quantiles_by_row

# On the original columns the deviance comes out again to within these shares of itself and of the null deviance.
SAME_DEVIANCE, SAME_NULL_DEVIANCE = 1e-6, 1e-9
# Fits that are solved together share each sweep. More than this gain nothing, nor should they hold more numbers.
MOST_TOGETHER, MOST_NUMBERS = 128, 2**25
# A model with fewer columns is fitted until its scaled deviance is this near the least.
CLOSE_ENOUGH = 1e-10


class Reduced(NamedTuple):
    """A model with some of the columns."""

    rank: int
    deviance: float
    status: Status = "converged"


@frozen(eq=False)
class Revisit:
    """`coefficients` are those of the original columns, and `coef` those of the working basis."""

    problem: Glm
    coefficients: Floats
    statistics: Statistics
    prepared: Prepared
    status: Status

    @classmethod
    def of(cls, estimate: LinearEstimate, statistics: Statistics, prepared: Prepared) -> Self:
        """A fit shares its frame's memory, so the rows are checked against the deviance that they gave."""
        design = prepared.design
        if design.names == estimate.terms and design.n_rows == statistics.n_rows:
            likelihood = Likelihood(design, family_of(estimate.problem))
            deviance = likelihood.at(np.nan_to_num(estimate.coefficients), information=False).deviance
            allowed = SAME_DEVIANCE * statistics.deviance + likelihood.rounding(statistics.deviance)
            allowed += SAME_NULL_DEVIANCE * np.nan_to_num(statistics.null_deviance, posinf=0)
            # At the edge of a family's range, rounding alone can take a mean outside it.
            is_outside = estimate.status == "at the edge" and not np.isfinite(deviance)
            if is_outside or abs(deviance - statistics.deviance) <= allowed:
                return cls(estimate.problem, estimate.coefficients, statistics, prepared, estimate.status)
        raise changed_rows_error()

    @cached_property
    def basis(self) -> Basis:
        return Basis.of(self.prepared.design, self.problem)

    @cached_property
    def likelihood(self) -> Likelihood:
        return likelihood_of(self.basis.design, self.problem)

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

    def profile(self, level: float, std_errors: Floats, wanted: Ints) -> Floats:
        """The low and high bounds of every coefficient, which are missing for those that are not `wanted`."""
        kept, statistics = self.basis.kept, self.statistics
        is_normal = not (self.problem.has_dispersion or self.problem.distribution.has_theta)
        df = np.inf if is_normal else statistics.df_residual
        best, bounds = self.likelihood.at(self.coef), np.full((len(std_errors), 2), np.nan)
        if not len(kept) or (factor := factorize(best.information)) is None:
            return bounds.T
        chosen = np.flatnonzero(np.isin(kept, wanted) & (std_errors[kept] > 0))
        with self._solving():
            for batch in _batches(chosen, 4 * MAX_STEPS * len(kept)):
                directions = self.basis.change.combinations(1.0 * (batch[:, None] == np.arange(len(kept))))
                profiles = [Profile(self.likelihood, best, factor, each, statistics.dispersion) for each in directions]
                bounds[kept[batch]] = profile_intervals(profiles, std_errors[kept[batch]], level, df)
        return bounds.T

    def refit(self, column_sets: Sequence[Ints]) -> list[Reduced]:
        """The model with each sorted set of columns, on the same rows. A negative binomial keeps its theta, as in R."""
        kept, statistics = self.basis.kept, self.statistics
        within = [np.flatnonzero(np.isin(kept, columns)) for columns in column_sets]
        deviances = np.array([statistics.deviance if len(own) == len(kept) else np.nan for own in within])
        near = np.flatnonzero(np.array([*map(self._is_restriction, column_sets)], dtype=bool) & np.isnan(deviances))
        with self._solving():
            for batch in _batches(near, len(kept) ** 2):
                deviances[batch] = self._from_optimum(deviances_with_columns, [within[place] for place in batch])
            return [
                self._fit_afresh(columns) if np.isnan(deviance) else Reduced(len(own) * len(self.coef), deviance)
                for columns, own, deviance in zip(column_sets, within, deviances, strict=True)
            ]

    def refit_under(self, constraints: Sequence[Floats]) -> list[Reduced]:
        """The model under `C b = 0` in every linear predictor, for each `C`. No column may be aliased."""
        working = [orth(self.basis.change.combinations(rows).T).T for rows in constraints]
        deviances, n_columns = np.full(len(working), np.nan), len(self.basis.kept)
        near = np.flatnonzero([self._has_one_optimum and 0 < len(rows) < n_columns for rows in working])
        with self._solving():
            for batch in _batches(near, max(map(np.size, working), default=0)):
                deviances[batch] = self._from_optimum(deviances_under, [working[place] for place in batch])
            return [
                self._fit_within(null_space(rows)) if np.isnan(deviance) else Reduced(n_columns - len(rows), deviance)
                for rows, deviance in zip(working, deviances, strict=True)
            ]

    @contextmanager
    def _solving(self) -> Iterator[None]:
        with threads_if_large(self.statistics.n_rows * self.statistics.rank), np.errstate(all="ignore"):
            yield

    @property
    def _has_one_optimum(self) -> bool:
        """Whether smaller models can start from this one's optimum, which must be of one linear predictor."""
        return self.status == "converged" and len(self.coef) == 1

    def _from_optimum(self, find: Callable[..., Floats], restrictions: Sequence[Floats | Ints]) -> Floats:
        unit = self.statistics.dispersion if self.problem.has_dispersion else self.likelihood.unit
        return find(self.likelihood, self.coef[0], self.influence.information, restrictions, CLOSE_ENOUGH * unit)

    def _is_restriction(self, columns: Ints) -> bool:
        """Whether the model with these columns is the whole one with some working coefficients held at zero."""
        basis, design = self.basis, self.prepared.design
        if not self._has_one_optimum or not np.isin(columns, basis.kept).any():
            return False
        # A working column depends only on those before it, and so does whether a column is aliased.
        is_leading = columns[-1] == len(columns) - 1
        is_centred_alike = columns[0] == 0 or not design.intercept
        is_plain_subset = basis.rank.rotation is None and np.isin(columns, basis.kept).all()
        return bool(is_leading or (is_centred_alike and is_plain_subset))

    def _fit_afresh(self, columns: Ints) -> Reduced:
        design = self.prepared.design.columns(columns)
        return self._fit(Basis.of(design, self.problem).design if len(columns) else design)

    def _fit_within(self, span: Floats) -> Reduced:
        """The model whose working coefficients are combinations of the columns of `span`."""
        design = self.basis.design
        rotation, names = span if design.rotation is None else design.rotation @ span, design.names[: span.shape[1]]
        return self._fit(evolve(design, names=names, layout=design.places, rotation=rotation, intercept=False))

    def _fit(self, design: Design) -> Reduced:
        likelihood = likelihood_of(design, self.problem)
        if not likelihood.design.n_columns:
            return Reduced(0, likelihood.at(np.zeros(likelihood.shape), information=False).deviance)
        solution = solve(likelihood)
        return Reduced(solution.coef.size, solution.deviance, solution.status)


def _batches(items: Ints, numbers_each: int) -> Iterator[Ints]:
    size = min(max(MOST_NUMBERS // max(numbers_each, 1), 1), MOST_TOGETHER)
    return (items[start : start + size] for start in range(0, len(items), size))
