"""A fit by maximum likelihood: its coefficients' tables, robust errors, and likelihood-ratio tests."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import scipy.linalg
from attrs import evolve, field, frozen

from salsify.core.arguments import check_choice
from salsify.core.arrays import Floats, Ints, index_add
from salsify.core.errors import ArgumentError, ConvergenceWarning, warn
from salsify.data.frames import frame_of
from salsify.design.design import Design
from salsify.inference.coefficients import Coefficients, CovarianceMatrix
from salsify.inference.ratios import (
    NestedModel,
    chi_squared_tests,
    deletion_table,
    information_criteria,
    successive_ratios,
)
from salsify.inference.terms import (
    TYPE_3_FIX,
    ModelTerm,
    TermScope,
    model_terms,
    refuse_aliased,
    terms_to_drop,
    type_3_hypothesis,
)
from salsify.models.estimate import Estimate, Reprepare, Reread
from salsify.models.inputs.training import Prepared
from salsify.models.regression.comparison import check_same_rows
from salsify.models.regression.linear import coef_series
from salsify.models.regression.trouble import require_optimum
from salsify.optimization.point import Solution, Status


@frozen(eq=False, repr=False)
class LikelihoodEstimate(Estimate, ABC):
    """An aliased term has a coefficient of NaN. The covariances are of the others.

    Attributes:
        dependencies: For each aliased term, a direction in which the coefficients move without changing the fit.
        robust: A sandwich covariance, which tests and intervals then use.
    """

    # The model's function, for messages.
    function: ClassVar[str]

    names: tuple[str, ...]
    values: Floats
    covariance: Floats
    dependencies: Floats
    status: Status
    log_likelihood: float
    n_rows: int
    n_incomplete: int
    robust: Floats | None = field(default=None, kw_only=True)

    @abstractmethod
    def refit(self, prepared: Prepared, hypothesis: Floats) -> Solution:
        """The same model where these combinations of the formula's columns have coefficients of zero."""

    @abstractmethod
    def influence(self, prepared: Prepared) -> Floats:
        """About how much each row moves each coefficient that is not aliased, with a row for each coefficient."""

    @abstractmethod
    def likelihood_kind(self) -> str:
        """What two fits must share for their likelihoods to be compared."""

    @property
    def coefficients(self) -> Coefficients:
        covariance = CovarianceMatrix(self.covariance if self.robust is None else self.robust)
        return Coefficients(self.names, self.values, covariance, dependencies=self.dependencies)

    @property
    def whole(self) -> NestedModel:
        return NestedModel(self.log_likelihood, len(self.covariance))

    def criteria(self, n_observations: float) -> dict[str, float]:
        return information_criteria(*self.whole, n_observations)

    def ratio_table(self, ratios: dict[str, Floats]) -> dict[str, Floats]:
        """The columns of `anova()` as R names them for this model, from those of `successive_ratios`."""
        others = {name: ratios[name] for name in ("logLik", "df", "statistic", "p.value")}
        return {"df.residual": self.n_rows - ratios["rank"]} | others

    def coef(self, epoch: int | None) -> "pd.Series[float]":
        return coef_series(self.names, self.values, epoch)

    def vcov(self) -> pd.DataFrame:
        return self.coefficients.vcov()

    def tidy(
        self, conf_level: float | None, conf_method: str | None, exponentiate: bool, again: Reprepare
    ) -> pd.DataFrame:
        if conf_method == "profile":
            raise ArgumentError(f"{self.function}() has no profile intervals.", 'Use conf_method="wald", as R does.')
        return self.coefficients.tidy(conf_level, exponentiate)

    def cluster_correction(self, n_clusters: int) -> float:
        """What a clustered covariance is multiplied by. This is the sandwich package's."""
        return n_clusters / (n_clusters - 1)

    def with_robust_errors(self, type: str | None, clusters: Sequence[str], reread: Reread) -> Self:
        if type not in (None, "HC0") or len(clusters) > 1:
            raise ArgumentError('This model takes vcov="HC0", and one `cluster`.', "Use one of these, or both.")
        require_optimum(self.status, "A robust covariance")
        rows = reread()
        groups = rows.groups(clusters[0]) if clusters else None
        correction = 1 if groups is None else self.cluster_correction(int(groups.max()) + 1)
        return evolve(self, robust=sandwich(self.influence(rows.prepared), groups) * correction)

    def check_ratios(self, test: str | None, wanted: str) -> None:
        """Refuse a likelihood-ratio test that would not hold."""
        check_choice("test", "Chisq" if test is None else test, ("Chisq",))
        require_optimum(self.status, wanted)

    def reduced(self, prepared: Prepared, hypothesis: Floats, about: str) -> NestedModel:
        if not len(hypothesis):
            return self.whole
        solution = self.refit(prepared, hypothesis)
        if solution.status == "not converged":
            warn(f"The model {about} did not converge, so its likelihood may be too small.", ConvergenceWarning)
        return NestedModel(-solution.deviance / 2, len(solution.coef))

    def _without(self, prepared: Prepared, terms: Sequence[ModelTerm], about: str) -> NestedModel:
        columns = np.array([column for term in terms for column in term.columns], dtype=np.intp)
        return self.reduced(prepared, np.eye(prepared.design.n_columns)[columns], about)

    def anova(self, reread: Reread, others: Sequence[tuple[Estimate, Reread]], test: str | None) -> pd.DataFrame:
        self.check_ratios(test, "anova()")
        rows = reread()
        if not others:
            terms = model_terms(rows.prepared.encoder)
            labels = ["NULL", *(term.label for term in terms)]
            models = [self._without(rows.prepared, terms[n:], f"up to {label}") for n, label in enumerate(labels)]
            return frame_of({"term": labels} | self.ratio_table(successive_ratios(models)))
        fits, labels = [(self, rows.prepared)], [rows.training.label]
        for number, (other, again) in enumerate(others, 2):
            if not isinstance(other, type(self)) or other.likelihood_kind() != self.likelihood_kind():
                raise ArgumentError(
                    f"anova() compares models of one kind. Model 1 is {self.likelihood_kind()}, and model {number} is "
                    "not.",
                    "Fit each with the same specification, and no penalty.",
                )
            other.check_ratios(test, "anova()")
            check_same_rows(rows, own := again(), number)
            fits.append((other, own.prepared))
            labels.append(own.training.label)
        return frame_of({"term": labels} | self.ratio_table(successive_ratios(self.comparable(fits))))

    @classmethod
    def comparable(cls, fits: Sequence[tuple[Self, Prepared]]) -> list[NestedModel]:
        """The models that `anova(small, large)` compares."""
        return [estimate.whole for estimate, _ in fits]

    def drop1(self, reread: Reread, test: str | None, scope: TermScope = None) -> pd.DataFrame:
        self.check_ratios(test, "drop1()")
        prepared = reread().prepared
        terms = terms_to_drop(prepared.encoder, scope)
        models = [self._without(prepared, [term], f"without {term.label}") for term in terms]
        return deletion_table(self.whole, [term.label for term in terms], models)

    def term_tests(self, reread: Reread, type: int, test: str | None) -> pd.DataFrame:
        """car's likelihood-ratio tests."""
        self.check_ratios(test, "anova()")
        prepared, changes = reread().prepared, []
        terms = model_terms(prepared.encoder)
        if type == 3:
            refuse_aliased("A type 3 test", self.names, self.coefficients.kept, TYPE_3_FIX)
        for term in terms:
            about = f"without {term.label}"
            if type == 3:
                hypothesis = type_3_hypothesis(term, terms, prepared.encoder)
                larger, smaller = self.whole, self.reduced(prepared, hypothesis, about)
            else:
                outer = [other for other in terms if term.is_inside(other)]
                larger, smaller = (self._without(prepared, gone, about) for gone in (outer, [*outer, term]))
            changes.append((max(2 * (larger.log_likelihood - smaller.log_likelihood), 0), larger.rank - smaller.rank))
        ratios, df = np.array(changes, dtype=np.float64).reshape(-1, 2).T
        table = {"term": [term.label for term in terms], "statistic": ratios, "df": df}
        return frame_of(table | chi_squared_tests(ratios, df))


def sandwich(influence: Floats, clusters: Ints | None = None) -> Floats:
    """The sum of the outer products of each row's influence, or each cluster's."""
    sums = influence if clusters is None else index_add(influence, clusters, int(clusters.max()) + 1)
    return np.asarray(sums @ sums.T)


def constrained(design: Design, hypothesis: Floats) -> Design:
    """The design of the coefficients b for which `hypothesis @ b` is zero. Columns that it leaves free come first."""
    is_bound = np.asarray(hypothesis.any(axis=0))
    if is_bound.sum() == len(hypothesis):
        return design.columns(np.flatnonzero(~is_bound))
    axes, each = scipy.linalg.null_space(hypothesis[:, is_bound]), np.eye(len(is_bound))
    directions = np.vstack([each[~is_bound], np.dot(axes.T, each[is_bound])])
    vectors: dict[str, Any] = {"outcome": design.outcome, "weights": design.weights, "offset": design.offset}
    return Design(design.n_rows, ("",) * len(directions), design.dot(directions), intercept=design.intercept, **vectors)
