"""Variable importance, as the vip package gives it."""

from abc import ABC
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from salsify.core.arguments import check_choice, check_count, check_flag, refuse, verb
from salsify.core.errors import ArgumentError
from salsify.core.quiet import quietly
from salsify.core.random import Seed, stream_of
from salsify.data.frames import Frame, as_pandas, require_rows
from salsify.models.fits.predictor import Predictor
from salsify.models.plots import MOST_BARS, plot_importance
from salsify.scoring.metric import Metric

if TYPE_CHECKING:
    from plotnine import ggplot


class WithImportance(Predictor, ABC):
    __slots__ = ()

    def own_importance(self) -> pd.DataFrame:
        """Each `Variable` with its `Importance` by the model's own measure."""
        raise ArgumentError(
            f"{self.abilities.name}() has no importance of its own.", 'Use method="permute", with data to score.'
        )

    def importance_at(self, penalty: float) -> pd.DataFrame:
        """The same at another penalty."""
        raise ArgumentError("`lambda_` is for a penalised regression.", "Leave it out.")

    @verb
    def vi(
        self,
        method: str = "model",
        data: Frame = None,
        metric: Metric | None = None,
        nsim: int | None = None,
        scale: bool = False,
        seed: Seed = None,
        lambda_: float | None = None,
    ) -> pd.DataFrame:
        """Each `Variable` with its `Importance`, the largest first.

        Args:
            method: "model" is the model's own measure: the fall in impurity for trees, the share of the gain for
                boosting, and for a regression the size of the test statistic, or of a penalised coefficient, with its
                `Sign`. "permute" works for any fit: it is how much worse `metric` gets when a column of `data` is
                shuffled.
            data: The rows to shuffle and score, with the outcome. Rows that were held out say most.
            metric: One metric. rmse if not given, roc_auc for classes, or concordance_survival for censored times.
            nsim: How often to shuffle each column. 1 if not given; with more, `StDev` is the spread.
            scale: Whether to make the largest 100.
            seed: Decides the shuffles. They are random if it is not given.
            lambda_: The penalty at which to take a penalised model's coefficients. The model's own if not given.
        """
        check_choice("method", method, ("model", "permute"))
        check_flag("scale", scale)
        if method == "permute":
            if lambda_ is not None:
                raise ArgumentError("`lambda_` is for the model's own importance.", "Fit the model at that penalty.")
            table = _by_permutation(self, data, metric, 1 if nsim is None else nsim, seed)
        else:
            for name, value in {"data": data, "metric": metric, "nsim": nsim, "seed": seed}.items():
                if value is not None:
                    raise ArgumentError(f"`{name}` is for importance by permutation.", 'Add method="permute".')
            table = self.own_importance() if lambda_ is None else self.importance_at(lambda_)
        if scale and (largest := table["Importance"].max()) > 0:
            table[table.columns.intersection(["Importance", "StDev"])] *= 100 / largest
        return table.sort_values("Importance", ascending=False, kind="stable", ignore_index=True)

    @verb
    def vip(
        self,
        num_features: int = MOST_BARS,
        method: str = "model",
        data: Frame = None,
        metric: Metric | None = None,
        nsim: int | None = None,
        scale: bool = False,
        seed: Seed = None,
        lambda_: float | None = None,
        geom: str = "col",
    ) -> "ggplot":
        """The `num_features` most important variables, each as a "col" or a "point". Other arguments are `vi`'s."""
        check_count("num_features", num_features)
        check_choice("geom", geom, ("col", "point"))
        return plot_importance(self.vi(method, data, metric, nsim, scale, seed, lambda_).head(num_features), geom)


def _by_permutation(fitted: Predictor, data: Frame, metric: Metric | None, nsim: int, seed: Seed) -> pd.DataFrame:
    check_count("nsim", nsim)
    if data is None:
        raise ArgumentError('method="permute" needs rows to score.', "Pass them, with the outcome, as data=.")
    if metric is None:
        metric = fitted.abilities.outcome.importance_metric
    if not isinstance(metric, Metric):
        raise refuse("metric", metric, "one metric, such as rmse or accuracy", "Pass the metric itself, unquoted.")
    rows, stream = as_pandas(data), stream_of(seed)
    names = [name for name in fitted.input_columns if name in rows.columns]
    require_rows(rows)

    def loss(frame: pd.DataFrame) -> float:
        value = float(fitted.metrics(frame, metric)[".estimate"].iloc[0])
        return {"minimize": value, "maximize": -value, "zero": abs(value)}[metric.direction]

    def shuffled(name: str) -> pd.DataFrame:
        frame = rows.copy(deep=False)
        frame[name] = rows[name].take(stream.sample(len(rows))).set_axis(rows.index)
        return frame

    baseline = loss(rows)
    # Whatever there was to say of these rows has now been said once.
    with quietly():
        rises = np.array([[loss(shuffled(name)) for _ in range(nsim)] for name in names]).reshape(-1, nsim) - baseline
    spread: dict[str, Any] = {"StDev": rises.std(axis=1, ddof=1)} if nsim > 1 else {}
    return pd.DataFrame({"Variable": names, "Importance": rises.mean(axis=1), **spread})
