"""A fitted ordinal regression, with the tables of R's `polr`."""

from itertools import pairwise

import numpy as np
import pandas as pd
from attrs import frozen

from salsify.core.arrays import Floats
from salsify.data.frames import frame_of
from salsify.data.table import Data
from salsify.effects.model import LinearModel, LinearPredictor, Scale
from salsify.formula.encoder import Encoder
from salsify.inference.printing import coefficient_table, coefficient_text, notes, paragraphs
from salsify.likelihoods.ordinal import ORDINAL_LINKS, CumulativeLink, class_shares
from salsify.models.estimate import Reprepare
from salsify.models.inputs.new_rows import NewRows
from salsify.models.inputs.training import Prepared
from salsify.models.likelihood.parameters import Parameters
from salsify.models.likelihood.working import WorkingEstimate, WorkingModel
from salsify.models.outcomes.base import Outcome
from salsify.models.outcomes.classes import class_columns
from salsify.models.prediction import Prediction, Request
from salsify.models.regression.linear import check_estimable


def ordinal_model(problem: CumulativeLink, prepared: Prepared) -> WorkingModel:
    """The model has no intercept. What the working columns would add to one is taken from every threshold."""
    design, columns = Parameters.of_design(prepared.design)
    parameters = columns.followed_by([f"{below}|{above}" for below, above in pairwise(prepared.outcome.labels)])
    n_thresholds = len(prepared.outcome.levels) - 1

    def without_intercept(rows: Floats) -> Floats:
        return np.hstack([rows[:, 1:-n_thresholds], rows[:, -n_thresholds:] - rows[:, :1]])

    jacobian, dependencies = without_intercept(parameters.jacobian[1:]), without_intercept(parameters.dependencies)
    parameters = Parameters(parameters.names[1:], parameters.kept[1:], jacobian, parameters.spreads[1:], dependencies)
    return WorkingModel(problem, design, parameters)


@frozen(eq=False, repr=False)
class OrdinalEstimate(WorkingEstimate):
    """Its coefficients are the slopes and then the thresholds. As in `polr`, a case weight counts as that many rows."""

    function = "ordinal_reg"

    problem: CumulativeLink
    outcome: Outcome
    total_weight: float

    @property
    def n_slopes(self) -> int:
        return len(self.names) - len(self.outcome.levels) + 1

    @property
    def prediction_types(self) -> tuple[str, ...]:
        return ("raw",)

    def working_model(self, prepared: Prepared) -> WorkingModel:
        return ordinal_model(self.problem, prepared)

    def predict(self, rows: NewRows, request: Request) -> Prediction:
        slopes, thresholds = np.split(self.values, [self.n_slopes])
        # The design has an intercept. It is zero, and raising it would be the same as lowering every threshold.
        coef = np.append(0, slopes)
        dependencies = np.hstack([-self.dependencies[:, -1:], self.dependencies[:, : self.n_slopes]])
        check_estimable(rows.design, rows.incomplete, coef, dependencies)
        eta = rows.design.linear_predictor(coef[None])[0]
        if request.type == "raw":
            return Prediction({".pred_link": eta})
        return Prediction(class_columns(self.outcome, self._shares(eta, thresholds[:, None])))

    def _shares(self, eta: Floats, thresholds: Floats) -> Floats:
        return class_shares(ORDINAL_LINKS[self.problem.link], eta, thresholds)

    def coef(self, epoch: int | None) -> "pd.Series[float]":
        return WorkingEstimate.coef(self, epoch).iloc[: self.n_slopes]

    def tidy(
        self, conf_level: float | None, conf_method: str | None, exponentiate: bool, again: Reprepare
    ) -> pd.DataFrame:
        is_slope = np.arange(len(self.names)) < self.n_slopes
        columns = self.estimate_columns(conf_level, conf_method, exponentiate, again, is_slope)
        del columns["p.value"]
        kinds = ["coefficient" if each else "scale" for each in is_slope]
        return frame_of({"term": list(self.names), **columns, "coef.type": kinds})

    def glance(self) -> pd.DataFrame:
        rank, total = self.whole.rank, int(self.total_weight) if self.total_weight % 1 == 0 else self.total_weight
        rest = {"deviance": -2 * self.log_likelihood, "df.residual": total - rank, "nobs": total}
        return pd.DataFrame([{"edf": rank} | self.criteria(total) | rest])

    def likelihood_kind(self) -> str:
        return f"an ordinal model with the {self.problem.link} link"

    def ratio_table(self, ratios: dict[str, Floats]) -> dict[str, Floats]:
        """The columns are those of a GLM's table."""
        left = {"df.residual": self.total_weight - ratios["rank"], "residual.deviance": -2 * ratios["logLik"]}
        return left | {"df": ratios["df"], "deviance": ratios["statistic"], "p.value": ratios["p.value"]}

    def linear_model(self, encoder: Encoder) -> LinearModel:
        """As in emmeans, the latent variable is measured from the mean of the thresholds."""
        slopes, thresholds = slice(self.n_slopes), range(self.n_slopes, len(self.names))

        def predictors(data: Data) -> list[LinearPredictor]:
            design, incomplete = encoder.encode(data)
            of_slopes = LinearPredictor(design.columns(np.arange(1, design.n_columns)), incomplete, slopes)
            return [of_slopes, *(LinearPredictor.constant(design.n_rows, [place]) for place in thresholds)]

        shares = Scale(predictors, lambda eta: self._shares(eta[0], eta[1:]), tuple(self.outcome.labels))
        weights = np.append(1, np.full(len(thresholds), -1 / len(thresholds)))
        latent = Scale(
            predictors,
            lambda eta: (weights @ eta)[None],
            jacobian=lambda eta: np.broadcast_to(weights[:, None], (1, *eta.shape)),
        )
        ratio = "odds ratio" if self.problem.link == "logistic" else "ratio"
        return LinearModel(self.coefficients, {"probs": shares}, latent, ratio=ratio)

    def _text(self, slopes: str, thresholds: str) -> str:
        row = self.glance().iloc[0]
        return paragraphs(
            [f"Link: {self.problem.link}. A positive coefficient favours later classes."],
            ["Coefficients:", slopes] if self.n_slopes else [],
            ["Intercepts:", thresholds],
            [
                f"Residual Deviance: {row['deviance']:.7g}",
                f"AIC: {row['AIC']:.7g}",
                *notes(self.n_incomplete, self.status),
            ],
        )

    def summary(self, again: Reprepare) -> str:
        table = self.tidy(None, None, False, again)
        return self._text(*(coefficient_text(part, "t") for part in (table[: self.n_slopes], table[self.n_slopes :])))

    def __str__(self) -> str:
        parts = slice(self.n_slopes), slice(self.n_slopes, None)
        return self._text(*(coefficient_table(self.values[None, part], self.names[part], ()) for part in parts))
