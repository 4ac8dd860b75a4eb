"""Held-out predictions as one table."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from salsify.core.errors import ColumnError
from salsify.data.labels import level_text
from salsify.models.scores import most_likely
from salsify.tuning.tasks import Predicted


def predictions_table(parts: Sequence[Predicted], labelled: Callable[..., pd.DataFrame]) -> pd.DataFrame:
    parts = sorted(parts, key=lambda part: (part.split, part.candidate))
    sizes = [len(part.rows) for part in parts]
    about = labelled(np.repeat([p.split for p in parts], sizes), np.repeat([p.candidate for p in parts], sizes))
    ids = [name for name in ("id", "id2") if name in about.columns[:2]]
    predicted, outcome = (_joined([getattr(part, name) for part in parts], sizes) for name in ("columns", "outcome"))
    if clashes := list(outcome.columns.intersection(about.columns)):
        raise ColumnError(f"The outcome {clashes[0]!r} has the name of a column of the results.", "Rename it.")
    rows = pd.DataFrame({".row": np.concatenate([part.rows for part in parts]) + 1})
    first = sorted(predicted.columns, key=lambda name: name != ".pred_class")
    return pd.concat([predicted[first], about[ids], outcome, rows, about.drop(columns=ids)], axis=1)


def _joined(parts: Sequence[dict[str, np.ndarray]], sizes: Sequence[int]) -> pd.DataFrame:
    """A class that one resample's training rows lacked has a probability of zero there."""
    columns = {}
    for name in dict.fromkeys(name for part in sorted(parts, key=len, reverse=True) for name in part):
        pieces = [part.get(name, np.zeros(size)) for part, size in zip(parts, sizes, strict=True)]
        is_factor = isinstance(pieces[0], pd.Categorical)
        is_mixed = is_factor and any(piece.dtype != pieces[0].dtype for piece in pieces)
        columns[name] = union_categoricals(pieces, ignore_order=is_mixed) if is_factor else np.concatenate(pieces)  # type: ignore[arg-type]
    return pd.DataFrame(columns)


def averaged(table: pd.DataFrame, predicted: Sequence[str]) -> pd.DataFrame:
    """One row for each candidate and row of the data. A class is the likeliest by the mean probabilities."""
    keys = [table[".config"], table[".row"]]
    numeric = [name for name in table.columns[: table.columns.get_loc("id")] if name != ".pred_class"]
    means = table.assign(**{name: table[name].groupby(keys).transform("mean") for name in numeric})
    means = means.drop_duplicates([".config", ".row"]).drop(columns=["id", "id2"], errors="ignore")
    if ".pred_class" in predicted:
        classes = table[".pred_class"].cat
        codes = most_likely([means[f".pred_{level_text(level)}"].to_numpy() for level in classes.categories.tolist()])
        means[".pred_class"] = pd.Categorical.from_codes(codes, classes.categories, ordered=classes.ordered)
    return means.sort_values([".row", ".config"], ignore_index=True)
