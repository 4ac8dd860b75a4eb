"""rsample's strata, which draw from the random stream where they pool."""

import numpy as np

from salsify.core.arguments import check_count, check_number
from salsify.core.arrays import Ints
from salsify.core.errors import warn
from salsify.core.random import RStream
from salsify.data.columns import Column, kind_of, wrong_kind
from salsify.data.factors import Factor
from salsify.data.frames import Frame, as_pandas, require_column
from salsify.formula.functions.factors import Cut
from salsify.formula.functions.summaries import quantiles
from salsify.formula.values import as_factor, as_text, as_vector, from_column

MOST_VALUES_AS_LEVELS = 5
ROWS_FOR_A_BIN = 20


def column_of(data: Frame, name: str | None, caller: str) -> Column | None:
    if name is None:
        return None
    if kind_of(column := require_column(as_pandas(data, only=[str(name)]), name, caller=caller)) == "other":
        raise wrong_kind(column, "numbers, booleans, text or dates", role=f"For {caller}(), the column")
    return column


def members(codes: Ints) -> list[Ints]:
    """The rows of each code that occurs, in order."""
    counts = np.bincount(codes)
    # NumPy sorts small integers in linear time.
    order = np.argsort(codes.astype(np.min_scalar_type(len(counts))), kind="stable")
    return [rows for rows in np.split(order, np.cumsum(counts)[:-1]) if len(rows)]


def stratum_codes(column: Column, breaks: int, pool: float, stream: RStream, *, as_levels: bool = False) -> Ints:
    """Each row's stratum. Rows that are missing, or of a level rarer than `pool`, join the others at random."""
    check_count("breaks", breaks, 2)
    check_number("pool", pool, 0, np.inf)
    value = from_column(column, kind_of(column))
    has_few = (
        len(column[:1000].dropna().unique()) <= MOST_VALUES_AS_LEVELS and column.nunique() <= MOST_VALUES_AS_LEVELS
    )
    if as_levels or isinstance(value, Factor) or has_few:
        strata: Factor = as_text(value)
        strata = strata.recoded([level for level, count in strata.occurring().items() if count / len(column) >= pool])
    else:
        x, bins = as_vector(value), min(breaks, len(column) // ROWS_FOR_A_BIN)
        if 2 <= bins < breaks:
            warn(f"{column.name!r} is cut into {bins} strata and not {breaks}, to have {ROWS_FOR_A_BIN} rows in each.")
        edges = np.unique(quantiles(x[~np.isnan(x)], np.arange(bins + 1) / bins)) if bins >= 2 else np.zeros(1)
        strata = as_factor(Cut(tuple(edges), tuple(range(len(edges) - 1)), include_lowest=True).apply(x))
    if not strata.levels:
        warn(f"There is too little data to stratify by {column.name!r}, so the rows are sampled without strata.")
        return np.zeros(len(column), dtype=np.intp)
    codes = strata.codes.copy()
    codes[strata.missing] = stream.integers(len(strata.levels), int(strata.missing.sum()))
    return codes
