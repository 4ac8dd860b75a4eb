"""A fitted parametric survival model: its predictions, tables, residuals and effects."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from attrs import evolve, frozen
from scipy.special import chdtrc

from salsify.core.arguments import check_choice
from salsify.core.arrays import Floats
from salsify.data.table import Data
from salsify.design.design import Design
from salsify.effects.model import LinearModel, LinearPredictor
from salsify.formula.encoder import Encoder
from salsify.glm.basis import ALIASED_IN_GLM, Basis
from salsify.inference.forest import forest_plot
from salsify.inference.printing import coefficient_table, notes, paragraphs
from salsify.models.estimate import Reprepare, Reread
from salsify.models.inputs.new_rows import NewRows
from salsify.models.inputs.training import Prepared
from salsify.models.prediction import Prediction, Request
from salsify.models.regression.linear import check_estimable
from salsify.models.survival import text
from salsify.models.survival.outcome import quantile_levels, required_times
from salsify.models.survival.regression import SurvivalRegression
from salsify.models.survival.strata import timed_design, training_times
from salsify.optimization.point import Solution
from salsify.scoring.wide import side_by_side
from salsify.survival.distributions import DISTRIBUTIONS
from salsify.survival.observations import LINEAR_PREDICTOR, SURVIVAL, TIME
from salsify.survival.parametric import AftLikelihood

if TYPE_CHECKING:
    from plotnine import ggplot

LOG_SCALE = "Log(scale)"


def refit_parametric(design: Design, dist: str) -> Solution:
    return AftLikelihood(Basis.at_tolerance(design, ALIASED_IN_GLM).design, dist).solve()


def to_original(basis: Basis, natural: Floats) -> Floats:
    """From working coefficients and any log scale after them, along the last axis, to those of the user's columns."""
    n_columns = len(basis.kept)
    return np.concatenate([basis.to_original(natural[..., :n_columns]), natural[..., n_columns:]], axis=-1)


@frozen(eq=False, repr=False)
class ParametricEstimate(SurvivalRegression):
    """The last of its coefficients is the log of the scale, unless the distribution fixes that at one."""

    function = "survival_reg"
    verbs = ("tidy", "glance", "coef", "vcov", "summary", "anova", "drop1", "residuals", "autoplot")
    options = ("eval_time", "quantile_levels")

    dist: str
    iterations: int

    @property
    def prediction_types(self) -> tuple[str, ...]:
        return ("hazard", "quantile")

    @property
    def n_columns(self) -> int:
        return len(self.names) - DISTRIBUTIONS[self.dist].has_scale

    @property
    def _n_slopes(self) -> int:
        """How many more coefficients it has than the model of an intercept alone."""
        return int(self.coefficients.kept[: self.n_columns].sum()) - 1

    @property
    def scale(self) -> float:
        return math.exp(self.values[self.n_columns :].sum())

    def _location(self, design: Design) -> Floats:
        return design.linear_predictor(self.values[None, : self.n_columns]).ravel()

    def predict(self, rows: NewRows, request: Request) -> Prediction:
        eta, errors = self._location(rows.design), DISTRIBUTIONS[self.dist].errors
        check_estimable(
            rows.design, rows.incomplete, self.values[: self.n_columns], self.dependencies[:, : self.n_columns]
        )
        if request.type in ("time", "linear_pred"):
            return Prediction({TIME: np.exp(eta)} if request.type == "time" else {LINEAR_PREDICTOR: eta})
        if request.type == "quantile":
            levels = quantile_levels(request.options)
            quantiles = np.exp(eta + self.scale * errors.quantile(levels)[:, None])
            return Prediction(side_by_side(".pred_quantile_", levels, quantiles))
        times = required_times(request)
        z = (np.log(times)[:, None] - eta) / self.scale
        if request.type == "hazard":
            return Prediction(side_by_side(".pred_hazard_", times, errors.hazard(z) / (self.scale * times[:, None])))
        return Prediction(side_by_side(SURVIVAL, times, np.exp(errors.log_survival(z))))

    def solve(self, design: Design) -> Solution:
        return refit_parametric(design, self.dist)

    def influence(self, prepared: Prepared) -> Floats:
        basis = Basis.at_tolerance(timed_design(prepared), ALIASED_IN_GLM)
        likelihood, working = AftLikelihood(basis.design, self.dist), basis.to_working(self.values[basis.kept])
        parameters = likelihood.from_natural(np.append(working, self.values[self.n_columns :]))
        jacobian = to_original(basis, likelihood.to_natural(parameters)[1]).T
        inverse = np.linalg.pinv(np.asarray(likelihood(parameters).information), hermitian=True)
        return np.asarray(jacobian @ inverse @ likelihood.row_scores(parameters))

    def likelihood_kind(self) -> str:
        # The exponential is the Weibull with a scale of one, so their likelihoods can be compared.
        return f"a parametric model of the {'weibull' if self.dist == 'exponential' else self.dist} family"

    def ratio_table(self, ratios: dict[str, Floats]) -> dict[str, Floats]:
        left = {"df.residual": self.n_rows - ratios["rank"], "logLik": ratios["logLik"]}
        return {"df": ratios["df"], "deviance": ratios["statistic"], **left, "p.value": ratios["p.value"]}

    def coef(self, epoch: int | None) -> "pd.Series[float]":
        return SurvivalRegression.coef(self, epoch).iloc[: self.n_columns]

    def tidy(
        self, conf_level: float | None, conf_method: str | None, exponentiate: bool, again: Reprepare
    ) -> pd.DataFrame:
        """The log of the scale stays as it is, and as in broom it has no interval."""
        table = SurvivalRegression.tidy(self, conf_level, conf_method, exponentiate, again)
        if self.n_columns < len(table):
            table.loc[self.n_columns, "estimate"] = self.values[-1]
            table.loc[self.n_columns, table.columns.intersection(["conf.low", "conf.high"])] = np.nan
        return table

    def glance(self) -> pd.DataFrame:
        rank, statistic, df = self.whole.rank, self.likelihood_ratio, self._n_slopes
        row = {
            "iter": self.iterations,
            "df": rank,
            "statistic": statistic,
            **self.criteria(self.n_rows),
            "df.residual": self.n_rows - rank,
            "nobs": self.n_rows,
            "p.value": chdtrc(df, statistic) if df > 0 else math.nan,
        }
        return pd.DataFrame([row])

    def residuals(self, reread: Reread, type: str | None) -> "pd.Series[float]":
        check_choice("type", type := type or "response", ("response", "deviance", "working"))
        rows, errors = reread(), DISTRIBUTIONS[self.dist].errors
        times, eta = training_times(rows.prepared)[0], self._location(rows.prepared.design)
        z = (np.log(times.stop) - eta) / self.scale
        slope, curvature = errors.derivatives(z, times.event)
        if type == "response":
            values = times.stop - np.exp(eta)
        elif type == "working":
            values = -self.scale * slope / curvature
        else:
            shortfall = times.event * errors.log_density(np.zeros(1)) - errors.log_likelihood(z, times.event)
            values = -np.sign(slope) * np.sqrt(2 * np.maximum(shortfall, 0))
        return pd.Series(values, rows.labels, name=type)

    def linear_model(self, encoder: Encoder) -> LinearModel:
        def predictors(data: Data) -> list[LinearPredictor]:
            return [LinearPredictor(*encoder.encode(data), slice(self.n_columns))]

        model = LinearModel.with_link(self.coefficients, predictors, "log", "response")
        return evolve(model, ratio="time ratio", means_df=self.n_rows - self.whole.rank)

    def autoplot(self, type: str | None, again: Reprepare) -> "ggplot":
        check_choice("type", type or "coefficients", ("coefficients",))
        return forest_plot(self.coefficients.tidy(0.95).iloc[: self.n_columns], ratio="time ratio")

    def _footer(self) -> list[str]:
        distribution = DISTRIBUTIONS[self.dist]
        scale = f"Scale = {self.scale:.4g}" if distribution.has_scale else "Scale fixed at 1"
        fit = text.parametric_fit(self.glance().iloc[0], self._n_slopes)
        return [f"{distribution.title} distribution. {scale}", *fit, *notes(self.n_incomplete, self.status)]

    def summary(self, again: Reprepare) -> str:
        return paragraphs(text.estimates(self.coefficients.tidy()), self._footer())

    def __str__(self) -> str:
        table = coefficient_table(self.values[None, : self.n_columns], self.names[: self.n_columns], [])
        return paragraphs(["Coefficients:", table], self._footer())
