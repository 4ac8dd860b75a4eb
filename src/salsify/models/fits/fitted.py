"""The verbs that need a single fitted model. A fitted workflow has them too."""

from abc import ABC
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from salsify.core.arguments import check_choice, check_flag, check_level, refuse, verb
from salsify.core.errors import ArgumentError
from salsify.core.printing import Text
from salsify.engines.native import Deferred
from salsify.formula.contrast_note import contrast_note, polynomial_factors
from salsify.glm.sandwich import TYPES
from salsify.models.estimate import Estimate
from salsify.models.fits.single import SingleModel

if TYPE_CHECKING:
    from plotnine import ggplot

MAX_CLUSTERINGS = 4


class Fitted(SingleModel, ABC):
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
        cluster: str | Sequence[str] | None = None,
    ) -> pd.DataFrame:
        """The coefficients, with standard errors and tests. An aliased term has missing values.

        Args:
            conf_int: Whether to add `conf.low` and `conf.high`.
            conf_level: The coverage of the intervals.
            exponentiate: Whether to exponentiate the estimates and intervals, for odds or rate ratios.
            conf_method: "profile" or "wald". The default is R's: profile likelihood for a GLM.
            vcov: "HC0", "HC1", "HC2" or "HC3", for standard errors that are robust to a misspecified variance.
            cluster: The column of the training data whose values group the rows, or a list of such columns.
        """
        check_flag("conf_int", conf_int)
        check_flag("exponentiate", exponentiate)
        check_level("conf_level", conf_level)
        if conf_method is not None:
            check_choice("conf_method", conf_method, ("profile", "wald"))
        estimate, again = self._estimate_with(vcov, cluster), self.extract_fit_parsnip().prepare_again
        return estimate.tidy(conf_level if conf_int else None, conf_method, exponentiate, again)

    def _estimate_with(self, vcov: str | None, cluster: str | Sequence[str] | None) -> Estimate:
        estimate = self.extract_fit_parsnip().estimate
        if vcov is None and cluster is None:
            return estimate
        if vcov is not None:
            check_choice("vcov", vcov, TYPES)
        names = [cluster] if isinstance(cluster, str) else cluster
        if names is not None and not (
            isinstance(names, list | tuple)
            and 0 < len(names) <= MAX_CLUSTERINGS
            and all(isinstance(n, str) for n in names)
        ):
            raise refuse("cluster", cluster, f"the name of a column, or a list of up to {MAX_CLUSTERINGS} names")
        return estimate.with_robust_errors(vcov, names or (), self.extract_fit_parsnip().reread)

    @verb
    def anova(self, *larger: "Fitted", test: str | None = None) -> pd.DataFrame:
        """Test each term as it is added to those before it, or with other fits each model against the one before.

        Args:
            larger: Fits of the same family to the same rows, each holding the terms of the one before.
            test: "F" or "Chisq". The default is F where the dispersion is estimated.
        """
        for other in larger:
            if not isinstance(other, Fitted):
                raise refuse("larger", other, "a fitted model or workflow", "Pass each fit as an argument of its own.")
        others = [(other.extract_fit_parsnip().estimate, other.extract_fit_parsnip().reread) for other in larger]
        return self.extract_fit_parsnip().estimate.anova(self.extract_fit_parsnip().reread, others, test)

    @verb
    def drop1(self, test: str | None = None) -> pd.DataFrame:
        """Test each term by taking it out of the whole model. A term inside an interaction stays in.

        Args:
            test: "F" or "Chisq". The default is F where the dispersion is estimated.
        """
        return self.extract_fit_parsnip().estimate.drop1(self.extract_fit_parsnip().reread, test)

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
    def autoplot(self, type: str | None = None) -> "ggplot":
        """A plotnine plot to show or add to.

        Args:
            type: "coefficients" or "diagnostics" for a regression, "path" for a penalised one, and "history" for a fit
                that ran in epochs. The default is whichever of "history", "path" and "coefficients" the fit has first.
        """
        model = self.extract_fit_parsnip()
        if type == "diagnostics":
            return model.estimate.plot_diagnostics(self.extract_fit_parsnip().reread)
        return model.estimate.autoplot(type, model.prepare_again)

    @verb
    def vcov(self, vcov: str | None = None, cluster: str | Sequence[str] | None = None) -> pd.DataFrame:
        """The covariance matrix of the coefficients. `vcov` and `cluster` make it robust, as in `tidy`."""
        return self._estimate_with(vcov, cluster).vcov()

    @verb
    def summary(self) -> str:
        """The fit, laid out as R's `summary` does."""
        model = self.extract_fit_parsnip()
        parts = [model.header(), model.estimate.summary(model.prepare_again)]
        if factors := self.polynomial_factors():
            parts.append(contrast_note(factors))
        return Text("\n\n".join(parts))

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
