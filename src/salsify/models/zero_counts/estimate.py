"""A fitted zero-inflated or hurdle model, with the tables of R's pscl and poissonreg."""

import math
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.core.arguments import check_choice
from salsify.core.arrays import Floats, Mask
from salsify.data.frames import frame_of
from salsify.data.table import Data
from salsify.design.design import Design
from salsify.effects.model import LinearModel, LinearPredictor, Scale
from salsify.formula.encoder import Encoder
from salsify.formula.model_frame import any_of
from salsify.glm.links import LINKS
from salsify.inference.printing import coefficient_table, coefficient_text, notes, paragraphs, quartile_lines
from salsify.likelihoods.zero_counts import TwoPartDesign, ZeroCounts
from salsify.models.estimate import Reprepare, Reread
from salsify.models.inputs.new_rows import NewRows
from salsify.models.inputs.training import Prepared
from salsify.models.likelihood.parameters import Parameters
from salsify.models.likelihood.working import WorkingEstimate, WorkingModel
from salsify.models.prediction import Prediction, Request
from salsify.models.regression.linear import check_estimable
from salsify.models.regression.trouble import rows_if_kept

LOG_THETA = "Log(theta)"


def zero_design(prepared: Prepared) -> Design:
    """With no bar in the formula, the terms and the offset serve both parts."""
    design = prepared.specials[0].design if prepared.specials else prepared.design
    return evolve(design, outcome=prepared.design.outcome, weights=prepared.design.weights)


def zero_count_model(problem: ZeroCounts, prepared: Prepared) -> WorkingModel:
    design = prepared.design
    if problem.is_hurdle:
        # Only the counts above zero say anything of the count part, so they decide which of its columns are aliased.
        design = evolve(
            design, weights=np.sign(np.asarray(design.outcome)) * (1 if design.weights is None else design.weights)
        )
    count, of_count = Parameters.of_design(design, "count_")
    zero, of_zero = Parameters.of_design(zero_design(prepared), "zero_")
    parameters = of_count.joined(of_zero).followed_by([LOG_THETA] if problem.has_theta else [])
    return WorkingModel(
        problem, TwoPartDesign.joining(evolve(count, weights=prepared.design.weights), zero), parameters
    )


class _Parts(NamedTuple):
    of_count: slice
    of_zero: slice


@frozen(eq=False, repr=False)
class ZeroCountEstimate(WorkingEstimate):
    """Its coefficients are the count part's, the zero part's, and any log(theta).

    `is_poisson` is whether theta is infinite. Its logarithm is then only some large number, with no variance.
    """

    function = "poisson_reg"
    verbs = (*WorkingEstimate.verbs, "residuals")
    tidy_options = ("type",)
    every_coefficient: ClassVar[Mapping[str, object]] = {"type": "all"}
    profiles_by_default = False

    problem: ZeroCounts
    n_count: int
    is_poisson: bool

    @property
    def parts(self) -> _Parts:
        return _Parts(slice(self.n_count), slice(self.n_count, len(self.names) - self.problem.has_theta))

    @property
    def theta(self) -> float:
        return math.inf if self.is_poisson else math.exp(self.values[-1])

    @property
    def prediction_types(self) -> tuple[str, ...]:
        return ("count", "zero")

    def working_model(self, prepared: Prepared) -> WorkingModel:
        return zero_count_model(self.problem, prepared)

    def _predicted(self, type: str, eta: Floats) -> Floats:
        """pscl's types, from the linear predictors of the two parts."""
        mean: Floats = np.exp(eta[0])
        if type == "count":
            return mean
        if type == "zero" and not self.problem.is_hurdle:
            return np.asarray(LINKS[self.problem.link].inverse(eta[1]).value)
        multiplier = self.problem.multiplier(mean, eta[1], self.theta)
        return multiplier if type == "zero" else multiplier * mean

    def _linear_predictors(self, count: Design, zero: Design) -> Floats:
        pairs = zip((count, zero), self.parts, strict=True)
        return np.concatenate([design.linear_predictor(self.values[None, part]) for design, part in pairs])

    def predict(self, rows: NewRows, request: Request) -> Prediction:
        zero = rows.special(0) if rows.encoder.specials else rows
        incomplete = any_of(own.incomplete for own in (rows, zero) if own.incomplete is not None)
        # With no bar, whatever is aliased in the zero part is aliased in the count part too.
        designs = [rows.design, zero.design] if rows.encoder.specials else [rows.design]
        for design, part in zip(designs, self.parts, strict=False):
            dependencies = self.dependencies[self.dependencies[:, part].any(axis=1), part]
            check_estimable(design, incomplete, self.values[part], dependencies)
        values = self._predicted(request.type, self._linear_predictors(rows.design, zero.design))
        name = ".pred" if request.type == "numeric" else f".pred_{request.type}"
        return Prediction({name: values}).missing_in(incomplete)

    def coef(self, epoch: int | None) -> "pd.Series[float]":
        return WorkingEstimate.coef(self, epoch).iloc[: self.parts.of_zero.stop]

    def vcov(self) -> pd.DataFrame:
        return self.coefficients.vcov().iloc[: self.parts.of_zero.stop, : self.parts.of_zero.stop]

    def tidy(
        self,
        conf_level: float | None,
        conf_method: str | None,
        exponentiate: bool,
        again: Reprepare,
        type: object = "count",
    ) -> pd.DataFrame:
        """Log(theta) ends the count part. It stays a logarithm under `exponentiate`."""
        check_choice("type", type, ("count", "zero", "all"))
        kinds = np.full(len(self.names), "count")
        kinds[self.parts.of_zero] = "zero"
        wanted: Mask = (kinds == type) | (type == "all")
        is_theta = np.arange(len(kinds)) >= self.parts.of_zero.stop
        traced = wanted & ~(is_theta & self.is_poisson)
        columns = self.estimate_columns(conf_level, conf_method, False, again, traced)
        for name, column in columns.items():
            if self.is_poisson:
                column[is_theta] = math.inf if name == "estimate" else math.nan
            if exponentiate and name in ("estimate", "conf.low", "conf.high"):
                with np.errstate(over="ignore"):
                    np.exp(column, out=column, where=~is_theta)
        table = frame_of({"term": self._terms, "type": kinds.tolist(), **columns})
        return table[wanted].sort_values("type", kind="stable", ignore_index=True)

    @property
    def _terms(self) -> list[str]:
        return [name if name == LOG_THETA else name.partition("_")[2] for name in self.names]

    def glance(self) -> pd.DataFrame:
        counts = {"df.residual": self.n_rows - self.whole.rank, "nobs": self.n_rows}
        return pd.DataFrame([self.criteria(self.n_rows) | counts])

    def likelihood_kind(self) -> str:
        # The Poisson is the negative binomial with an infinite theta, so their likelihoods can be compared.
        return f"a {'hurdle' if self.problem.is_hurdle else 'zero-inflated'} model with the {self.problem.link} link"

    def _residuals(self, prepared: Prepared, type: str) -> Floats:
        eta = self._linear_predictors(prepared.design, zero_design(prepared))
        fitted, weights = self._predicted("response", eta), prepared.design.weights
        residuals: Floats = np.asarray(prepared.design.outcome) - fitted
        if type == "response":
            return residuals
        variances = fitted * (1 + np.exp(eta[0]) * (1 + 1 / self.theta) - fitted)
        with np.errstate(all="ignore"):
            return np.where(residuals == 0, 0, residuals * np.sqrt((1 if weights is None else weights) / variances))

    def residuals(self, reread: Reread, type: str | None) -> "pd.Series[float]":
        check_choice("type", type := type or "pearson", ("pearson", "response"))
        rows = reread()
        return pd.Series(self._residuals(rows.prepared, type), rows.labels, name=type)

    def linear_model(self, encoder: Encoder) -> LinearModel:
        """As in marginaleffects and emmeans, theta is taken as known."""

        def predictors(data: Data) -> list[LinearPredictor]:
            count = encoder.encode(data)
            zero = encoder.specials[0].encoder.encode(data) if encoder.specials else count
            return [LinearPredictor(*count, self.parts.of_count), LinearPredictor(*zero, self.parts.of_zero)]

        def scale(type: str) -> Scale:
            return Scale(predictors, lambda eta: self._predicted(type, eta)[None])

        scales = {type: scale(type) for type in ("response", "count", "zero")}
        # With no bar, a term is tested in both parts at once. With one, the terms are those of the count part.
        n_parts = 1 if encoder.specials else 2
        places = np.arange(n_parts * self.n_count).reshape(-1, max(self.n_count, 1))
        return LinearModel(self.coefficients, scales, scales["response"], term_places=places)

    def _text(self, count: str, zero: str, opening: list[str]) -> str:
        problem, log_likelihood, rank = self.problem, *self.whole
        family = ("truncated " if problem.is_hurdle else "") + problem.family.replace("_", " ")
        zero_part = "Zero hurdle model coefficients" if problem.is_hurdle else "Zero-inflation model coefficients"
        event = "a count above zero" if problem.is_hurdle else "an extra zero"
        theta = f"Theta = {self.theta:.5g}" if problem.has_theta else ""
        return paragraphs(
            opening,
            [f"Count model coefficients ({family} with log link):", count],
            [f"{zero_part} (binomial with {problem.link} link, for {event}):", zero],
            [theta, f"Log-likelihood: {log_likelihood:.6g} on {rank} Df", *notes(self.n_incomplete, self.status)],
        )

    def summary(self, again: Reprepare) -> str:
        count, zero = (coefficient_text(self.tidy(None, None, False, again, type), "z") for type in ("count", "zero"))
        if (prepared := rows_if_kept(again)) is None:
            return self._text(count, zero, [])
        quartiles = np.quantile(self._residuals(prepared, "pearson"), np.linspace(0, 1, 5))
        return self._text(count, zero, quartile_lines("Pearson residuals:", quartiles))

    def __str__(self) -> str:
        count, zero = (coefficient_table(self.values[None, part], self._terms[part], ()) for part in self.parts)
        return self._text(count, zero, [])
