"""What the optimiser needs of a mixed model's deviance, which is minus twice its log-likelihood."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TypeAlias, TypeVar

import numpy as np
from attrs import frozen

from salsify.core.arrays import Floats
from salsify.mixed.parameters import MixedParameters
from salsify.mixed.precision import Precision


@frozen(eq=False)
class Evaluation(ABC):
    """The deviance at some parameters, with a bound on its `rounding` error. The derivatives wait until needed."""

    parameters: MixedParameters
    precision: Precision
    deviance: float
    rounding: float

    @property
    @abstractmethod
    def coef(self) -> Floats:
        """The fixed effects."""

    @property
    @abstractmethod
    def dispersion(self) -> float:
        """The residual variance, the family's dispersion, or a negative binomial's `1 / theta`. NaN if it has none."""

    @property
    def scale(self) -> float:
        """The standard deviation that the roots are relative to."""
        return 1.0

    @property
    @abstractmethod
    def spherical(self) -> Floats:
        """The modes of the spherical effects, scaled so that their prior is standard normal."""

    @property
    @abstractmethod
    def slopes(self) -> tuple[list[Floats], Floats]:
        """The derivative in each term's `Δ`, where its covariance is `Λ(I + Δ)Λ'`, and in the free parameters."""

    @abstractmethod
    def average_information(self, changes: Floats) -> Floats:
        """A rough Hessian in all parameters. `changes` has the derivative of `Δ u` in each entry of the roots."""

    @property
    def tracked(self) -> Floats:
        """A result whose derivative in each parameter is wanted beside the Hessian."""
        return np.empty(0)

    def exact_hessian(self) -> tuple[Floats, Floats] | None:
        """The Hessian and the derivatives of `tracked`, where they have a closed form."""
        return None

    @cached_property
    def gradient(self) -> Floats:
        in_terms, in_free = self.slopes
        return np.concatenate([self.parameters.gradient(in_terms), in_free])

    def rough_hessian(self) -> Floats:
        design, directions = self.precision.design, self.parameters.directions()
        n_entries = len(directions)
        changes = np.empty((n_entries, design.n_effects))
        blocks = self.parameters.layout.blocks
        for block, modes, change in zip(blocks, design.by_term(self.spherical), design.by_term(changes), strict=True):
            np.matmul(directions[:, block, block], modes, out=change)
        hessian = self.average_information(changes)
        hessian[:n_entries, :n_entries] += self.parameters.bend(self.slopes[0])
        return hessian


E = TypeVar("E", bound=Evaluation)

Deviance: TypeAlias = Callable[[MixedParameters, E | None], E | None]
"""The evaluation at some parameters, given one nearby to start from. It is None where they are not allowed."""
