"""The problem that `gen_additive_mod` poses, and the penalties that the data adds to it."""

from attrs import field, frozen

from salsify.core.arrays import Floats
from salsify.glm.problem import Glm

METHODS = ("GCV.Cp", "REML", "ML")


@frozen(eq=False)
class Penalties:
    """The penalty of coefficients `b` is `Σ_j λ_j Σ_i diagonals[j, i] b_i²`.

    `natural` turns the coefficients into those of mgcv's basis, in which its starting values, the sign in its tests and
    its correction to the AIC are defined.
    """

    diagonals: Floats
    natural: Floats


@frozen
class Additive:
    """A generalised linear model with penalised columns, whose smoothing parameters are estimated.

    Attributes:
        glm: The family and the link.
        method: The criterion of smoothness, one of `METHODS`.
        select: Whether the part of a smooth that has no penalty gets one of its own.
        gamma: What each degree of freedom counts for in the criterion.
        knots: The user's knots, with the variable that they are for.
        penalties: Those of the design's columns, once the data is known.
    """

    glm: Glm
    method: str = "GCV.Cp"
    select: bool = False
    gamma: float = 1.0
    knots: tuple[tuple[str, tuple[float, ...]], ...] = ()
    penalties: Penalties | None = field(default=None, repr=False)

    @property
    def criterion(self) -> str:
        """With a known dispersion, "GCV.Cp" stands for the unbiased risk estimate."""
        if self.method != "GCV.Cp":
            return self.method
        return "GCV" if self.glm.has_dispersion else "UBRE"
