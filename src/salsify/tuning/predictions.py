"""Held-out predictions as one table."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from salsify.core.errors import ColumnError
from salsify.models.outcomes.base import Outcome
from salsify.tuning.records import Predicted


def predictions_table(parts: Sequence[Predicted], labelled: Callable[..., pd.DataFrame]) -> pd.DataFrame:
    parts = sorted(parts, key=lambda part: (part.split, part.candidate))
    sizes = [len(part.rows) for part in parts]
    about = labelled(np.repeat([p.split for p in parts], sizes), np.repeat([p.candidate for p in parts], sizes))
    ids = [name for name in ("id", "id2") if name in about.columns[:2]]
    predicted, outcome = (_joined([getattr(part, name) for part in parts], sizes) for name in ("columns", "outcome"))
    if clashes := list(outcome.columns.intersection(about.columns)):
        raise ColumnError(f"The outcome {clashes[0]!r} has the name of a column of the results.", "Rename it.")
    rows = pd.DataFrame({".row": np.concatenate([part.rows for part in parts]) + 1})
    return pd.concat([predicted, about[ids], outcome, rows, about.drop(columns=ids)], axis=1)


def _joined(parts: Sequence[dict[str, np.ndarray]], sizes: Sequence[int]) -> pd.DataFrame:
    """A class that one resample's training rows lacked has a probability of zero there."""
    columns = {}
    for name in dict.fromkeys(name for part in sorted(parts, key=len, reverse=True) for name in part):
        pieces = [part.get(name, np.zeros(size)) for part, size in zip(parts, sizes, strict=True)]
        is_factor = isinstance(pieces[0], pd.Categorical)
        is_mixed = is_factor and any(piece.dtype != pieces[0].dtype for piece in pieces)
        columns[name] = union_categoricals(pieces, ignore_order=is_mixed) if is_factor else np.concatenate(pieces)  # type: ignore[arg-type]
    return pd.DataFrame(columns)


def averaged(table: pd.DataFrame, outcome: type[Outcome]) -> pd.DataFrame:
    """One row for each row of the data and candidate. The predicted columns are those before `id`."""
    predicted = table.columns[: table.columns.get_loc("id")]
    groups = np.asarray(table.groupby([".row", ".config"]).ngroup(), dtype=np.intp)
    firsts: pd.DataFrame = table.iloc[np.unique(groups, return_index=True)[1]].reset_index(drop=True)
    about = firsts.drop(columns=[*predicted, "id", "id2"], errors="ignore")
    return outcome.averaged(table[list(predicted)], groups).reset_index(drop=True).join(about)


def mean_confusion(predictions: pd.DataFrame, truth: str, tidy: bool) -> pd.DataFrame:
    """The confusion matrix of one candidate, averaged over the resamples."""
    guessed, observed = predictions[".pred_class"], predictions[truth]
    classes = pd.Index(guessed.cat.categories).union(observed.dropna().unique().tolist(), sort=False)
    counts = pd.crosstab(guessed.astype(object), observed.astype(object))
    counts = counts.reindex(index=classes.rename("Prediction"), columns=classes.rename("Truth"), fill_value=0)
    # As in R, the folds of one repeat count as one resample.
    table = counts / predictions["id"].nunique()
    if not tidy:
        return table
    cells = table.melt(ignore_index=False, value_name="Freq").reset_index()
    return cells.sort_values("Prediction", key=classes.get_indexer, kind="stable", ignore_index=True)
