"""Setting aside some of a split's analysis rows for calibration."""

import math

import numpy as np
import pandas as pd
from attrs import field, frozen

from salsify.core.arrays import Ints
from salsify.core.errors import DataError
from salsify.core.random import Seed, stream_of
from salsify.resampling.splits import Split
from salsify.resampling.strata import column_of

# Leave-one-out would leave a single row to calibrate on, and a large assessment set too few to fit to.
LEAST_SHARE, MOST_SHARE = 0.1, 0.5
# That of a final fit, as in tune.
FINAL_SHARE = 0.25


@frozen(eq=False, repr=False)
class CalibrationSplit(Split):
    """A split with a third set of rows, which the model is not fitted to and which is not assessed."""

    calibration_rows: Ints = field(kw_only=True)


def with_calibration_rows(split: Split, seed: Seed = None, share: float | None = None) -> CalibrationSplit:
    """Split the analysis rows again as the data was split: by whole groups, in time order, or else at random.

    A row that a bootstrap repeats goes to one side with all its copies, and is calibrated on once. By default the
    share for calibration is that which the split itself holds out.
    """
    if isinstance(split, CalibrationSplit):
        return split
    rows, held_out = split.analysis_rows, split.assessment_rows
    groups = column_of(split.data, split.group, "calibration")
    keys = rows if groups is None else pd.factorize(groups.take(rows))[0]
    _, firsts, units = np.unique(keys, return_index=True, return_inverse=True)
    if len(firsts) < 2:
        units_are = "rows" if split.group is None else "groups"
        raise DataError(f"There are too few {units_are} to fit to for some to be set aside for calibration.")
    if share is None:
        share = min(max(len(held_out) / (len(held_out) + len(np.unique(rows))), LEAST_SHARE), MOST_SHARE)
    n_fitted = max(math.floor(len(firsts) * (1 - share)), 1)
    # Units are numbered as the rows first meet them, so that distinct rows are drawn as initial_split draws them.
    places = np.arange(n_fitted) if split.is_ordered else stream_of(seed).sample(len(firsts), n_fitted)
    turns = np.full(len(firsts), -1)
    turns[np.argsort(firsts)[places]] = np.arange(n_fitted)
    is_fitted = turns[units] >= 0
    fitted, others = rows[is_fitted], rows[~is_fitted]
    if split.group is None:
        fitted = fitted[np.argsort(turns[units[is_fitted]], kind="stable")]
    once = others[np.sort(np.unique(others, return_index=True)[1])]
    return CalibrationSplit(split.data, fitted, held_out, split.id, split.repeated, calibration_rows=once)
