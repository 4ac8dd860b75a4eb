"""Functions that make factors, or numbers out of them."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.core.arrays import Floats
from salsify.core.errors import did_you_mean, listing
from salsify.core.factors import MISSING, Factor
from salsify.core.labels import Level
from salsify.formula.operators import crossed
from salsify.formula.registry import Learnt, learner, rowwise
from salsify.formula.values import (
    Logical,
    Text,
    Unusable,
    Value,
    as_factor,
    as_text,
    as_vector,
    level_values,
    one_count,
    one_flag,
    one_text,
)


@frozen
class Relabelled:
    """Which level each known value gets. Other values are missing if `closed`, and otherwise new levels."""

    labels: tuple[str, ...]
    levels: tuple[Level, ...]
    ordered: bool
    closed: bool

    def apply(self, *values: Value) -> Value:
        found = as_factor(values[0])
        known = dict(zip(self.labels, self.levels, strict=True))
        renamed = [known.get(label, level) for label, level in zip(found.labels, found.levels, strict=True)]
        levels = list(dict.fromkeys([*self.levels, *([] if self.closed else renamed)]))
        places = {level: place for place, level in enumerate(levels)}
        codes = (
            MISSING if self.closed and label not in known else places[level]
            for label, level in zip(found.labels, renamed, strict=True)
        )
        return Factor(found.spread(codes, MISSING), tuple(levels), self.ordered)


@learner("factor")
def factor(
    x: Value,
    levels: Value | None = None,
    labels: Value | None = None,
    exclude: Value | None = None,
    ordered: Value | bool | None = None,
) -> Learnt:
    found = as_factor(x)
    chosen = list(found.occurring()) if levels is None else level_values(levels)
    excluded = [] if exclude is None else as_text(exclude).levels
    texts = Factor(found.codes, tuple(chosen)).labels
    if len(set(texts)) < len(texts):
        raise Unusable("`levels` has a repeated value")
    kept = {text: level for text, level in zip(texts, chosen, strict=True) if text not in excluded}
    names = list(kept.values()) if labels is None else level_values(labels)
    if labels is not None and len(labels) == 1 < len(kept):
        names = [f"{one_text(labels, 'labels')}{place + 1}" for place in range(len(kept))]
    if len(names) != len(kept):
        raise Unusable(f"it has {len(names)} labels for the {len(kept)} levels {listing(kept)}")
    is_ordered = found.ordered if ordered is None else one_flag(ordered, "ordered")
    # With labels, a new value could be mistaken for one of them.
    closed = levels is not None or exclude is not None or labels is not None
    return Relabelled(tuple(kept), tuple(names), is_ordered, closed)


@learner("ordered")
def ordered(x: Value, levels: Value | None = None, labels: Value | None = None) -> Learnt:
    return factor(x, levels, labels, ordered=True)


@rowwise("as.factor")
def to_factor(x: Value) -> Value:
    found = as_factor(x)
    return Factor(found.codes, found.levels, found.ordered) if isinstance(x, Factor) else found.without_unused()


@learner("as.ordered")
def to_ordered(x: Value) -> Learnt:
    return ordered(x)


@learner("droplevels")
def droplevels(x: Value) -> Learnt:
    return factor(x)


@rowwise("relevel")
def relevel(x: Value, ref: Value) -> Value:
    if not isinstance(x, Factor) or x.ordered:
        raise Unusable("it needs a factor with no order", "Wrap the column in factor(x, ordered = FALSE).")
    if not isinstance(ref, Factor):
        place = one_count(ref, "ref", most=len(x.levels)) - 1
    elif (label := one_text(ref, "ref")) in x.labels:
        place = x.labels.index(label)
    else:
        raise Unusable(f"{label!r} is not a level", did_you_mean(label, x.labels) or f"They are {listing(x.labels)}.")
    return Factor(x.codes, x.levels).recoded([x.levels[place], *x.levels[:place], *x.levels[place + 1 :]])


@rowwise("interaction", rows="factors")
def interaction(
    *factors: Value, drop: Value | bool = False, sep: Value | None = None, lex_order: Value | bool = False
) -> Value:
    separator = "." if sep is None else one_text(sep, "sep")
    combined = crossed(
        [*map(to_factor, factors)], separator=separator, first_fastest=not one_flag(lex_order, "lex.order")
    )
    return combined.without_unused() if one_flag(drop, "drop") else combined


@frozen
class Numbered:
    """A conversion to numbers. A factor gives the codes that its `levels` had in training, and text is read."""

    levels: tuple[Level, ...] | None
    whole: bool

    def apply(self, *values: Value) -> Value:
        x = values[0]
        if not isinstance(x, Factor):
            numbers = as_vector(x)
        elif self.levels is None:
            numbers = x.spread(_read_numbers(x.labels), np.nan)
        else:
            numbers = x.recoded(self.levels).spread(range(1, len(self.levels) + 1), np.nan)
        return np.trunc(numbers) if self.whole else numbers


def _read_numbers(labels: Sequence[str]) -> Floats:
    return np.asarray(pd.to_numeric(np.array(labels, dtype=object), errors="coerce"), dtype=np.float64)


@learner("as.numeric", "as.double")
def to_numeric(x: Value) -> Numbered:
    if not isinstance(x, Factor):
        return Numbered(None, whole=False)
    unread = np.isnan(_read_numbers(x.labels)) if isinstance(x, Text) else np.array([True])
    if unread.any() and not unread.all():
        raise Unusable(
            f"some of its values are numbers, but not {listing(np.array(x.labels)[unread].tolist(), last='or')}",
            "Mend these values. For the codes of the levels, write as.numeric(factor(x)).",
        )
    return Numbered(x.levels if unread.any() else None, whole=False)


@learner("as.integer")
def to_integer(x: Value) -> Learnt:
    return evolve(to_numeric(x), whole=True)


@frozen
class Cut:
    """Intervals between `breaks`. With no `labels` the result is the interval's number."""

    breaks: tuple[float, ...]
    labels: tuple[Level, ...] | None
    right: bool = True
    include_lowest: bool = False
    ordered: bool = False

    def apply(self, *values: Value) -> Value:
        x, n_intervals = as_vector(values[0]), len(self.breaks) - 1
        codes = np.searchsorted(self.breaks, x, side="left" if self.right else "right") - 1
        if self.include_lowest:
            codes[x == self.breaks[0 if self.right else -1]] = 0 if self.right else n_intervals - 1
        codes[codes >= n_intervals] = MISSING
        if self.labels is None:
            return np.where(codes == MISSING, np.nan, codes + 1.0)
        return Factor(codes, self.labels, self.ordered).recoded(list(dict.fromkeys(self.labels)))


@learner("cut")
def cut(
    x: Value,
    breaks: Value,
    labels: Value | None = None,
    include_lowest: Value | bool = False,
    right: Value | bool = True,
    dig_lab: Value | None = None,
    ordered_result: Value | bool = False,
) -> Learnt:
    edges = (
        _equal_widths(as_vector(x), one_count(breaks, "breaks", 2)) if len(breaks) == 1 else np.sort(as_vector(breaks))
    )
    if len(edges) < 2 or not np.all(edges[1:] > edges[:-1]):
        raise Unusable(f"`breaks` must be distinct numbers, and are {listing(edges.tolist())}")
    is_right, lowest = one_flag(right, "right"), one_flag(include_lowest, "include.lowest")
    names: tuple[Level, ...] | None = None
    if labels is None:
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
