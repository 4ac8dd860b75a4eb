"""The changes to a predictor that comparisons and slopes make, and how their results are compared and labelled."""

from collections.abc import Callable
from itertools import combinations, pairwise, permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from attrs import frozen

from salsify.core.arguments import check_choice, is_number, refuse
from salsify.core.errors import ArgumentError
from salsify.data.labels import number_text
from salsify.data.table import Table
from salsify.effects.columns import ColumnSummary, value_text
from salsify.effects.grids import named_values
from salsify.effects.view import FittedView

MAX_CHANGES = 20_000


class Comparison(NamedTuple):
    """A function of the high and the low prediction, and its label for one row and for an average."""

    function: Callable[[Any, Any], Any]
    label: str
    average_label: str


_ODDS_LABEL = "ln(odds({high}) / odds({low}))"
COMPARISONS = {
    "difference": Comparison(lambda high, low: high - low, "{high} - {low}", "{high} - {low}"),
    "ratio": Comparison(lambda high, low: high / low, "{high} / {low}", "mean({high}) / mean({low})"),
    "lnratio": Comparison(lambda high, low: np.log(high / low), "ln({high} / {low})", "ln(mean({high}) / mean({low}))"),
    "lnor": Comparison(lambda high, low: np.log(high / (1 - high) * (1 - low) / low), _ODDS_LABEL, _ODDS_LABEL),
    "lift": Comparison(lambda high, low: high / low - 1, "lift({high}, {low})", "lift(mean({high}), mean({low}))"),
}
SLOPES = {"dydx": "dY/dX", "eyex": "eY/eX", "eydx": "eY/dX", "dyex": "dY/eX"}

_SPANS = {"sd": ("x - sd/2", "x + sd/2"), "2sd": ("x - sd", "x + sd"), "iqr": ("Q1", "Q3"), "minmax": ("Min", "Max")}
_PAIRS: dict[str, Callable[[list[Any]], Any]] = {
    "reference": lambda levels: ((levels[0], level) for level in levels[1:]),
    "sequential": pairwise,
    "pairwise": lambda levels: combinations(levels, 2),
    "minmax": lambda levels: [(levels[0], levels[-1])],
    "all": lambda levels: permutations(levels, 2),
}


@frozen
class Setting:
    """A predictor set to one value in every row, or with `is_step` moved by that much from each row's own."""

    column: ColumnSummary
    value: Any
    is_step: bool = False

    def apply(self, table: Table) -> Table:
        column, name = self.column, self.column.name
        if not self.is_step:
            return table.replaced({name: pd.Series(column.array([self.value]).take(np.zeros(len(table), np.intp)))})
        if column.kind == "numeric":
            return table.replaced({name: table.numbers(name) + self.value})
        return table.replaced({name: table[name] + pd.Timedelta(days=self.value)})


@frozen
class Change:
    """From one setting of a predictor to another. None leaves the rows as they are. `ends` are words for the two."""

    low: Setting | None
    high: Setting
    ends: tuple[str, str] | None = None

    def label(self, comparison: str, *, averaged: bool) -> str:
        if self.low is None:
            step = f"{'+' if self.high.value >= 0 else ''}{number_text(self.high.value)}"
            return f"mean({step})" if averaged and comparison in ("ratio", "lnratio") else step
        template = COMPARISONS[comparison].average_label if averaged else COMPARISONS[comparison].label
        low, high = self.ends or (value_text(self.low.value), value_text(self.high.value))
        if self.ends and " " in low and "({high})" not in template:
            low, high = f"({low})", f"({high})"
        return template.format(high=high, low=low)


def changes_of(view: FittedView, column: ColumnSummary, given: Any) -> list[Change]:
    """The changes that a value of `variables` asks for. None is each level against the first, or a step of one."""
    argument = f"variables[{column.name!r}]"
    if column.kind in ("empty", "other") or (column.is_factor and not column.levels):
        raise ArgumentError(f"{column.name} has no levels or numbers to compare.", "Leave it out of `variables`.")
    if isinstance(given, list | tuple | np.ndarray):
        values = column.checked(given) if column.is_factor else sorted(column.checked(given))
        if len(values) != 2:
            raise refuse(argument, list(given), "two different values, the low and the high")
        return [Change(Setting(column, values[0]), Setting(column, values[1]))]
    if column.is_factor or (column.is_discrete and given is None):
        return _between_levels(column, "reference" if given is None else given, argument)
    if isinstance(given, str):
        check_choice(argument, given, _SPANS)
        low, high = (Setting(column, value) for value in named_values(view, column, given))
        return [Change(low, high, _SPANS[given])]
    step = 1 if given is None else given
    if not is_number(step):
        raise refuse(argument, given, 'a step, two values, or "sd", "2sd", "iqr" or "minmax"')
    return [Change(None, Setting(column, step, is_step=True))]


def _between_levels(column: ColumnSummary, method: Any, argument: str) -> list[Change]:
    check_choice(argument, method, (*_PAIRS, "revreference", "revsequential", "revpairwise"))
    n_levels, forward = len(column.levels), method.removeprefix("rev")
    count = {"pairwise": n_levels * (n_levels - 1) // 2, "all": n_levels * (n_levels - 1)}.get(forward, n_levels - 1)
    if count > MAX_CHANGES and forward != "minmax":
        raise ArgumentError(
            f"The {n_levels:,} levels of {column.name} make {count:,} comparisons, past the limit of {MAX_CHANGES:,}.",
            "Name other variables, or list two levels.",
        )
    pairs = _PAIRS[forward]([Setting(column, level) for level in column.levels]) if n_levels > 1 else []
    return [Change(low, high) if forward == method else Change(high, low) for low, high in pairs]
