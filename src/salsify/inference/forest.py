"""The forest plot: each coefficient with its interval."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from salsify.core.arrays import Ints
from salsify.core.errors import DataError
from salsify.core.plots import PALETTE, colours, labels, themed

if TYPE_CHECKING:
    from plotnine import ggplot

MOST_TERMS = 40
# A log axis shows ratios within these bounds. Separation can put an estimate or a bound far outside them.
RATIO_LIMITS = (1e-12, 1e12)


def terms_to_draw(table: pd.DataFrame) -> Ints:
    """Rows of `tidy()`: the estimable slopes, or the intercept if there is none. Of too many, the clearest."""
    known = table["estimate"].notna().to_numpy()
    if not known.any():
        raise DataError("The model has no coefficients to draw.")
    slopes = known & (table["term"] != "(Intercept)").to_numpy()
    places = np.flatnonzero(slopes if slopes.any() else known)
    return np.sort(places[np.argsort(-np.abs(table["statistic"].to_numpy()[places]), kind="stable")[:MOST_TERMS]])


def forest_plot(
    table: pd.DataFrame, *, interval: str = "confidence", ratio: str | None = None, by: str | None = None
) -> "ggplot":
    """Draw the rows of a `tidy(conf_int=True)` table that `terms_to_draw` picks.

    Args:
        table: The table, not exponentiated.
        interval: The kind of its 95% intervals, for the axis.
        ratio: What an exponentiated coefficient is, such as "odds ratio", to draw those on a log axis.
        by: A column, such as "y.level", whose values are told apart by colour.
    """
    import plotnine as p9

    n_slopes = int((table["estimate"].notna() & (table["term"] != "(Intercept)")).sum())
    table = table.iloc[terms_to_draw(table)]
    terms = labels(table["term"])
    table = table.assign(term=terms.reorder_categories(terms.categories[::-1]))
    if ratio:
        drawn = table[["estimate", "conf.low", "conf.high"]].clip(*np.log(RATIO_LIMITS))
        table = table.assign(**{str(name): np.exp(column) for name, column in drawn.items()})
    plot = p9.ggplot(table if by is None else table.assign(**{by: labels(table[by])}), p9.aes("term", "estimate"))
    plot += p9.geom_hline(yintercept=1 if ratio else 0, linetype="dashed", color="#999999")
    look: dict[str, Any] = {"color": PALETTE[0]}
    if by is not None:
        plot += [p9.aes(color=by), colours(table[by].nunique()), p9.labs(color="class" if by == "y.level" else by)]
        look = {"position": p9.position_dodge(width=0.6)}
    if table[["conf.low", "conf.high"]].notna().all(axis=1).any():
        plot += p9.geom_linerange(p9.aes(ymin="conf.low", ymax="conf.high"), size=0.7, na_rm=True, **look)
    plot += [p9.geom_point(size=2, **look), p9.coord_flip()]
    plot += p9.labs(x="", y=f"{ratio or 'estimate'}, with its 95% {interval} interval")
    if ratio:
        plot += p9.scale_y_log10(labels=lambda breaks: [f"{value:g}" for value in breaks])
    if n_slopes > len(table):
        plot += p9.labs(caption=f"The {len(table)} of {n_slopes:,} coefficients with the largest test statistics")
    return themed(plot, height=max(2.5, 1.2 + 0.22 * len(table)))
