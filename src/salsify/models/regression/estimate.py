"""A fitted regression: its predictions and its tables, written once for every engine."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.core.arguments import check_choice, check_count, check_number
from salsify.core.arrays import Floats, Ints, Mask
from salsify.core.errors import ArgumentError, DataError
from salsify.data.frames import frame_of
from salsify.design.design import Design
from salsify.effects.model import LinearModel
from salsify.formula.encoder import Encoder
from salsify.glm.covariance import InverseInformation
from salsify.glm.influence import row_variances
from salsify.glm.problem import Descent
from salsify.glm.sparse_sandwich import SparseSandwich
from salsify.inference.coefficients import Covariance, CovarianceMatrix
from salsify.inference.forest import forest_plot, terms_to_draw
from salsify.inference.terms import TermScope
from salsify.inference.wald import critical_value, exponentiated, wald_columns
from salsify.models.estimate import Estimate, Reprepare, Reread
from salsify.models.inputs.new_rows import NewRows
from salsify.models.inputs.training import Prepared
from salsify.models.plots import plot_history
from salsify.models.prediction import Prediction, Request
from salsify.models.regression import plots, summary
from salsify.models.regression.anova import choose_test, deletions, partial_tests, sequential
from salsify.models.regression.comparison import compare
from salsify.models.regression.diagnostics import diagnose
from salsify.models.regression.effects import regression_model, regression_residuals
from salsify.models.regression.linear import LinearEstimate, coef_series
from salsify.models.regression.revisit import Revisit
from salsify.models.regression.robust import robust_covariance
from salsify.models.regression.statistics import Statistics
from salsify.models.regression.trouble import require_optimum, robust_profile_error, rows_if_kept
from salsify.optimization.factorization import Root, require_square

if TYPE_CHECKING:
    from plotnine import ggplot


@frozen(eq=False, repr=False)
class GlmEstimate(LinearEstimate):
    """An aliased term has a coefficient of NaN.

    Attributes:
        covariance: That of the coefficients that are not aliased, or what it is worked out from on first use.
        dependencies: For each aliased term, a combination of the columns that was zero in every training row.
        sandwich: A robust covariance to report instead.
    """

    verbs = ("tidy", "glance", "coef", "vcov", "summary", "anova", "drop1", "residuals", "diagnostics", "autoplot")

    covariance: Root | InverseInformation
    dependencies: Floats
    statistics: Statistics
    descent: Descent | None = None
    sandwich: Floats | SparseSandwich | None = None

    @property
    def prediction_types(self) -> tuple[str, ...]:
        if self.problem.is_multinomial:
            return ("raw",)
        return ("conf_int", "pred_int", "raw") if self._is_linear else ("conf_int", "raw")

    @property
    def _is_linear(self) -> bool:
        return self.problem.is_least_squares

    @property
    def _estimable(self) -> Mask:
        return ~np.isnan(self.coefficients)

    @property
    def dispersion(self) -> float:
        return self.statistics.dispersion

    @property
    def _root(self) -> Root:
        return self.covariance if isinstance(self.covariance, Root) else self.covariance.root

    @property
    def reported_covariance(self) -> Covariance:
        """The covariance behind `tidy`: the robust one, if that was asked for."""
        return CovarianceMatrix(self.sandwich) if isinstance(self.sandwich, np.ndarray) else self.sandwich or self._root

    def std_errors(self) -> Floats:
        errors = np.full(self.coefficients.shape, np.nan)
        if self.sandwich is None:
            errors[self._estimable] = self._root.std_errors()
        else:
            variances = self.sandwich.diagonal()
            errors[self._estimable] = np.sqrt(np.where(variances >= 0, variances, np.nan))
        return errors

    def predict(self, rows: NewRows, request: Request) -> Prediction:
        self.check_estimable(rows.design, rows.incomplete, self.dependencies)
        eta = self.linear_predictor(rows.design)
        if not request.type.endswith("_int"):
            return Prediction(self.point_prediction(eta, request.type))
        of_link = self.link_variance(rows.design)
        variance = of_link + (self.dispersion if request.type == "pred_int" else 0)
        # parsnip takes the t distribution for every family.
        margin = critical_value(request.level, self.statistics.df_residual) * np.sqrt(variance)
        errors = {".std_error": np.sqrt(of_link)} if request.std_error else {}
        return Prediction(self.interval_prediction(eta, margin) | errors)

    def link_variance(self, design: Design) -> Floats:
        """The variance of each row's linear predictor."""
        return row_variances(design.columns(np.flatnonzero(self._estimable[0])), self._root)

    def coef(self, epoch: int | None) -> "pd.Series[float]":
        coefficients = self.coefficients.copy()
        if epoch is not None:
            path = self._descent("coef(epoch=)").path
            check_count("epoch", epoch, 0)
            check_number("epoch", epoch, 0, len(path) - 1)
            coefficients[self._estimable] = path[epoch].ravel()
        return coef_series(self.labels(), coefficients)

    def history(self) -> pd.DataFrame:
        return pd.DataFrame(self._descent("history()").history)

    def _descent(self, wanted: str) -> Descent:
        if self.descent is None:
            raise ArgumentError(
                f"{wanted} needs a fit that ran in epochs, and this one did not.",
                'Fit it with set_engine("torch", optimizer="sgd"), or another optimizer.',
            )
        return self.descent

    def vcov(self) -> pd.DataFrame:
        estimable = self._estimable.ravel()
        require_square(len(estimable))
        known = (
            self._root.covariance() if self.sandwich is None else self.reported_covariance.of(np.eye(estimable.sum()))
        )
        covariance = np.full((len(estimable), len(estimable)), np.nan)
        covariance[np.ix_(estimable, estimable)] = known
        return pd.DataFrame(covariance, index=self.labels(), columns=self.labels())

    def glance(self) -> pd.DataFrame:
        statistics = self.statistics
        if self.problem.is_multinomial:
            row = statistics.of_multinomial()
        else:
            row = statistics.of_linear() if self._is_linear else statistics.of_glm(self.problem)
        return frame_of({name: np.array([value]) for name, value in row.items()})

    def tidy(
        self, conf_level: float | None, conf_method: str | None, exponentiate: bool, again: Reprepare
    ) -> pd.DataFrame:
        # With robust errors the tests are those of lmtest::coeftest, which takes the normal for every GLM.
        is_t = self.problem.has_dispersion if self.sandwich is None else self._is_linear
        df = self.statistics.df_residual if is_t else math.inf
        columns = wald_columns(self.coefficients.flatten(), self.std_errors().ravel(), df)
        if conf_level is not None:
            with np.errstate(all="ignore"):
                columns["conf.low"], columns["conf.high"] = self._intervals(conf_level, conf_method, again)
        labels = {"term": list(self.terms) * len(self.coefficients)}
        if self.problem.is_multinomial:
            labels = {"y.level": [level for level in self.outcome.labels[1:] for _ in self.terms]} | labels
        return frame_of(labels | (exponentiated(columns) if exponentiate else columns))

    def _intervals(self, level: float, method: str | None, again: Reprepare, wanted: Ints | None = None) -> Floats:
        if self.problem.is_multinomial and method == "profile":
            raise ArgumentError("multinom_reg() has no profile intervals.", 'Use conf_method="wald", as R does.')
        if self.sandwich is not None and method == "profile":
            raise robust_profile_error()
        if self._has_profile and method != "wald":
            wanted = np.arange(len(self.terms)) if wanted is None else wanted
            return self._revisit(again()).profile(level, self.std_errors()[0], wanted)
        # For a linear model the t interval is the profile interval, and R's confint.default takes the normal.
        is_t = self._is_linear and method != "wald"
        quantile = critical_value(level, self.statistics.df_residual if is_t else math.inf)
        return np.asarray(self.coefficients.ravel() + np.outer([-quantile, quantile], self.std_errors()))

    @property
    def _has_profile(self) -> bool:
        is_traced = not self._is_linear and not self.problem.is_multinomial
        return is_traced and self.sandwich is None and not np.isnan(self._root.own).any()

    def _revisit(self, prepared: Prepared) -> Revisit:
        return Revisit.of(self, self.statistics, prepared)

    def _at_optimum(self, prepared: Prepared, wanted: str) -> Revisit:
        require_optimum(self.status, wanted)
        return self._revisit(prepared)

    def with_robust_errors(self, type: str | None, clusters: Sequence[str], reread: Reread) -> Self:
        rows = reread()
        fit, groups = self._at_optimum(rows.prepared, "A robust covariance"), [*map(rows.groups, clusters)]
        return evolve(self, sandwich=robust_covariance(fit, type, groups) if self.statistics.rank else np.zeros((0, 0)))

    def anova(self, reread: Reread, others: Sequence[tuple[Estimate, Reread]], test: str | None) -> pd.DataFrame:
        test, fits, rows = choose_test(self.problem, test), [], []
        for estimate, again in [(self, reread), *others]:
            if not isinstance(estimate, GlmEstimate):
                raise estimate.lacks("anova")
            rows.append(again())
            fits.append(estimate._at_optimum(rows[-1].prepared, "anova()"))
        return compare(fits, rows, test) if others else sequential(fits[0], test)

    def term_tests(self, reread: Reread, type: int, test: str | None) -> pd.DataFrame:
        # car takes chi-squared for every GLM.
        test = "Chisq" if test is None and not self._is_linear else choose_test(self.problem, test)
        return partial_tests(self._at_optimum(reread().prepared, "anova()"), type, test)

    def drop1(self, reread: Reread, test: str | None, scope: TermScope = None) -> pd.DataFrame:
        return deletions(self._at_optimum(reread().prepared, "drop1()"), choose_test(self.problem, test), scope)

    def linear_model(self, encoder: Encoder) -> LinearModel:
        covariance, is_robust = self.reported_covariance, self.sandwich is not None
        return regression_model(self, encoder, covariance, self.dependencies, self.statistics, is_robust=is_robust)

    def residuals(self, reread: Reread, type: str | None) -> "pd.Series[float] | pd.DataFrame":
        rows = reread()
        return regression_residuals(self._revisit(rows.prepared), type, rows.labels)

    def _diagnosed(self, reread: Reread) -> tuple[Revisit, "pd.Index[Any]"]:
        if self.problem.is_multinomial:
            raise ArgumentError(
                "diagnostics() needs one residual for each row, which multinom_reg() does not have.",
                "Use augment() for the fitted probabilities.",
            )
        rows = reread()
        return self._at_optimum(rows.prepared, "diagnostics()"), rows.labels

    def diagnostics(self, reread: Reread) -> pd.DataFrame:
        fit, labels = self._diagnosed(reread)
        return frame_of(diagnose(fit), labels)

    def plot_diagnostics(self, reread: Reread) -> "ggplot":
        return plots.plot_diagnostics(*self._diagnosed(reread))

    def autoplot(self, type: str | None, again: Reprepare) -> "ggplot":
        type = ("history" if self.descent else "coefficients") if type is None else type
        check_choice("type", type, ("coefficients", "diagnostics", "history"))
        if type == "history":
            return plot_history(self.history())
        table, kind = self.tidy(None, None, False, again), "profile" if self._has_profile else "confidence"
        shown = terms_to_draw(table)
        try:
            low, high = self._intervals(0.95, None, again, shown)
        except DataError:
            # A loaded fit has no rows to trace a profile on.
            (low, high), kind = self._intervals(0.95, "wald", again), "Wald"
        return forest_plot(table.assign(**{"conf.low": low, "conf.high": high}), interval=kind)

    def summary(self, again: Reprepare) -> str:
        table = self.tidy(None, None, False, again)
        if not self._is_linear:
            return summary.of_glm(table, self.problem, self.outcome, self.statistics, self.status)
        if (prepared := rows_if_kept(again)) is None:
            return summary.of_linear(table, None, False, self.statistics, self.status)
        quartiles, is_weighted = self._revisit(prepared).residual_quartiles(), prepared.design.weights is not None
        return summary.of_linear(table, quartiles, is_weighted, self.statistics, self.status)

    def __str__(self) -> str:
        return summary.in_brief(self.coefficients, self.terms, self.problem, self.outcome, self.statistics, self.status)
