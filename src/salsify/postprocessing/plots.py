"""Plots of whether predictions come true, for a frame or for tuning results."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from salsify.adjustments.calibration import check_probabilities, complete_rows
from salsify.adjustments.curves import RegressionCurve
from salsify.core.arguments import check_count, check_flag, check_level, check_number, verb
from salsify.core.arrays import Floats, Mask
from salsify.core.errors import ArgumentError, DataError
from salsify.core.plots import PALETTE, colours_by_name, label, labels, themed, thinned
from salsify.data.frames import Frame
from salsify.data.labels import level_text
from salsify.postprocessing.bins import event_rates
from salsify.postprocessing.predictions import Names, probability_columns, read_groups, read_predictions
from salsify.scoring.groups import Groups
from salsify.scoring.observations import read_classes
from salsify.tuning.results import TuneResults

if TYPE_CHECKING:
    from plotnine import ggplot

MAX_BREAKS = 1_000
POINTS_ON_A_CURVE = 101
# So that the last window is kept when the steps add up to one but for rounding.
ROUNDING = 1e-10


@verb
def cal_plot_breaks(
    data: Frame | TuneResults,
    truth: str | None = None,
    estimate: Names = None,
    *,
    num_breaks: int = 10,
    conf_level: float = 0.90,
    include_ribbon: bool = True,
    include_rug: bool = True,
    include_points: bool = True,
    event_level: str | None = None,
) -> "ggplot":
    """The rate of the event in even bins of its predicted probability. The plot's `data` has the bins.

    Args:
        data: Predictions, perhaps grouped, or tuning results from `save_pred=True`. Each group or candidate is a line.
        truth: The column of true classes. Tuning results know theirs.
        estimate: The probability columns. By default, all that start with `.pred_`. Past two, each class has a panel.
        num_breaks: The number of bins.
        conf_level: The coverage of each bin's interval, which is that of R's `prop.test`.
        include_ribbon: Whether to draw the intervals.
        include_rug: Whether to mark the events along the top and the rest along the bottom, if there is one line.
        include_points: Whether to draw a point for each bin.
        event_level: "first" or "second", for two classes.
    """
    check_count("num_breaks", num_breaks)
    check_number("num_breaks", num_breaks, 1, MAX_BREAKS)
    check_level("conf_level", conf_level)
    edges = np.append(np.arange(num_breaks) * (1 / num_breaks), 1)
    rates = partial(event_rates, starts=edges[:-1], ends=edges[1:], level=conf_level)
    shown = include_ribbon, include_rug, include_points
    return _plot_rates("cal_plot_breaks", data, truth, estimate, event_level, rates, *shown)


@verb
def cal_plot_windowed(
    data: Frame | TuneResults,
    truth: str | None = None,
    estimate: Names = None,
    *,
    window_size: float = 0.1,
    step_size: float | None = None,
    conf_level: float = 0.90,
    include_ribbon: bool = True,
    include_rug: bool = True,
    include_points: bool = True,
    event_level: str | None = None,
) -> "ggplot":
    """`cal_plot_breaks` with bins that overlap, which suits fewer rows.

    Args:
        window_size: The width of a bin.
        step_size: The distance from one bin to the next. By default, half the width.
    """
    check_number("window_size", window_size, 2 / MAX_BREAKS, 1)
    check_number("step_size", step := window_size / 2 if step_size is None else step_size, 1 / MAX_BREAKS, 1)
    check_level("conf_level", conf_level)
    middles = np.arange(int(1 / step + ROUNDING) + 1) * step
    starts, ends = np.maximum(middles - window_size / 2, 0), np.minimum(middles + window_size / 2, 1)
    rates = partial(event_rates, starts=starts, ends=ends, level=conf_level)
    shown = include_ribbon, include_rug, include_points
    return _plot_rates("cal_plot_windowed", data, truth, estimate, event_level, rates, *shown)


@verb
def cal_plot_logistic(
    data: Frame | TuneResults,
    truth: str | None = None,
    estimate: Names = None,
    *,
    conf_level: float = 0.90,
    smooth: bool = True,
    include_ribbon: bool = True,
    include_rug: bool = True,
    event_level: str | None = None,
) -> "ggplot":
    """The rate of the event by the curve that `cal_estimate_logistic` fits. The rest is as in `cal_plot_breaks`."""
    check_level("conf_level", conf_level)
    check_flag("smooth", smooth)

    def rates(is_event: Mask, score: Floats) -> pd.DataFrame:
        curve = RegressionCurve.fit(score, is_event.astype(float), None, mode="classification", smooth=smooth)
        grid = np.linspace(0, 1, POINTS_ON_A_CURVE)
        ends = curve.model.predict(pd.DataFrame({"prediction": grid}), "conf_int", conf_level)
        columns = {"lower": ends[".pred_lower_1"], "upper": ends[".pred_upper_1"]}
        return pd.DataFrame({"estimate": grid, "prob": curve(grid)} | columns)

    return _plot_rates(
        "cal_plot_logistic", data, truth, estimate, event_level, rates, include_ribbon, include_rug, False
    )


@verb
def cal_plot_regression(
    data: Frame | TuneResults, truth: str | None = None, estimate: str | None = None, *, smooth: bool = True
) -> "ggplot":
    """Observed against predicted numbers, with the curve that `cal_estimate_linear` fits, whose arguments it has."""
    import plotnine as p9

    check_flag("smooth", smooth)
    groups, truth = read_groups(data, truth, None, "cal_plot_regression")
    found = read_predictions(groups.data, truth, estimate, "regression", "cal_plot_regression")[1]
    points, curves = [], []
    for line, rows in enumerate(groups.rows):
        own = complete_rows(found.rows(rows))
        x, y = (np.asarray(values, dtype=np.float64) for values in (own.estimate, own.truth))
        curve = RegressionCurve.fit(x, y, None, mode="regression", smooth=smooth)
        grid = np.linspace(x.min(), x.max(), POINTS_ON_A_CURVE)
        points.append(thinned(pd.DataFrame({"predicted": x, "observed": y, "line": line})))
        curves.append(pd.DataFrame({"predicted": grid, "observed": curve(grid), "line": line}))
    table = _named_lines(points, groups)
    values = table[["predicted", "observed"]].to_numpy()
    limits = float(values.min()), float(values.max())
    plot = p9.ggplot(table, p9.aes("predicted", "observed")) + p9.geom_abline(linetype="dotted", color="grey")
    plot += [p9.geom_point(color=PALETTE[0], alpha=0.4, stroke=0), p9.coord_fixed(xlim=limits, ylim=limits)]
    plot += [
        p9.geom_line(data=_named_lines(curves, groups), color=PALETTE[1], size=0.9),
        p9.labs(y=label(f"observed {truth}")),
    ]
    if len(points) > 1:
        plot += p9.facet_wrap("line")
    return themed(plot, width=5.8, height=5.5)


def _named_lines(parts: Sequence[pd.DataFrame], groups: Groups) -> pd.DataFrame:
    """One table, with each group's name in place of its number."""
    if not any(map(len, parts)):
        raise DataError("There are no complete rows to draw.")
    names = [""] if groups.keys is None else [", ".join(map(str, row)) for row in groups.keys.to_numpy()]
    table = pd.concat(parts, ignore_index=True)
    return table.assign(line=labels(np.take(names, table["line"])))


def _plot_rates(
    caller: str,
    data: Frame | TuneResults,
    truth: str | None,
    estimate: Names,
    event_level: str | None,
    rates: Callable[[Mask, Floats], pd.DataFrame],
    ribbon: bool,
    rug: bool,
    points: bool,
) -> "ggplot":
    """`rates` gives a table that starts with the predicted and the observed rate, and has `lower` and `upper`."""
    for name, flag in (("ribbon", ribbon), ("rug", rug), ("points", points)):
        check_flag(f"include_{name}", flag)
    if isinstance(data, TuneResults):
        event_level = event_level or data.scoring.options.get("event_level")
    groups, truth = read_groups(data, truth, None, caller)
    scores = probability_columns(groups.data, estimate, caller)
    found = read_classes(groups.data, truth, None, scores, None, event_level, caller)
    if len(found.levels) > 2 and event_level is not None:
        raise ArgumentError(f"`event_level` is for two classes, and {truth!r} has {len(found.levels)}.")
    check_probabilities(np.asarray(found.probabilities))
    parts, marks = [], []
    for line, rows in enumerate(groups.rows):
        own = complete_rows(found.rows(rows))
        for event in range(len(found.levels)) if len(found.levels) > 2 else [found.scored_event]:
            is_event, score = own.truth == event, np.clip(np.asarray(own.probabilities)[event], 0, 1)
            marks.append(thinned(pd.DataFrame({"score": score, "is_event": is_event})))
            level = level_text(found.levels[event]) if event < len(found.levels) else ""
            parts.append(rates(is_event, score).assign(line=line, level=level))
    table = _named_lines(parts, groups)
    title = None if groups.keys is None else ", ".join(map(str, groups.keys.columns))
    table = table.assign(level=labels(table["level"]))
    return _plot(table, title, marks[0] if rug and len(marks) == 1 else None, ribbon, points)


def _plot(bins: pd.DataFrame, title: str | None, marks: pd.DataFrame | None, ribbon: bool, points: bool) -> "ggplot":
    import plotnine as p9

    colours, levels = colours_by_name(bins["line"].cat.categories), bins["level"].cat.categories
    plot = p9.ggplot(bins, p9.aes(*bins.columns[:2], color="line"))
    plot += p9.geom_abline(linetype="dotted", color="grey")
    if ribbon:
        plot += p9.geom_ribbon(
            p9.aes(ymin="lower", ymax="upper", fill="line"), color=None, alpha=0.15, show_legend=False
        )
        plot += p9.scale_fill_manual(colours)
    if bins.groupby(["line", "level"], observed=True).size().max() > 1:
        plot += p9.geom_path(size=0.7)
    if points:
        plot += p9.geom_point()
    if len(levels) > 1:
        plot += p9.facet_wrap("level")
    plot += p9.scale_color_manual(colours)
    for is_event, own in () if marks is None else marks.groupby("is_event"):
        side, x = "t" if is_event else "b", p9.aes("score")
        plot += p9.geom_rug(x, own, sides=side, inherit_aes=False, color=PALETTE[-1], alpha=0.5, length=0.02)
    event = f"'{levels[0]}'" if len(levels) == 1 else "the class"
    plot += p9.labs(x="predicted probability", y=f"observed rate of {event}", color=label(title))
    plot += p9.coord_fixed(xlim=(0, 1), ylim=(0, 1))
    return themed(plot, width=5.8, height=5.5, legend=bins["line"].cat.categories)
