"""A logistic regression with Firth's correction. As in logistf, tests and intervals use the penalised likelihood."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from attrs import frozen
from scipy.special import chdtrc

from salsify.core.arguments import check_choice
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError
from salsify.core.printing import text_table
from salsify.core.threads import one_blas_thread
from salsify.data.frames import frame_of
from salsify.data.table import Data
from salsify.effects.model import LinearModel, LinearPredictor
from salsify.formula.encoder import Encoder
from salsify.glm.families import class_probabilities
from salsify.glm.profile import Profile
from salsify.inference.printing import aligned_numbers, coefficient_table, notes, p_value_text, paragraphs
from salsify.inference.ratios import NestedModel
from salsify.inference.wald import critical_value
from salsify.likelihoods.firth import Firth
from salsify.models.estimate import Reprepare, Reread
from salsify.models.inputs.new_rows import NewRows
from salsify.models.inputs.training import Prepared
from salsify.models.likelihood.parameters import Parameters
from salsify.models.likelihood.working import WorkingEstimate, WorkingModel
from salsify.models.outcomes.base import Outcome
from salsify.models.outcomes.classes import class_columns
from salsify.models.prediction import Prediction, Request
from salsify.models.regression.linear import check_estimable, class_intervals
from salsify.models.regression.summary import heading
from salsify.optimization.point import Solution


def firth_model(prepared: Prepared) -> WorkingModel:
    design, parameters = Parameters.of_design(prepared.design)
    return WorkingModel(Firth(-np.linalg.slogdet(parameters.jacobian).logabsdet), design, parameters)


def _restricted(model: WorkingModel, values: Floats, hypotheses: Sequence[Floats]) -> list[Solution]:
    """The fit under each hypothesis. Each keeps the penalty of the whole model, or they could not be compared."""
    likelihood, parameters = model.likelihood, model.parameters
    with one_blas_thread(len(values)):
        best = likelihood(parameters.working(values))
        return [likelihood.solve_under(rows[:, parameters.kept] @ parameters.jacobian.T, best) for rows in hypotheses]


@frozen(eq=False)
class FirthTests:
    """The penalised log-likelihood with each coefficient held at zero, and with all but the intercept so held."""

    without_each: Floats
    null: float


@frozen(eq=False)
class PendingFirthTests:
    """Each test is a fit of its own, so they wait until a table needs them, or the fit is to lose its rows."""

    model: WorkingModel
    values: Floats

    @cached_property
    def tests(self) -> FirthTests:
        each, kept = np.eye(len(self.values)), self.model.parameters.kept
        hypotheses = [*each[kept, None], each[int(self.model.likelihood.design.intercept) :]]
        solutions = _restricted(self.model, self.values, hypotheses)
        *found, null = (np.nan if fit.status == "not converged" else -fit.deviance / 2 for fit in solutions)
        without_each = np.full(len(kept), np.nan)
        without_each[kept] = found
        return FirthTests(without_each, null)

    def without_rows(self) -> FirthTests:
        return self.tests


@frozen(eq=False, repr=False)
class FirthEstimate(WorkingEstimate):
    """`log_likelihood` includes the penalty."""

    function = "logistic_reg"
    verbs = (*WorkingEstimate.verbs, "residuals")

    outcome: Outcome
    tests: FirthTests | PendingFirthTests

    @property
    def _tests(self) -> FirthTests:
        return self.tests if isinstance(self.tests, FirthTests) else self.tests.tests

    @property
    def prediction_types(self) -> tuple[str, ...]:
        return ("conf_int", "raw")

    def working_model(self, prepared: Prepared) -> WorkingModel:
        return firth_model(prepared)

    def predict(self, rows: NewRows, request: Request) -> Prediction:
        check_estimable(rows.design, rows.incomplete, self.values, self.dependencies)
        eta = rows.design.linear_predictor(self.values[None])
        if request.type == "raw":
            return Prediction({".pred_link": eta[0]})
        if request.type == "prob":
            return Prediction(class_columns(self.outcome, class_probabilities(eta, "logit")))
        margin = critical_value(request.level) * self.coefficients.std_errors(rows.design.dense())
        return Prediction(class_intervals(self.outcome, "logit", eta, margin))

    def refit(self, prepared: Prepared, hypothesis: Floats) -> Solution:
        return _restricted(firth_model(prepared), self.values, [hypothesis])[0]

    @classmethod
    def comparable(cls, fits: Sequence[tuple[Self, Prepared]]) -> list[NestedModel]:
        """Each model is the largest with the columns that it lacks held at zero."""
        largest, prepared = max(fits, key=lambda fit: fit[0].whole.rank)
        models = []
        for number, (estimate, _) in enumerate(fits, 1):
            if not set(estimate.names) <= set(largest.names):
                raise ArgumentError(
                    f"Model {number} has columns that the largest model lacks, so they cannot share a penalty.",
                    "With firth=True, compare models whose terms are all among those of the largest.",
                )
            lacking = np.eye(len(largest.names))[~np.isin(largest.names, estimate.names)]
            models.append(largest.reduced(prepared, lacking, str(number)))
        return models

    def likelihood_kind(self) -> str:
        return "a logistic regression with Firth's correction"

    def profile_bounds(self, profiles: Sequence[Profile], std_errors: Floats, level: float) -> Floats:
        """Under separation a profile is too skewed to interpolate, so each bound is found as its root."""
        cutoff, pairs = float(critical_value(level)), zip(profiles, std_errors, strict=True)
        return np.array([[profile.bound(side, error, cutoff) for side in (-1, 1)] for profile, error in pairs])

    def _ratios(self, log_likelihoods: Floats | float) -> Floats:
        return np.asarray(np.maximum(2 * (self.log_likelihood - log_likelihoods), 0))

    def tidy(
        self, conf_level: float | None, conf_method: str | None, exponentiate: bool, again: Reprepare
    ) -> pd.DataFrame:
        """`statistic` is the penalised likelihood ratio. With robust errors it is Wald's z."""
        columns = self.estimate_columns(conf_level, conf_method, exponentiate, again, self.coefficients.kept)
        if self.robust is None and self.status != "not converged":
            ratios = self._ratios(self._tests.without_each)
            columns |= {"statistic": ratios, "p.value": chdtrc(1, ratios)}
        return frame_of({"term": list(self.names), **columns})

    def glance(self) -> pd.DataFrame:
        rank, ratio = self.whole.rank, float(self._ratios(self._tests.null))
        df = rank - (self.names[0] == "(Intercept)")
        test = {"statistic": ratio, "df": df, "p.value": chdtrc(df, ratio) if df else np.nan}
        counts = {"df.residual": self.n_rows - rank, "nobs": self.n_rows}
        return pd.DataFrame([{"logLik": self.log_likelihood, "null.logLik": self._tests.null} | test | counts])

    def residuals(self, reread: Reread, type: str | None) -> "pd.Series[float]":
        check_choice("type", type := type or "response", ("response",))
        rows = reread()
        shares = class_probabilities(rows.prepared.design.linear_predictor(self.values[None]), "logit")
        return pd.Series(rows.prepared.design.outcome - shares[1], rows.labels, name=type)

    def linear_model(self, encoder: Encoder) -> LinearModel:
        def predictors(data: Data) -> list[LinearPredictor]:
            return [LinearPredictor(*encoder.encode(data))]

        return LinearModel.with_link(self.coefficients, predictors, "logit", "prob")

    def _text(self, table: str, fit: str) -> str:
        title = heading(self.outcome, "logit", len(self.names) - self.whole.rank)
        return paragraphs([title, table], [fit, *notes(self.n_incomplete, self.status)])

    def summary(self, again: Reprepare) -> str:
        table, row = self.tidy(None, None, False, again), self.glance().iloc[0]
        numbers = [aligned_numbers(table[name].to_numpy()) for name in ("estimate", "std.error")]
        tests = (
            [f"{ratio:.3f}".replace("nan", "NA") for ratio in table["statistic"]],
            map(p_value_text, table["p.value"]),
        )
        cells = list(zip(self.names, *numbers, *tests, strict=True))
        test = f"{row['statistic']:.5g} on {row['df']:.0f} df, p = {p_value_text(row['p.value'])}, n = {self.n_rows:,}"
        header = ["", "Estimate", "Std. Error", "Chisq", "Pr(>Chisq)"]
        return self._text(text_table(header, cells), f"Penalised likelihood ratio test = {test}")

    def __str__(self) -> str:
        table = coefficient_table(self.values[None], self.names, ())
        return self._text(table, f"Penalised log-likelihood: {self.log_likelihood:.6g}")
