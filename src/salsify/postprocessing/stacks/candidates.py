"""The candidates for a stack, with their held-out predictions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, DataError, listing, warn
from salsify.postprocessing.predictions import held_out_table, truth_of
from salsify.resampling.splits import Resamples
from salsify.tuning.candidates import values_of
from salsify.tuning.iterating import assess_alike
from salsify.tuning.results import TuneResults


@frozen(eq=False)
class Candidate:
    """One setting of one workflow.

    Attributes:
        name: Its own name, and `group` is that which its results were added under.
        values: Its tuning parameters.
        predictions: Its held-out predictions of every row of the data: `.pred`, or each class's probability.
    """

    name: str
    group: str
    results: TuneResults
    values: Mapping[str, Any]
    predictions: Mapping[str, Floats]

    def predicts_as(self, other: "Candidate") -> bool:
        return all(
            np.array_equal(own, other.predictions.get(name, ()), equal_nan=True)
            for name, own in self.predictions.items()
        )


def candidates_in(results: TuneResults, group: str) -> tuple[list[Candidate], "pd.Series[Any]"]:
    """The candidates that were assessed on every resample, and the outcome of the held-out rows, by their place."""
    if results.finishers is not None:
        results = results.filter_parameters(parameters=results.candidates.loc[list(results.finishers)])
    table, n_rows = held_out_table(results), len(results.resamples[0].data)
    table = table.set_axis(table[".row"].to_numpy() - 1)
    n_splits = pd.Series([part.candidate for part in results.kept_predictions()]).value_counts()
    settings, columns = results.candidates, table.columns[: table.columns.get_loc(truth_of(results))]
    is_whole = n_splits.reindex(settings.index) == n_splits.max()
    if not is_whole.all():
        warn(f"Of {group!r}, {listing(settings['.config'][~is_whole])} failed on some resamples, and so stayed out.")
    by_config, found = table.groupby(".config"), []
    for row in settings[is_whole].to_dict("records"):
        own = by_config.get_group(row[".config"])[columns.drop(".pred_class", errors="ignore")].reindex(range(n_rows))
        name = f"{group}_{row['.config']}" if results.ranges else group
        values = values_of({id: row[id] for id in results.ranges})
        found.append(Candidate(name, group, results, values, {str(key): each.to_numpy() for key, each in own.items()}))
    return found, table.loc[~table.index.duplicated(), truth_of(results)]


def check_same_resamples(first: Resamples, other: Resamples, group: str) -> None:
    if not assess_alike(first, other):
        raise ArgumentError(
            f"{group!r} was run on other resamples than the candidates before it.",
            "Make the resamples once, and give them to every call.",
        )


def check_same_outcome(first: "pd.Series[Any]", other: "pd.Series[Any]", group: str) -> None:
    ours, theirs = (each.dropna() for each in (first, other))
    rows = ours.index.intersection(theirs.index)
    if ours[rows].tolist() != theirs[rows].tolist():
        raise DataError(
            f"{group!r} predicts {other.name!r}, whose values are not those of {first.name!r} in the stack.",
            "Give every candidate the same data and the same outcome, on the same scale.",
        )
