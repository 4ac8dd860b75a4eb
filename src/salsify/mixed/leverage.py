"""The diagonal of a mixed model's hat matrix, which takes the outcome to the fitted values with the modes in them."""

import numpy as np

from salsify.core.arrays import Floats, inverse_upper
from salsify.design.design import Design
from salsify.mixed.precision import Precision


def leverage(precision: Precision, fixed: Design, weights: Floats) -> Floats:
    """`w (z'Λ A⁻¹ Λ'z + r' M⁻¹ r)`, where `r` is what the random effects leave of the row's fixed columns."""
    random, half = precision.design, precision.half_of(fixed, weights)
    whitening = inverse_upper(np.linalg.cholesky(fixed.gram(weights) - half @ half.T).T).T
    effects = random.transformed(precision.roots, precision.backward(whitening @ half))
    variances = precision.row_variances()
    for rows, block in fixed.blocks(len(whitening)):
        variances[rows] += ((block.dot(whitening) - random.dot(effects, rows)) ** 2).sum(axis=0)
    return weights * variances
