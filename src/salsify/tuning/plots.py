"""Plots of tuning results."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from salsify.core.errors import ArgumentError
from salsify.core.plots import PALETTE, colours, colours_by_name, label, labels, themed, whole_breaks
from salsify.hyperparameters.parameters import ParameterSet
from salsify.scoring.ranges import metric_range

if TYPE_CHECKING:
    from plotnine import ggplot

MOST_LINES = 8
# A panel of one value spans this share of it to each side.
LONE_VALUE_ROOM = 0.01
_MEAN = "mean over the resamples"
_SCORED_ON = {"all resamples": "o", "fewer": "x"}


def metric_points(table: pd.DataFrame, value: str, margin: "pd.Series[float] | float" = 0.0) -> pd.DataFrame:
    """Each row's `metric` and value `y`, with the ends of an interval that stays within the metric's range."""
    # A figure's name may go on, as in "brier_survival at 365".
    least, most = np.reshape([metric_range(name.split(" ")[0]) for name in table[".metric"]], (-1, 2)).T
    y = table[value]
    ends = {"low": np.maximum(y - margin, least), "high": np.minimum(y + margin, most)}
    return pd.DataFrame({"metric": labels(table[".metric"]), "y": y, **ends, "least": least, "most": most})


def room_for_lone_values(points: pd.DataFrame) -> list[Any]:
    """Left to itself, an axis with a single value runs 0.5 to each side, which takes an AUC far past 1."""
    import plotnine as p9

    lone = points[points.groupby("metric", observed=True)["y"].transform("nunique") == 1]
    room = LONE_VALUE_ROOM * lone["y"].abs().replace(0, 1)
    ends = [lone.assign(y=(lone["y"] + side * room).clip(lone["least"], lone["most"])) for side in (-1, 1)]
    return [p9.geom_blank(data=pd.concat(ends))] if len(lone) else []


def _candidate_marks(points: pd.DataFrame, **aesthetics: str) -> list[Any]:
    """A candidate that a race dropped, or that failed somewhere, has its mean over fewer resamples and is a cross."""
    import plotnine as p9

    if points["scored"].nunique() < len(_SCORED_ON):
        return [p9.geom_point(p9.aes(**aesthetics))]
    marks = p9.geom_point(p9.aes(shape="scored", **aesthetics), size=2)
    return [marks, p9.scale_shape_manual(_SCORED_ON, name="scored on")]


def _with_legend(plot: "ggplot", points: pd.DataFrame, names: Collection[str], width: float, height: float) -> "ggplot":
    """Crosses need their key even where one colour needs none."""
    import plotnine as p9

    if len(names) == 1 and points["scored"].nunique() > 1:
        plot, names = plot + p9.guides(color="none"), _SCORED_ON
    return themed(plot, width=width, height=height, legend=names)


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
        points = metric_points(table, ".estimate").dropna(subset="y")
        plot = p9.ggplot(points, p9.aes("metric", "y")) + room_for_lone_values(points)
        plot += p9.geom_jitter(width=0.1, height=0, color=PALETTE[0], random_state=0)
        plot += [p9.facet_wrap("metric", scales="free"), p9.labs(x="metric", y="value on each resample")]
        return themed(plot) + p9.theme(strip_text=p9.element_blank(), strip_background=p9.element_blank())
    table = table.dropna(subset="mean").reset_index(drop=True)
    points = metric_points(table, "mean", table["std_err"].fillna(0))
    points["scored"] = np.where(table["n"] == table.groupby(".metric")["n"].transform("max"), *_SCORED_ON)
    axes, height = {id: _axis(table, ranges, id) for id in ranges}, 2 + 1.6 * points["metric"].nunique()
    if type == "performance":
        points = points.assign(x=table[".iter"])
        plot = p9.ggplot(points, p9.aes("x", "y", ymin="low", ymax="high")) + room_for_lone_values(points)
        plot += [p9.geom_pointrange(color=PALETTE[0], size=0.4), p9.facet_wrap("metric", ncol=1, scales="free_y")]
        plot += p9.scale_x_continuous(breaks=whole_breaks)
        return themed(plot + p9.labs(x="iteration", y="mean ± standard error"), height=height)
    first, *others = sorted(axes, key=lambda id: (axes[id][0].dtype.kind not in "iuf", -axes[id][0].nunique()))
    lines = _settings(table[others])
    if type == "marginals" and len(lines.categories) <= min(MOST_LINES, max(table[".config"].nunique() // 2, 1)):
        points = points.assign(x=axes[first][0], line=lines)
        plot = p9.ggplot(points, p9.aes("x", "y", color="line", group="line")) + _candidate_marks(points)
        plot += [colours(len(lines.categories)), p9.facet_wrap("metric", ncol=1, scales="free_y")]
        plot += room_for_lone_values(points)
        if axes[first][0].nunique() > 1:
            plot += p9.geom_line()
        if axes[first][0].dtype.kind in "iu":
            plot += p9.scale_x_continuous(breaks=whole_breaks)
        plot += p9.labs(x=axes[first][1], y=_MEAN, color=label(", ".join(others)))
        return _with_legend(plot, points, lines.categories, 6.5, height)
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
            + room_for_lone_values(long)
            + p9.labs(x="value of the parameter", y=_MEAN)
        )
    plot += [
        *_candidate_marks(points, color="setting"),
        colours(len(settings.categories)),
        p9.labs(color=label(", ".join(named))),
    ]
    return _with_legend(plot, points, settings.categories, max(7, 2.4 * len(numeric)), height)


def plot_ranks(table: pd.DataFrame) -> "ggplot":
    import plotnine as p9

    table = table.dropna(subset="mean").reset_index(drop=True)
    points = metric_points(table, "mean", ndtri(0.95) * table["std_err"].fillna(0))
    points = points.assign(rank=table["rank"], workflow=labels(table["wflow_id"]))
    plot = p9.ggplot(points, p9.aes("rank", "y", ymin="low", ymax="high", color="workflow"))
    plot += [
        p9.geom_pointrange(size=0.5),
        *room_for_lone_values(points),
        p9.scale_color_manual(colours_by_name(points["workflow"].cat.categories)),
        p9.facet_wrap("metric", ncol=1, scales="free_y"),
    ]
    plot += p9.scale_x_continuous(breaks=whole_breaks)
    plot += p9.labs(x="rank", y="mean, with a 90% interval")
    return themed(
        plot, width=6.5, height=1.8 + 2 * points["metric"].nunique(), legend=points["workflow"].cat.categories
    )
