"""Plots of survival: Kaplan-Meier curves with the numbers at risk, and coefficients against time."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from salsify.core.arrays import Floats
from salsify.core.errors import DataError
from salsify.core.plots import MOST_NAMED, PALETTE, colours, labels, palette, themed, thinned, thinned_path

if TYPE_CHECKING:
    from plotnine import ggplot

# The height of a line of the risk table, and of the curves' own panel, in inches.
LINE_INCHES, CURVES_INCHES = 0.22, 3.6
PROBABILITIES = (0, 0.25, 0.5, 0.75, 1)


def time_breaks(first: float, last: float) -> Floats:
    from matplotlib.ticker import MaxNLocator

    ticks = np.asarray(MaxNLocator(7, steps=[1, 2, 2.5, 5, 10]).tick_values(first, last), dtype=np.float64)
    return ticks[(ticks >= first) & (ticks <= last)]


def plot_curves(
    curves: Mapping[str, pd.DataFrame], breaks: Floats, at_risk: Sequence[Floats] | None, *, bands: bool, marks: bool
) -> "ggplot":
    """Step curves. The numbers at risk at the breaks go below zero in the same panel, so the result is one ggplot."""
    import plotnine as p9

    if at_risk is not None and len(curves) > MOST_NAMED:
        raise DataError(
            f"There are {len(curves):,} curves, and a table of those at risk has room for {MOST_NAMED}.",
            "Use risk_table=False, or make fewer groups.",
        )
    names = labels([name or "All" for name in curves])

    def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(tables, ignore_index=True).assign(curve=names.repeat([len(table) for table in tables]))

    steps = stacked([_corners(thinned_path(curve, ["time", "estimate"])) for curve in curves.values()])
    plot = p9.ggplot(steps, p9.aes("time", "estimate", color="curve"))
    if bands:
        band = p9.aes(ymin="conf.low", ymax="conf.high", fill="curve")
        plot += [
            p9.geom_ribbon(band, steps.dropna(), alpha=0.15, color="none"),
            p9.scale_fill_manual(values=palette(len(names))),
        ]
    plot += [
        p9.geom_path(size=0.7),
        colours(len(names)),
        p9.labs(x="time", y="survival probability", color="", fill=""),
    ]
    if marks and len(censored := stacked([thinned(curve[curve["n.censor"] > 0]) for curve in curves.values()])):
        plot += p9.geom_point(data=censored, shape="|", size=2.5, stroke=0.6, show_legend=False)
    heights, texts = [*PROBABILITIES], [f"{value:g}" for value in PROBABILITIES]
    if at_risk is not None:
        lines = -(np.arange(len(names) + 1) + 1.3) * LINE_INCHES / CURVES_INCHES
        tables = [
            pd.DataFrame({"time": breaks, "estimate": line, "count": [f"{count:,.0f}" for count in counts]})
            for line, counts in zip(lines[1:], at_risk, strict=True)
        ]
        plot += _risk_table(stacked(tables), lines[0])
        heights, texts = [*heights, *lines[1:]], [*texts, *names]
    plot += [
        p9.scale_x_continuous(breaks=list(breaks), labels=[f"{value:g}" for value in breaks]),
        p9.scale_y_continuous(breaks=heights, labels=texts),
        p9.expand_limits(y=0),
    ]
    table_height = 0 if at_risk is None else LINE_INCHES * (len(names) + 1.5)
    return themed(plot, height=CURVES_INCHES + 0.9 + table_height, legend=names.categories)


def _corners(curve: pd.DataFrame) -> pd.DataFrame:
    """Two rows for each step, so that a ribbon follows it too."""
    doubled = curve.iloc[np.repeat(np.arange(len(curve)), 2)]
    return doubled.iloc[:-1].assign(time=doubled["time"].to_numpy()[1:])


def _risk_table(counts: pd.DataFrame, title_height: float) -> list[Any]:
    import plotnine as p9

    top = title_height / 2
    return [
        p9.annotate("rect", xmin=-np.inf, xmax=np.inf, ymin=-np.inf, ymax=top, fill="white", color="#7F7F7F", size=0.4),
        p9.annotate("text", x=counts["time"].min(), y=title_height, label="Number at risk", ha="left", size=9),
        p9.geom_text(p9.aes(label="count"), counts, size=9, show_legend=False),
    ]


def plot_effects_over_time(
    points: pd.DataFrame, trends: pd.DataFrame, breaks: Floats, times: Sequence[float]
) -> "ggplot":
    """A panel for each `term`: its scaled Schoenfeld residuals, their trend with a band, and the constant estimate."""
    import plotnine as p9

    terms = labels(pd.concat([points["term"], trends["term"]]), longest=60)
    points, trends = points.assign(term=terms[: len(points)]), trends.assign(term=terms[len(points) :])
    n_columns = min(len(terms.categories), 1 + int(len(terms.categories) ** 0.5), 4)
    plot = p9.ggplot(trends, p9.aes("time", "effect"))
    plot += [
        p9.geom_point(data=points, color="#7F7F7F", alpha=0.5, size=1.4, stroke=0),
        p9.geom_ribbon(p9.aes(ymin="low", ymax="high"), fill=PALETTE[0], alpha=0.2),
        p9.geom_line(p9.aes(y="constant"), linetype="dashed", color=PALETTE[1]),
        p9.geom_line(color=PALETTE[0], size=0.8),
        p9.facet_wrap("term", ncol=n_columns, scales="free_y"),
        p9.scale_x_continuous(breaks=list(breaks), labels=[f"{time:g}" for time in times]),
        p9.labs(x="time", y="coefficient at that time, with its 95% band"),
    ]
    return themed(plot, width=2 + 3 * n_columns, height=1 + 2.6 * -(-len(terms.categories) // n_columns))
