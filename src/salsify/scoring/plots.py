"""Plots of curves and of confusion matrices."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from salsify.core.arguments import check_flag, check_positive, is_number, refuse, verb
from salsify.core.arrays import Floats
from salsify.core.plots import PALETTE, colours_by_name, label, labels, themed, thinned_path
from salsify.data.frames import as_pandas

if TYPE_CHECKING:
    from plotnine import coord_fixed, ggplot


MOST_COUNTED = 40


class _Shape(NamedTuple):
    columns: tuple[str, ...]
    x: str
    y: str
    titles: tuple[str, str]
    chance: tuple[float, float] | None
    limit: float | None


_GAINS = (".n", ".n_events", ".percent_tested")
_SHAPES = (
    _Shape(
        (".threshold", "specificity", "sensitivity"),
        "specificity",
        "sensitivity",
        ("1 - specificity", "sensitivity"),
        (0, 1),
        1,
    ),
    _Shape((".threshold", "recall", "precision"), "recall", "precision", ("recall", "precision"), None, 1),
    _Shape((*_GAINS, ".percent_found"), ".percent_tested", ".percent_found", ("% tested", "% found"), (0, 1), 100),
    _Shape((*_GAINS, ".lift"), ".percent_tested", ".lift", ("% tested", "lift"), (1, 0), None),
)


@verb
def autoplot(object: Any, **options: Any) -> "ggplot":
    """Draw a curve from `roc_curve`, `pr_curve`, `gain_curve` or `lift_curve`, or any object that has `autoplot()`.

    Each class gets a panel. Any other columns, such as groups or a model's name, tell the lines apart.
    """
    if hasattr(type(object), "autoplot"):
        return object.autoplot(**options)  # type: ignore[no-any-return]
    data = as_pandas(object, argument="object")
    shape = next((shape for shape in _SHAPES if set(shape.columns) <= set(data.columns)), None)
    if shape is None or options:
        raise refuse(
            "object", object, "a curve from roc_curve(), pr_curve(), gain_curve() or lift_curve(), with no options"
        )
    return _plot_curve(data, shape)


@verb
def coord_obs_pred(
    ratio: float = 1,
    xlim: tuple[float, float] | None = None,
    ylim: tuple[float, float] | None = None,
    expand: bool = True,
) -> "coord_fixed":
    """Add this to a plot of observed and predicted values, to give both axes one range and one scale.

    Args:
        ratio: The length of a unit on the y axis, against one on the x axis.
        xlim: Limits for the x axis, in place of the shared range. `ylim` is the same for y.
        expand: Whether to leave a little room around the range.
    """
    from salsify.scoring.coordinates import SharedRange

    check_positive("ratio", ratio)
    check_flag("expand", expand)
    for name, limits in (("xlim", xlim), ("ylim", ylim)):
        if limits is not None and not (isinstance(limits, list | tuple) and [*map(is_number, limits)] == [True, True]):
            raise refuse(name, limits, "two numbers")
    return SharedRange(ratio, xlim, ylim, expand)


def _plot_curve(data: pd.DataFrame, shape: _Shape) -> "ggplot":
    from plotnine import aes, coord_fixed, facet_wrap, geom_abline, geom_path, ggplot, labs, scale_color_manual

    keys = [name for name in data.columns if name not in (*shape.columns, ".level")]
    data = data.dropna(subset=[shape.x, shape.y])
    lines = data.groupby(
        [*keys, *({".level"} & set(data.columns))] or np.zeros(len(data)), sort=False, dropna=False, observed=True
    )
    data = pd.concat([thinned_path(line, [shape.x, shape.y]) for _, line in lines], ignore_index=True)
    points = pd.DataFrame({"x": 1 - data[shape.x] if shape.x == "specificity" else data[shape.x], "y": data[shape.y]})
    points["line"] = labels([", ".join(map(str, row)) for row in data[keys].to_numpy()])
    points["level"] = labels(data.get(".level", points["line"]))
    plot = ggplot(points, aes("x", "y")) + labs(x=shape.titles[0], y=shape.titles[1], color=label(", ".join(keys)))
    if shape.chance is not None:
        plot += geom_abline(intercept=shape.chance[0], slope=shape.chance[1], linetype="dotted", color="grey")
    plot += (
        [geom_path(aes(color="line"), size=0.7), scale_color_manual(colours_by_name(points["line"].cat.categories))]
        if keys
        else geom_path(color=PALETTE[0], size=0.7)
    )
    if ".level" in data:
        plot += facet_wrap("level")
    if shape.limit is not None:
        plot += coord_fixed(xlim=(0, shape.limit), ylim=(0, shape.limit))
    side = 5.5 if (panels := points["level"].nunique()) <= 4 or ".level" not in data else 2 * math.ceil(panels**0.5)
    return themed(plot, width=side + 0.3, height=side, legend=points["line"].cat.categories)


def _kept_apart(places: Floats) -> Floats:
    """Rising places from 0 to 1, moved no more than their labels need."""
    steps = np.arange(len(places)) * min(0.05, 1 / len(places))
    return np.asarray(np.minimum(np.maximum.accumulate(places - steps), 1 - steps[-1]) + steps)


def plot_confusion(table: pd.DataFrame, type: str) -> "ggplot":
    import plotnine as p9

    counts, names = table.to_numpy(np.float64), labels(table.columns).categories.tolist()
    across: Floats
    down: Floats
    if type == "heatmap":
        predicted, truth = np.indices(counts.shape).reshape(2, -1)
        cells = pd.DataFrame({"x": truth, "y": -predicted, "n": counts.ravel()})
        cells["text"] = [f"{count:,.0f}" if count % 1 == 0 else f"{count:,.1f}" for count in cells["n"]]
        across, down = np.arange(float(len(names))), -np.arange(float(len(names)))
        plot = p9.ggplot(cells, p9.aes("x", "y", fill="n")) + p9.geom_tile(color="white")
        if len(names) <= MOST_COUNTED:
            plot += p9.geom_text(p9.aes(label="text"), size=11 if len(names) < 7 else 8)
        plot += p9.scale_fill_gradient(low="#F4F8FB", high="#56B4E9", guide=None)
    else:
        right, shares = counts.sum(axis=0).cumsum() / counts.sum(), counts / np.maximum(counts.sum(axis=0), 1e-300)
        left, bottom = np.append(0, right[:-1]), -shares.cumsum(axis=0)
        edges = np.broadcast_arrays(left, right, bottom, bottom + shares, np.eye(len(names)))
        cells = pd.DataFrame(
            {name: edge.ravel() for name, edge in zip(("l", "r", "b", "t", "hit"), edges, strict=True)}
        )
        across, down = _kept_apart((left + right) / 2), -_kept_apart(-(bottom + shares / 2)[:, 0])
        plot = p9.ggplot(cells, p9.aes(xmin="l", xmax="r", ymin="b", ymax="t", fill="hit")) + p9.geom_rect(
            color="white", size=1
        )
        plot += p9.scale_fill_gradient(low="#BBBBBB", high=PALETTE[0], guide=None)
    plot += [
        p9.scale_x_continuous(breaks=list(across), labels=names),
        p9.scale_y_continuous(breaks=list(down), labels=names),
    ]
    side, longest = max(4.5, 0.4 * len(names)), max(map(len, names))
    is_crowded = 0.08 * longest > side * np.diff(across).min(initial=np.ptp(across) + 1) / (
        len(names) if type == "heatmap" else 1
    )
    slant = p9.element_text(rotation=45, ha="right") if is_crowded else p9.element_text()
    plot = themed(
        plot + p9.labs(x="Truth", y="Prediction"),
        width=side + 0.7 + 0.07 * longest,
        height=side + 0.05 * longest * is_crowded,
    )
    return plot + p9.theme(panel_grid=p9.element_blank(), axis_text_x=slant)
