"""A fitted regression: its predictions and its tables, written once for every engine."""

import math

import numpy as np
import pandas as pd
from attrs import frozen
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from salsify.core.arguments import check_count, check_number
from salsify.core.arrays import Floats, Mask
from salsify.core.design import Design
from salsify.core.errors import ArgumentError, DataError, counted, listing, warn
from salsify.core.frames import frame_of
from salsify.glm.basis import Basis
from salsify.glm.families import class_probabilities, family_of
from salsify.glm.inference import mean_interval
from salsify.glm.likelihood import Likelihood
from salsify.glm.problem import Descent
from salsify.glm.profile import profile_interval
from salsify.models.estimate import Reprepare, Request
from salsify.models.regression import summary
from salsify.models.regression.linear import LinearEstimate
from salsify.models.regression.statistics import Statistics


@frozen(eq=False, repr=False)
class GlmEstimate(LinearEstimate):
    """An aliased term has a coefficient of NaN.

    Attributes:
        root: `root' root` times the dispersion is the covariance of the coefficients that are not aliased.
        dependencies: For each aliased term, a combination of the columns that was zero in every training row.
    """

    verbs = ("tidy", "glance", "coef", "vcov", "summary")

    root: Floats
    dependencies: Floats
    statistics: Statistics
    descent: Descent | None = None

    @property
    def prediction_types(self) -> tuple[str, ...]:
        if self.outcome.levels:
            return ("class", "prob", *["conf_int"] * (self.problem.family == "binomial"), "raw")
        return ("numeric", "conf_int", *["pred_int"] * self._is_linear, "raw")

    @property
    def _is_linear(self) -> bool:
        return self.problem.is_least_squares

    @property
    def _estimable(self) -> Mask:
        return ~np.isnan(self.coefficients)

    @property
    def dispersion(self) -> float:
        return self.statistics.dispersion

    def std_errors(self) -> Floats:
        errors = np.full(self.coefficients.shape, np.nan)
        errors[self._estimable] = np.sqrt(self.dispersion) * np.hypot.reduce(self.root, axis=0, initial=0.0)
        return errors

    def predict(self, design: Design, request: Request, incomplete: Mask | None) -> dict[str, Floats]:
        type, level = request.type, request.level
        self._check_estimable(design, incomplete)
        eta = self.linear_predictor(design)
        if not type.endswith("_int"):
            return self.point_prediction(eta, type)
        variance = self.dispersion * (self._unscaled_variance(design) + (type == "pred_int"))
        # parsnip takes the t distribution for every family.
        margin = stdtrit(self.statistics.df_residual, (1 + level) / 2) * np.sqrt(variance)
        if not self.outcome.levels:
            return dict(zip((".pred_lower", ".pred_upper"), mean_interval(self.problem, eta, margin), strict=True))
        low, high, (first, second) = (
            class_probabilities(eta - margin, self.problem.link),
            class_probabilities(eta + margin, self.problem.link),
            self.outcome.labels,
        )
        return {
            f".pred_lower_{first}": high[0],
            f".pred_upper_{first}": low[0],
            f".pred_lower_{second}": low[1],
            f".pred_upper_{second}": high[1],
        }

    def _unscaled_variance(self, design: Design) -> Floats:
        root = np.zeros((len(self.root), len(self.terms)))
        root[:, self._estimable[0]] = self.root
        return np.concatenate([(block.dot(root) ** 2).sum(axis=0) for _, block in design.blocks(len(root))])

    def _check_estimable(self, design: Design, incomplete: Mask | None) -> None:
        """Warn of rows whose prediction depends on which of some aliased terms was dropped."""
        if not len(self.dependencies):
            return
        # One arbitrary blend of the dependencies is zero only where all of them are.
        blend = np.sqrt(np.arange(2, len(self.dependencies) + 2) + math.pi) @ self.dependencies
        doubtful = np.zeros(design.n_rows, dtype=bool)
        for rows, block in design.blocks():
            doubtful[rows] = np.abs(block.dot(blend[None])[0]) > 1e-6 * block.magnitude(blend) + 1e-9
        if count := int((doubtful if incomplete is None else doubtful & ~incomplete).sum()):
            aliased = [term for term, known in zip(self.terms, self._estimable[0], strict=True) if not known]
            warn(
                f"The training data does not determine the prediction of {counted(count, 'row')}, which depends on "
                f"the aliased {listing(aliased, quote=False)}. As in R, aliased terms count as zero."
            )

    def coef(self, epoch: int | None) -> "pd.Series[float]":
        coefficients = self.coefficients.copy()
        if epoch is not None:
            path = self._descent("coef(epoch=)").path
            check_count("epoch", epoch, 0)
            check_number("epoch", epoch, 0, len(path) - 1)
            coefficients[self._estimable] = path[epoch].ravel()
        return pd.Series(coefficients.ravel(), index=pd.Index(self.labels(), name="term"), name="estimate")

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
        covariance = np.full((len(estimable), len(estimable)), np.nan)
        covariance[np.ix_(estimable, estimable)] = self.dispersion * (self.root.T @ self.root)
        return pd.DataFrame(covariance, index=self.labels(), columns=self.labels())

    def glance(self) -> pd.DataFrame:
        statistics = self.statistics
        if self.problem.family == "multinomial":
            row = statistics.of_multinomial()
        else:
            row = statistics.of_linear() if self._is_linear else statistics.of_glm(self.problem)
        return frame_of({name: np.array([value]) for name, value in row.items()})

    def tidy(
        self, conf_level: float | None, conf_method: str | None, exponentiate: bool, again: Reprepare
    ) -> pd.DataFrame:
        estimates, errors = self.coefficients.flatten(), self.std_errors().ravel()
        with np.errstate(all="ignore"):
            statistic = estimates / errors
            tail = (
                stdtr(self.statistics.df_residual, -abs(statistic))
                if self.problem.has_dispersion
                else ndtr(-abs(statistic))
            )
            columns = {"estimate": estimates, "std.error": errors, "statistic": statistic, "p.value": 2 * tail}
            if conf_level is not None:
                columns["conf.low"], columns["conf.high"] = self._intervals(conf_level, conf_method, again)
            if exponentiate:
                columns |= {n: np.exp(columns[n]) for n in ("estimate", "conf.low", "conf.high") if n in columns}
        labels = {"term": list(self.terms) * len(self.coefficients)}
        if self.problem.family == "multinomial":
            labels = {"y.level": [level for level in self.outcome.labels[1:] for _ in self.terms]} | labels
        return frame_of(labels | columns)

    def _intervals(self, level: float, method: str | None, again: Reprepare) -> Floats:
        if self.problem.family == "multinomial" and method == "profile":
            raise ArgumentError("multinom_reg() has no profile intervals.", 'Use conf_method="wald", as R does.')
        if (
            not self._is_linear
            and self.problem.family != "multinomial"
            and method != "wald"
            and not np.isnan(self.root).any()
        ):
            return self._profile(level, again)
        # For a linear model the t interval is the profile interval, and R's confint.default takes the normal.
        is_t = self._is_linear and method != "wald"
        quantile = stdtrit(self.statistics.df_residual, (1 + level) / 2) if is_t else ndtri((1 + level) / 2)
        return np.asarray(self.coefficients.ravel() + np.outer([-quantile, quantile], self.std_errors()))

    def _profile(self, level: float, again: Reprepare) -> Floats:
        basis = Basis.of(self._training_design(again), self.problem)
        likelihood = Likelihood(basis.design, family_of(self.problem))
        to_original = basis.to_original(np.eye(len(basis.kept)))
        best = likelihood.at(basis.to_working(self.coefficients[:, basis.kept]))
        bounds, errors = np.full((len(self.terms), 2), np.nan), self.std_errors()[0]
        for column, direction in zip(basis.kept, to_original.T, strict=True):
            bounds[column] = profile_interval(
                likelihood,
                best,
                direction,
                errors[column],
                level,
                self.dispersion,
                self.statistics.df_residual if self.problem.has_dispersion else math.inf,
            )
        return bounds.T

    def _training_design(self, again: Reprepare) -> Design:
        """A fit shares its frame's memory, so the rows are checked against the deviance that they gave."""
        design, statistics = again().design, self.statistics
        if design.names == self.terms and design.n_rows == statistics.n_rows:
            likelihood = Likelihood(design, family_of(self.problem))
            deviance = likelihood.at(np.nan_to_num(self.coefficients), information=False).deviance
            if abs(deviance - statistics.deviance) <= 1e-6 * (
                statistics.deviance + 1e-3 * statistics.null_deviance
            ) + likelihood.rounding(deviance):
                return design
        raise DataError("The training data has been changed in place since the fit.", "Fit the model again.")

    def summary(self, again: Reprepare) -> str:
        table = self.tidy(None, None, False, again)
        if not self._is_linear:
            return summary.of_glm(table, self.problem, self.outcome, self.statistics, self.status)
        design = self._training_design(again)
        residuals = (
            design.outcome
            - Likelihood(design, family_of(self.problem)).linear_predictor(np.nan_to_num(self.coefficients))[0]
        )
        return summary.of_linear(table, residuals, design.weights, self.statistics, self.status)

    def __str__(self) -> str:
        return summary.in_brief(self.coefficients, self.terms, self.problem, self.outcome, self.statistics, self.status)
