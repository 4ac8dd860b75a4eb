"""A fitted linear quantile regression, with the tables of R's quantreg."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from attrs import frozen
from scipy.special import fdtrc

from salsify.core.arguments import check_choice
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, listing, warn
from salsify.data.frames import frame_of
from salsify.data.table import Data
from salsify.effects.model import LinearModel, LinearPredictor, Scale
from salsify.formula.encoder import Encoder
from salsify.inference.coefficients import Coefficients, JointTest
from salsify.inference.forest import forest_plot
from salsify.inference.printing import coefficient_table, coefficient_text, notes, paragraphs
from salsify.inference.ratios import information_criteria
from salsify.models.estimate import Estimate, Reprepare, Reread
from salsify.models.inputs.new_rows import NewRows
from salsify.models.prediction import Prediction, Request
from salsify.models.quantile.outcome import QuantileOutcome
from salsify.models.regression.comparison import check_same_rows
from salsify.models.regression.linear import check_estimable, coef_series
from salsify.quantile.covariance import PendingCovariance, QuantileCovariance

if TYPE_CHECKING:
    from plotnine import ggplot


@frozen(eq=False, repr=False)
class QuantileEstimate(Estimate):
    """`values` has a row of coefficients for each level. An aliased term has NaN.

    Attributes:
        losses: Each level's sum of pinball losses. As in R it takes no account of the case weights.
        not_unique: The levels at which other coefficients fit as well.
    """

    verbs = ("tidy", "glance", "coef", "vcov", "summary", "anova", "residuals", "autoplot")

    outcome: QuantileOutcome
    terms: tuple[str, ...]
    values: Floats
    covariance: QuantileCovariance | PendingCovariance
    dependencies: Floats
    losses: Floats
    not_unique: tuple[float, ...]
    n_rows: int
    n_incomplete: int

    @property
    def levels(self) -> tuple[float, ...]:
        return self.outcome.quantile_levels

    @property
    def labels(self) -> list[str]:
        return list(self.outcome.named(self.values, prefix=""))

    @property
    def names(self) -> tuple[str, ...]:
        several = (f"{label}:{term}" for label in self.labels for term in self.terms)
        return self.terms if len(self.levels) == 1 else tuple(several)

    @property
    def rank(self) -> int:
        return len(self.terms) - len(self.dependencies)

    @property
    def coefficients(self) -> Coefficients:
        covariance = self.covariance.found if isinstance(self.covariance, PendingCovariance) else self.covariance
        if lost := [label for label, root in zip(self.labels, covariance.roots, strict=True) if np.isnan(root).any()]:
            warn(
                f"The quantile {listing(lost, quote=False)} has no standard errors: the fits at its neighbouring "
                "levels meet or cross in too many rows. Many ties or few rows are the usual cause. Bootstrap the fit."
            )
        dependencies = np.asarray(np.kron(np.eye(len(self.levels)), self.dependencies), dtype=np.float64)
        return Coefficients(self.names, self.values.ravel(), covariance, self.n_rows - self.rank, dependencies)

    def predict(self, rows: NewRows, request: Request) -> Prediction:
        check_estimable(rows.design, rows.incomplete, self.values[0], self.dependencies)
        return Prediction(self.outcome.named(rows.design.linear_predictor(self.values)))

    def coef(self, epoch: int | None) -> "pd.Series[float]":
        return coef_series(self.names, self.values, epoch)

    def vcov(self) -> pd.DataFrame:
        return self.coefficients.vcov()

    def with_robust_errors(self, type: str | None, clusters: Sequence[str], reread: Reread) -> Estimate:
        raise ArgumentError(
            'Quantile regression takes no `vcov` or `cluster`: its errors are always the sandwich of se="nid".',
            "For clustered rows, bootstrap the clusters.",
        )

    def tidy(
        self, conf_level: float | None, conf_method: str | None, exponentiate: bool, again: Reprepare
    ) -> pd.DataFrame:
        if conf_method == "profile":
            raise ArgumentError("Quantile regression has no likelihood to profile.", "Leave out `conf_method`.")
        table = self.coefficients.tidy(conf_level, exponentiate)
        return table.assign(term=[*self.terms] * len(self.levels), tau=np.repeat(self.levels, len(self.terms)))

    def glance(self) -> pd.DataFrame:
        """A row for each level. The likelihood is that of the asymmetric Laplace distribution."""
        levels, n_rows = np.array(self.levels), self.n_rows
        with np.errstate(divide="ignore"):
            log_likelihood = n_rows * (np.log(levels * (1 - levels)) - 1 - np.log(self.losses / n_rows))
        criteria = information_criteria(log_likelihood, self.rank, n_rows)
        df_residual = np.full(len(levels), n_rows - self.rank)
        return frame_of({"tau": levels, **criteria, "df.residual": df_residual})

    def residuals(self, reread: Reread, type: str | None) -> "pd.Series[float] | pd.DataFrame":
        """Several levels have a column each."""
        check_choice("type", type or "response", ("response",))
        design, labels = (rows := reread()).prepared.design, rows.labels
        residuals = np.asarray(design.outcome) - design.linear_predictor(self.values)
        table = frame_of(self.outcome.named(residuals, prefix=""), labels)
        return table.iloc[:, 0].rename("response") if len(self.levels) == 1 else table

    def anova(self, reread: Reread, others: Sequence[tuple[Estimate, Reread]], test: str | None) -> pd.DataFrame:
        """R's Wald tests: of each fit against the one before it, or with no others that all levels have one slope."""
        check_choice("test", test or "F", ("F",))
        if not others:
            return _test_table([self._equal_slopes()])
        rows, smaller, labels, tests = reread(), self, [], []
        for number, (larger, again) in enumerate(others, 2):
            if not (isinstance(larger, QuantileEstimate) and smaller._is_nested_in(larger)):
                raise ArgumentError(
                    f"Model {number} must have the `quantile_levels` and the terms of the one before, and more terms.",
                    "Give the fits from the smallest to the largest.",
                )
            check_same_rows(rows, own := again(), number)
            added = np.eye(len(larger.terms))[~np.isin(larger.terms, smaller.terms) & ~np.isnan(larger.values[0])]
            coefficients, smaller = larger.coefficients, larger
            tests += [coefficients.joint_test(np.kron(level, added)) for level in np.eye(len(self.levels))]
            labels += [own.training.label] * len(self.levels)
        return pd.concat([frame_of({"term": labels, "tau": [*self.levels] * len(others)}), _test_table(tests)], axis=1)

    def _is_nested_in(self, larger: "QuantileEstimate") -> bool:
        return larger.levels == self.levels and set(self.terms) < set(larger.terms)

    def _equal_slopes(self) -> JointTest:
        slopes = np.eye(len(self.terms))[(np.array(self.terms) != "(Intercept)") & ~np.isnan(self.values[0])]
        if len(self.levels) == 1 or not len(slopes):
            raise ArgumentError(
                "anova() of one fit tests whether its slopes differ between levels, and needs some of each.",
                "Use anova(type=2) to test the terms, or small.anova(large).",
            )
        coefficients = self.coefficients
        test = coefficients.joint_test(np.kron(np.diff(np.eye(len(self.levels)), axis=0), slopes))
        df_residual = self.n_rows * len(self.levels) - test.df
        return JointTest(test.statistic, test.df, df_residual, float(fdtrc(test.df, df_residual, test.statistic)))

    def linear_model(self, encoder: Encoder) -> LinearModel:
        places = np.arange(self.values.size).reshape(self.values.shape)

        def predictors(data: Data) -> list[LinearPredictor]:
            design, incomplete = encoder.encode(data)
            return [LinearPredictor(design, incomplete, own) for own in places]

        scale = Scale(predictors, groups=tuple(self.labels) if len(places) > 1 else ())
        return LinearModel(self.coefficients, {"response": scale}, scale, term_places=places)

    def autoplot(self, type: str | None, again: Reprepare) -> "ggplot":
        check_choice("type", type or "coefficients", ("coefficients",))
        return forest_plot(self.tidy(0.95, None, False, again))

    def _footer(self) -> list[str]:
        lines = [f"Degrees of freedom: {self.n_rows:,} total; {self.n_rows - self.rank:,} residual"]
        if self.not_unique:
            lines.append(f"The solution is not unique at tau = {listing(self.not_unique)}: others fit as well.")
        return [*lines, *notes(self.n_incomplete, "converged")]

    def summary(self, again: Reprepare) -> str:
        tables = (table for _, table in self.tidy(None, None, False, again).groupby("tau"))
        parts = [[f"tau = {label}", coefficient_text(t, "t")] for label, t in zip(self.labels, tables, strict=True)]
        return paragraphs(*parts, ['Standard errors are by se="nid".', *self._footer()])

    def __str__(self) -> str:
        title = f"Coefficients (tau = {', '.join(self.labels)}):"
        return paragraphs([title, coefficient_table(self.values, self.terms, self.labels)], self._footer())


def _test_table(tests: Sequence[JointTest]) -> pd.DataFrame:
    table = pd.DataFrame(tests, columns=["statistic", "df", "df.residual", "p.value"])
    return table[["df", "df.residual", "statistic", "p.value"]]
