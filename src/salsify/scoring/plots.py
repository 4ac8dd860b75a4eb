"""Plots of curves and of confusion matrices."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from salsify.core.arguments import refuse, verb
from salsify.core.frames import as_pandas
from salsify.core.plots import PALETTE, colours, label, labels, themed, thinned

if TYPE_CHECKING:
    from plotnine import ggplot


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


def _plot_curve(data: pd.DataFrame, shape: _Shape) -> "ggplot":
    from plotnine import aes, coord_fixed, facet_wrap, geom_abline, geom_path, ggplot, labs

    keys = [name for name in data.columns if name not in (*shape.columns, ".level")]
    data = data.dropna(subset=[shape.x, shape.y])
    lines = data.groupby([*keys, *({".level"} & set(data.columns))] or np.zeros(len(data)), sort=False, dropna=False)
    data = pd.concat([thinned(line) for _, line in lines], ignore_index=True)
    points = pd.DataFrame({"x": 1 - data[shape.x] if shape.x == "specificity" else data[shape.x], "y": data[shape.y]})
    points["line"] = labels([", ".join(map(str, row)) for row in data[keys].to_numpy()])
    points["level"] = labels(data.get(".level", points["line"]))
    plot = ggplot(points, aes("x", "y")) + labs(x=shape.titles[0], y=shape.titles[1], color=label(", ".join(keys)))
    if shape.chance is not None:
        plot += geom_abline(intercept=shape.chance[0], slope=shape.chance[1], linetype="dotted", color="grey")
    plot += (
        [geom_path(aes(color="line"), size=0.7), colours(points["line"].nunique())]
        if keys
        else geom_path(color=PALETTE[0], size=0.7)
    )
    if ".level" in data:
        plot += facet_wrap("level")
    if shape.limit is not None:
        plot += coord_fixed(xlim=(0, shape.limit), ylim=(0, shape.limit))
    return themed(plot, width=6.5, height=5.5)


def plot_confusion(table: pd.DataFrame, type: str) -> "ggplot":
    import plotnine as p9

    counts, names = table.to_numpy(np.float64), labels(table.columns).categories.tolist()
    if type == "heatmap":
        predicted, truth = np.indices(counts.shape).reshape(2, -1)
        cells = pd.DataFrame({"x": truth, "y": -predicted, "n": counts.ravel()})
        cells["text"] = [f"{count:,.0f}" if count % 1 == 0 else f"{count:,.1f}" for count in cells["n"]]
        across, down = np.arange(len(names)), -np.arange(len(names))
        plot = (
            p9.ggplot(cells, p9.aes("x", "y", fill="n"))
            + p9.geom_tile(color="white")
            + p9.geom_text(p9.aes(label="text"))
        )
        plot += p9.scale_fill_gradient(low="#F4F8FB", high="#56B4E9", guide=None)
    else:
        right, shares = counts.sum(axis=0).cumsum() / counts.sum(), counts / np.maximum(counts.sum(axis=0), 1e-300)
        left, bottom = np.append(0, right[:-1]), -shares.cumsum(axis=0)
        edges = np.broadcast_arrays(left, right, bottom, bottom + shares, np.eye(len(names)))
        cells = pd.DataFrame(
            {name: edge.ravel() for name, edge in zip(("l", "r", "b", "t", "hit"), edges, strict=True)}
        )
        across, down = (left + right) / 2, (bottom + shares / 2)[:, 0]
        plot = p9.ggplot(cells, p9.aes(xmin="l", xmax="r", ymin="b", ymax="t", fill="hit")) + p9.geom_rect(
            color="white", size=1
        )
        plot += p9.scale_fill_gradient(low="#BBBBBB", high=PALETTE[0], guide=None)
    plot += [
        p9.scale_x_continuous(breaks=list(across), labels=names),
        p9.scale_y_continuous(breaks=list(down), labels=names),
    ]
    slant = p9.element_text(rotation=30, ha="right") if sum(map(len, names)) > 45 else p9.element_text()
    plot = themed(plot + p9.labs(x="Truth", y="Prediction"), width=5.5, height=4.5)
    return plot + p9.theme(panel_grid=p9.element_blank(), axis_text_x=slant)
