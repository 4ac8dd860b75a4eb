"""A fitted Cox model: its predictions, tables, residuals and effects."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen
from scipy.special import chdtrc

from salsify.core.arguments import check_choice
from salsify.core.arrays import Floats
from salsify.core.errors import listing
from salsify.design.design import Design
from salsify.effects.model import LinearModel
from salsify.formula.encoder import Encoder
from salsify.inference.forest import forest_plot
from salsify.inference.printing import notes
from salsify.models.estimate import Reprepare, Reread
from salsify.models.inputs.new_rows import NewRows
from salsify.models.inputs.training import Prepared
from salsify.models.prediction import Prediction, Request
from salsify.models.regression.trouble import require_optimum
from salsify.models.survival import text
from salsify.models.survival.baseline import RiskCurves
from salsify.models.survival.effects import cox_effects
from salsify.models.survival.regression import SurvivalRegression
from salsify.models.survival.revisit import CoxRevisit, linear_score
from salsify.models.survival.statistics import CoxStatistics, PendingCoxStatistics
from salsify.optimization.point import Solution
from salsify.survival.cox_solver import CoxLikelihood, cox_basis
from salsify.survival.partial import PartialLikelihood

if TYPE_CHECKING:
    from plotnine import ggplot


@frozen(eq=False, repr=False)
class CoxEstimate(SurvivalRegression):
    """`means` are where R centres the columns: at their training means, but at zero for indicators."""

    function = "proportional_hazards"
    verbs = ("tidy", "glance", "coef", "vcov", "summary", "anova", "drop1", "residuals", "cox_zph", "autoplot")
    options = ("eval_time",)

    ties: str
    curves: RiskCurves
    means: Floats
    n_events: int
    statistics: CoxStatistics | PendingCoxStatistics

    def predict(self, rows: NewRows, request: Request) -> Prediction:
        return self.curves.predict(linear_score(rows.design, self.values, rows.incomplete), rows, request)

    def solve(self, design: Design) -> Solution:
        partial = PartialLikelihood.of_design(design, self.ties)
        return CoxLikelihood(cox_basis(design, partial).design, partial).solve()

    def _revisit(self, prepared: Prepared) -> CoxRevisit:
        return CoxRevisit.of(prepared, self.ties, self.values)

    def influence(self, prepared: Prepared) -> Floats:
        return self._revisit(prepared).influence()

    def likelihood_kind(self) -> str:
        strata = f" and the strata {listing(self.curves.strata)}" if self.curves.strata else ""
        return f"a Cox model with ties={self.ties!r}{strata}"

    def ratio_table(self, ratios: dict[str, Floats]) -> dict[str, Floats]:
        sizes = {name: np.abs(ratios[name]) for name in ("statistic", "df")}
        return {"logLik": ratios["logLik"], **sizes, "p.value": ratios["p.value"]}

    def tidy(
        self, conf_level: float | None, conf_method: str | None, exponentiate: bool, again: Reprepare
    ) -> pd.DataFrame:
        """As in broom, `std.error` stays the model's own, and `robust.se` follows it."""
        table = SurvivalRegression.tidy(self, conf_level, conf_method, exponentiate, again)
        if self.robust is not None:
            table = table.rename(columns={"std.error": "robust.se"})
            table.insert(2, "std.error", evolve(self, robust=None).coefficients.tidy()["std.error"])
        return table

    def glance(self) -> pd.DataFrame:
        statistics, coefficients, rank = self.statistics.computed, self.coefficients, self.whole.rank
        ratio = self.likelihood_ratio
        wald = coefficients.test_of_zero(np.arange(len(self.names))).statistic
        row: dict[str, float] = {"n": self.n_rows, "nevent": self.n_events}
        tests = {"log": ratio, "sc": statistics.score_test, "wald": wald, "robust": statistics.robust_score_test}
        for name, value in tests.items():
            statistic = value if rank else math.nan
            row |= {f"statistic.{name}": statistic, f"p.value.{name}": float(chdtrc(rank, statistic))}
        row |= {
            "r.squared": -math.expm1(-ratio / self.n_rows),
            "r.squared.max": -math.expm1(2 * self.null_log_likelihood / self.n_rows),
            "concordance": statistics.concordance,
            "std.error.concordance": statistics.concordance_error,
            **self.criteria(self.n_events),
            "nobs": self.n_events,
        }
        return pd.DataFrame([row])

    def residuals(self, reread: Reread, type: str | None) -> "pd.Series[float] | pd.DataFrame":
        rows = reread()
        return self._revisit(rows.prepared).residuals(type or "martingale", rows.labels)

    def cox_zph(self, reread: Reread, transform: str, terms: bool) -> pd.DataFrame:
        require_optimum(self.status, "cox_zph()")
        return self._revisit(reread().prepared).test_proportionality(transform, terms)

    def linear_model(self, encoder: Encoder, *, eval_time: Any = None) -> LinearModel:
        return cox_effects(self.coefficients, encoder, self.curves, self.means, eval_time)

    def autoplot(self, type: str | None, again: Reprepare) -> "ggplot":
        check_choice("type", type or "coefficients", ("coefficients", "cox_zph"))
        if type == "cox_zph":
            return self._revisit(again()).plot_proportionality()
        return forest_plot(self.coefficients.tidy(0.95), ratio="hazard ratio")

    def _notes(self) -> list[str]:
        robust = "The standard errors are robust, since some case weights are not whole numbers."
        return [*notes(self.n_incomplete, self.status), "" if self.robust is None else robust]

    def summary(self, again: Reprepare) -> str:
        return text.cox_summary(self.coefficients.tidy(0.95), self.glance().iloc[0], self.whole.rank, self._notes())

    def __str__(self) -> str:
        return text.cox_in_brief(self.coefficients.tidy(), self.glance().iloc[0], self.whole.rank, self._notes())
