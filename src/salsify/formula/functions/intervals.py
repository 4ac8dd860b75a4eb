"""`cut`: a factor of the intervals that numbers or dates fall in."""

import re
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from salsify.core.arrays import Floats
from salsify.core.errors import listing
from salsify.data.factors import Factor, as_level
from salsify.data.labels import Level
from salsify.formula.functions.factors import Cut
from salsify.formula.registry import LearntFunction, learner
from salsify.formula.values import (
    Dates,
    Logical,
    Unusable,
    Value,
    as_dates,
    as_positions,
    as_vector,
    level_values,
    one_count,
    one_flag,
    one_text,
)

MAX_PERIODS = 100_000

# pandas' name for each of R's periods, and its length in months or else in seconds.
_PERIODS = {
    "secs": ("s", 0, 1),
    "mins": ("min", 0, 60),
    "hours": ("h", 0, 3600),
    "days": ("D", 0, 86_400),
    "weeks": ("W-SUN", 0, 604_800),
    "months": ("M", 1, 0),
    "quarters": ("Q", 3, 0),
    "years": ("Y", 12, 0),
}


@learner("cut", learns="range")
def cut(
    x: Value,
    breaks: Value,
    labels: Value | None = None,
    include_lowest: Value | bool = False,
    right: Value | None = None,
    dig_lab: Value | None = None,
    ordered_result: Value | bool = False,
    start_on_monday: Value | bool = True,
) -> LearntFunction:
    if by_count := len(breaks) == 1 and not isinstance(breaks, Factor | Dates):
        edges = _equal_widths(as_positions(x), one_count(breaks, "breaks", 2))
    elif isinstance(x, Dates):
        edges = _date_edges(x, breaks, one_flag(start_on_monday, "start.on.monday"))
    elif isinstance(breaks, Factor):
        raise Unusable("`breaks` is text, and the column is not a date", "Convert the column with pd.to_datetime().")
    else:
        edges = np.sort(as_vector(breaks))
    if len(edges) < 2 or not np.all(edges[1:] > edges[:-1]):
        raise Unusable(f"`breaks` must be distinct, and are {listing(edges.tolist())}")
    is_right = not isinstance(x, Dates) if right is None else one_flag(right, "right")
    lowest = one_flag(include_lowest, "include.lowest")
    names: tuple[Level, ...] | None = None
    if labels is None and isinstance(x, Dates):
        names = _date_labels(x, Cut(tuple(edges.tolist()), None, is_right, lowest), by_count=by_count)
    elif labels is None:
        digits = 3 if dig_lab is None else one_count(dig_lab, "dig.lab", most=22)
        names = interval_labels(edges, right=is_right, include_lowest=lowest, digits=digits)
    elif not isinstance(labels, Logical) or one_flag(labels, "labels"):
        names = tuple(level_values(labels))
        if len(names) != len(edges) - 1:
            raise Unusable(f"it has {len(names)} labels for {len(edges) - 1} intervals")
    return Cut(tuple(edges.tolist()), names, is_right, lowest, one_flag(ordered_result, "ordered_result"))


def _equal_widths(x: Floats, count: int) -> Floats:
    """Breaks over the range, with the outer two a thousandth further out so that the extremes fall inside."""
    present = x[~np.isnan(x)]
    if not len(present) or not np.isfinite(present).all():
        raise Unusable("it needs finite values to place the breaks")
    low, high = present.min(), present.max()
    margin = ((high - low) or abs(low) or 1) / 1000
    if low == high:
        return np.linspace(low - margin, high + margin, count + 1)
    return np.array([low - margin, *np.linspace(low, high, count + 1)[1:-1], high + margin])


def interval_labels(edges: Floats, *, right: bool, include_lowest: bool, digits: int = 3) -> tuple[str, ...]:
    """`(0,10]` and so on, with as few digits as tell the breaks apart."""
    for precision in range(digits, max(12, digits) + 1):
        texts = [f"{edge + 0.0:.{precision}g}".replace("inf", "Inf") for edge in edges]
        if len(set(texts)) == len(texts):
            break
    else:
        return tuple(f"Range_{place}" for place in range(1, len(edges)))
    if texts[0] == "-Inf":
        # R pads the two infinities to one width.
        texts = [" Inf" if text == "Inf" else text for text in texts]
    labels = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(texts)]
    if include_lowest:
        end = 0 if right else -1
        labels[end] = f"[{labels[end][1:-1]}]"
    return tuple(labels)


def _date_edges(x: Dates, breaks: Value, from_monday: bool) -> Floats:
    if len(breaks) == 1 and isinstance(breaks, Factor):
        return _periods(x, one_text(breaks, "breaks"), from_monday)
    if not isinstance(breaks, Dates | Factor):
        raise Unusable("the `breaks` of a date must be dates, a number of intervals, or a period such as 'month'")
    return np.sort((breaks if isinstance(breaks, Dates) else as_dates(breaks, 1)).clock_seconds)


def _periods(x: Dates, text: str, from_monday: bool) -> Floats:
    """The starts of the periods, such as "2 weeks", from the one with the first date to the one after the last."""
    parsed = re.fullmatch(r"(?:([1-9]\d{0,5}) )?([a-z]+)", text)
    known = list(_PERIODS)[0 if x.unit == 1 else 3 :]
    if parsed is None or len(names := [name for name in known if name.startswith(parsed[2])]) != 1:
        raise Unusable(
            f"{text!r} is not a period of these dates", f"Use {listing(known, last='or', most=8)}, or '2 weeks'."
        )
    if not len(present := x.clock_seconds[np.isfinite(x.clock_seconds)]):
        raise Unusable("all its values are missing")
    count, (frequency, months, seconds) = int(parsed[1] or 1), _PERIODS[names[0]]
    first, last = np.floor([present.min(), present.max()]).astype("datetime64[s]")
    period: Any = pd.Period(first, "W-SAT" if frequency == "W-SUN" and not from_monday else frequency)
    unit, length = ("M", count * months) if months else ("s", count * seconds)
    start = period.start_time.to_datetime64().astype(f"datetime64[{unit}]")
    n_periods = int((last.astype(start.dtype) - start).astype(np.int64)) // length + 1
    if n_periods > MAX_PERIODS:
        raise Unusable(f"it makes {n_periods:,} periods, past the limit of {MAX_PERIODS:,}", "Use a longer period.")
    starts = start + (length * np.arange(n_periods + 1)).astype(f"timedelta64[{unit}]")
    return np.asarray(starts.astype("datetime64[s]").astype(np.int64), dtype=np.float64)


def _date_labels(x: Dates, intervals: Cut, *, by_count: bool) -> tuple[Level, ...]:
    """Each interval's start. Where the breaks were only counted, its earliest date."""
    starts = pd.Series(np.ceil(np.array(intervals.breaks[:-1]) / x.unit) * x.unit)
    if by_count:
        starts.update(pd.Series(x.clock_seconds).groupby(as_vector(intervals.apply(x)) - 1).min())
    return tuple(map(as_level, Dates(starts.to_numpy(), 1).to_pandas()))
