"""A fitted mixed model: its predictions, and the way from each verb to its table."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NoReturn

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.core.arguments import check_choice
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError
from salsify.data.frames import frame_of
from salsify.data.table import Data
from salsify.effects.model import LinearModel, LinearPredictor, Scale
from salsify.formula.encoder import Encoder
from salsify.formula.nodes import names_in
from salsify.glm.influence import row_variances
from salsify.inference.forest import forest_plot
from salsify.inference.terms import TermScope, terms_to_drop
from salsify.inference.wald import critical_value
from salsify.models.estimate import Estimate, Reprepare, Reread
from salsify.models.inputs.new_rows import NewRows
from salsify.models.mixed import hypotheses, plots, summary, tables
from salsify.models.mixed.parts import MixedParts
from salsify.models.mixed.revisit import MixedRevisit
from salsify.models.mixed.terms import chosen_columns
from salsify.models.prediction import Prediction, Request
from salsify.models.regression.effects import MEAN_NAMES, row_residuals
from salsify.models.regression.trouble import rows_if_kept

if TYPE_CHECKING:
    from plotnine import ggplot


@frozen(eq=False, repr=False)
class MixedEstimate(MixedParts):
    verbs = ("tidy", "glance", "coef", "vcov", "summary", "anova", "drop1", "residuals", "diagnostics", "autoplot")
    options = ("re_form",)
    tidy_options = ("effects",)
    leads_comparisons = True

    @property
    def prediction_types(self) -> tuple[str, ...]:
        return ("conf_int", "raw")

    def predict(self, rows: NewRows, request: Request) -> Prediction:
        self.check_estimable(rows.design, rows.incomplete, self.dependencies)
        eta, own = self.linear_predictor(rows.design), self._own_effects(rows, request.options.get("re_form"))
        if request.type != "conf_int":
            return Prediction(self.point_prediction(eta if own is None else eta + own, request.type))
        if own is not None:
            raise ArgumentError(
                "A mixed model has intervals for the population's prediction, and not for a group's own.",
                'Add re_form="~0". For the groups\' effects, use tidy(effects="ran_vals", conf_int=True).',
            )
        design = rows.design.columns(np.flatnonzero(self.fixed_effects.kept))
        df = np.inf if self.df is None else np.concatenate([self.df(block.dense().T) for _, block in design.blocks()])
        margin = critical_value(request.level, df) * np.sqrt(row_variances(design, self.covariance))
        return Prediction(self.interval_prediction(eta, margin))

    def _own_effects(self, rows: NewRows, re_form: object) -> Floats | None:
        """What the chosen random effects add to each row, or None if there are none. It is missing where a group is."""
        total, chosen = None, chosen_columns(re_form, rows.encoder.specials)
        for term in self.random:
            if any(chosen[term.place]):
                special = rows.special(term.place)
                codes, unknown = term.grouping.encode(special.values)
                added = term.predict(special.design, codes, chosen[term.place])
                added[unknown if special.incomplete is None else unknown | special.incomplete] = np.nan
                total = added if total is None else total + added
        return total

    def linear_model(self, encoder: Encoder, *, re_form: str | None = None) -> LinearModel:
        """As in marginaleffects, the groups' effects are taken as known. Marginal means leave them out."""
        chosen_columns(re_form, encoder.specials)
        response = MEAN_NAMES.get(self.problem.family, "response")
        predictors = partial(self._predictors, encoder, re_form)
        model = LinearModel.with_link(self.fixed_effects, predictors, self.problem.link, response)
        parts = [encoder.terms, *(special.encoder.terms for special in encoder.specials)]
        read = {name for terms in parts for place in terms.predictors for name in names_in(terms.variables[place])}
        columns = tuple(name for name in encoder.predictor_columns if name in read)
        return evolve(model, means=Scale(partial(self._predictors, encoder, "~0")), columns=columns)

    def _predictors(self, encoder: Encoder, re_form: str | None, data: Data) -> list[LinearPredictor]:
        rows = NewRows(data, pd.RangeIndex(len(data)), encoder)
        design, own = rows.design, self._own_effects(rows, re_form)
        if own is None:
            return [LinearPredictor(design, rows.incomplete)]
        incomplete = np.isnan(own) if rows.incomplete is None else np.isnan(own) | rows.incomplete
        offset = own if design.offset is None else own + design.offset
        return [LinearPredictor(evolve(design, offset=offset), incomplete if incomplete.any() else None)]

    def vcov(self) -> pd.DataFrame:
        return self.fixed_effects.vcov()

    def with_robust_errors(self, type: str | None, clusters: Sequence[str], reread: Reread) -> NoReturn:
        raise ArgumentError(
            "A mixed model takes no `vcov` or `cluster`: its random terms are its account of the clusters.",
            "Leave them out, or fit without the random terms and give `cluster`.",
        )

    def glance(self) -> pd.DataFrame:
        return tables.glance_table(self)

    def tidy(
        self,
        conf_level: float | None,
        conf_method: str | None,
        exponentiate: bool,
        again: Reprepare,
        effects: object = None,
    ) -> pd.DataFrame:
        profile = None
        if conf_level is not None and conf_method == "profile":
            profile = partial(MixedRevisit.of(self, again()).profile, conf_level)
        return tables.tidy_table(self, tables.chosen_effects(effects), conf_level, exponentiate, profile)

    def anova(self, reread: Reread, others: Sequence[tuple[Estimate, Reread]], test: str | None) -> pd.DataFrame:
        if not others:
            return self.term_tests(reread, 3, test)
        hypotheses.check_test(test, "Chisq", "a comparison of mixed models")
        return hypotheses.likelihood_ratios([(self, reread), *others])

    def term_tests(self, reread: Reread, type: int, test: str | None) -> pd.DataFrame:
        hypotheses.check_test(test, "Chisq" if self.df is None else "F", "this mixed model")
        return hypotheses.wald_tests(self, type)

    def drop1(self, reread: Reread, test: str | None, scope: TermScope = None) -> pd.DataFrame:
        hypotheses.check_test(test, "Chisq" if self.df is None else "F", "this mixed model")
        terms = terms_to_drop(self.encoder, scope)
        if self.df is None:
            return hypotheses.deletions(MixedRevisit.of(self, reread().prepared), terms)
        return hypotheses.wald_deletions(self, terms)

    def residuals(self, reread: Reread, type: str | None) -> "pd.Series[float]":
        rows = reread()
        return row_residuals(MixedRevisit.of(self, rows.prepared).influence, self.problem, type, rows.labels)

    def diagnostics(self, reread: Reread) -> pd.DataFrame:
        rows = reread()
        return frame_of(MixedRevisit.of(self, rows.prepared).diagnostics(), rows.labels)

    def plot_diagnostics(self, reread: Reread) -> "ggplot":
        rows = reread()
        return plots.plot_diagnostics(MixedRevisit.of(self, rows.prepared), rows.labels)

    def autoplot(self, type: str | None, again: Reprepare) -> "ggplot":
        check_choice("type", "effects" if type is None else type, ("effects", "coefficients", "diagnostics"))
        return forest_plot(self.fixed_effects.tidy(0.95)) if type == "coefficients" else plots.plot_effects(self)

    def summary(self, again: Reprepare) -> str:
        prepared = rows_if_kept(again)
        residuals = None if prepared is None else MixedRevisit.of(self, prepared).influence.pearson_residuals
        return summary.in_full(self, residuals)

    def __str__(self) -> str:
        return summary.in_brief(self)
