"""Grids of predictors' values, and the values that a word such as "sd" stands for."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from salsify.core.arguments import check_choice, refuse
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, listing
from salsify.data.frames import frame_of
from salsify.effects.columns import ColumnSummary
from salsify.effects.view import FittedView
from salsify.formula.nodes import Chain, Node, names_in

MAX_GRID_ROWS = 1_000_000
NAMED_VALUES = ("sd", "2sd", "threenum", "iqr", "quartile", "minmax", "fivenum")


def check_grid_size(sizes: Mapping[str, int], fix: str, limit: int = MAX_GRID_ROWS) -> int:
    if (n_rows := math.prod(sizes.values())) > limit:
        widest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:3]
        counts = listing((f"{sizes[name]:,} from {name}" for name in widest), quote=False)
        size = f"{n_rows:,}" if n_rows < 1e18 else "over 1e18"
        raise ArgumentError(f"The grid has {size} rows, past the limit of {limit:,}. It crosses {counts}.", fix)
    return n_rows


def crossed(arrays: Mapping[str, Any]) -> pd.DataFrame:
    """Every combination of some columns' values, with the first column varying slowest."""
    n_rows = check_grid_size({name: len(array) for name, array in arrays.items()}, "Give fewer values.")
    columns, run = {}, n_rows
    for name, array in arrays.items():
        run //= len(array)
        columns[name] = array.take(np.arange(n_rows) // run % len(array))
    return frame_of(columns, pd.RangeIndex(n_rows))


def data_grid(view: FittedView, given: Mapping[str, Any], grid_type: str = "mean_or_mode") -> pd.DataFrame:
    """marginaleffects' `datagrid`: the other predictors' typical values, and the given ones sorted and crossed."""
    check_choice("grid_type", grid_type, ("mean_or_mode", "balanced"))
    chosen = {name: in_order(values_of(view, view.column(name), values)) for name, values in given.items()}
    others = [view.column(name) for name in view.predictors if name not in given]
    is_balanced = grid_type == "balanced"
    held = {
        column.name: column.array(column.levels if is_balanced and column.is_discrete else [column.typical])
        for column in others
    }
    return crossed(chosen | held)[[*held, *chosen]]


def values_of(view: FittedView, column: ColumnSummary, given: Any) -> Any:
    """A column of the values asked for: listed, named by a word, or made by a function of the training column.

    None stands for every level of a factor, or Tukey's five numbers.
    """
    if callable(given):
        given = given(view.training("A function of a column", "List the values.").frame[column.name])
    elif given is None and column.is_discrete:
        given = column.levels
    elif given is None or (isinstance(given, str) and column.kind == "numeric" and not column.is_factor):
        given = named_values(view, column, given or "fivenum")
    return column.array(column.checked(given))


def in_order(values: Any) -> Any:
    return values.take(values.argsort())


def named_values(view: FittedView, column: ColumnSummary, word: str) -> list[Any]:
    """The values of a number that one of marginaleffects' words stands for, in rising order."""
    check_choice(f"the values of {column.name}", word, NAMED_VALUES)
    deviations = {"sd": (-0.5, 0.5), "2sd": (-1, 1), "threenum": (-1, 0, 1)}
    shares = {"iqr": (0.25, 0.75), "quartile": (0.25, 0.5, 0.75), "minmax": (0, 1)}
    if word in deviations:
        points = column.mean + column.sd * np.array(deviations[word])
    else:
        fix = f"List the values of {column.name}."
        values = column.to_numbers(view.training(f"{word!r} of {column.name}", fix).frame[column.name])
        values = values[np.isfinite(values)]
        points = np.quantile(values, shares[word]) if word in shares else _five_numbers(values)
    return [column.from_number(point) for point in points.tolist()]


def _five_numbers(values: Floats) -> Floats:
    """Tukey's: the ends, the median, and the medians of the halves."""
    ordered, half = np.sort(values), (len(values) + 1) // 2
    return np.array([ordered[0], *map(np.median, (ordered[:half], ordered, ordered[-half:])), ordered[-1]])


def by_name(argument: str, given: str | Sequence[str] | Mapping[str, Any] | None) -> dict[str, Any]:
    """An argument that names columns, alone, in a list, or as the keys of a dict. A bare name has the value None."""
    names = [given] if isinstance(given, str) else () if given is None else given
    if not (isinstance(names, list | tuple | Mapping | pd.Index) and all(isinstance(name, str) for name in names)):
        raise refuse(argument, given, "a column's name, a list of names, or a dict by name")
    return dict(names) if isinstance(names, Mapping) else dict.fromkeys(names)


def listed_names(argument: str, given: str | Sequence[str] | None) -> list[str]:
    if isinstance(given, Mapping):
        raise refuse(argument, given, "a column's name or a list of names")
    return list(by_name(argument, given))


def split_at_bar(right: Node) -> tuple[Node, list[str]]:
    """What stands before any | in the right side of a formula, and the names after it, which make groups."""
    if not (isinstance(right, Chain) and right.operator == "|"):
        return right, []
    return right.first, list(dict.fromkeys(name for _, node in right.rest for name in names_in(node)))


def beside(ours: Mapping[str, Any], theirs: pd.DataFrame) -> pd.DataFrame:
    """The user's columns, renamed with a trailing underscore where a column of the result has their name."""
    names, taken = {}, {*ours, *theirs.columns}
    for name in theirs.columns.intersection(list(ours)):
        names[name] = name
        while names[name] in taken:
            names[name] += "_"
        taken.add(names[name])
    return theirs.rename(columns=names).reset_index(drop=True)
