"""Functions that make factors, or numbers out of them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.core.arrays import Floats
from salsify.core.errors import did_you_mean, listing
from salsify.data.factors import MISSING, Factor
from salsify.data.labels import Level
from salsify.formula.operators import crossed
from salsify.formula.registry import LearntFunction, learner, rowwise
from salsify.formula.values import (
    Logical,
    Text,
    Unusable,
    Value,
    as_factor,
    as_positions,
    as_text,
    as_vector,
    level_values,
    missing_rows,
    one_count,
    one_flag,
    one_text,
)

_NA = Logical(np.array([np.nan]))


@frozen
class Relabelled:
    """Which level each known value gets. Other values are missing if `closed`, and otherwise new levels.

    `missing` is the level of missing values, if they have one.
    """

    labels: tuple[str, ...]
    levels: tuple[Level, ...]
    ordered: bool
    closed: bool
    missing: Level | None = None

    def apply(self, *values: Value) -> Value:
        found = as_factor(values[0])
        known = dict(zip(self.labels, self.levels, strict=True))
        renamed = [known.get(label, level) for label, level in zip(found.labels, found.levels, strict=True)]
        levels = list(dict.fromkeys([*self.levels, *([] if self.closed else renamed)]))
        places: dict[Level | None, int] = {level: place for place, level in enumerate(levels)}
        codes = (
            MISSING if self.closed and label not in known else places[level]
            for label, level in zip(found.labels, renamed, strict=True)
        )
        return Factor(found.spread(codes, places.get(self.missing, MISSING)), tuple(levels), self.ordered)


@learner("factor", learns="values")
def factor(
    x: Value,
    levels: Value | None = None,
    labels: Value | None = None,
    exclude: Value | None = _NA,
    ordered: Value | bool | None = None,
) -> LearntFunction:
    found = as_factor(x)
    chosen = list(found.occurring()) if levels is None else level_values(levels)
    excluded = () if exclude is None else as_text(exclude).without_unused().levels
    # As in R, a missing value is a level unless `exclude` has NA, which by default it does.
    keeps_missing = (exclude is None or not missing_rows(exclude).any()) and bool(
        missing_rows(x if levels is None else levels).any()
    )
    if keeps_missing:
        chosen.insert(len(chosen) if levels is None else int(missing_rows(levels).argmax()), "NA")
    texts = Factor(found.codes, tuple(chosen)).labels
    if len(set(texts)) < len(texts):
        raise Unusable("`levels` has a repeated value" if levels is not None else "it has both NA and the text 'NA'")
    kept = {text: level for text, level in zip(texts, chosen, strict=True) if text not in excluded}
    names = list(kept.values()) if labels is None else level_values(labels)
    if labels is not None and len(labels) == 1 < len(kept):
        names = [f"{one_text(labels, 'labels')}{place + 1}" for place in range(len(kept))]
    if len(names) != len(kept):
        raise Unusable(f"it has {len(names)} labels for the {len(kept)} levels {listing(kept)}")
    is_ordered = found.ordered if ordered is None else one_flag(ordered, "ordered")
    # With labels, a new value could be mistaken for one of them.
    closed = levels is not None or bool(excluded) or labels is not None
    missing = dict(zip(kept, names, strict=True)).get("NA") if keeps_missing else None
    return Relabelled(tuple(kept), tuple(names), is_ordered, closed, missing)


@learner("addNA", learns="values")
def add_missing(x: Value) -> LearntFunction:
    return factor(x, exclude=None)


@learner("ordered", learns="values")
def ordered(
    x: Value, levels: Value | None = None, labels: Value | None = None, exclude: Value | None = _NA
) -> LearntFunction:
    return factor(x, levels, labels, exclude, ordered=True)


@rowwise("as.factor", learns="values")
def to_factor(x: Value) -> Value:
    found = as_factor(x)
    return Factor(found.codes, found.levels, found.ordered) if isinstance(x, Factor) else found.without_unused()


@learner("as.ordered", learns="values")
def to_ordered(x: Value) -> LearntFunction:
    return ordered(x)


@learner("droplevels", learns="values")
def droplevels(x: Value) -> LearntFunction:
    return factor(x)


@rowwise("relevel", learns="range")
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


@rowwise("interaction", rows="factors", learns="values")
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


@learner("as.numeric", "as.double", learns="range")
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


@learner("as.integer", learns="range")
def to_integer(x: Value) -> LearntFunction:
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
        x, n_intervals = as_positions(values[0]), len(self.breaks) - 1
        codes = np.searchsorted(self.breaks, x, side="left" if self.right else "right") - 1
        if self.include_lowest:
            codes[x == self.breaks[0 if self.right else -1]] = 0 if self.right else n_intervals - 1
        codes[codes >= n_intervals] = MISSING
        if self.labels is None:
            return np.where(codes == MISSING, np.nan, codes + 1.0)
        return Factor(codes, self.labels, self.ordered).recoded(list(dict.fromkeys(self.labels)))
