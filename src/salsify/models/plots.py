"""Plots of a fitted model."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from salsify.core.arrays import Floats
from salsify.core.plots import PALETTE, colours, labels, themed, thinned_path, whole_breaks

if TYPE_CHECKING:
    from plotnine import ggplot

MOST_NAMED = 7
MOST_DRAWN = 200
MOST_BARS = 10


def plot_history(history: pd.DataFrame) -> "ggplot":
    """The loss, and any accuracy, by epoch."""
    from plotnine import aes, facet_wrap, geom_line, ggplot, labs, scale_x_continuous, theme

    long = thinned_path(history, history.columns.tolist()).melt("epoch")
    long["rows"] = labels(["validation" if name.startswith("valid_") else "training" for name in long["variable"]])
    long["measure"] = labels(long["variable"].str.removeprefix("valid_"))
    plot = (
        ggplot(long, aes("epoch", "value", color="rows"))
        + geom_line(size=0.7)
        + facet_wrap("measure", ncol=1, scales="free_y")
        + colours(2)
        + scale_x_continuous(breaks=whole_breaks)
        + labs(x="epoch", y="value after the epoch", color="")
    )
    return themed(plot) + theme(legend_position="top" if "valid_loss" in history else "none")


def plot_path(
    penalties: Floats, path: Floats, terms: Sequence[str], classes: Sequence[str], penalty: float
) -> "ggplot":
    """`path` is penalties by classes by terms. The terms that grow largest are named, and the rest are grey."""
    import plotnine as p9

    sizes = np.abs(path).max(axis=(0, 1))
    named = [place for place in np.argsort(-sizes, kind="stable")[:MOST_NAMED] if sizes[place]]
    step, group, term = np.indices(path.shape).reshape(3, -1)
    points = pd.DataFrame(
        {"x": penalties[step], "y": path.ravel(), "line": term, "panel": labels(np.take(classes, group))}
    )
    others = points[~points["line"].isin(named) & np.isin(term, np.argsort(-sizes)[:MOST_DRAWN])]
    front = pd.concat([points[points["line"] == place] for place in named or [0]])
    front = front.assign(term=labels(np.take(terms, front["line"])))
    plot = p9.ggplot(front, p9.aes("x", "y", group="line"))
    if len(others):
        plot += p9.geom_line(data=others, color="#CCCCCC")
    plot += [p9.geom_line(p9.aes(color="term"), size=0.8), colours(len(named)), p9.scale_x_log10()]
    plot += p9.geom_vline(xintercept=penalty, linetype="dashed")
    if len(classes) > 1:
        plot += p9.facet_wrap("panel")
    plot += p9.labs(x=f"penalty (the fit's is dashed, at {penalty:.3g})", y="coefficient, for one standard deviation")
    across = math.ceil(len(classes) ** 0.5) if len(classes) > 3 else len(classes)
    size = {"width": max(6.0, 2.6 * across), "height": max(4.5, 2.2 * math.ceil(len(classes) / across))}
    return themed(plot, **size, legend=front["term"].cat.categories) + p9.theme(legend_position="right")


def plot_importance(table: pd.DataFrame, geom: str = "col") -> "ggplot":
    """A bar or a point for each row of `vi()`, the first at the top."""
    import plotnine as p9

    table = table.dropna(subset="Importance")[::-1]
    plot = p9.ggplot(table.assign(Variable=labels(table["Variable"])), p9.aes("Variable", "Importance"))
    marks = p9.geom_col(fill=PALETTE[0], width=0.7) if geom == "col" else p9.geom_point(color=PALETTE[0], size=2.5)
    plot += [marks, p9.coord_flip(), p9.labs(x="")]
    if "StDev" in table:
        plot += p9.geom_linerange(p9.aes(ymin="Importance - StDev", ymax="Importance + StDev"))
    return themed(plot, height=min(1.2 + 0.3 * len(table), 20))
