"""A fitted additive model: its predictions and its tables."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.core.arguments import check_choice, check_flag
from salsify.core.arrays import Floats, Mask
from salsify.core.errors import ArgumentError
from salsify.core.random import Seed
from salsify.data.frames import frame_of
from salsify.data.table import Data
from salsify.design.design import Design
from salsify.effects.model import LinearModel, LinearPredictor, Predictors, Scale
from salsify.formula.encoder import Encoder
from salsify.formula.nodes import names_in
from salsify.inference.forest import forest_plot
from salsify.inference.terms import model_terms
from salsify.inference.wald import critical_value, exponentiated, wald_columns
from salsify.models.additive import checks, comparison, summary
from salsify.models.additive.fitted_smooths import FittedSmooths
from salsify.models.additive.plots import plot_smooths
from salsify.models.additive.statistics import smooth_table
from salsify.models.estimate import Estimate, Reprepare, Reread
from salsify.models.inputs.new_rows import NewRows
from salsify.models.prediction import Prediction, Request
from salsify.models.regression.effects import MEAN_NAMES, row_residuals

if TYPE_CHECKING:
    from plotnine import ggplot


@frozen(eq=False, repr=False)
class AdditiveEstimate(FittedSmooths):
    verbs = ("tidy", "glance", "coef", "vcov", "summary", "anova", "residuals", "diagnostics", "k_check", "autoplot")
    tidy_options = ("parametric",)
    every_coefficient: ClassVar[Mapping[str, object]] = {"parametric": True}
    leads_comparisons = True

    @property
    def prediction_types(self) -> tuple[str, ...]:
        return ("conf_int", "raw", "terms")

    def model_columns(self, rows: NewRows) -> tuple[Design, Mask | None]:
        specials = [rows.special(place) for place in range(len(self.smooth_terms))]
        design, incomplete = self.whole_design(rows.design, rows.incomplete, specials)
        return evolve(design, names=self.terms), incomplete

    def predict(self, rows: NewRows, request: Request) -> Prediction:
        design, incomplete = self.model_columns(rows)
        self.check_estimable(design, incomplete, self.dependencies)
        if request.type == "terms":
            return Prediction(self._by_term(design, rows.encoder)).missing_in(incomplete)
        eta = self.linear_predictor(design)
        if request.type != "conf_int":
            return Prediction(self.point_prediction(eta, request.type)).missing_in(incomplete)
        # parsnip takes the t distribution for every family.
        errors = np.sqrt(self.variances(design))
        columns = self.interval_prediction(eta, critical_value(request.level, self.statistics.df_residual) * errors)
        return Prediction(columns | {".std_error": errors} if request.std_error else columns).missing_in(incomplete)

    def _by_term(self, design: Design, encoder: Encoder) -> dict[str, Floats]:
        columns = {term.label: term.columns for term in model_terms(encoder)}
        columns |= {smooth.label: smooth.columns for smooth in self.smooths}
        coef = np.zeros((len(columns), len(self.terms)))
        for row, own in zip(coef, columns.values(), strict=True):
            row[own] = np.nan_to_num(self.coefficients[0, own])
        return {f".pred_{label}": values for label, values in zip(columns, design.dot(coef), strict=True)}

    def linear_model(self, encoder: Encoder) -> LinearModel:
        """As in emmeans, marginal means leave out the random effects."""

        def predictors(is_used: list[bool]) -> Predictors:
            places = np.concatenate([np.arange(self.n_plain), *(s.columns for s in self.smooths if is_used[s.term])])

            def of(data: Data) -> list[LinearPredictor]:
                specials = [
                    each.encode(data) if used else None for each, used in zip(encoder.specials, is_used, strict=True)
                ]
                return [LinearPredictor(*self.whole_design(*encoder.encode(data), specials), places)]

            return of

        is_fixed = [not term.is_random for term in self.smooth_terms]
        response = MEAN_NAMES.get(self.problem.family, "response")
        model = LinearModel.with_link(self.inference, predictors([True] * len(is_fixed)), self.problem.link, response)
        return evolve(
            model,
            means=Scale(predictors(is_fixed)),
            means_df=self.statistics.df_residual,
            columns=_fixed_columns(encoder, is_fixed),
            term_places=np.arange(self.n_plain)[None],
        )

    def tidy(
        self,
        conf_level: float | None,
        conf_method: str | None,
        exponentiate: bool,
        again: Reprepare,
        parametric: bool = False,
    ) -> pd.DataFrame:
        check_flag("parametric", parametric)
        if conf_method == "profile":
            raise ArgumentError("gen_additive_mod() has no profile intervals.", "Leave out `conf_method`.")
        if parametric:
            return self._plain_table(conf_level, exponentiate)
        if conf_level is not None or exponentiate:
            raise ArgumentError(
                "A smooth has no single estimate to give an interval for or to exponentiate.",
                "Add parametric=True for the other terms. autoplot() draws each smooth with its band.",
            )
        return smooth_table(self.smooths, self.test_df)

    def _plain_table(self, conf_level: float | None = None, exponentiate: bool = False) -> pd.DataFrame:
        """As in broom, the tests take the t distribution where the dispersion is estimated, and the intervals never."""
        estimates, errors = self.coefficients[0, : self.n_plain].copy(), np.full(len(self.terms), np.nan)
        errors[~np.isnan(self.coefficients[0])] = self.covariance.std_errors()
        columns = wald_columns(estimates, errors[: self.n_plain], conf_level=conf_level)
        columns |= wald_columns(estimates, errors[: self.n_plain], self.test_df)
        labels = {"term": list(self.terms[: self.n_plain])}
        return frame_of(labels | (exponentiated(columns) if exponentiate else columns))

    def glance(self) -> pd.DataFrame:
        n_others = int(self.problem.has_dispersion or self.problem.distribution.has_theta)
        return self.statistics.glance(len(self.terms), n_others)

    def vcov(self) -> pd.DataFrame:
        return self.inference.vcov()

    def importance(self) -> dict[str, float]:
        """The size of each plain column's statistic, and the root of each smooth's chi-squared statistic."""
        table = self._plain_table()
        sizes = dict(zip(table["term"], table["statistic"].abs(), strict=True))
        sizes |= {smooth.label: smooth.test.statistics[0] ** 0.5 for smooth in self.smooths}
        return {name: size for name, size in sizes.items() if name != "(Intercept)" and not np.isnan(size)}

    def engine_object(self, native: object, names: Sequence[str]) -> object:
        statistics = self.statistics
        return SimpleNamespace(
            coefficients=self.coef(None),
            Vp=self.vcov(),
            edf=pd.Series({smooth.label: smooth.edf for smooth in self.smooths}, dtype=float),
            scale=statistics.dispersion,
            theta=self.problem.theta if self.problem.distribution.has_theta else None,
            method=statistics.criterion,
            score=statistics.score,
            converged=self.status == "converged",
        )

    def anova(self, reread: Reread, others: Sequence[tuple[Estimate, Reread]], test: str | None) -> pd.DataFrame:
        if others:
            return comparison.compare([(self, reread), *others], test)
        return comparison.term_tests(self, reread().prepared.encoder, None, test)

    def term_tests(self, reread: Reread, type: int, test: str | None) -> pd.DataFrame:
        return comparison.term_tests(self, reread().prepared.encoder, type, test)

    def residuals(self, reread: Reread, type: str | None) -> "pd.Series[float]":
        rows = reread()
        return row_residuals(self.training_rows(rows.prepared), self.problem, type or "deviance", rows.labels)

    def k_check(self, reread: Reread, seed: Seed) -> pd.DataFrame:
        return checks.k_check(self, reread().prepared, seed)

    def diagnostics(self, reread: Reread) -> pd.DataFrame:
        rows = reread()
        return frame_of(checks.diagnose(self, self.training_rows(rows.prepared)), rows.labels)

    def plot_diagnostics(self, reread: Reread) -> "ggplot":
        return checks.plot_diagnostics(self, reread())

    def autoplot(self, type: str | None, again: Reprepare) -> "ggplot":
        check_choice("type", type or "smooths", ("smooths", "coefficients", "diagnostics"))
        if type == "coefficients" or not self.smooths:
            return forest_plot(self._plain_table(0.95))
        return plot_smooths(self, again)

    def summary(self, again: Reprepare) -> str:
        return summary.in_full(self, self._plain_table())

    def __str__(self) -> str:
        return summary.in_brief(self)


def _fixed_columns(encoder: Encoder, is_fixed: list[bool]) -> tuple[str, ...] | None:
    """The columns that something other than a random effect reads, or None if there is no random effect."""
    if all(is_fixed):
        return None
    read = {name for place in encoder.terms.predictors for name in names_in(encoder.terms.variables[place])}
    read.update(name for each, fixed in zip(encoder.specials, is_fixed, strict=True) if fixed for name in each.columns)
    return tuple(name for name in encoder.predictor_columns if name in read)
