"""Plots of marginal means, predictions, comparisons and slopes."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, DataError
from salsify.core.plots import PALETTE, colours, label, labels, palette, themed
from salsify.data.factors import Factor, as_level
from salsify.data.labels import level_text

if TYPE_CHECKING:
    from plotnine import ggplot

MAX_INTERVALS = 500
MAX_PANELS = 48


def plot_means(
    columns: Mapping[str, Floats], cells: pd.DataFrame, by: pd.DataFrame, name: str, level: float, null: float | None
) -> "ggplot":
    """A point and an interval for each row, with a dashed line at `null` if there is one."""
    import plotnine as p9

    if len(cells) > MAX_INTERVALS:
        raise ArgumentError(f"{len(cells):,} rows are past the limit of {MAX_INTERVALS:,} in a plot.", "Use `at`.")
    table = pd.DataFrame({"y": columns["estimate"], "low": columns["conf.low"], "high": columns["conf.high"]})
    names = labels(_joined(cells, named=False))
    table = table.assign(x=names.reorder_categories(names.categories[::-1]), panel=labels(_joined(by, named=True)))
    plot = p9.ggplot(_drawable(table), p9.aes("x", "y"))
    if null is not None:
        plot += p9.geom_hline(yintercept=null, linetype="dashed", color="#999999")
    plot += p9.geom_linerange(p9.aes(ymin="low", ymax="high"), size=0.7, color=PALETTE[0], na_rm=True)
    plot += [p9.geom_point(size=2, color=PALETTE[0]), p9.coord_flip()]
    plot += p9.labs(x=label(", ".join(cells.columns)), y=f"{label(name)}, with its {100 * level:g}% interval")
    if null == 1:
        plot += p9.scale_y_log10()
    return _in_panels(plot, table["panel"], max(2.0, 1 + 0.25 * len(names.categories)))


def plot_effects(
    table: pd.DataFrame, condition: Sequence[str], is_line: bool, about: str, null: float | None
) -> "ggplot":
    """The estimates along the first condition, in a colour for each value of the second, and in panels by the rest."""
    import plotnine as p9

    along, colour, split = condition[0], condition[1:2], list(condition[2:])
    kinds = [name for name in ("term", "contrast", "group") if name in table.columns and name not in condition]
    kinds = [name for name in kinds if table[name].nunique() > 1]
    if not colour and "group" in kinds:
        colour, kinds = ["group"], [name for name in kinds if name != "group"]
    panels = zip(_joined(table[kinds], named=False), _joined(table[split], named=True), strict=True)
    points = pd.DataFrame({"x": table[along] if is_line else _levels(table[along]), "y": table["estimate"]})
    points["panel"] = labels([", ".join(filter(None, titles)) for titles in panels], longest=60)
    if has_intervals := "conf.low" in table.columns:
        points = points.assign(low=table["conf.low"], high=table["conf.high"])
    points["colour"] = _levels(table[colour[0]]) if colour else ""
    plot, n_colours = p9.ggplot(_drawable(points), p9.aes("x", "y", color="colour")), points["colour"].nunique()
    if null is not None:
        plot += p9.geom_hline(yintercept=null, linetype="dashed", color="#999999")
    if is_line:
        if has_intervals:
            plot += p9.geom_ribbon(p9.aes(ymin="low", ymax="high", fill="colour"), alpha=0.18, color="none", na_rm=True)
        plot += [p9.geom_line(size=0.8), p9.scale_fill_manual(values=palette(n_colours), guide=None)]
    else:
        apart = p9.position_dodge(width=0.4)
        if has_intervals:
            plot += p9.geom_linerange(p9.aes(ymin="low", ymax="high"), size=0.7, position=apart, na_rm=True)
        plot += p9.geom_point(size=2.2, position=apart)
    plot += [colours(n_colours), p9.labs(x=label(along), y=label(about, 60), color=label(colour[0]) if colour else "")]
    return _in_panels(plot, points["panel"], 3.2, [str(name) for name in points["colour"].unique()])


def _drawable(table: pd.DataFrame) -> pd.DataFrame:
    if table["y"].isna().all():
        raise DataError("None of the values can be estimated, so there is nothing to draw.")
    return table[np.isfinite(table["y"].to_numpy())]


def _in_panels(plot: "ggplot", panels: "pd.Series[Any]", height: float, legend: Sequence[str] = ()) -> "ggplot":
    import plotnine as p9

    if (count := panels.nunique()) > MAX_PANELS:
        raise ArgumentError(f"The plot has {count:,} panels, past the limit of {MAX_PANELS}.", "Choose fewer values.")
    across = count if count <= 3 else math.ceil(count**0.5)
    if panels.iloc[0]:
        plot += p9.facet_wrap("panel", ncol=across)
    return themed(plot, width=max(6.0, 2.8 * across), height=1 + height * math.ceil(count / across), legend=legend)


def _text(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) and abs(value) < 1e4 else level_text(as_level(value))


def _levels(column: "pd.Series[Any]") -> "pd.Categorical[Any]":
    """A column as categories to draw, in the order of its levels."""
    factor = Factor.of(column).without_unused()
    return pd.Categorical.from_codes(factor.codes, labels([*map(_text, factor.levels)]).categories)


def _joined(cells: pd.DataFrame, *, named: bool) -> list[str]:
    columns = [[f"{name}: {_text(v)}" if named else _text(v) for v in column] for name, column in cells.items()]
    return [", ".join(row) for row in zip(*columns, strict=True)] or [""] * len(cells)
