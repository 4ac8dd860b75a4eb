"""Format 1 held the donors of `step_impute_knn` once for each imputed column, scaled to that column's ranges."""

from typing import Any

import numpy as np

from salsify.storage.records import Record


def _donors(name: str, learnt: dict[str, Any]) -> Record:
    rows = np.column_stack([learnt["donors"] * learnt["spans"] + learnt["shift"], learnt["values"]])
    columns = {**learnt["helpers"], name: learnt["levels"]}
    return Record("Donors", {"columns": columns, "rows": rows, "imputed": (name,), "ranges": learnt["spans"][None]})


def _knn_imputation(record: Record) -> None:
    columns = record.fields["parameters"]
    first: dict[str, Any] = next(iter(columns.values()), {})
    if "guess" in first and first["guess"].fields["name"] == "neighbours_guess":
        donors = tuple(_donors(name, learnt) for name, learnt in columns.items())
        record.type, record.fields = "KnnImputation", {"donors": donors, "neighbors": first["neighbors"]}


STEPS = {"Replaced": _knn_imputation}
