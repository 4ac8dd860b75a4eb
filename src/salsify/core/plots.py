"""The look that all plots share. plotnine is imported on first use."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from plotnine import ggplot

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MOST_POINTS = 2_000
LONGEST_LABEL = 40
MOST_NAMED = 30
NAMES_IN_A_COLUMN = 15
# plotnine refuses to save a figure of more than 25 inches.
LARGEST_INCHES = 24


def themed(plot: "ggplot", *, width: float = 7, height: float = 4.5, legend: Collection[str] | None = None) -> "ggplot":
    """`legend` has the names beside the plot, which get room of their own. One name, or very many, are left out."""
    from plotnine import element_blank, element_rect, theme, theme_bw

    is_named = legend is not None and 1 < len(legend) <= MOST_NAMED
    room = (
        (0.6 + 0.07 * max(map(len, legend))) * -(-len(legend) // NAMES_IN_A_COLUMN)
        if legend is not None and is_named
        else 0
    )
    styled: Any = (
        plot
        + theme_bw(base_size=11)
        + theme(
            figure_size=(min(width + room, LARGEST_INCHES), min(height, LARGEST_INCHES)),
            legend_position="right" if legend is None or is_named else "none",
            panel_spacing_x=0.025,
            panel_grid_minor=element_blank(),
            strip_background=element_rect(fill="#F0F0F0"),
            legend_key=element_blank(),
        )
    )
    return styled  # type: ignore[no-any-return]


def palette(count: int) -> list[str]:
    """A colour for each of so many groups. Past the eight that can be told apart, they run from dark to light."""
    from matplotlib import colormaps, colors

    if count <= len(PALETTE):
        return list(PALETTE[:count])
    return [colors.to_hex(colormaps["viridis"](share)) for share in np.linspace(0, 0.9, count)]


def colours(count: int) -> Any:
    """The colour scale for so many groups."""
    from plotnine import scale_color_manual

    return scale_color_manual(values=palette(max(count, 1)))


def colours_by_name(names: Collection[str]) -> dict[str, str]:
    """Colours go by the sorted names, so the same models have the same colours in whatever order a plot has them."""
    return dict(zip(sorted(names), palette(len(names)), strict=True))


def label(text: object, longest: int = LONGEST_LABEL) -> str:
    """A user's text as it should be drawn: on one line, not too long, and with `$` not starting mathematics."""
    shown = "".join(letter if letter.isprintable() else " " for letter in str(text))
    if len(shown) > longest:
        shown = f"{shown[: longest // 2]}…{shown[1 - longest // 2 :]}"
    return shown.replace("$", r"\$")


def labels(values: Any, longest: int = LONGEST_LABEL) -> "pd.Categorical[Any]":
    """Values as categories in their order of appearance. Those that would be drawn alike are numbered."""
    codes, uniques = pd.factorize(pd.Series(values), use_na_sentinel=False)
    shown = [label(value, longest) for value in uniques]
    if len(set(shown)) < len(shown):
        shown = [f"{text} ({place + 1})" for place, text in enumerate(shown)]
    return pd.Categorical.from_codes(codes, pd.Index(shown))


def whole_breaks(limits: tuple[float, float]) -> list[float]:
    """Breaks for an axis that counts."""
    from matplotlib.ticker import MaxNLocator

    ticks = MaxNLocator(6, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]).tick_values(*limits)
    return [float(tick) for tick in ticks if tick % 1 == 0]


def thinned(data: pd.DataFrame) -> pd.DataFrame:
    """Evenly spaced rows, the first and last among them."""
    return data.iloc[np.unique(np.linspace(0, len(data) - 1, min(len(data), MOST_POINTS)).round().astype(int))]


def thinned_path(data: pd.DataFrame, columns: Sequence[str], most: int = MOST_POINTS) -> pd.DataFrame:
    """The rows on both sides of evenly spaced places along a line, so that its corners and spikes are kept."""
    if len(data) <= most:
        return data
    values = np.nan_to_num(data[list(columns)].to_numpy(np.float64), posinf=0, neginf=0)
    steps = np.abs(np.diff(values, axis=0, prepend=values[:1])) / np.maximum(np.ptp(values, axis=0), 1e-300)
    distance = steps.sum(axis=1).cumsum()
    after = np.searchsorted(distance, np.linspace(0, distance[-1], most // 2)[1:-1])
    return data.iloc[np.unique(np.r_[0, np.maximum(after - 1, 0), after, len(data) - 1])]
