"""Metrics for predicted classes."""

import numpy as np

from salsify.core.arguments import check_choice
from salsify.core.arrays import Floats
from salsify.scoring.kinds import class_metric

_POWERS = {"none": 0, "linear": 1, "quadratic": 2}


@class_metric(direction="maximize")
def accuracy(table: Floats) -> float:
    """The share of rows whose class is predicted correctly."""
    return float(table.trace() / table.sum())


@class_metric(direction="maximize", undefined="the truth and the estimate are all one class")
def kap(table: Floats, *, weighting: str = "none") -> float:
    """Cohen's kappa: agreement beyond chance. `weighting` is "none", or "linear" or "quadratic" for ordered classes."""
    check_choice("weighting", weighting, _POWERS)
    gaps = np.abs(np.subtract.outer(*[np.arange(len(table))] * 2))
    costs = np.where(gaps > 0, gaps ** _POWERS[weighting], 0)
    by_chance = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return float(1 - (costs * table).sum() / (costs * by_chance).sum())
