"""Steps that change a factor's levels."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Unpack

import numpy as np

from salsify.core.arguments import check_number, refuse
from salsify.core.errors import ArgumentError, DataError, did_you_mean, listing
from salsify.data.factors import MISSING, Factor
from salsify.data.labels import Level, level_text
from salsify.data.selectors import Selection
from salsify.data.table import Table
from salsify.formula.memory import on_known_levels
from salsify.recipes.names import snake_case
from salsify.recipes.step import StepOptions, step, step_with
from salsify.recipes.trained import Replaced, report
from salsify.recipes.training import Training


def relevelled(
    table: Table,
    name: str,
    levels: Sequence[Level],
    ordered: bool,
    new: Level | None = None,
    missing: Level | None = None,
) -> Factor:
    """The factor on `levels`. Other values become `new`, or else stay, after them. Missing ones become `missing`."""
    factor = table.factor(name).led_by(levels)
    codes = factor.codes if new is None else np.where(factor.codes < len(levels), factor.codes, levels.index(new))
    codes = codes if missing is None else np.where(codes == MISSING, levels.index(missing), codes)
    return Factor(codes, factor.levels if new is None else tuple(levels), ordered)


def _with_level(name: str, levels: Sequence[Level], level: str, argument: str) -> list[Level]:
    if not isinstance(level, str):
        raise refuse(argument, level, "a string")
    if level in levels:
        raise DataError(f"{name!r} already has the level {level!r}.", f"Choose another with `{argument}`.")
    return [*levels, level]


@step
def step_other(
    training: Training, *terms: Selection, threshold: float = 0.05, other: str = "other", **_: Unpack[StepOptions]
) -> Replaced:
    """Pool rare levels. Where any are pooled, levels that training lacked join them.

    Args:
        terms: The factors.
        threshold: The share of rows, or from 1 up the count, that a level needs to be kept.
        other: The pooled level.
    """
    check_number("threshold", threshold, 0)
    learnt, retained = {}, []
    for name, factor in training.factors(terms).items():
        counts = training.level_counts(factor)
        is_common = (counts if threshold >= 1 else counts / max(counts.sum(), 1)) >= threshold
        kept = [level for level, common in zip(factor.levels, is_common, strict=True) if common]
        if not is_common.all():
            kept = kept or [factor.levels[counts.argmax()]]
            learnt[name] = {"levels": _with_level(name, kept, other, "other"), "ordered": False, "new": other}
        retained += [(name, level) for level in kept]
    return Replaced(relevelled, learnt, report(retained, "retained"))


@step
def step_novel(training: Training, *terms: Selection, new_level: str = "new", **_: Unpack[StepOptions]) -> Replaced:
    """Give the selected factors a level, `new_level`, for the values that training lacked."""
    learnt = {
        name: {"levels": _with_level(name, f.levels, new_level, "new_level"), "ordered": f.ordered, "new": new_level}
        for name, f in training.factors(terms).items()
    }
    return Replaced(relevelled, learnt).showing(value="new")


@step_with(uses_levels=False)
def step_unknown(
    training: Training, *terms: Selection, new_level: str = "unknown", **_: Unpack[StepOptions]
) -> Replaced:
    """Give the selected factors a level, `new_level`, for missing values."""
    learnt = {
        name: {
            "levels": _with_level(name, f.levels, new_level, "new_level"),
            "ordered": f.ordered,
            "missing": new_level,
        }
        for name, f in training.factors(terms).items()
    }
    return Replaced(relevelled, learnt).showing(value="missing")


@step
def step_relevel(training: Training, *terms: Selection, ref_level: Level, **_: Unpack[StepOptions]) -> Replaced:
    """Put `ref_level` first in the selected factors, so that the others are compared with it."""
    learnt = {}
    for name, factor in training.factors(terms).items():
        if factor.ordered:
            raise DataError(f"{name!r} is ordered, so its levels cannot move.", "Make it unordered first.")
        if (label := level_text(ref_level)) not in factor.labels:
            fix = did_you_mean(label, factor.labels) or f"Its levels are {listing(factor.levels)}."
            raise ArgumentError(f"{name!r} has no level {ref_level!r}.", fix)
        learnt[name] = {"levels": sorted(factor.levels, key=lambda level: level_text(level) != label), "ordered": False}
    return Replaced(relevelled, learnt, report(((name, ref_level) for name in learnt), "value"))


def declared(table: Table, name: str, levels: Sequence[Level], ordered: bool) -> Factor:
    return Factor(on_known_levels(table.factor(name), levels, name).codes, tuple(levels), ordered)


@step_with(uses_levels=False)
def step_string2factor(
    training: Training,
    *terms: Selection,
    levels: Sequence[str] | None = None,
    ordered: bool = False,
    **_: Unpack[StepOptions],
) -> Replaced:
    """Declare text to be a factor.

    Args:
        terms: The text columns.
        levels: The levels in order. Other values become missing, with a warning. By default, those in training.
        ordered: Whether the order means something.
    """
    if levels is not None and (not isinstance(levels, list | tuple) or len(set(levels)) < len(levels)):
        raise refuse("levels", levels, "a list of distinct levels")
    learnt: Mapping[str, Mapping[str, object]] = {
        name: {"levels": training.table.factor(name).levels if levels is None else levels, "ordered": ordered}
        for name in training.names(terms, "nominal")
    }
    return Replaced(relevelled if levels is None else declared, learnt).showing(ordered="ordered")


def cleaned(table: Table, name: str, labels: Mapping[Level, str], ordered: bool) -> Factor:
    """A level that training lacked is cleaned too, and may turn out to be a known one."""
    factor = table.factor(name).led_by(list(labels))
    clean = [labels.get(level) or snake_case(level_text(level)) for level in factor.levels]
    places = {label: place for place, label in enumerate(dict.fromkeys(clean))}
    return Factor(factor.spread(map(places.get, clean), MISSING), tuple(places), ordered)


@step
def step_clean_levels(training: Training, *terms: Selection, **_: Unpack[StepOptions]) -> Replaced:
    """Rewrite the selected factors' levels in snake case. Those that come out alike are numbered, as `a_b_2`."""
    learnt, rows = {}, []
    for name in training.names(terms, "nominal"):
        factor, labels = training.table.factor(name), {}
        times: Counter[str] = Counter()
        for level in factor.levels:
            label = snake_case(level_text(level))
            while times[label]:
                times[label] += 1
                label = f"{label}_{times[label]}"
            times[label], labels[level] = 1, label
        learnt[name] = {"labels": labels, "ordered": factor.ordered}
        rows += [(name, level, label) for level, label in labels.items()]
    return Replaced(cleaned, learnt, report(rows, "original", "value"))
