"""R's mean and standard deviation, with case weights."""

import math

import numpy as np

from salsify.core.arrays import Floats


def row_count(n_rows: int, weights: Floats | None) -> float:
    """Whole weights stand for repeated rows. Others only say which rows matter more."""
    return n_rows if weights is None or np.any(weights % 1) else float(weights.sum())


def moments(values: Floats, weights: Floats | None) -> tuple[float, float]:
    mean, count = float(np.average(values, weights=weights)), row_count(len(values), weights)
    centred = values - mean
    variance = centred @ centred / len(values) if weights is None else np.average(centred**2, weights=weights)
    return mean, math.sqrt(variance * count / max(count - 1, 1))
