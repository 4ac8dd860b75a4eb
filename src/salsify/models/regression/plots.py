"""R's four diagnostic panels of a regression."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import ndtri

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import DataError
from salsify.core.plots import MOST_POINTS, PALETTE, label, themed
from salsify.core.quiet import quietly
from salsify.models.regression.diagnostics import diagnose, standardised
from salsify.models.regression.revisit import Revisit

if TYPE_CHECKING:
    from plotnine import ggplot

NAMED_ROWS = 3
COOKS_CONTOURS = (0.5, 1.0)

Panels: TypeAlias = dict[str, tuple[Floats, Floats, Floats]]
"""By its title, each panel's x and y, and what makes a row extreme in it."""


def plot_diagnostics(fit: Revisit, row_labels: "pd.Index[Any]") -> "ggplot":
    pearson, is_linear = fit.influence.pearson_residuals, fit.problem.is_least_squares
    panels = usual_panels(diagnose(fit), pearson, fit.statistics.dispersion, is_linear=is_linear)
    return plot_panels(panels, row_labels, fit.statistics.rank)


def plot_panels(panels: Panels, row_labels: "pd.Index[Any]", rank: int) -> "ggplot":
    """The four panels of R's `plot.lm`, in its order, with the three most extreme rows of each named."""
    import plotnine as p9

    titles = pd.CategoricalDtype(list(panels), ordered=True)
    points, named, trends = [], [], []
    for place, (title, (x, y, extremity)) in enumerate(panels.items()):
        rows = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
        if not len(rows):
            raise DataError(
                "The fit leaves no residual variation to draw.", "Fit it to more rows, or with fewer terms."
            )
        rows = rows[np.argsort(-np.abs(extremity[rows]), kind="stable")]
        shown, worst = _to_draw(rows, x), rows[:NAMED_ROWS]
        points.append(pd.DataFrame({"x": x[shown], "y": y[shown], "panel": title}))
        named.append(_names(x[rows], y[rows], row_labels[worst]).assign(panel=title))
        line = _quartile_line if place == 1 else _trend
        trends.append(pd.DataFrame(line(x[rows], y[rows])).assign(panel=title))
    all_points, all_named, all_trends, contours = (
        pd.concat(parts, ignore_index=True).astype({"panel": titles})
        for parts in (points, named, trends, [_cooks_contours(points[-1], rank)])
    )
    plot, is_few = p9.ggplot(all_points, p9.aes("x", "y")), len(row_labels) < 500
    if len(contours):
        plot += p9.geom_line(p9.aes(group="line"), contours, linetype="dashed", color="#999999")
    plot += [
        p9.geom_point(color=PALETTE[0], alpha=0.7 if is_few else 0.3, size=2.2 if is_few else 1.3, stroke=0),
        p9.geom_path(data=all_trends, color=PALETTE[1], size=0.7),
        p9.geom_text(p9.aes(label="row", ha="side"), all_named, size=7),
        p9.facet_wrap("panel", scales="free"),
        p9.scale_y_continuous(expand=(0.08, 0)),
        p9.labs(x="", y=""),
    ]
    return themed(plot, width=9, height=7)


def usual_panels(columns: dict[str, Floats], raw_pearson: Floats, dispersion: float, *, is_linear: bool) -> Panels:
    """`columns` are those of `diagnostics()`."""
    fitted, pearson = columns[".fitted"], standardised(raw_pearson, columns[".hat"], dispersion)
    residuals = columns[".resid"] if is_linear else raw_pearson
    # A GLM's residuals need not be symmetric, so R sets their sizes against the half-normal.
    spread = pearson if is_linear else np.abs(columns[".std.resid"])
    shares = normal_shares(spread)
    quantiles = ndtri(shares if is_linear else (1 + shares) / 2)
    along, kind = ("fitted value", "") if is_linear else ("linear predictor", "Pearson ")
    against = "std. residual by normal" if is_linear else "|std. deviance residual| by half-normal"
    return {
        f"Residuals vs Fitted\n{kind}residual by {along}": (fitted, residuals, residuals),
        f"Q-Q Residuals\n{against} quantile": (quantiles, spread, spread),
        f"Scale-Location\n√|std. {kind}residual| by {along}": (fitted, np.sqrt(np.abs(pearson)), pearson),
        f"Residuals vs Leverage\nstd. {kind}residual by leverage": (columns[".hat"], pearson, columns[".cooksd"]),
    }


def normal_shares(values: Floats) -> Floats:
    """R's `ppoints` at each value's rank: the share of a distribution that a Q-Q plot sets it against."""
    count = np.isfinite(values).sum()
    shift = 0.5 if count > 10 else 3 / 8
    return np.asarray((np.argsort(np.argsort(values)) + 1 - shift) / (count + 1 - 2 * shift))


def _names(x: Floats, y: Floats, names: "pd.Index[Any]") -> pd.DataFrame:
    """The first points' labels, each towards the middle of the panel and moved down if it would cover another."""
    text = pd.DataFrame({"x": x[: len(names)], "y": y[: len(names)], "row": [*map(label, names)]})
    text = text.sort_values("y", ascending=False, ignore_index=True)
    line = 0.055 * np.ptp(y)
    steps = line * np.arange(len(text))
    is_right = text["x"] > (x.min() + x.max()) / 2
    return text.assign(
        x=text["x"] + np.where(is_right, -0.015, 0.015) * np.ptp(x),
        y=np.minimum.accumulate(text["y"].to_numpy() + line / 2 + steps) - steps,
        side=np.where(is_right, "right", "left"),
    )


def _to_draw(rows: Ints, x: Floats) -> Ints:
    """Of many rows, which come most extreme first: the extremes, the ends of the axis and a sample of the rest."""
    if len(rows) <= 2 * MOST_POINTS:
        return rows
    sample = np.random.default_rng(0).choice(rows, 2 * MOST_POINTS, replace=False)
    return np.unique(np.concatenate([rows[:100], rows[[x[rows].argmin(), x[rows].argmax()]], sample]))


def _quartile_line(x: Floats, y: Floats) -> dict[str, Floats]:
    (x1, x3), (y1, y3), ends = np.quantile(x, [0.25, 0.75]), np.quantile(y, [0.25, 0.75]), np.array([x.min(), x.max()])
    return {"x": ends, "y": y1 + (ends - x1) * (y3 - y1) / (x3 - x1 or 1)}


def _trend(x: Floats, y: Floats) -> dict[str, Floats]:
    """A lowess curve without the robust steps, which would take the rarer class of a binary outcome for outliers."""
    from statsmodels.nonparametric.smoothers_lowess import lowess

    rows = np.random.default_rng(0).choice(len(x), min(len(x), 10 * MOST_POINTS), replace=False)
    if np.ptp(x) <= 1e-9 * np.abs(x).max():
        return {"x": x[:0], "y": y[:0]}
    with quietly():
        curve = lowess(y[rows], x[rows], it=0, delta=0.01 * np.ptp(x))
    curve = curve[np.unique(curve[:, 0], return_index=True)[1]]
    curve = curve[np.isfinite(curve[:, 1])]
    return {"x": curve[:, 0], "y": curve[:, 1]}


def _cooks_contours(points: pd.DataFrame, rank: int) -> pd.DataFrame:
    """Where Cook's distance is 0.5 and 1, within the range of the points."""
    leverage = np.linspace(0, points["x"].max(), 200)[1:]
    with np.errstate(all="ignore"):
        heights = [sign * np.sqrt(level * rank * (1 / leverage - 1)) for level in COOKS_CONTOURS for sign in (-1, 1)]
    lines = pd.concat([pd.DataFrame({"x": leverage, "y": y, "line": line}) for line, y in enumerate(heights)])
    lines = lines[lines["y"].abs() < 1.15 * points["y"].abs().max()].assign(panel=points["panel"].iloc[0])
    return pd.DataFrame(lines[lines["line"].duplicated(keep=False)])
