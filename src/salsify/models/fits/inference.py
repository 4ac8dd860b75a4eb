"""The verbs that test a fitted model's terms and coefficients, and compare its marginal means."""

from abc import ABC
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from salsify.core.arguments import check_choice, check_flag, check_level, refuse, verb
from salsify.core.errors import ArgumentError
from salsify.core.random import Seed
from salsify.effects.emmeans import marginal_means
from salsify.effects.means import MarginalMeans
from salsify.effects.model import LinearModel
from salsify.inference.hypotheses import hypotheses_table, joint_table
from salsify.inference.terms import TermScope, variance_inflation, wald_anova
from salsify.models.fits.single import SingleModel
from salsify.models.fits.viewed import Cluster


def _usual_name(test: str | None) -> str | None:
    """R has several names for the likelihood-ratio test."""
    return "Chisq" if test in ("LRT", "LR") else test


class WithInference(SingleModel, ABC):
    __slots__ = ()

    def required_linear_model(self, caller: str, vcov: str | None, cluster: Cluster) -> LinearModel:
        if (linear := self.linear_model(vcov, cluster, {})) is None:
            raise ArgumentError(
                f"{caller}() needs coefficients with a covariance, which this {self.abilities.name}() fit lacks.",
                "Fit a regression with no penalty. avg_predictions() and avg_comparisons() work on every model.",
            )
        return linear

    @verb
    def anova(
        self,
        *larger: "WithInference",
        test: str | None = None,
        type: int | None = None,
        vcov: str | None = None,
        cluster: Cluster = None,
    ) -> pd.DataFrame:
        """Test each term as it is added to those before it, or with other fits each model against the one before.

        Args:
            larger: Fits of the same family to the same rows, each holding the terms of the one before.
            test: "F" or "Chisq". The default is F where the dispersion is estimated. With `type` it is chi-squared
                for every GLM, and may be "Wald".
            type: 2 tests each term after all others but the interactions that hold it. 3 tests it after all others,
                as under sum contrasts.
            vcov: As in `tidy`. With `type`, it gives Wald tests.
            cluster: As in `tidy`.
        """
        test = _usual_name(test)
        for other in larger:
            if not isinstance(other, WithInference):
                raise refuse("larger", other, "a fitted model or workflow", "Pass each fit as an argument of its own.")
        if type is not None:
            if larger:
                raise ArgumentError("`type` is for the terms of one model.", "Leave it out to compare fits.")
            return self._term_tests(type, test, vcov, cluster)
        if vcov is not None or cluster is not None:
            raise ArgumentError("`vcov` and `cluster` are for Wald tests of each term.", "Add type=2 or type=3.")
        models = [fitted.extract_fit_parsnip() for fitted in (self, *larger)]
        first, *others = sorted(models, key=lambda model: not model.estimate.leads_comparisons)
        return first.estimate.anova(first.reread, [(other.estimate, other.reread) for other in others], test)

    def _term_tests(self, type: int, test: str | None, vcov: str | None, cluster: Cluster) -> pd.DataFrame:
        if not isinstance(type, int | np.integer) or type not in (2, 3):
            raise refuse("type", type, "2 or 3", "Leave it out to test the terms in their order.")
        model, is_wald = self.extract_fit_parsnip(), test == "Wald" or vcov is not None or cluster is not None
        if not is_wald and (own := model.estimate.term_tests(model.reread, type, test)) is not None:
            return own
        linear = self.required_linear_model("anova", vcov, cluster)
        table = wald_anova(linear.coefficients, model.encoder, type, linear.term_places)
        table, df_residual = table[["term", "df", "statistic", "p.value"]], table["df.residual"]
        is_chi_squared = np.isinf(df_residual).all()
        check_choice("test", test or "Wald", ("Wald", "Chisq" if is_chi_squared else "F"))
        if callable(linear.coefficients.df):
            table.insert(2, "df.residual", df_residual)
        elif not is_chi_squared:
            table = pd.concat([table, pd.DataFrame({"term": ["Residuals"], "df": df_residual[:1]})], ignore_index=True)
        return table

    @verb
    def drop1(self, test: str | None = None, scope: TermScope = None) -> pd.DataFrame:
        """Test each term by dropping it from the whole model.

        Args:
            test: "F" or "Chisq". The default is F where the dispersion is estimated.
            scope: The terms to test, as a formula such as "~ a + b" or a list. If it is not given, a term inside an
                interaction is kept, and all the others are tested.
        """
        model = self.extract_fit_parsnip()
        return model.estimate.drop1(model.reread, _usual_name(test), scope)

    @verb
    def vif(self, vcov: str | None = None, cluster: Cluster = None) -> pd.DataFrame:
        """How far the other terms inflate each term's variance: `gvif`, its `df`, and `adjusted`, `gvif^(1/(2 df))`."""
        linear = self.required_linear_model("vif", vcov, cluster)
        return variance_inflation(linear.coefficients, self.extract_fit_parsnip().encoder, linear.term_places)

    @verb
    def hypotheses(
        self,
        hypothesis: str | Sequence[str],
        joint: bool = False,
        conf_level: float = 0.95,
        vcov: str | None = None,
        cluster: Cluster = None,
    ) -> pd.DataFrame:
        """Wald tests of equations among the coefficients. Each estimate is the left side less the right.

        Args:
            hypothesis: One or more, such as "wt = 0" or "hp / qsec = 1". They name the terms of `tidy()`, or b1, b2
                and so on.
            joint: Whether to test them together, in one row: by F for least squares, and otherwise by chi-squared.
            conf_level: The coverage of the intervals.
            vcov: As in `tidy`.
            cluster: As in `tidy`.
        """
        check_flag("joint", joint)
        check_level("conf_level", conf_level)
        if joint and conf_level != 0.95:
            raise ArgumentError("`conf_level` is for intervals, which a joint test does not have.", "Leave it out.")
        coefficients = self.required_linear_model("hypotheses", vcov, cluster).coefficients
        return (
            joint_table(coefficients, hypothesis) if joint else hypotheses_table(coefficients, hypothesis, conf_level)
        )

    @verb
    def emmeans(
        self,
        specs: str | Sequence[str],
        at: Mapping[str, Any] | None = None,
        type: str = "link",
        weights: str = "equal",
        vcov: str | None = None,
        cluster: Cluster = None,
    ) -> MarginalMeans:
        """Estimated marginal means: predictions on a grid, averaged over the other factors, with numbers at their mean.

        Args:
            specs: The factors, as in "~ a" or "~ a * b". In "~ a | b", those of a are compared within each b.
            at: The values to use for some predictors, such as {"x": [1, 2]}.
            type: "response" undoes the link, or a log or a square root of the outcome, after averaging.
            weights: How the other factors' levels count: "equal", or by the training rows "proportional", "outer",
                "cells" or "flat".
            vcov: As in `tidy`.
            cluster: As in `tidy`.
        """
        linear = self.required_linear_model("emmeans", vcov, cluster)
        return marginal_means(self.view_of(linear, {}), linear, specs, at, weights, type)

    @verb
    def emtrends(
        self,
        specs: str | Sequence[str],
        var: str,
        at: Mapping[str, Any] | None = None,
        weights: str = "equal",
        vcov: str | None = None,
        cluster: Cluster = None,
    ) -> MarginalMeans:
        """The slopes of the marginal means in the number `var`, on the link's scale. The rest is as in `emmeans`."""
        if not isinstance(var, str):
            raise refuse("var", var, "the name of a numeric predictor")
        linear = self.required_linear_model("emtrends", vcov, cluster)
        return marginal_means(self.view_of(linear, {}), linear, specs, at, weights, trend=var)

    @verb
    def cox_zph(self, transform: str = "km", terms: bool = True) -> pd.DataFrame:
        """Test that hazards are proportional, for each term of a Cox model and for all together.

        Args:
            transform: The scale of time: "km", "rank", "identity" or "log".
            terms: Whether a term's columns are tested together, and not one by one.
        """
        model = self.extract_fit_parsnip()
        return model.estimate.cox_zph(model.reread, transform, terms)

    @verb
    def k_check(self, seed: Seed = None) -> pd.DataFrame:
        """Check whether each smooth of an additive model has a large enough `k`, as mgcv's `k.check`.

        `seed` fixes the shuffles of the residuals.
        """
        model = self.extract_fit_parsnip()
        return model.estimate.k_check(model.reread, seed)
