"""The covariance of a fit's coefficients, worked out when it is first asked for."""

import math
from functools import cached_property

from attrs import frozen

from salsify.core.arrays import Array
from salsify.core.threads import one_blas_thread
from salsify.glm.basis import ChangeOfBasis
from salsify.optimization.factorization import Root, factorize


@frozen(eq=False)
class InverseInformation:
    """The dispersion times the inverse of the information, on the original columns.

    Attributes:
        information: That of the flattened working coefficients, or its factors. None away from the optimum.
        shape: The shape of those coefficients.
        change: The way back to the original columns.
        dispersion: What the inverse is multiplied by.
    """

    information: Array | None
    shape: tuple[int, int]
    change: ChangeOfBasis
    dispersion: float

    @cached_property
    def root(self) -> Root:
        """It is missing throughout where the information has no inverse."""
        size, spread = math.prod(self.shape), math.sqrt(self.dispersion)
        with one_blas_thread(size):
            if not size or self.information is None or (factor := factorize(self.information)) is None:
                return Root.missing(size)
            working = factor.inverse_root()
            dense = self.change.to_original(working.dense.reshape(-1, *self.shape)).reshape(-1, size)
        dense *= spread
        # Only indicators have a part of their own, and those are neither centred nor rotated.
        return Root(dense, spread * (working.own.reshape(self.shape) / self.change.scaling.scale).ravel())

    def without_rows(self) -> Root:
        return self.root
