"""The compiled search for each row's nearest donors by Gower's distance. Importing it loads numba.

The distance is the mean, over the columns that both rows have, of a number's gap over its range, or 1 for another
level. Each imputed column has its own donors, and so its own ranges. The widest ranges give a distance that is never
larger, so one pass in single precision serves all of a row's gaps, and only the few donors that it leaves in doubt are
measured exactly.
"""

import numpy as np
from numba import njit

from salsify.core.arrays import Array, Floats, Ints, Mask

# Distances this close are a tie, which goes to the earlier donor.
TIE = 1e-12
# What single precision may add to a distance: for each column in the sum, as a share of it, and in all.
ROUNDING_SHARE, ROUNDING = 2e-7, 1e-6
# Donors are taken in runs whose sums stay in the fastest cache.
RUN = 1024


@njit(cache=True, nogil=True, error_model="numpy")
def _least_distances(row: Array, donors: Array, is_factor: Mask, distances: Array, shared: Array) -> None:
    for start in range(0, len(distances), RUN):
        totals, counts = distances[start : start + RUN], shared[start : start + RUN]
        totals[:], counts[:] = 0, 0
        for column, value in enumerate(row):
            if np.isnan(value):
                continue
            values, most = donors[column, start : start + RUN], np.float32(1 if is_factor[column] else np.inf)
            for place in range(len(values)):
                gap = abs(values[place] - value)
                is_known = gap == gap
                totals[place] += (most if gap > most else gap) if is_known else np.float32(0)
                counts[place] += np.float32(is_known)
        for place in range(len(totals)):
            totals[place] /= max(counts[place], np.float32(1))


@njit(cache=True, nogil=True, error_model="numpy")
def _distance(row: Floats, donor: Floats, ranges: Floats, is_factor: Mask) -> float:
    total, count = 0.0, 0
    for column in range(len(row)):
        gap = abs(row[column] - donor[column]) / ranges[column]
        if not np.isnan(gap):
            total += min(gap, 1.0) if is_factor[column] else gap
            count += 1
    return total / count if count else np.inf


@njit(cache=True, nogil=True, error_model="numpy")
def find_nearest(
    rows: Floats,
    scaled_rows: Array,
    gaps: Ints,
    donors: Floats,
    scaled_donors: Array,
    has_value: Mask,
    ranges: Floats,
    is_factor: Mask,
    nearest: Ints,
) -> None:
    """Fill `nearest` with the donors for each of the `gaps`, nearest first. A place with none keeps its -1.

    Args:
        rows: The rows to fill.
        scaled_rows: The same over the widest ranges, in single precision.
        gaps: Pairs of a row and an imputed column, in the order of the rows.
        donors: The training rows.
        scaled_donors: Those scaled too, with a row for each column.
        has_value: For each imputed column, the donors that have it.
        ranges: For each imputed column, the range of every column. One that is missing is not used.
        is_factor: The columns that hold codes.
        nearest: A row for each gap, and a column for each neighbour.
    """
    least, shared = np.empty(len(donors), np.float32), np.empty(len(donors), np.float32)
    found, margin = np.empty(nearest.shape[1]), 1 + ROUNDING_SHARE * (rows.shape[1] + 2)
    for gap in range(len(gaps)):
        row, target = gaps[gap, 0], gaps[gap, 1]
        if gap == 0 or row != gaps[gap - 1, 0]:
            _least_distances(scaled_rows[row], scaled_donors, is_factor, least, shared)
        n_used = np.sum(~np.isnan(rows[row] / ranges[target]))
        # A mean over fewer columns may be smaller, and then the bound does not hold.
        is_bounded, reach, n_found = n_used == np.sum(~np.isnan(scaled_rows[row])), np.inf, 0
        for donor in range(len(donors) if n_used else 0):
            if least[donor] > reach or not has_value[target, donor]:
                continue
            distance, place = _distance(rows[row], donors[donor], ranges[target], is_factor), n_found
            while place and distance < found[place - 1] - TIE:
                if place < len(found):
                    found[place], nearest[gap, place] = found[place - 1], nearest[gap, place - 1]
                place -= 1
            if place < len(found):
                found[place], nearest[gap, place] = distance, donor
                n_found = min(n_found + 1, len(found))
            if is_bounded and n_found == len(found):
                reach = found[-1] * margin + ROUNDING
                if found[-1] <= TIE:
                    break
