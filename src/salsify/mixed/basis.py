"""The working basis of a mixed model: independent fixed columns, and orthonormal columns in each random term."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from attrs import frozen

from salsify.core.arrays import Floats, Ints, inverse_upper
from salsify.design.design import Design
from salsify.glm.basis import ALIASED_IN_LM, Basis
from salsify.glm.problem import Glm
from salsify.mixed.problem import MixedDesign, RandomTerm


@frozen(eq=False)
class MixedBasis:
    """A term's covariance is unrestricted, so the basis of its columns changes nothing but the arithmetic.

    Attributes:
        transforms: For each term, the matrix from working effects to its own. An aliased column's row is zero.
    """

    design: MixedDesign
    fixed: Basis
    transforms: tuple[Floats, ...]

    @classmethod
    def of(cls, fixed: Design, terms: Sequence[tuple[Ints, int, Design]], glm: Glm) -> Self:
        """Each of the `terms` is a level for each row, the number of levels, and the columns."""
        basis, random, transforms = Basis.of(fixed, glm), [], []
        for codes, n_levels, columns in terms:
            whitened, transform = _whitened(columns)
            random.append(RandomTerm(codes, n_levels, whitened))
            transforms.append(transform)
        return cls(MixedDesign(basis.design, tuple(random)), basis, tuple(transforms))


def _whitened(columns: Design) -> tuple[Floats, Floats]:
    if columns.intercept and columns.n_columns == 1:
        return np.ones((1, columns.n_rows)), np.ones((1, 1))
    basis = Basis.at_tolerance(columns, ALIASED_IN_LM, by_sample=False)
    rotation = inverse_upper(np.linalg.cholesky(basis.design.gram() / columns.n_rows).T).T
    transform = np.zeros((columns.n_columns, len(rotation)))
    transform[basis.kept] = basis.to_original(rotation).T
    return basis.design.dot(rotation), transform
