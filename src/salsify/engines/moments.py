"""R's mean and standard deviation with case weights, and the change of units that they give."""

import math

import numpy as np
from attrs import frozen

from salsify.core.arrays import Floats


@frozen
class Shift:
    center: float = 0.0
    scale: float = 1.0

    def apply(self, values: Floats) -> Floats:
        centred = values - self.center
        centred /= self.scale
        return centred

    def undo(self, values: Floats) -> Floats:
        return values * self.scale + self.center


def row_count(n_rows: int, weights: Floats | None) -> float:
    """Whole weights stand for repeated rows. Others only say which rows matter more."""
    return n_rows if weights is None or np.any(weights % 1) else float(weights.sum())


def moments(values: Floats, weights: Floats | None) -> tuple[float, float]:
    mean, count = float(np.average(values, weights=weights)), row_count(len(values), weights)
    centred = values - mean
    variance = centred @ centred / len(values) if weights is None else np.average(centred**2, weights=weights)
    return mean, math.sqrt(variance * count / max(count - 1, 1))
