"""The verbs that need a single fitted model. A fitted workflow has them too."""

from abc import ABC
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from salsify.core.arguments import check_choice, check_flag, check_level, verb
from salsify.core.errors import ArgumentError, DataError
from salsify.core.printing import Printout
from salsify.data.frames import Frame
from salsify.engines.native import Deferred
from salsify.formula.contrast_note import contrast_note, polynomial_factors
from salsify.inference.forest import forest_plot
from salsify.models.fits.inference import WithInference
from salsify.models.fits.inputs import has_rows
from salsify.models.fits.predictor import given_options
from salsify.models.fits.viewed import Cluster

if TYPE_CHECKING:
    from plotnine import ggplot


class Fitted(WithInference, ABC):
    """What a fitted model and a fitted workflow share."""

    __slots__ = ()

    @verb
    def tidy(
        self,
        conf_int: bool = False,
        conf_level: float = 0.95,
        exponentiate: bool = False,
        conf_method: str | None = None,
        vcov: str | None = None,
        cluster: Cluster = None,
        **options: Any,
    ) -> pd.DataFrame:
        """The coefficients, with standard errors and tests. An aliased term has missing values.

        Args:
            conf_int: Whether to add `conf.low` and `conf.high`.
            conf_level: The coverage of the intervals.
            exponentiate: Whether to exponentiate the estimates and intervals, for odds or rate ratios.
            conf_method: "profile" or "wald". The default is R's: profile likelihood for a GLM.
            vcov: "HC0", "HC1", "HC2" or "HC3", for standard errors that are robust to a misspecified variance.
            cluster: The column of the training data whose values group the rows, or a list of such columns.
            options: What only some models take. Each model's page lists its own.
        """
        check_flag("conf_int", conf_int)
        check_flag("exponentiate", exponentiate)
        check_level("conf_level", conf_level)
        if conf_method is not None:
            check_choice("conf_method", conf_method, ("profile", "wald"))
        estimate, again = self.estimate_with(vcov, cluster), self.extract_fit_parsnip().prepare_again
        also = ("conf_int", "conf_level", "exponentiate", "conf_method", "vcov", "cluster")
        own = given_options(options, estimate.tidy_options, "tidy", also)
        if "penalty" in own:
            model = self.extract_fit_parsnip().at_penalty(own.pop("penalty"))
            estimate, again = model.estimate, model.prepare_again
        return estimate.tidy(conf_level if conf_int else None, conf_method, exponentiate, again, **own)

    @verb
    def residuals(self, type: str | None = None) -> "pd.Series[float] | pd.DataFrame":
        """The residual of each row of the fit, under its label.

        Args:
            type: "response", "pearson", "deviance" or "working", or one of a model's own. The default is R's.
        """
        model = self.extract_fit_parsnip()
        return model.estimate.residuals(model.reread, type)

    @verb
    def model_matrix(self, new_data: Frame = None) -> Frame:
        """The model's own columns for some rows, with the knots and levels of training. Those of the fit if not given.

        A row with a missing predictor or a new level is missing throughout.
        """
        rows = self.read_rows(self.training_frame() if new_data is None else new_data, with_outcome=False)
        design, incomplete = self.extract_fit_parsnip().estimate.model_columns(rows)
        with np.errstate(invalid="ignore"):
            matrix = np.array(design.dense())
        if incomplete is not None:
            matrix[incomplete] = np.nan
        return pd.DataFrame(matrix, index=rows.labels, columns=list(design.names), copy=False)

    @verb
    def diagnostics(self) -> pd.DataFrame:
        """`.fitted`, `.resid`, `.hat`, `.sigma`, `.cooksd` and `.std.resid` for each row of the fit, by its label."""
        return self.extract_fit_parsnip().estimate.diagnostics(self.extract_fit_parsnip().reread)

    @verb
    def glance(self) -> pd.DataFrame:
        """The statistics of the whole fit, in one row, as broom gives them."""
        return self.extract_fit_parsnip().estimate.glance()

    @verb
    def coef(self, epoch: int | None = None) -> "pd.Series[float]":
        """The coefficients, by term. A regression fitted by gradient descent also has them after each `epoch`."""
        return self.extract_fit_parsnip().estimate.coef(epoch)

    @verb
    def history(self) -> pd.DataFrame:
        """The `loss` after each `epoch`, from 0, with the `accuracy` for classes and their `valid_` twins."""
        return self.extract_fit_parsnip().estimate.history()

    @verb
    def autoplot(
        self, type: str | None = None, exponentiate: bool = False, vcov: str | None = None, cluster: Cluster = None
    ) -> "ggplot":
        """A plotnine plot to show or add to.

        Args:
            type: "coefficients" or "diagnostics" for a regression, "path" for a penalised one, "smooths" for an
                additive one, and "history" for a fit that ran in epochs. The default is whichever of "history", "path",
                "smooths" and "coefficients" the fit has first. A tree has "tree", and a forest, boosting or MARS
                "importance".
            exponentiate: Whether to draw the coefficients as odds, rate or hazard ratios, on a log axis.
            vcov: As in `tidy`, for the coefficients' intervals.
            cluster: As in `tidy`.
        """
        check_flag("exponentiate", exponentiate)
        model = self.extract_fit_parsnip()
        if exponentiate or vcov is not None or cluster is not None:
            check_choice("type, with exponentiate, vcov or cluster,", type or "coefficients", ("coefficients",))
            ratio = self.required_linear_model("autoplot", None, None).ratio if exponentiate else None
            return forest_plot(self.coefficient_rows(0.95, vcov, cluster), ratio=ratio)
        if type == "diagnostics":
            return model.estimate.plot_diagnostics(model.reread)
        return model.estimate.autoplot(type, model.prepare_again)

    def coefficient_rows(self, conf_level: float | None, vcov: str | None, cluster: Cluster) -> pd.DataFrame:
        """`tidy` for a plot or a table. A loaded fit cannot trace a profile, and has Wald's intervals."""
        model, estimate = self.extract_fit_parsnip(), self.estimate_with(vcov, cluster)
        try:
            return estimate.tidy(conf_level, None, False, model.prepare_again, **estimate.every_coefficient)
        except DataError:
            if has_rows(model):
                raise
            return estimate.tidy(conf_level, "wald", False, model.prepare_again, **estimate.every_coefficient)

    @verb
    def vcov(self, vcov: str | None = None, cluster: Cluster = None) -> pd.DataFrame:
        """The covariance matrix of the coefficients. `vcov` and `cluster` make it robust, as in `tidy`."""
        return self.estimate_with(vcov, cluster).vcov()

    @verb
    def summary(self) -> str:
        """The fit, laid out as R's `summary` does."""
        model = self.extract_fit_parsnip()
        parts = [model.header(), model.estimate.summary(model.prepare_again)]
        if "coef" in model.estimate.verbs and (factors := self.polynomial_factors()):
            parts.append(contrast_note(factors))
        return Printout("\n\n".join(parts))

    def polynomial_factors(self) -> list[str]:
        """The factors that reach the model as polynomial contrasts."""
        return polynomial_factors(self.extract_fit_parsnip().encoder)

    @verb
    def extract_fit_engine(self) -> Any:
        """The library's own fitted object. It speaks of your columns, units and classes."""
        model = self.extract_fit_parsnip()
        if (native := model.native) is None:
            raise ArgumentError(
                "The fit has no object of its engine's: a saved fit keeps one only if prediction needs it.",
                "Call extract_fit_engine() before save_fit(). An engine of your own returns its object as `native`.",
            )
        if isinstance(native, Deferred):
            return native.build()
        return model.estimate.engine_object(native, model.encoder.names)
