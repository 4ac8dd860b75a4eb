"""Reading predictions beside their outcome, from a frame, a grouped frame or tuning results."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from salsify.adjustments.columns import PredictionColumns, read_numbers, read_probabilities
from salsify.core.errors import ArgumentError, DataError
from salsify.data.columns import kind_of
from salsify.data.frames import Frame, as_pandas, require_column
from salsify.resampling.splits import complement
from salsify.scoring.groups import Groups
from salsify.scoring.observations import PREFIX, Observations, column_list
from salsify.tuning.predictions import averaged, predictions_table
from salsify.tuning.records import Predicted
from salsify.tuning.results import TuneResults

Names: TypeAlias = str | Sequence[str] | None


def unseen_predictions(results: TuneResults, parameters: Frame = None) -> list[Predicted]:
    """The kept predictions, less any of a row that its model was fitted to, as in the apparent sample."""
    if results.scoring.outcome.mode not in ("regression", "classification"):
        raise ArgumentError(f"This is for regression or classification, not for {results.scoring.outcome.mode}.")
    if any(split.data is not results.resamples[0].data for split in results.resamples):
        raise ArgumentError("The resamples must be splits of one frame.", "Use vfold_cv() or its kin.")
    kept, unseen, parts = results.kept_predictions(parameters), {}, []
    for part in kept:
        if part.split not in unseen:
            split = results.resamples[part.split]
            unseen[part.split] = np.isin(part.rows, complement(len(split.data), split.analysis_rows))
        if (rows := unseen[part.split]).all():
            parts.append(part)
        elif rows.any():
            columns, outcome = ({name: c[rows] for name, c in each.items()} for each in (part.columns, part.outcome))
            parts.append(part._replace(rows=part.rows[rows], columns=columns, outcome=outcome))
    if not parts:
        raise DataError("The results have no predictions of rows that were held out.")
    return parts


def held_out_table(results: TuneResults, parameters: Frame = None) -> pd.DataFrame:
    """A row for each candidate and each row of the data that was held out."""
    parts = unseen_predictions(results, parameters)
    table = averaged(predictions_table(parts, results.labelled), results.scoring.outcome)
    # The table has True and False as 1 and 0, which would become the classes of whatever is fitted to it.
    is_boolean = any(isinstance(level, bool) for level in parts[0].observations.levels)
    return table.astype(dict.fromkeys(parts[0].outcome, "boolean")) if is_boolean else table


def truth_of(results: TuneResults) -> str:
    first, *others = results.kept_predictions()[0].outcome
    if others:
        raise ArgumentError("This needs an outcome of one column, and not counts of successes and failures.")
    return first


def read_groups(data: Frame | TuneResults, truth: str | None, parameters: Frame, caller: str) -> tuple[Groups, str]:
    """The rows, with each candidate of tuning results as a group, and the name of the outcome."""
    if isinstance(data, TuneResults):
        table, truth = held_out_table(data, parameters), truth or truth_of(data)
        data = table.groupby(".config") if table[".config"].nunique() > 1 else table
    elif parameters is not None:
        raise ArgumentError("`parameters` is for tuning results.", "Leave it out.")
    if truth is None:
        raise ArgumentError(f"{caller}() needs `truth`.", "Name the column of observed values.")
    is_grouped = type(data).__name__.endswith("GroupBy")
    return Groups.of(data, ()) if is_grouped else Groups(as_pandas(data)), truth


def probability_columns(data: pd.DataFrame, estimate: Names, caller: str) -> list[str]:
    usual = [name for name in data.columns if name.startswith(PREFIX) and name != ".pred_class"]
    if not (names := column_list("estimate", estimate) or usual):
        raise ArgumentError(f"{caller}() found no column of class probabilities.", "Name them in `estimate`.")
    return names


def read_predictions(
    data: pd.DataFrame, truth: str, estimate: Names, mode: str | None, caller: str
) -> tuple[PredictionColumns, Observations]:
    """With no `mode`, one column of predictions is of numbers unless the truth has the look of two classes."""
    observed, names = require_column(data, truth, caller=caller), column_list("estimate", estimate)
    if mode is None:
        numbers = names or [name for name in (".pred",) if name in data]
        is_numeric = len(numbers) == 1 and kind_of(observed) == "numeric"
        mode = "regression" if is_numeric and (numbers == [".pred"] or observed.nunique() > 2) else "classification"
    if mode == "classification":
        return read_probabilities(data, truth, probability_columns(data, estimate, caller), None, caller)
    if len(names) > 1:
        raise ArgumentError(f"{caller}() takes one column of predicted numbers, and `estimate` has {len(names)}.")
    return read_numbers(data, truth, names[0] if names else ".pred", caller)
