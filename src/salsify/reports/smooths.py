"""An additive model's smooths, as a comparison keeps them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from salsify.models.additive.fitted_smooths import FittedSmooths
from salsify.models.additive.terms import RandomLevels
from salsify.models.estimate import Estimate

CURVE_POINTS = 100


class Smooths(NamedTuple):
    """Each smooth's effective degrees of freedom, and `x` and `y` along each `smooth` of one variable."""

    edf: "pd.Series[float]"
    curves: list[pd.DataFrame]


def smooths_of(estimate: Estimate) -> Smooths | None:
    if not isinstance(estimate, FittedSmooths) or not estimate.smooths:
        return None
    curves = []
    for smooth in estimate.smooths:
        term = estimate.smooth_terms[smooth.term]
        if len(term.variables) == 1 and not isinstance(term.basis, RandomLevels):
            x = np.linspace(term.ranges[0, 0], term.ranges[0, 1], CURVE_POINTS)
            y = np.nan_to_num(estimate.coefficients[0, smooth.columns]) @ term.basis(x[None])
            curves.append(pd.DataFrame({"smooth": smooth.label, "x": x, "y": y}))
    return Smooths(pd.Series({smooth.label: smooth.edf for smooth in estimate.smooths}), curves)
