"""The plot of an additive model's smooths: curves, surfaces and random effects, each in a panel of its own."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import ndtri

from salsify.core.arrays import Floats
from salsify.core.plots import PALETTE, label, labels, themed, thinned
from salsify.design.design import Design
from salsify.formula.encoder import SpecialRows
from salsify.inference.wald import critical_value
from salsify.models.additive.fitted_smooths import FittedSmooths
from salsify.models.additive.statistics import FittedSmooth
from salsify.models.additive.terms import RandomLevels, SmoothTerm
from salsify.models.estimate import Reprepare
from salsify.models.regression.plots import normal_shares
from salsify.models.regression.trouble import rows_if_kept

if TYPE_CHECKING:
    from plotnine import ggplot

CURVE_POINTS, SURFACE_CELLS, MOST_PANELS = 200, 40, 36
# A surface is left blank further from the data than this share of its sides.
TOO_FAR = 0.1


def plot_smooths(fit: FittedSmooths, again: Reprepare) -> "ggplot":
    import plotnine as p9

    prepared = rows_if_kept(again)
    specials = () if prepared is None else prepared.specials
    shown = fit.smooths[:MOST_PANELS]
    titles = labels([_title(smooth, fit.smooth_terms[smooth.term]) for smooth in shown], longest=200)
    titles = titles.rename_categories(lambda title: title.replace(" | ", "\n", 1))
    parts: dict[str, list[pd.DataFrame]] = {}
    for smooth, title in zip(shown, titles, strict=True):
        for kind, frame in _panel(fit, smooth, specials[smooth.term] if specials else None).items():
            parts.setdefault(kind, []).append(frame.assign(panel=title))
    data = {
        kind: pd.concat(frames, ignore_index=True).astype({"panel": titles.dtype}) for kind, frames in parts.items()
    }
    plot = p9.ggplot(data.get("curve", next(iter(data.values()))), p9.aes(x="x"))
    if "curve" in data:
        plot += p9.geom_ribbon(p9.aes(ymin="low", ymax="high"), data["curve"], fill=PALETTE[0], alpha=0.2, na_rm=True)
        plot += p9.geom_line(p9.aes(y="y"), data["curve"], color=PALETTE[0], size=0.8)
    if "rug" in data:
        plot += p9.geom_rug(data=data["rug"], sides="b", alpha=0.3)
    if "surface" in data:
        cell = p9.aes(xmin="x", xmax="right", ymin="y", ymax="top", fill="effect")
        plot += p9.geom_rect(cell, data["surface"], inherit_aes=False)
        plot += p9.scale_fill_gradient2(low=PALETTE[0], mid="#F7F7F7", high=PALETTE[1])
    if "rows" in data:
        plot += p9.geom_point(p9.aes(y="y"), data["rows"], size=0.6, alpha=0.4, stroke=0)
    if "effects" in data:
        plot += p9.geom_point(p9.aes(y="y"), data["effects"], color=PALETTE[0])
    scale = "" if fit.problem.link == "identity" else f" on the {fit.problem.link} scale"
    notes = [f"Effects{scale}" + (", with a 95% band around each curve" if "curve" in data else "")]
    if len(shown) < len(fit.smooths):
        notes.append(f"The first {len(shown)} of {len(fit.smooths)} smooths")
    across = math.ceil(len(shown) ** 0.5) if len(shown) > 3 else len(shown)
    plot += [p9.facet_wrap("panel", scales="free", ncol=across), p9.labs(x="", y="", caption="\n".join(notes))]
    return themed(plot, width=max(6.0, 3.6 * across), height=max(4.0, 2.9 * math.ceil(len(shown) / across)))


def _title(smooth: FittedSmooth, term: SmoothTerm) -> str:
    """Two lines, with a bar between them. Panels share their axis titles, so the second says what is drawn."""
    axes = f"effect by {term.variables[0]}"
    if term.is_random:
        axes = "effect by normal quantile"
    elif len(term.variables) > 1:
        axes = f"{term.variables[1]} by {term.variables[0]}" + (", others mid-range" if len(term.variables) > 2 else "")
    name, axes = (label(text).replace(" | ", "|").replace(r"\$", "$") for text in (smooth.label, axes))
    return f"{name}, edf {smooth.edf:.2f} | {axes}"


def _panel(fit: FittedSmooths, smooth: FittedSmooth, rows: SpecialRows | None) -> dict[str, pd.DataFrame]:
    """The frames of a smooth's layers, by their kind."""
    term, coef = fit.smooth_terms[smooth.term], np.nan_to_num(fit.coefficients[0, smooth.columns])
    if isinstance(term.basis, RandomLevels):
        return {"effects": thinned(pd.DataFrame({"x": ndtri(normal_shares(coef)), "y": coef}).sort_values("x"))}
    seen = None if rows is None else term.points(rows.values)
    if rows is not None and seen is not None and term.by_levels:
        seen = seen[:, term.by_codes(rows.values) == smooth.level]
    if len(term.variables) == 1:
        x = np.linspace(term.ranges[0, 0], term.ranges[0, 1], CURVE_POINTS)
        columns = term.basis(x[None])
        errors = np.sqrt(fit.variances(Design(len(x), ("",) * len(columns), columns), smooth.columns))
        y, margin = coef @ columns, critical_value(0.95) * errors
        curve = {"curve": pd.DataFrame({"x": x, "y": y, "low": y - margin, "high": y + margin})}
        return curve if seen is None else curve | {"rug": thinned(pd.DataFrame({"x": np.sort(seen[0])}))}
    centers, sides = _cells(term.ranges, seen)
    (x, y), (right, top) = centers[:2] - sides / 2, centers[:2] + sides / 2
    surface = {
        "surface": pd.DataFrame({"x": x, "y": y, "right": right, "top": top, "effect": coef @ term.basis(centers)})
    }
    return surface if seen is None else surface | {"rows": thinned(pd.DataFrame({"x": seen[0], "y": seen[1]}))}


def _cells(ranges: Floats, seen: Floats | None) -> tuple[Floats, Floats]:
    """The centres of a grid over the first two variables, with any others in mid-range, and the sides of a cell."""
    from scipy.spatial import KDTree

    low, lengths = ranges[:, :1], np.ptp(ranges, axis=1, keepdims=True)
    shares = np.full((len(ranges), SURFACE_CELLS**2), 0.5)
    shares[:2] = (np.indices((SURFACE_CELLS, SURFACE_CELLS)).reshape(2, -1) + 0.5) / SURFACE_CELLS
    if seen is not None:
        shares = shares[:, KDTree(((seen - low) / lengths)[:2].T).query(shares[:2].T)[0] < TOO_FAR]
    return low + shares * lengths, lengths[:2] / SURFACE_CELLS
