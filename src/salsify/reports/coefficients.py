"""Tables of coefficients, ours and a reference's, in one shape: indexed by a label such as `wt` or `virginica:wt`."""

import os
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from salsify.core.errors import DataError, listing
from salsify.data.columns import require_numbers
from salsify.data.frames import Frame, as_pandas, require_column
from salsify.data.labels import level_text
from salsify.design.scaling import standardize
from salsify.inference.forest import PART_COLUMNS
from salsify.models.spec import ModelFit

REFERENCE = "reference"
# What tells apart the rows of one term: its linear predictor, or the group of a variance.
LABEL_COLUMNS = (*PART_COLUMNS, "class", "group")
ROWS_FOR_SPREADS = 10_000
FEWEST_ROUNDED_DIGITS = 3


def has_coefficients(model: ModelFit) -> bool:
    return "coef" in model.estimate.verbs and len(model.coef()) > 0


def coefficients_of(model: ModelFit) -> pd.DataFrame | None:
    options: dict[str, Any] = dict(model.estimate.every_coefficient)
    table = model.tidy(**options) if has_coefficients(model) else None
    return None if table is None or table.empty else _labelled(table)


def spreads_of(model: ModelFit) -> dict[str, float]:
    """Each term's standard deviation, or 1 for an indicator. A coefficient times this is free of units."""
    design = model.prepare_again().design
    sample = design.rows(np.arange(0, design.n_rows, design.n_rows // ROWS_FOR_SPREADS + 1))
    return dict(zip(design.names, standardize(sample)[1].scale.tolist(), strict=True))


def _labelled(table: pd.DataFrame) -> pd.DataFrame:
    labels = table["term"].tolist()
    for name in LABEL_COLUMNS:
        for place, part in enumerate(table.get(name, ())):
            # A mixed model's fixed effects have no group, which R writes as NA.
            if not (pd.isna(part) or (name == "group" and part in ("", "NA"))):
                labels[place] = f"{level_text(part)}:{labels[place]}"
    return table.set_axis(pd.Index(labels))


def read_reference(reference: Frame | str | os.PathLike[str]) -> pd.DataFrame:
    given = _read_file(reference) if isinstance(reference, str | os.PathLike) else reference
    given = as_pandas(given, argument="reference")
    terms = require_column(given, "term", caller="compare_engines")
    if not len(given) or terms.isna().any():
        raise DataError("`reference` has no rows, or a row with no term.", "Give it a row for each coefficient.")
    labels = [name for name in LABEL_COLUMNS if name in given]
    table = given[labels].astype(object).assign(term=terms.astype(str))
    for name in ("estimate", *({"std.error"} & set(given.columns))):
        table[name] = require_numbers(require_column(given, name, caller="compare_engines"), role="In `reference`,")
    table = _labelled(table)
    if repeated := table.index[table.index.duplicated()].unique().tolist():
        raise DataError(
            f"`reference` repeats the term {listing(repeated)}.",
            "Keep one model's rows, or tell the classes apart in a column named y.level.",
        )
    return table


def _read_file(path: str | os.PathLike[str]) -> pd.DataFrame:
    try:
        with open(path, "rb") as file:
            return pd.read_csv(file, converters=dict.fromkeys(LABEL_COLUMNS, str))
    except (OSError, ValueError) as error:
        raise DataError(f"`reference` cannot be read as a CSV file: {error}", "Give its path, or a frame.") from None


def rounding(values: "pd.Series[float]") -> "pd.Series[float]":
    """How far each value may be from what it was before its column was cut to so many decimals or digits."""
    known = values[np.isfinite(values) & (values != 0)]
    written = [Decimal(f"{value:.15g}").normalize() for value in known.tolist()]
    digits = max((len(number.as_tuple().digits) for number in written), default=0)
    if digits < FEWEST_ROUNDED_DIGITS:
        return pd.Series(0.0, values.index)
    finest = min(int(number.as_tuple().exponent) for number in written)
    places = pd.Series([max(number.adjusted() + 1 - digits, finest) for number in written], known.index)
    return 0.5 * 10.0 ** places.reindex(values.index, fill_value=finest)
