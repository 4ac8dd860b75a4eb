"""The linear predictor of a survival model."""

import numpy as np

from salsify.core.arrays import Floats
from salsify.design.design import Design


def linear_predictor(design: Design, coef: Floats) -> Floats:
    """x'b plus any offset, where an aliased coefficient counts as zero.

    Equal rows must get equal values, or concordance and the AUC would not see their tie. BLAS rounds a row by its place
    in the matrix, so the numeric columns are added one at a time.
    """
    coef, n_numeric = np.nan_to_num(coef)[None], len(design.numeric)
    of_others = np.where(design.places < n_numeric, 0, coef)
    eta = np.zeros(design.n_rows) if design.offset is None else design.offset.copy()
    for rows, block in design.blocks():
        for column, slope in zip(block.numeric, block.stored(coef)[0], strict=False):
            if slope:
                eta[rows] += column * slope
        if of_others.any():
            eta[rows] += block.dot(of_others)[0]
    return eta
