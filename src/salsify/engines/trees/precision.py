"""Libraries grow trees in single precision and with absolute tolerances. This keeps both from changing the answer."""

import math
from typing import Self

import numpy as np
from attrs import frozen

from salsify.core.arrays import Array, Floats
from salsify.engines.moments import Shift

# scikit-learn takes a smaller gap for none.
LEAST_GAP = np.float32(1e-7)
# Sums of larger values overflow in single precision.
LARGEST = 1e30
# Single precision holds every whole number from minus this to this.
WHOLE = 2**24
# The standard deviations of an outcome that the libraries' tolerances suit, and how many of them it may be from zero.
USUAL_SPREADS, USUAL_DISTANCE = (0.1, 1e12), 1e3


def tied_share(column: Floats) -> float:
    """The share of the gaps between a column's distinct values that single precision loses."""
    distinct = np.unique(column[~np.isnan(column)])
    if len(distinct) and max(-distinct[0], distinct[-1]) > LARGEST:
        return 1.0
    single = distinct.astype(np.float32)
    return np.count_nonzero(single[1:] <= single[:-1] + LEAST_GAP) / max(len(single) - 1, 1)


@frozen(eq=False)
class Spacing:
    """A column's distinct `values`, and distinct whole numbers that stand for them, nearly in proportion."""

    values: Floats
    stand_ins: Floats

    @classmethod
    def learn(cls, column: Floats) -> tuple[Self, Floats]:
        """The spacing, and the column in its stand-ins."""
        values, places = np.unique(column, return_inverse=True)
        values = values[~np.isnan(values)]
        # Halves cannot overflow. A step that is a power of two keeps evenly spaced values so.
        distances, room = values / 2 - values[0] / 2, max(2 * WHOLE - len(values), 1)
        steps = np.floor(np.ldexp(distances, int(math.log2(room)) - math.frexp(distances[-1])[1]))
        stand_ins = steps + np.cumsum(np.diff(steps, prepend=-1) == 0) - WHOLE
        return cls(values, stand_ins), np.append(stand_ins, np.nan)[places]

    def thresholds(self, cuts: Floats, *, on_cut_goes_left: bool) -> Floats:
        """For cuts between the stand-ins, the largest value that goes left."""
        n_left = np.searchsorted(self.stand_ins, cuts, side="right" if on_cut_goes_left else "left")
        between = np.interp(cuts, self.stand_ins, self.values)
        if not on_cut_goes_left:
            between = np.nextafter(between, -np.inf)
        last_left = np.concatenate([[-np.inf], self.values[:-1], [np.inf]])[n_left]
        first_right = np.concatenate([[-np.inf], self.values[1:], [np.inf]])[n_left]
        return np.asarray(np.maximum(np.minimum(between, np.nextafter(first_right, -np.inf)), last_left))


def double_thresholds(cuts: Array, *, on_cut_goes_left: bool) -> Floats:
    """For cuts that are compared with values rounded to single precision, the largest double that goes left."""
    with np.errstate(over="ignore", invalid="ignore"):
        single = cuts.astype(np.float32)
        goes_left = single <= cuts if on_cut_goes_left else single < cuts
        last = np.where(goes_left, single, np.nextafter(single, np.float32(-np.inf)))
        halfway = (last.astype(np.float64) + np.nextafter(last, np.float32(np.inf))) / 2
        return np.asarray(np.where(halfway.astype(np.float32) == last, halfway, np.nextafter(halfway, -np.inf)))


def outcome_shift(y: Floats, *, may_center: bool = True) -> Shift:
    """What brings an outcome to usual units. The scale is a power of two, so dividing by it changes no digit."""
    size = float(np.abs(y).max()) or 1.0
    spread = float(np.std(y / size)) * size
    center = float(np.median(y)) if may_center and size > USUAL_DISTANCE * spread else 0.0
    is_usual = spread == 0 or USUAL_SPREADS[0] <= spread <= USUAL_SPREADS[1]
    return Shift(center, 1.0 if is_usual else 2.0 ** math.floor(math.log2(spread)))
