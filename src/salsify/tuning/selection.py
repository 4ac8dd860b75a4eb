"""Ordering candidates."""

from collections.abc import Collection, Sequence

import pandas as pd
from attrs import frozen

from salsify.core.arguments import check_choice, verb
from salsify.core.errors import ArgumentError
from salsify.scoring.metric import Metric


@frozen
class Descending:
    name: str


@verb
def desc(name: str) -> Descending:
    """Sort by a parameter from high to low."""
    return Descending(name)


def in_order(table: pd.DataFrame, order: Sequence[str | Descending], ids: Collection[str]) -> pd.DataFrame:
    if not order:
        raise ArgumentError("Say which parameters make a model simple.", 'Give them first, as in desc("penalty").')
    names = [each.name if isinstance(each, Descending) else each for each in order]
    for name in names:
        check_choice("a parameter to sort by", name, ids)
    return table.sort_values(names, ascending=[not isinstance(each, Descending) for each in order], kind="stable")


def badness(values: "pd.Series[float]", metric: Metric) -> "pd.Series[float]":
    """A metric's values, turned so that less is better."""
    return values.abs() if metric.direction == "zero" else -values if metric.direction == "maximize" else values
