"""Dropping aliased columns and scaling the others before a fit, and the way back to the user's own."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from attrs import evolve, frozen
from scipy.linalg import block_diag

from salsify.core.arrays import Floats, Mask
from salsify.design.design import Design
from salsify.glm.basis import ALIASED_IN_GLM, Basis
from salsify.models.likelihood.fitting import check_size


@frozen(eq=False)
class Parameters:
    """The way from a likelihood's working parameters to the coefficients that are reported.

    Attributes:
        names: Those of the reported coefficients.
        kept: Which of them are not aliased.
        jacobian: The working parameters times this are the kept coefficients.
        spreads: The spread of each kept coefficient's column.
        dependencies: For each aliased coefficient, a direction in which they move without changing the fit.
    """

    names: tuple[str, ...]
    kept: Mask
    jacobian: Floats
    spreads: Floats
    dependencies: Floats

    @classmethod
    def of_design(cls, design: Design, prefix: str = "") -> tuple[Design, Self]:
        """The working design, and the coefficients of the given one.

        A fit may keep the working design for its tests, so it shares no numbers with the user's frame.
        """
        check_size(design.n_columns)
        vectors = {name: getattr(design, name) for name in ("outcome", "weights", "offset")}
        copies = {name: vector.copy() for name, vector in vectors.items() if vector is not None}
        basis = Basis.at_tolerance(evolve(design, **copies), ALIASED_IN_GLM)
        names, kept = tuple(prefix + name for name in design.names), np.isin(np.arange(design.n_columns), basis.kept)
        jacobian = basis.to_original(np.eye(len(basis.kept)))
        return basis.design, cls(names, kept, jacobian, basis.scaling.scale[kept], basis.dependencies())

    def joined(self, other: "Parameters") -> "Parameters":
        return Parameters(
            self.names + other.names,
            np.append(self.kept, other.kept),
            block_diag(self.jacobian, other.jacobian),
            np.append(self.spreads, other.spreads),
            block_diag(self.dependencies, other.dependencies),
        )

    def followed_by(self, names: Sequence[str]) -> "Parameters":
        """With more parameters, which are reported as they are."""
        size = len(names)
        return self.joined(Parameters((*names,), np.ones(size, bool), np.eye(size), np.ones(size), np.zeros((0, size))))

    def reported(self, working: Floats) -> Floats:
        values = np.full(len(self.names), np.nan)
        values[self.kept] = working @ self.jacobian
        return values

    def working(self, values: Floats) -> Floats:
        return np.asarray(np.linalg.solve((self.jacobian * self.spreads).T, values[self.kept] * self.spreads), float)

    def moves(self, step: Floats) -> dict[str, float]:
        names = (name for name, is_kept in zip(self.names, self.kept, strict=True) if is_kept)
        return dict(zip(names, step @ self.jacobian * self.spreads, strict=True))
