"""A library's predictions for made-up rows, which tell on loading whether its version reads a model as it was saved."""

from collections.abc import Iterable

import numpy as np

from salsify.core.arrays import Array, Floats
from salsify.storage.errors import StorageError

N_ROWS = 16
# Wide enough for another processor's rounding in float32, and far below what a misread model does.
TOLERANCE = 1e-5


def made_up_rows(n_columns: int, splits: Iterable[tuple[Array, Array]] = ()) -> Floats:
    """Standard normal rows. A column that trees split, given as (columns, thresholds), spans its thresholds."""
    low, high = np.full(n_columns, np.inf), np.full(n_columns, -np.inf)
    for columns, thresholds in splits:
        finite = np.abs(thresholds) < 1e30
        np.minimum.at(low, columns[finite], thresholds[finite])
        np.maximum.at(high, columns[finite], thresholds[finite])
    rows, split = np.random.default_rng(0).standard_normal((N_ROWS, n_columns)), low <= high
    spread = np.where(high > low, high - low, 1 + np.abs(low))[split] / 3
    rows[:, split] = (low[split] + high[split]) / 2 + spread * rows[:, split]
    return rows


def agree(found: Floats, saved: Floats) -> bool:
    size = np.abs(saved[np.isfinite(saved)]).max(initial=0)
    return found.shape == saved.shape and np.allclose(found, saved, rtol=0, atol=TOLERANCE * size, equal_nan=True)


def misread(library: str, saved_by: str, installed: str, how: str) -> StorageError:
    return StorageError(
        f"The fit was saved with {library} {saved_by}, and {library} {installed} here {how}.",
        f"Install that version, with pip install {library}=={saved_by}, or fit the model again.",
    )
