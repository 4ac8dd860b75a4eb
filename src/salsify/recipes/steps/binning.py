"""Steps that make a factor of a numeric column."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd

from salsify.core.arguments import check_count, is_number, refuse
from salsify.core.arrays import Floats
from salsify.core.callbacks import call_users, in_order_of
from salsify.core.errors import DataError, listing, warn
from salsify.data.columns import require_numbers
from salsify.data.factors import MISSING, Factor
from salsify.data.frames import as_column
from salsify.data.labels import numbered
from salsify.data.selectors import Selection
from salsify.data.table import Table
from salsify.formula.functions.factors import Cut
from salsify.formula.functions.intervals import interval_labels
from salsify.formula.functions.summaries import quantiles
from salsify.formula.values import as_factor
from salsify.recipes.step import StepOptions, read_options, step
from salsify.recipes.trained import Replaced, report
from salsify.recipes.training import Training


def _transformed(transform: Callable[[Any], Any], column: "pd.Series[float]") -> Floats:
    result = call_users(transform, column, argument="transform", gets="the whole column, as a pandas Series")
    places = as_column(in_order_of(column.index, result), argument="what `transform` returns")
    if len(places) != len(column):
        raise DataError(f"`transform` returned {len(places):,} values for {len(column):,} rows.")
    return require_numbers(places.rename(str(column.name)), role="After `transform`,")


def looked_up(
    table: Table, name: str, levels: Sequence[str], transform: Callable[[Any], Any] | None, ordered: bool
) -> Factor:
    x = table.numbers(name)
    places = x if transform is None else _transformed(transform, pd.Series(x, name=name, copy=True))
    if len(stray := np.unique(places[~np.isnan(places) & ~np.isin(places, range(1, len(levels) + 1))])):
        raise DataError(
            f"{name!r} gives {listing(stray.tolist())}, and its {len(levels)} levels are numbered from 1.",
            "Shift the values with `transform`, such as lambda x: x + 1.",
        )
    return Factor(np.nan_to_num(places - 1, nan=MISSING).astype(np.intp), tuple(levels), ordered)


@step
def step_num2factor(
    training: Training,
    *terms: Selection,
    levels: Sequence[str],
    transform: Callable[[Any], Any] | None = None,
    ordered: bool = False,
    **_: Unpack[StepOptions],
) -> Replaced:
    """Turn the numbers 1, 2 and so on into levels.

    Args:
        terms: The numeric columns.
        levels: The level for each number.
        transform: A function that first turns the column into those numbers.
        ordered: Whether the order means something.
    """
    if not isinstance(levels, list | tuple) or len(set(levels)) < len(levels):
        raise refuse("levels", levels, "a list of distinct levels")
    names = training.names(terms, "numeric")
    return Replaced.alike(looked_up, names, levels=levels, transform=transform, ordered=ordered).showing(
        ordered="ordered"
    )


def binned(table: Table, name: str, cut: Cut, missing: str | None = None) -> Factor:
    """With `missing`, that is the first level, and stands for the missing values."""
    factor = as_factor(cut.apply(table.numbers(name)))
    return factor if missing is None else Factor(factor.codes + 1, (missing, *factor.levels))


@step
def step_cut(
    training: Training,
    *terms: Selection,
    breaks: float | Sequence[float],
    include_outside_range: bool = False,
    **_: Unpack[StepOptions],
) -> Replaced:
    """Cut each column into intervals at `breaks`, and at its least and greatest training values.

    Args:
        terms: The numeric columns.
        breaks: Where to cut.
        include_outside_range: Whether new values beyond the ends join the outer intervals. Otherwise they are missing.
    """
    given = np.atleast_1d(np.asarray(breaks, dtype=object)).tolist()
    if not given or not all(is_number(value) or value in (math.inf, -math.inf) for value in given):
        raise refuse("breaks", breaks, "numbers")
    learnt, rows = {}, []
    for name, x in training.present(terms).items():
        edges = np.unique([*given, x.min(initial=min(given)), x.max(initial=max(given))])
        if len(edges) < 2:
            raise DataError(f"{name!r} is constant, and equal to the only break.")
        rows += [(name, edge) for edge in edges]
        labels = list(interval_labels(edges, right=True, include_lowest=True))
        if include_outside_range:
            labels[0] = "[min," + labels[0].partition(",")[2]
            labels[-1] = labels[-1].partition(",")[0] + ",max]"
            edges[[0, -1]] = -np.inf, np.inf
        learnt[name] = {"cut": Cut(tuple(edges.tolist()), tuple(labels), include_lowest=True)}
    return Replaced(binned, learnt, report(rows, "value"))


@step
def step_discretize(
    training: Training,
    *terms: Selection,
    num_breaks: int = 4,
    min_unique: int = 10,
    options: Mapping[str, Any] | None = None,
    **_: Unpack[StepOptions],
) -> Replaced:
    """Cut each column into bins that hold equal shares of the training rows: `bin1`, `bin2` and so on.

    Args:
        terms: The numeric columns. One with missing values in training gets a level for them, `bin_missing`.
        num_breaks: The number of bins. Tied values can make them fewer.
        min_unique: A column with fewer distinct values than this for each break is left as it is, with a warning.
        options: `{"prefix": ...}` replaces "bin".
    """
    check_count("num_breaks", num_breaks, 2)
    check_count("min_unique", min_unique)
    prefix, learnt, rows = read_options(options, prefix="bin")["prefix"], {}, []
    for name, x in training.present(terms).items():
        has_missing, needed = len(x) < len(training.table), min_unique * (num_breaks + 1)
        if len(np.unique(x[: 20 * needed])) < needed and len(np.unique(x)) + has_missing < needed:
            warn(
                f"step_discretize() leaves {name!r} as it is: it has under {needed} distinct values. Lower min_unique."
            )
            continue
        inner = np.unique(quantiles(x, np.linspace(0, 1, num_breaks + 1)))[1:-1]
        edges = (-math.inf, *inner.tolist(), math.inf)
        rows += [(name, edge) for edge in edges]
        cut = Cut(edges, tuple(numbered(prefix, len(edges) - 1)), include_lowest=True)
        learnt[name] = {"cut": cut, "missing": f"{prefix}_missing" if has_missing else None}
    return Replaced(binned, learnt, report(rows, "value"))
