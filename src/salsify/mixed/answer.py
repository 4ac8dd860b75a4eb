"""What an engine answers to a `MixedGlm`, and how that answer is checked."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from attrs import evolve, field, frozen

from salsify.core.arrays import Floats
from salsify.glm.problem import OriginalFit
from salsify.mixed.optimizer import ExactHessian, Minimum
from salsify.mixed.parameters import MixedParameters
from salsify.mixed.problem import MixedGlm, RandomTerm

# An engine has reached the optimum if its deviance is this close, which is a thousandth of a standard error.
REACHED = 1e-6


@frozen(eq=False)
class OriginalTerm:
    """A random term on the user's columns, with their `names`. Aliased columns are left out."""

    group: str
    levels: Sequence[str]
    names: tuple[str, ...]
    term: RandomTerm


@frozen(eq=False)
class OriginalMixedFit:
    """A fit in the user's terms, from which an engine makes the object that `extract_fit_engine` gives."""

    problem: MixedGlm
    fixed: OriginalFit
    terms: tuple[OriginalTerm, ...]
    covariances: tuple[Floats, ...]
    modes: tuple[Floats, ...]
    sigma: float


@frozen(eq=False)
class MixedFit:
    """An engine's answer to a `MixedGlm`.

    Attributes:
        roots: For each term, a matrix `Λ` such that its covariance is `ΛΛ'`, over the residual variance in a linear
            model.
        free: A generalised model's fixed effects, and then the log of any dispersion.
        native: The library's own object, for `extract_fit_engine`.
        minimum: The deviance and its derivatives there, if the engine has them. The answer is checked otherwise.
        restate: Makes the library's object on the user's columns, in place of `native`.
    """

    roots: Sequence[Floats]
    free: Floats = field(factory=lambda: np.empty(0))
    native: object = None
    minimum: Minimum[Any] | None = None
    restate: Callable[[OriginalMixedFit], object] | None = None

    def judged(self, best: Minimum[Any]) -> Minimum[Any] | None:
        """The engine's own estimates with their Hessian, or None if they fall short of the `best` that is known."""
        layout = best.point.parameters.layout
        if len(self.free) != len(layout.free_scales) or not all(np.isfinite(root).all() for root in self.roots):
            return None
        with np.errstate(all="ignore"):
            point = best.deviance(MixedParameters.of(layout, self.roots, self.free), best.point)
            if point is None or point.deviance > best.point.deviance + REACHED + point.rounding:
                return None
            return evolve(best, curvature=ExactHessian.at(best.deviance, point))
