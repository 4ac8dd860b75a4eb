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
ARROW_MARGIN = 0.15
# The columns of `tidy()` that say which of several linear predictors a term belongs to.
PART_COLUMNS = ("y.level", "tau", "type")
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
        table: The table, not exponentiated. Rows of variances and of thresholds are left out.
        interval: The kind of its 95% intervals, for the axis.
        ratio: What an exponentiated coefficient is, such as "odds ratio", to draw those on a log axis.
        by: A column whose values are told apart by colour. One of `PART_COLUMNS` if not given.
    """
    import plotnine as p9

    table = table[is_slope_or_intercept(table)]
    by = by or next((name for name in PART_COLUMNS if name in table and table[name].nunique() > 1), None)
    n_slopes = int((table["estimate"].notna() & (table["term"] != "(Intercept)")).sum())
    table, open_ends = _with_ends(table.iloc[terms_to_draw(table)], is_ratio=bool(ratio))
    terms = labels(table["term"])
    table = table.assign(term=terms.reorder_categories(terms.categories[::-1]))
    table = table if by is None else table.assign(**{by: labels(table[by])})
    plot = p9.ggplot(table, p9.aes("term", "estimate"))
    plot += p9.geom_hline(yintercept=1 if ratio else 0, linetype="dashed", color="#999999")
    look: dict[str, Any] = {"color": PALETTE[0]}
    if by is not None:
        plot += [p9.aes(color=by), colours(table[by].nunique()), p9.labs(color="class" if by == "y.level" else by)]
        look = {"position": p9.position_dodge(width=0.6)}
    for end, head in (("conf.low", "<"), ("conf.high", ">")):
        # plotnine's own arrowheads are distorted when the axes are flipped.
        if open_ends[end].any():
            plot += p9.geom_point(p9.aes(y=end), table[open_ends[end]], shape=head, size=2.5, **look)
    if table["std.error"].notna().any():
        plot += p9.geom_linerange(p9.aes(ymin="conf.low", ymax="conf.high"), table, size=0.7, na_rm=True, **look)
    plot += [p9.geom_point(size=2, **look), p9.coord_flip()]
    if ratio:
        plot += p9.scale_y_log10(labels=lambda breaks: [f"{value:g}" for value in breaks])
    notes = []
    if n_slopes > len(table):
        notes.append(f"The {len(table)} of {n_slopes:,} coefficients with the largest test statistics")
    if open_ends.any(axis=None):
        notes.append("An arrow marks a side on which the interval has no bound")
    plot += p9.labs(
        x="", y=f"{ratio or 'estimate'}, with its 95% {interval} interval", caption="\n".join(notes) or None
    )
    return themed(plot, height=max(2.5, 1.2 + 0.22 * len(table)))


def is_slope_or_intercept(table: pd.DataFrame) -> "pd.Series[bool]":
    """The rows of `tidy()` that are not a mixed model's variances, an ordinal model's thresholds or a scale."""
    kept = ~table["term"].isin(["Log(scale)", "Log(theta)"])
    for column, wanted in (("effect", "fixed"), ("coef.type", "coefficient")):
        kept &= table[column] == wanted if column in table else True
    return kept


def _with_ends(table: pd.DataFrame, *, is_ratio: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table as it is drawn, and which bounds are open. Those run past all the other values."""
    values = table[["estimate", "conf.low", "conf.high"]]
    # A term with no standard error has no interval at all.
    open_ends = values[["conf.low", "conf.high"]].isna().mul(table["std.error"].notna(), axis=0)
    if is_ratio:
        values = values.clip(*np.log(RATIO_LIMITS))
    low, high = np.nanmin(values.to_numpy(float), initial=0), np.nanmax(values.to_numpy(float), initial=0)
    drawn = {name: values[name] for name in values.columns}
    margin = ARROW_MARGIN * (high - low)
    for end, edge in (("conf.low", low - margin), ("conf.high", high + margin)):
        drawn[end] = drawn[end].mask(open_ends[end], edge)
    return table.assign(**{name: np.exp(column) if is_ratio else column for name, column in drawn.items()}), open_ends
