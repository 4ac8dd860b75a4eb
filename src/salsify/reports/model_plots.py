"""The plots that only a comparison of different models has."""

from typing import TYPE_CHECKING

import pandas as pd

from salsify.core.plots import label, labels
from salsify.reports.findings import Findings
from salsify.reports.plots import by_label, finished, stacked
from salsify.scoring.plots import coord_obs_pred

if TYPE_CHECKING:
    from plotnine import ggplot


def plot_ranking(found: Findings) -> "ggplot":
    import plotnine as p9

    assert found.ranking is not None
    table = found.ranking.table.rename(columns={"conf.low": "low", "conf.high": "high"})
    points = stacked(found, by_label(table.reset_index(names="model"), "model"))
    plot = p9.ggplot(points, p9.aes("diff", "engine", color="engine"))
    plot += [
        p9.geom_vline(xintercept=0, color="#999999"),
        p9.geom_segment(p9.aes(x="low", xend="high", yend="engine"), size=0.8, na_rm=True),
        p9.geom_point(p9.aes(shape="engine"), size=3),
        p9.scale_y_discrete(limits=list(points["engine"].cat.categories[::-1])),
        p9.labs(x=f"{label(found.ranking.metric)}, less that of the best", y=""),
    ]
    return finished(plot, found, min(1 + 0.35 * len(points), 20))


def plot_calibration(found: Findings) -> "ggplot":
    import plotnine as p9

    bins, levels = stacked(found, by_label(found.calibration, "model")), found.calibration["level"].unique()
    plot = p9.ggplot(bins.assign(level=labels(bins["level"], 24)), p9.aes("predicted", "observed", color="engine"))
    plot += [p9.geom_abline(linetype="dotted", color="grey"), p9.geom_point(p9.aes(shape="engine"), size=1.8)]
    if bins.groupby(["engine", "level"], observed=True).size().max() > 1:
        plot += p9.geom_path(size=0.6)
    plot += [coord_obs_pred(), p9.labs(x=label(bins["what"].iloc[0], 50), y="observed")]
    if len(levels) > 1:
        plot += p9.facet_wrap("level", ncol=2)
    height = 4.6 if len(levels) == 1 else 0.9 + 2.2 * -(-len(levels) // 2)
    return finished(plot, found, height, bins["engine"].nunique())


def plot_dependence(found: Findings) -> "ggplot":
    """Numbers come in even steps or are few, so they can share the factors' kind of axis."""
    import plotnine as p9

    points, levels = stacked(found, by_label(found.effects, "model")), found.effects["level"].unique()
    points = points.assign(predictor=labels(points["predictor"], 16 if len(levels) > 2 else 26))
    panels = points["predictor"].astype(str)
    if len(levels) > 1:
        panels += "\n" + pd.Series(labels(points["level"], 16)).astype(str)
    # One value can be in two predictors, in another place in each, so its key names both.
    keys = labels(points["predictor"].astype(str) + "=" + points["value"], 10_000)
    ticks = dict(zip(keys, (label(value, 12) for value in points["value"]), strict=True))
    points = points.assign(panel=pd.Categorical(panels, panels.unique()), x=keys)
    plot = p9.ggplot(points, p9.aes("x", "estimate", color="engine", group="engine"))
    if not points["is_factor"].all():
        plot += p9.geom_line(data=points[~points["is_factor"]], size=0.7)
    plot += [
        p9.geom_point(p9.aes(shape="engine"), size=1.8),
        p9.scale_x_discrete(labels=lambda breaks: [ticks[key] for key in breaks]),
        p9.facet_wrap("panel", ncol=max(len(levels), 2), scales="free_x"),
        p9.labs(x="", y=f"mean {label(points['what'].iloc[0], 50)}"),
    ]
    rows = -(-points["panel"].nunique() // max(len(levels), 2))
    plot = finished(plot, found, 0.9 + 2.3 * rows, points["engine"].nunique())
    return plot + p9.theme(axis_text_x=p9.element_text(rotation=45, ha="right", size=8))
