"""A design's columns in the layout and precision that a library works in, so that it need not copy them again."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal

import numpy as np
from attrs import evolve

from salsify.core.arrays import Floats, Ints
from salsify.core.memory import require_memory
from salsify.data.labels import Level, level_text
from salsify.design.design import Design

CELLS_IN_CACHE = 2**17
# Beside the dense columns, a library is given a matrix of them, and copies that or parts of it.
DENSE_COPIES = 3


def columns_of(design: Design) -> list[Floats]:
    """Each column. Those of a frame are borrowed."""
    return list(design.dense(DENSE_COPIES).T) if design.factors else [design.numeric[place] for place in design.places]


def with_columns(design: Design, columns: Sequence[Floats]) -> Design:
    return evolve(design, numeric=tuple(columns), factors=(), layout=None)


def stacked(columns: Sequence[Floats], order: Literal["C", "F"], dtype: type = np.float64) -> Floats:
    """The columns side by side: "F" keeps each column contiguous, and "C" each row."""
    n_rows = len(columns[0])
    if order == "F":
        return np.stack(columns, dtype=dtype).T
    x: Floats = np.empty((n_rows, len(columns)), dtype)
    step = max(CELLS_IN_CACHE // len(columns), 256)
    for start in range(0, n_rows, step):
        x[start : start + step] = np.stack([column[start : start + step] for column in columns]).T
    return x


def spelt_out(
    design: Design, n_levels: Sequence[int], steps: Collection[int] = (), *, copies: float
) -> tuple[list[Floats], Ints]:
    """The columns with an indicator for every level of each factor, and the column that each came from.

    The factors numbered in `steps` get "is above this level" for each level but the last. The caller will come to
    hold as much as that many `copies` of the columns in double precision.
    """
    widths = [max(count - (place in steps), 1) for place, count in enumerate(n_levels)]
    require_memory(
        copies * sum(widths) * design.n_rows,
        f"An indicator for each level, which makes {sum(widths):,} columns of {design.n_rows:,} rows,",
        f"{design.names[int(np.argmax(widths))]} has {max(n_levels):,} levels. Leave out identifiers, and pool rare "
        "levels with step_other().",
    )
    columns: list[Floats] = []
    for place, column in enumerate(columns_of(design)):
        if not n_levels[place]:
            columns.append(column)
            continue
        indicators = (np.greater if place in steps else np.equal)(column, np.arange(widths[place])[:, None])
        missing = np.isnan(column)
        columns.extend(np.where(missing, np.float32("nan"), indicators) if missing.any() else indicators)
    return columns, np.repeat(np.arange(len(widths)), widths)


def spelt_out_names(
    names: Sequence[str], levels: Mapping[int, Sequence[Level]], steps: Collection[int] = ()
) -> list[str]:
    """The names of the columns of `spelt_out`: `groupb` as in R, and `size>small` for a step."""
    spelt = []
    for place, name in enumerate(names):
        labels = [level_text(level) for level in levels.get(place, [""])]
        spelt += (
            [f"{name}>{label}" for label in labels[:-1] or labels] if place in steps else [name + x for x in labels]
        )
    return spelt
