"""Whether predicted probabilities come true as often as they say, for a frame or for tuning results."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import ndtri

from salsify.core.arguments import check_count, check_flag, check_level, check_number, verb
from salsify.core.arrays import Floats, Ints, Mask
from salsify.core.errors import ArgumentError, DataError
from salsify.core.plots import PALETTE, colours, label, labels, palette, themed, thinned
from salsify.data.frames import Frame, as_pandas
from salsify.data.labels import level_text
from salsify.scoring.groups import Groups
from salsify.scoring.observations import PREFIX, column_list, read_classes
from salsify.tuning.results import TuneResults

if TYPE_CHECKING:
    from plotnine import ggplot

MAX_BREAKS = 1_000


@verb
def cal_plot_breaks(
    data: Frame | TuneResults,
    truth: str | None = None,
    estimate: str | Sequence[str] | None = None,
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
    for name, flag in (("ribbon", include_ribbon), ("rug", include_rug), ("points", include_points)):
        check_flag(f"include_{name}", flag)
    if isinstance(data, TuneResults):
        event_level = event_level or data.scoring.options.get("event_level")
    groups, truth = _groups(data, truth)
    scores = column_list("estimate", estimate) or _probability_columns(groups.data)
    found = read_classes(groups.data, truth, None, scores, None, event_level, "cal_plot_breaks")
    if len(found.levels) > 2 and event_level is not None:
        raise ArgumentError(f"`event_level` is for two classes, and {truth!r} has {len(found.levels)}.")
    parts, marks = [], []
    for group, rows in enumerate(groups.rows):
        own = found.rows(rows)
        own = own if (incomplete := own.incomplete()) is None else own.rows(~incomplete)
        for event in range(len(found.levels)) if len(found.levels) > 2 else [found.scored_event]:
            is_event, score = own.truth == event, np.asarray(own.probabilities)[event]
            marks.append(thinned(pd.DataFrame({"predicted_midpoint": score, "is_event": is_event})))
            level = level_text(found.levels[event]) if event < len(found.levels) else ""
            parts.append(_bins(is_event, score, num_breaks, conf_level).assign(line=group, level=level))
    if not any(map(len, parts)):
        raise DataError("cal_plot_breaks() has no complete rows to draw.")
    bins, keys = pd.concat(parts, ignore_index=True), groups.keys
    names = [""] if keys is None else [", ".join(map(str, row)) for row in keys.to_numpy()]
    bins = bins.assign(line=labels(np.take(names, bins["line"])), level=labels(bins["level"]))
    title = None if keys is None else ", ".join(map(str, keys.columns))
    return _plot(bins, title, marks[0] if include_rug and len(marks) == 1 else None, include_ribbon, include_points)


def _groups(data: Frame | TuneResults, truth: str | None) -> tuple[Groups, str]:
    if isinstance(data, TuneResults):
        table = data.collect_predictions(summarize=True)
        truth = truth or next(iter(data.record.predictions[0].outcome))
        data = table.groupby(".config") if table[".config"].nunique() > 1 else table
    if truth is None:
        raise ArgumentError("cal_plot_breaks() needs `truth`.", "Name the column of true classes.")
    is_grouped = type(data).__name__.endswith("GroupBy")
    return Groups.of(data, ()) if is_grouped else Groups(as_pandas(data)), truth


def _probability_columns(data: pd.DataFrame) -> list[str]:
    if not (names := [name for name in data.columns if name.startswith(PREFIX) and name != ".pred_class"]):
        raise ArgumentError("cal_plot_breaks() found no column of class probabilities.", "Name them in `estimate`.")
    return names


def _bins(is_event: Mask, score: Floats, count: int, level: float) -> pd.DataFrame:
    """As in probably, a bin holds both its edges, so a probability on one counts in two bins."""
    if len(score) and not 0 <= score.min() <= score.max() <= 1:
        raise DataError(f"Probabilities lie from 0 to 1, and these run from {score.min():g} to {score.max():g}.")
    edges = np.append(np.arange(count) * (1 / count), 1)
    events, total = (
        np.searchsorted(ordered, edges[1:], "right") - np.searchsorted(ordered, edges[:-1], "left")
        for ordered in (np.sort(score[is_event]), np.sort(score))
    )
    middles, events, total = (values[total > 0] for values in (edges[:-1] + np.diff(edges) / 2, events, total))
    lower, upper = (_wilson(events, total, side * ndtri((1 + level) / 2)) for side in (-1, 1))
    columns = {"event_rate": events / total, "events": events, "total": total, "lower": lower, "upper": upper}
    return pd.DataFrame({"predicted_midpoint": middles} | columns)


def _wilson(events: Ints, total: Ints, z: float) -> Floats:
    """One end of the score interval, with Yates's correction as `prop.test` applies it."""
    rate = np.clip((events + np.sign(z) * np.minimum(0.5, np.abs(events - total / 2))) / total, 0, 1)
    end = (rate + z**2 / (2 * total) + z * np.sqrt(rate * (1 - rate) / total + (z / total) ** 2 / 4)) / (
        1 + z**2 / total
    )
    return np.asarray(np.where(rate == (z > 0), rate, end))


def _plot(bins: pd.DataFrame, title: str | None, marks: pd.DataFrame | None, ribbon: bool, points: bool) -> "ggplot":
    import plotnine as p9

    count, levels = len(bins["line"].cat.categories), bins["level"].cat.categories
    plot = p9.ggplot(bins, p9.aes("predicted_midpoint", "event_rate", color="line"))
    plot += p9.geom_abline(linetype="dotted", color="grey")
    if ribbon:
        plot += p9.geom_ribbon(
            p9.aes(ymin="lower", ymax="upper", fill="line"), color=None, alpha=0.15, show_legend=False
        )
        plot += p9.scale_fill_manual(palette(count))
    if bins.groupby(["line", "level"], observed=True).size().max() > 1:
        plot += p9.geom_path(size=0.7)
    if points:
        plot += p9.geom_point()
    if len(levels) > 1:
        plot += p9.facet_wrap("level")
    plot += colours(count)
    for is_event, own in () if marks is None else marks.groupby("is_event"):
        side, x = "t" if is_event else "b", p9.aes("predicted_midpoint")
        plot += p9.geom_rug(x, own, sides=side, inherit_aes=False, color=PALETTE[-1], alpha=0.5, length=0.02)
    event = f"'{levels[0]}'" if len(levels) == 1 else "the class"
    plot += p9.labs(x="predicted probability (middle of the bin)", y=f"observed rate of {event}", color=label(title))
    plot += p9.coord_fixed(xlim=(0, 1), ylim=(0, 1))
    return themed(plot, width=5.8, height=5.5, legend=bins["line"].cat.categories)
