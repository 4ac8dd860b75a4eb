"""The plots of a comparison. An engine has the same colour and mark in all of them."""

from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import ndtri

from salsify.core.plots import colours_by_name, labels, themed, thinned_path, whole_breaks
from salsify.reports.coefficients import REFERENCE
from salsify.reports.findings import Findings
from salsify.reports.phrases import duration
from salsify.scoring.plots import coord_obs_pred
from salsify.tuning.plots import metric_points, room_for_lone_values
from salsify.tuning.records import figure_names

if TYPE_CHECKING:
    from plotnine import ggplot

WIDTH = 4.8
REFERENCE_COLOUR = "#555555"
MOST_TERMS = 20
MOST_RESAMPLES = 100
MOST_SMOOTHS = 12
_MARKS = "o^sDvPX*"
_DASHES = ("solid", "dashed", "dotted", "dashdot")


def _names(found: Findings) -> dict[str, str]:
    """Each label as it is drawn."""
    names = [*found.ran] if found.reference is None else [*found.ran, REFERENCE]
    return dict(zip(names, labels(names, 26), strict=True))


def by_label(table: pd.DataFrame, column: str) -> dict[str, pd.DataFrame]:
    return {str(name): part for name, part in table.groupby(column, sort=False)}


def stacked(found: Findings, parts: dict[str, pd.DataFrame]) -> pd.DataFrame:
    names = _names(found)
    table = pd.concat([part.assign(engine=names[name]) for name, part in parts.items()], ignore_index=True)
    return table.assign(engine=pd.Categorical(table["engine"], [names[name] for name in parts]))


def finished(plot: "ggplot", found: Findings, height: float, legend: int = 0) -> "ggplot":
    """`legend` is the number of engines to name above the plot."""
    import plotnine as p9

    names = list(_names(found).values())
    colours = {REFERENCE: REFERENCE_COLOUR} | colours_by_name([name for name in names if name != REFERENCE])
    across = max(48 // (max(map(len, names)) + 4), 1)
    columns, rows = min(across, max(legend, 1)), -(-legend // across)
    mapped = {*plot.mapping, *(aesthetic for layer in plot.layers for aesthetic in layer.geom.mapping)}
    for aesthetic, scale, values in (
        ("color", p9.scale_color_manual, [colours[name] for name in names]),
        ("shape", p9.scale_shape_manual, _MARKS),
        ("linetype", p9.scale_linetype_manual, _DASHES),
    ):
        if aesthetic in mapped:
            guide = p9.guide_legend(title="", ncol=columns, byrow=True)
            plot += [scale(dict(zip(names, cycle(values)))), p9.guides(**{aesthetic: guide})]
    return themed(plot, width=WIDTH, height=height + 0.25 * rows) + p9.theme(
        legend_position="top" if legend else "none", legend_justification_top="right"
    )


def plot_coefficients(found: Findings) -> "ggplot":
    import plotnine as p9

    terms = found.most_telling(MOST_TERMS + 1)
    slopes = terms[~terms.str.endswith("(Intercept)")]
    terms, count, parts = (slopes if len(slopes) else terms)[:MOST_TERMS], len(found.coefficients), {}
    for place, (name, table) in enumerate(found.coefficients.items()):
        own = table.reindex(terms, columns=["term", "estimate", "std.error"])
        spread, dodge = own["term"].map(found.spreads).fillna(1), 0.7 * (place - (count - 1) / 2) / count
        margin = (ndtri(0.975) * own["std.error"] * spread).replace(np.inf, np.nan).fillna(0)
        parts[name] = pd.DataFrame(
            {"x": own["estimate"] * spread, "margin": margin, "y": -np.arange(len(terms)) - dodge}
        )
    plot = p9.ggplot(stacked(found, parts).dropna(), p9.aes("x", "y", color="engine"))
    plot += [
        p9.geom_vline(xintercept=0, color="#999999"),
        p9.geom_segment(p9.aes(x="x - margin", xend="x + margin", yend="y"), size=0.6, show_legend=False),
        p9.geom_point(p9.aes(shape="engine"), size=1.7),
        p9.scale_y_continuous(
            breaks=list(-np.arange(len(terms))),
            labels=list(labels(terms, 26)),
            limits=(0.5 - len(terms), 0.5),
            expand=(0, 0),
        ),
        p9.labs(x="coefficient, for one standard\ndeviation or factor level", y="term"),
    ]
    plot = finished(plot, found, min(1.4 + len(terms) * (0.12 + 0.07 * count), 11), count)
    return plot + p9.theme(panel_grid_major_y=p9.element_blank())


def plot_metrics(found: Findings) -> "ggplot":
    import plotnine as p9

    scores = found.scores[np.isfinite(found.scores[".estimate"])]
    if found.is_over_time and scores[".eval_time"].isna().any():
        scores = scores[scores[".eval_time"].isna()]
    scores = scores[scores.index.isin(scores.index.unique()[:MOST_RESAMPLES])].reset_index()
    # Without the rounding, an axis would spread differences in the fifteenth digit across the panel.
    rounded = [float(f"{value:.6g}") for value in scores[".estimate"]]
    scores = scores.assign(**{".estimate": rounded, ".metric": figure_names(scores)})
    scores = metric_points(scores, ".estimate").join(scores[["engine", "split"]])
    points = stacked(found, by_label(scores, "engine"))
    engines = points["engine"].cat.categories
    plot = p9.ggplot(points, p9.aes("y", "engine")) + room_for_lone_values(points)
    if found.n_resamples > 1 and len(engines) > 1:
        plot += p9.geom_path(p9.aes(group="split"), color="#CCCCCC")
    plot += [
        p9.geom_point(p9.aes(color="engine", shape="engine"), size=2.2, raster=len(points) > 500),
        p9.scale_y_discrete(limits=list(engines[::-1])),
        p9.facet_wrap("metric", ncol=1, scales="free_x"),
        p9.labs(x="value on each resample" if found.n_resamples > 1 else f"value on the {found.scored_on} rows", y=""),
    ]
    return finished(plot, found, min(0.6 + points["metric"].nunique() * (0.7 + 0.2 * len(engines)), 20))


def plot_over_time(found: Findings) -> "ggplot":
    import plotnine as p9

    means = found.scores.groupby(["engine", ".metric", ".eval_time"], sort=False)[".estimate"].mean().dropna()
    table = means.rename("y").rename_axis(["engine", "metric", "x"]).reset_index()
    points = stacked(found, by_label(table, "engine"))
    plot = p9.ggplot(points.assign(metric=labels(points["metric"])), p9.aes("x", "y", color="engine"))
    plot += [
        p9.geom_line(p9.aes(linetype="engine"), size=0.8),
        p9.geom_point(p9.aes(shape="engine"), size=2),
        p9.facet_wrap("metric", ncol=1, scales="free_y"),
        p9.labs(x="evaluation time", y="mean over the resamples" if found.n_resamples > 1 else "value"),
    ]
    return finished(plot, found, 1.2 + 2 * table["metric"].nunique(), table["engine"].nunique())


def plot_smooth_curves(found: Findings) -> "ggplot":
    import plotnine as p9

    smooths = {name: entry.smooths.curves for name, entry in found.ran.items() if entry.smooths is not None}
    points = stacked(found, {name: pd.concat(curves[:MOST_SMOOTHS]) for name, curves in smooths.items() if curves})
    count = points["smooth"].nunique()
    plot = p9.ggplot(points.assign(smooth=labels(points["smooth"], 24)), p9.aes("x", "y", color="engine"))
    plot += [
        p9.geom_line(p9.aes(linetype="engine"), size=0.8),
        p9.facet_wrap("smooth", ncol=min(count, 2), scales="free"),
        p9.labs(x="value of the predictor", y="effect, on the scale of the link"),
    ]
    return finished(plot, found, 1.2 + 2 * -(-count // 2), points["engine"].nunique())


def plot_roc(found: Findings) -> "ggplot":
    import plotnine as p9

    points = stacked(found, dict(found.points))
    points["level"] = labels("event: " + points["level"], 24)
    count = len(points["level"].cat.categories)
    plot = p9.ggplot(points, p9.aes("x", "y", color="engine", linetype="engine"))
    plot += [
        p9.geom_abline(linetype="dotted", color="grey"),
        p9.geom_path(size=0.8),
        p9.facet_wrap("level", ncol=min(count, 2 if count == 4 else 3)),
        p9.coord_fixed(xlim=(0, 1), ylim=(0, 1)),
        *(
            scale(breaks=[0, 0.5, 1], labels=["0", "0.5", "1"])
            for scale in (p9.scale_x_continuous, p9.scale_y_continuous)
        ),
        p9.labs(x="1 - specificity", y="sensitivity"),
    ]
    return finished(plot, found, {1: 4.6, 2: 3.2, 3: 2.5, 5: 4.2, 6: 4.2}.get(count, 5.6), len(found.points))


def plot_scatter(found: Findings) -> "ggplot":
    import plotnine as p9

    points = stacked(found, dict(found.points))
    is_dense, count = len(points) > 600, len(found.points)
    across = min(count, 3 if count > 4 else 2)
    plot = p9.ggplot(points[np.isfinite(points["x"] + points["y"])], p9.aes("x", "y", color="engine"))
    plot += [
        p9.geom_abline(linetype="dotted", color="grey"),
        p9.geom_point(size=0.8 if is_dense else 2.2, alpha=0.4 if is_dense else 0.7, stroke=0, raster=is_dense),
        p9.facet_wrap("engine", ncol=across),
        coord_obs_pred(),
        p9.labs(x="observed", y="predicted"),
    ]
    return finished(plot, found, min(0.7 + -(-count // across) * (0.3 + 3.8 / across), 20))


def plot_timings(found: Findings) -> "ggplot":
    import plotnine as p9

    parts = {
        name: pd.DataFrame({"step": ["fit", "predict"], "seconds": [entry.fit_seconds, entry.predict_seconds]})
        for name, entry in found.ran.items()
    }
    bars = stacked(found, parts)
    bars = bars.assign(x=1000 * bars["seconds"], text=bars["seconds"].map(duration))
    bars["after"] = bars["x"] + 0.03 * bars.groupby("step")["x"].transform("max")
    plot = p9.ggplot(bars, p9.aes("x", "engine"))
    plot += [
        p9.geom_segment(p9.aes(x=0, xend="x", yend="engine", color="engine"), size=5),
        p9.geom_text(p9.aes(x="after", label="text"), ha="left", size=9),
        p9.scale_x_continuous(expand=(0, 0, 0.35, 0)),
        p9.scale_y_discrete(limits=list(bars["engine"].cat.categories[::-1])),
        p9.facet_wrap("step", ncol=1, scales="free_x"),
        p9.labs(x="milliseconds", y=""),
    ]
    return finished(plot, found, min(1.9 + 0.5 * len(parts), 20)) + p9.theme(panel_grid_major_y=p9.element_blank())


def plot_losses(found: Findings) -> "ggplot":
    import plotnine as p9

    parts = {
        name: thinned_path(entry.history[["epoch", "loss"]], ["epoch", "loss"], 400)
        for name, entry in found.ran.items()
        if entry.history is not None and "loss" in entry.history
    }
    plot = p9.ggplot(stacked(found, parts).dropna(), p9.aes("epoch", "loss", color="engine", linetype="engine"))
    plot += [p9.geom_path(size=0.8), p9.scale_x_continuous(breaks=whole_breaks)]
    return finished(plot, found, 3.2, len(parts))
