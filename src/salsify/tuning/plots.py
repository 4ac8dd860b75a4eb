"""Plots of tuning results."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from salsify.core.errors import ArgumentError
from salsify.core.plots import PALETTE, colours, label, labels, themed, whole_breaks
from salsify.hyperparameters.parameters import ParameterSet

if TYPE_CHECKING:
    from plotnine import ggplot

MOST_LINES = 8
_MEAN = "mean over the resamples"


def _axis(table: pd.DataFrame, ranges: ParameterSet, id: str) -> tuple["pd.Series[float]", str]:
    """A parameter's values as they are drawn, and their title."""
    parameter, values = ranges[id], table[id]
    if values.dtype.kind not in "iuf":
        return pd.Series(labels(values.map(str)), index=table.index), label(id)
    if parameter is not None and parameter.base and (values > 0).all():
        return np.log(values) / np.log(parameter.base), label(f"log{parameter.base:g}({id})")
    return values, label(id)


def _settings(table: pd.DataFrame) -> "pd.Categorical[str]":
    rows = table.astype(object).to_numpy()
    return labels([", ".join(f"{v:.3g}" if isinstance(v, float) else str(v) for v in row) for row in rows])


def plot_results(table: pd.DataFrame, ranges: ParameterSet, type: str) -> "ggplot":
    import plotnine as p9

    if not ranges:
        points = pd.DataFrame({"x": labels(table[".metric"]), "y": table[".estimate"].to_numpy()}).dropna()
        plot = p9.ggplot(points, p9.aes("x", "y")) + p9.geom_jitter(
            width=0.1, height=0, color=PALETTE[0], random_state=0
        )
        plot += [p9.facet_wrap("x", scales="free"), p9.labs(x="metric", y="value on each resample")]
        return themed(plot) + p9.theme(strip_text=p9.element_blank(), strip_background=p9.element_blank())
    table = table.dropna(subset="mean").reset_index(drop=True)
    points = pd.DataFrame({"y": table["mean"], "metric": labels(table[".metric"]), "error": table["std_err"].fillna(0)})
    axes, height = {id: _axis(table, ranges, id) for id in ranges}, 2 + 1.6 * points["metric"].nunique()
    if type == "performance":
        plot = p9.ggplot(points.assign(x=table[".iter"]), p9.aes("x", "y", ymin="y - error", ymax="y + error"))
        plot += [p9.geom_pointrange(color=PALETTE[0], size=0.4), p9.facet_wrap("metric", ncol=1, scales="free_y")]
        plot += p9.scale_x_continuous(breaks=whole_breaks)
        return themed(plot + p9.labs(x="iteration", y="mean ± standard error"), height=height)
    first, *others = sorted(axes, key=lambda id: (axes[id][0].dtype.kind not in "iuf", -axes[id][0].nunique()))
    lines = _settings(table[others])
    if type == "marginals" and len(lines.categories) <= min(MOST_LINES, max(table[".config"].nunique() // 2, 1)):
        plot = p9.ggplot(points.assign(x=axes[first][0], line=lines), p9.aes("x", "y", color="line", group="line"))
        plot += [p9.geom_point(), colours(len(lines.categories)), p9.facet_wrap("metric", ncol=1, scales="free_y")]
        if axes[first][0].nunique() > 1:
            plot += p9.geom_line()
        if axes[first][0].dtype.kind in "iu":
            plot += p9.scale_x_continuous(breaks=whole_breaks)
        plot += p9.labs(x=axes[first][1], y=_MEAN, color=label(", ".join(others)))
        return themed(plot, width=6.5, height=height, legend=lines.categories)
    numeric = [(values, title) for values, title in axes.values() if values.dtype.kind in "iuf"]
    if not numeric:
        raise ArgumentError("The parameters have too many settings to draw, and none is numeric.", "Use show_best().")
    # Parameters that are not numbers have no axis, so they colour the points.
    named = [id for id, (values, _) in axes.items() if values.dtype.kind not in "iuf"]
    settings = _settings(table[named])
    long = pd.concat(
        [
            points.assign(x=values, setting=settings, parameter=title, step=table.get(".iter", 0))
            for values, title in numeric
        ]
    )
    if type == "parameters":
        plot = (
            p9.ggplot(long, p9.aes("step", "x"))
            + p9.facet_wrap("parameter", scales="free_y")
            + p9.scale_x_continuous(breaks=whole_breaks)
            + p9.labs(x="iteration", y="value of the parameter")
        )
    else:
        plot = (
            p9.ggplot(long, p9.aes("x", "y"))
            + p9.facet_grid("metric", "parameter", scales="free")
            + p9.labs(x="value of the parameter", y=_MEAN)
        )
    plot += [
        p9.geom_point(p9.aes(color="setting")),
        colours(len(settings.categories)),
        p9.labs(color=label(", ".join(named))),
    ]
    return themed(plot, width=max(7, 2.4 * len(numeric)), height=height, legend=settings.categories)


def plot_ranks(table: pd.DataFrame) -> "ggplot":
    import plotnine as p9

    table = table.dropna(subset="mean").reset_index(drop=True)
    points = table[["rank", "mean"]].assign(
        margin=1.645 * table["std_err"].fillna(0), workflow=labels(table["wflow_id"]), metric=labels(table[".metric"])
    )
    plot = p9.ggplot(points, p9.aes("rank", "mean", ymin="mean - margin", ymax="mean + margin", color="workflow"))
    plot += [
        p9.geom_pointrange(size=0.5),
        colours(points["workflow"].nunique()),
        p9.facet_wrap("metric", ncol=1, scales="free_y"),
    ]
    plot += p9.scale_x_continuous(breaks=whole_breaks)
    plot += p9.labs(x="rank", y="mean, with a 90% interval")
    return themed(
        plot, width=6.5, height=1.8 + 2 * points["metric"].nunique(), legend=points["workflow"].cat.categories
    )
