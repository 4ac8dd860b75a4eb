"""The drawing of one decision tree."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from salsify.core import plots
from salsify.engines.learnt import Labels
from salsify.engines.trees.printing import TreeNode

if TYPE_CHECKING:
    from plotnine import ggplot

MOST_LEAVES = 16
LINE_LENGTH, LONGEST_CONDITION = 18, 52
INCHES_ACROSS, INCHES_DOWN = 1.3, 1.05


def plot_tree(nodes: Sequence[TreeNode], labels: Labels, outcome: str) -> "ggplot":
    """Each node has its condition, its prediction and its rows. A large tree shows its largest splits."""
    import plotnine as p9

    splits = sorted((node for node in nodes if not node.is_leaf), key=lambda node: -node.n_rows)
    drawn = {node.number for node in splits[: MOST_LEAVES - 1]}
    shown = [node for node in nodes if node.number == 1 or node.number // 2 in drawn]
    across = {node.number: float(place) for place, node in enumerate(n for n in shown if n.number not in drawn)}
    n_leaves = len(across)
    for number in sorted(drawn, reverse=True):
        across[number] = (across[2 * number] + across[2 * number + 1]) / 2
    table = pd.DataFrame(
        {
            "x": [across[node.number] for node in shown],
            "y": [-node.depth for node in shown],
            "parent_x": [across[max(node.number // 2, 1)] for node in shown],
            "parent_y": [min(1 - node.depth, 0) for node in shown],
            "text": [_text(node, labels, is_cut=not node.is_leaf and node.number not in drawn) for node in shown],
            "prediction": [node.values[0] for node in shown],
        }
    )
    if labels.classes:
        chosen = [int(node.values.argmax()) for node in shown]
        table["prediction"] = pd.Categorical(chosen, sorted(set(chosen)))
        palette = plots.palette(len(labels.classes))
        fill: Any = p9.scale_fill_manual(values=[_pale(palette[code]) for code in sorted(set(chosen))])
    else:
        fill = p9.scale_fill_gradient(low="#FFFFFF", high=_pale(plots.PALETTE[0]))
    caption = f"The {len(drawn)} largest of {len(splits):,} splits are drawn." if len(drawn) < len(splits) else ""
    plot = (
        p9.ggplot(table, p9.aes("x", "y"))
        + p9.geom_segment(p9.aes(xend="parent_x", yend="parent_y"), color="#777777")
        + p9.geom_label(p9.aes(label="text", fill="prediction"), size=8, label_size=0.4)
        + fill
        + p9.scale_x_continuous(expand=(0, 0.6))
        + p9.scale_y_continuous(expand=(0, 0.5))
        + p9.labs(title=f"Decision tree for {plots.label(outcome)}", caption=caption)
    )
    depth = max(node.depth for node in shown)
    plot = plots.themed(plot, width=max(INCHES_ACROSS * n_leaves, 4), height=INCHES_DOWN * (depth + 1) + 0.6, legend=())
    parts = ("axis_text", "axis_title", "axis_ticks", "panel_grid", "panel_border")
    return plot + p9.theme(**dict.fromkeys(parts, p9.element_blank()))


def _text(node: TreeNode, labels: Labels, *, is_cut: bool) -> str:
    condition = "all rows" if node.number == 1 else node.condition.replace("< ", " < ").replace(">=", " ≥ ")
    lines = textwrap.wrap(plots.label(condition.replace(",", ", "), LONGEST_CONDITION), LINE_LENGTH)
    prediction = plots.label(node.prediction(labels, 4), LINE_LENGTH)
    if labels.classes:
        prediction += f" ({node.values.max():.0%})"
    return "\n".join([*lines, prediction, f"n = {node.n_rows:,}{' …' if is_cut else ''}"])


def _pale(colour: str) -> str:
    """Mixed with white, so that black text reads well on it."""
    from matplotlib.colors import to_hex, to_rgb

    red, green, blue = (0.6 + 0.4 * part for part in to_rgb(colour))
    return to_hex((red, green, blue))
