"""Plots of a mixed model: its groups' effects, and the usual diagnostics."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from salsify.core.plots import MOST_NAMED, PALETTE, label, labels, themed
from salsify.inference.wald import critical_value
from salsify.models.mixed.parts import FittedTerm, MixedParts
from salsify.models.mixed.revisit import MixedRevisit
from salsify.models.regression.plots import plot_panels, usual_panels

if TYPE_CHECKING:
    from plotnine import ggplot

MOST_LEVELS, MOST_PANELS, PANELS_IN_A_ROW = 150, 12, 3


def plot_effects(fit: MixedParts) -> "ggplot":
    """A panel for each random effect, with its levels in the order of their conditional modes."""
    import plotnine as p9

    effects = [(t, i) for t in fit.random for i in range(len(t.names)) if not np.isnan(t.effects.covariance[i, i])]
    panels = [_ranked(term, column) for term, column in effects[:MOST_PANELS]]
    titles = labels([f"{term.group}: {term.names[column]}" for term, column in effects[:MOST_PANELS]])
    table = pd.concat([each.assign(panel=title) for each, title in zip(panels, titles, strict=True)], ignore_index=True)
    # Each panel has its own order, so each point is a category of its own that shows its level's name.
    table = table.assign(panel=pd.Categorical(table["panel"], titles.categories), place=pd.Categorical(table.index))
    names, n_columns = table["level"].tolist(), min(len(panels), PANELS_IN_A_ROW)
    most = max(map(len, panels))
    plot = p9.ggplot(table, p9.aes("estimate", "place")) + [  # noqa: RUF005
        p9.geom_vline(xintercept=0, linetype="dashed", color="#999999"),
        p9.geom_segment(p9.aes(x="low", xend="high", yend="place"), color=PALETTE[5], size=0.5),
        p9.geom_point(color=PALETTE[0], size=1.8 if most <= MOST_NAMED else 1, stroke=0),
        p9.facet_wrap("panel", scales="free", ncol=n_columns),
        p9.scale_y_discrete(labels=lambda places: [names[int(place)] for place in places], expand=(0.02, 0.6)),
        p9.labs(x="conditional mode, with its 95% interval", y=""),
    ]
    notes = [f"The first {MOST_PANELS} of {len(effects)} random effects"] if len(effects) > MOST_PANELS else []
    if any(len(term.grouping) > MOST_LEVELS for term in fit.random):
        notes.append(f"A group of more than {MOST_LEVELS} levels shows that many, evenly spaced by rank")
    height = (1.4 + 0.15 * min(most, MOST_NAMED)) * math.ceil(len(panels) / n_columns)
    plot = themed(plot + p9.labs(caption="\n".join(notes) or None), width=2 + 3 * n_columns, height=max(height, 2.5))
    return plot + p9.theme(axis_ticks_major_y=p9.element_blank(), panel_grid_major_y=p9.element_blank())


def _ranked(term: FittedTerm, column: int) -> pd.DataFrame:
    order = np.argsort(term.effects.modes[column], kind="stable")
    order = order[np.linspace(0, len(order) - 1, min(len(order), MOST_LEVELS)).round().astype(int)]
    modes, margins = term.effects.modes[column, order], critical_value(0.95) * term.effects.errors[column, order]
    names = np.array([*map(label, term.grouping.labels())])[order] if len(order) <= MOST_NAMED else ""
    return pd.DataFrame({"level": names, "estimate": modes, "low": modes - margins, "high": modes + margins})


def plot_diagnostics(again: MixedRevisit, row_labels: "pd.Index[Any]") -> "ggplot":
    """The panels of R's `plot.lm`, with the residuals and the fitted values given the modes."""
    pearson, is_linear = again.influence.pearson_residuals, again.fit.problem.is_least_squares
    panels = usual_panels(again.diagnostics(), pearson, again.fit.statistics.sigma**2, is_linear=is_linear)
    return plot_panels(panels, row_labels, max(int(again.fit.fixed_effects.kept.sum()), 1))
