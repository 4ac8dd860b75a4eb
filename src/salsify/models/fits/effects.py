"""The verbs of R's marginaleffects, which need only predictions."""

from abc import ABC
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from salsify.core.arguments import check_choice, verb
from salsify.core.arrays import Floats
from salsify.data.frames import Frame
from salsify.effects import conditional, marginal
from salsify.effects.changes import SLOPES
from salsify.effects.grids import data_grid
from salsify.effects.tables import EffectOptions
from salsify.models.fits.viewed import Cluster, Viewed

if TYPE_CHECKING:
    from plotnine import ggplot

Names: TypeAlias = str | Sequence[str] | None
Variables: TypeAlias = str | Sequence[str] | Mapping[str, Any] | None
Hypothesis: TypeAlias = str | Sequence[str] | float | None
Transform: TypeAlias = str | Callable[[Floats], Floats] | None


class WithEffects(Viewed, ABC):
    __slots__ = ()

    @verb
    def datagrid(self, /, grid_type: str = "mean_or_mode", **values: Any) -> pd.DataFrame:
        """Every combination of the given values, with the other predictors at their mean or their mode.

        Args:
            grid_type: "balanced" also crosses the levels of every other factor.
            values: For a predictor: one value, a list, a function of its training column, or "sd", "2sd",
                "threenum", "iqr", "quartile", "minmax" or "fivenum".
        """
        return data_grid(self.effects_view(), values, grid_type)

    @verb
    def predictions(
        self,
        new_data: Frame = None,
        *,
        variables: Variables = None,
        by: Names = None,
        type: str | None = None,
        hypothesis: Hypothesis = None,
        wts: str | None = None,
        transform: Transform = None,
        conf_level: float = 0.95,
        vcov: str | None = None,
        cluster: Cluster = None,
        **options: Any,
    ) -> pd.DataFrame:
        """Each row's prediction with its uncertainty. Of two classes, it is the probability of the second.

        Args:
            new_data: The rows: a frame, a `datagrid`, "mean" or "balanced". Those of the fit if not given.
            variables: Predictors to set, in every row, to each of some values, given as in `datagrid`. A name alone
                stands for every level, or for Tukey's five numbers.
            by: Columns within whose groups the rows are averaged.
            type: "response", the default, or "link". Some models have others.
            hypothesis: An equation among the rows of the result, such as "b3 - b1 = 0", a formula such as
                "~ pairwise" or "ratio ~ reference | group", or the number to test against.
            wts: The column that weights an average.
            transform: "exp", or a function to apply to the estimates and their intervals.
            conf_level: The coverage of the intervals.
            vcov: As in `tidy`.
            cluster: As in `tidy`.
            options: As in `predict`.
        """
        asked = EffectOptions(new_data, by, type, hypothesis, wts, transform, conf_level)
        return marginal.predictions(self.effects_view(vcov, cluster, options, "predictions"), variables, asked)

    @verb
    def avg_predictions(
        self,
        new_data: Frame = None,
        *,
        variables: Variables = None,
        by: Names = None,
        type: str | None = None,
        hypothesis: Hypothesis = None,
        wts: str | None = None,
        transform: Transform = None,
        conf_level: float = 0.95,
        vcov: str | None = None,
        cluster: Cluster = None,
        **options: Any,
    ) -> pd.DataFrame:
        """The mean of `predictions`. With `variables` there is one for each value, which is partial dependence."""
        asked = EffectOptions(new_data, by, type, hypothesis, wts, transform, conf_level, averaged=True)
        return marginal.predictions(self.effects_view(vcov, cluster, options, "avg_predictions"), variables, asked)

    @verb
    def comparisons(
        self,
        new_data: Frame = None,
        *,
        variables: Variables = None,
        comparison: str = "difference",
        by: Names = None,
        type: str | None = None,
        hypothesis: Hypothesis = None,
        wts: str | None = None,
        transform: Transform = None,
        conf_level: float = 0.95,
        vcov: str | None = None,
        cluster: Cluster = None,
        **options: Any,
    ) -> pd.DataFrame:
        """How each row's prediction moves when one predictor changes. Other arguments are as in `predictions`.

        Args:
            variables: The predictors to change, each in turn. All if not given. A number rises by 1, and each level is
                set against the first. A dict gives a number its step, two values, or "sd", "2sd", "iqr" or "minmax",
                and a factor two levels, or "reference", "sequential", "pairwise", "minmax" or "all".
            comparison: "difference", "ratio", "lnratio", "lnor" or "lift". In an average, it is that of the means.
        """
        asked = EffectOptions(new_data, by, type, hypothesis, wts, transform, conf_level)
        view = self.effects_view(vcov, cluster, options, "comparisons")
        return marginal.comparisons(view, variables, comparison, asked)

    @verb
    def avg_comparisons(
        self,
        new_data: Frame = None,
        *,
        variables: Variables = None,
        comparison: str = "difference",
        by: Names = None,
        type: str | None = None,
        hypothesis: Hypothesis = None,
        wts: str | None = None,
        transform: Transform = None,
        conf_level: float = 0.95,
        vcov: str | None = None,
        cluster: Cluster = None,
        **options: Any,
    ) -> pd.DataFrame:
        """`comparisons` of the mean predictions, such as an adjusted risk difference or risk ratio."""
        asked = EffectOptions(new_data, by, type, hypothesis, wts, transform, conf_level, averaged=True)
        view = self.effects_view(vcov, cluster, options, "avg_comparisons")
        return marginal.comparisons(view, variables, comparison, asked)

    @verb
    def slopes(
        self,
        new_data: Frame = None,
        *,
        variables: Variables = None,
        slope: str = "dydx",
        by: Names = None,
        type: str | None = None,
        hypothesis: Hypothesis = None,
        wts: str | None = None,
        conf_level: float = 0.95,
        vcov: str | None = None,
        cluster: Cluster = None,
        **options: Any,
    ) -> pd.DataFrame:
        """The derivative of each row's prediction in each predictor. Other arguments are as in `comparisons`.

        A factor, or a number that is 0 or 1, gets differences between its levels.

        Args:
            slope: "dydx", or the elasticity "eyex", or the semi-elasticities "eydx" and "dyex".
        """
        check_choice("slope", slope, SLOPES)
        asked = EffectOptions(new_data, by, type, hypothesis, wts, None, conf_level)
        view = self.effects_view(vcov, cluster, options, "slopes")
        return marginal.comparisons(view, variables, "difference", asked, slope)

    @verb
    def avg_slopes(
        self,
        new_data: Frame = None,
        *,
        variables: Variables = None,
        slope: str = "dydx",
        by: Names = None,
        type: str | None = None,
        hypothesis: Hypothesis = None,
        wts: str | None = None,
        conf_level: float = 0.95,
        vcov: str | None = None,
        cluster: Cluster = None,
        **options: Any,
    ) -> pd.DataFrame:
        """The mean of `slopes`: the average marginal effects."""
        check_choice("slope", slope, SLOPES)
        asked = EffectOptions(new_data, by, type, hypothesis, wts, None, conf_level, averaged=True)
        view = self.effects_view(vcov, cluster, options, "avg_slopes")
        return marginal.comparisons(view, variables, "difference", asked, slope)

    @verb
    def plot_predictions(self, condition: Variables = None, **arguments: Any) -> "ggplot | pd.DataFrame":
        """Predictions along a predictor, with the others at their mean or mode.

        Args:
            condition: Up to four predictors: for the axis, the colour and the panels. A dict gives their values, as
                in `datagrid`.
            arguments: Those of `predictions`. `by` in place of `condition` draws averages over the rows, and
                `draw=False` gives the table.
        """
        return conditional.draw(self.effects_view(), self.predictions, condition, arguments)

    @verb
    def plot_comparisons(
        self, variables: Variables, condition: Variables = None, **arguments: Any
    ) -> "ggplot | pd.DataFrame":
        """The `comparisons` of some variables, drawn as in `plot_predictions`."""
        return conditional.draw(self.effects_view(), self.comparisons, condition, arguments | {"variables": variables})

    @verb
    def plot_slopes(
        self, variables: Variables, condition: Variables = None, **arguments: Any
    ) -> "ggplot | pd.DataFrame":
        """The `slopes` of some variables, drawn as in `plot_predictions`."""
        return conditional.draw(self.effects_view(), self.slopes, condition, arguments | {"variables": variables})
