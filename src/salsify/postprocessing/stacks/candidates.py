"""The candidates for a stack, with their held-out predictions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, DataError, listing, warn
from salsify.postprocessing.predictions import held_out_table, truth_of, unseen_predictions
from salsify.resampling.splits import Resamples
from salsify.tuning.candidates import values_of
from salsify.tuning.iterating import assess_alike
from salsify.tuning.records import Predicted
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
    settings = results.candidates if results.finishers is None else results.candidates.loc[list(results.finishers)]
    parts: dict[int, list[Predicted]] = {number: [] for number in settings.index}
    for part in unseen_predictions(results, settings):
        parts[part.candidate].append(part)
    n_splits = np.array([len(own) for own in parts.values()])
    if failed := settings.loc[n_splits < n_splits.max(), ".config"].tolist():
        warn(f"Candidates of {group!r} that failed on some resamples were left out: {listing(failed)}.")
    settings, found = settings.loc[n_splits == n_splits.max()], []
    for number, row in zip(settings.index, settings.to_dict("records"), strict=True):
        name = f"{group}_{row['.config']}" if results.ranges else group
        values = values_of({id: row[id] for id in results.ranges})
        found.append(Candidate(name, group, results, values, _by_row(parts[number], len(results.resamples[0].data))))
    table = held_out_table(results, settings.head(1))
    return found, table[truth_of(results)].set_axis(table[".row"].to_numpy() - 1)


def _by_row(parts: Sequence[Predicted], n_rows: int) -> dict[str, Floats]:
    """Each row's mean prediction. A class that one resample's training rows lacked has a probability of zero there."""
    rows = np.concatenate([part.rows for part in parts])
    counts, means = np.bincount(rows, minlength=n_rows), {}
    for name in dict.fromkeys(name for part in parts for name in part.columns if name != ".pred_class"):
        values = np.concatenate([part.columns.get(name, np.zeros(len(part.rows))) for part in parts])
        means[name] = np.bincount(rows, values, n_rows) / np.where(counts > 0, counts, np.nan)
    return means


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
