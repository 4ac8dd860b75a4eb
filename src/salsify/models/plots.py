"""Plots of a fitted model."""

from typing import TYPE_CHECKING

import pandas as pd

from salsify.core.plots import colours, labels, themed, thinned

if TYPE_CHECKING:
    from plotnine import ggplot


def plot_history(history: pd.DataFrame) -> "ggplot":
    """The loss, and any accuracy, by epoch."""
    from plotnine import aes, facet_wrap, geom_line, ggplot, labs, theme

    long = thinned(history).melt("epoch")
    long["rows"] = labels(["validation" if name.startswith("valid_") else "training" for name in long["variable"]])
    long["measure"] = labels(long["variable"].str.removeprefix("valid_"))
    plot = (
        ggplot(long, aes("epoch", "value", color="rows"))
        + geom_line(size=0.7)
        + facet_wrap("measure", ncol=1, scales="free_y")
        + colours(2)
        + labs(x="epoch", y="", color="")
    )
    return themed(plot) + theme(legend_position="top" if "valid_loss" in history else "none")
