"""The look that all plots share. plotnine is imported on first use."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from plotnine import ggplot

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MOST_POINTS = 2_000
LONGEST_LABEL = 40


def themed(plot: "ggplot", *, width: float = 7, height: float = 4.5) -> "ggplot":
    from plotnine import element_blank, element_rect, theme, theme_bw

    styled: Any = (
        plot
        + theme_bw(base_size=11)
        + theme(
            figure_size=(width, height),
            panel_grid_minor=element_blank(),
            strip_background=element_rect(fill="#F0F0F0"),
            legend_key=element_blank(),
        )
    )
    return styled  # type: ignore[no-any-return]


def colours(count: int) -> Any:
    """The colour scale for so many groups."""
    from plotnine import scale_color_cmap_d, scale_color_manual

    return scale_color_manual(values=list(PALETTE)) if count <= len(PALETTE) else scale_color_cmap_d("viridis")


def label(text: object) -> str:
    """A user's text as it should be drawn: not too long, and with `$` not starting mathematics."""
    shown = str(text)
    if len(shown) > LONGEST_LABEL:
        shown = f"{shown[: LONGEST_LABEL // 2]}…{shown[1 - LONGEST_LABEL // 2 :]}"
    return shown.replace("$", r"\$")


def labels(values: Any) -> "pd.Categorical[Any]":
    """Values as categories in their order of appearance. Those that would be drawn alike are numbered."""
    codes, uniques = pd.factorize(pd.Series(values), use_na_sentinel=False)
    shown = [label(value) for value in uniques]
    if len(set(shown)) < len(shown):
        shown = [f"{text} ({place + 1})" for place, text in enumerate(shown)]
    return pd.Categorical.from_codes(codes, pd.Index(shown))


def thinned(data: pd.DataFrame) -> pd.DataFrame:
    """Evenly spaced rows, the first and last among them: all that a line can show."""
    return data.iloc[np.unique(np.linspace(0, len(data) - 1, min(len(data), MOST_POINTS)).round().astype(int))]
