"""What follows from a mixed model's minimum deviance, on the original columns."""

import math
from typing import Any, Self

import numpy as np
from attrs import frozen

from salsify.core.arrays import Floats
from salsify.mixed.basis import MixedBasis
from salsify.mixed.linear import LinearEvaluation
from salsify.mixed.optimizer import LEAST_CURVATURE, ExactHessian, Minimum
from salsify.mixed.parameters import LEAST_PIVOT
from salsify.mixed.stacks import sandwiched
from salsify.optimization.factorization import Root

# A standard deviation below this many of the layout's units is zero. lme4 takes much the same figure.
SINGULAR = 20 * LEAST_PIVOT
# A direction of the parameters with less curvature than this is one that the data does not determine.
UNDETERMINED = 1e-5
# A parameter takes part in such a direction if it moves by more than this share of the largest move.
SHARE_OF_A_MOVE = 0.01


@frozen(eq=False)
class TermEffects:
    """A random term's covariance, and for each column and level its conditional mode with that mode's standard error.

    An aliased column has missing values. `weakest` is None unless the covariance is singular. It is then the column,
    other than the first if there are others, that adds least to the variance of the rows.
    """

    covariance: Floats
    modes: Floats
    errors: Floats
    weakest: int | None


def spread_of(covariance: Floats, i: int, j: int) -> float:
    """A standard deviation or a correlation. As in lme4, effects with no variance have no correlation."""
    if i == j:
        return math.sqrt(covariance[i, i])
    size = math.sqrt(covariance[i, i]) * math.sqrt(covariance[j, j])
    return min(max(covariance[i, j] / size, -1.0), 1.0) if size > 0 else math.nan


@frozen(eq=False)
class Satterthwaite:
    """The degrees of freedom `2 v² / Var(v)` of an estimate whose variance is `v = |root l|²`, by the delta method.

    `Var(v)` is the sum of `(w' form w)²` over the `forms`, where `w = root l`.
    """

    root: Floats
    forms: Floats

    @classmethod
    def of(cls, curvature: ExactHessian[LinearEvaluation], root: Floats) -> Self:
        point, (curvatures, axes) = curvature.point, curvature.standardized()
        steps = (axes * np.sqrt(2 / np.maximum(curvatures, UNDETERMINED)))[:, curvatures > UNDETERMINED]
        whitening = point.lower[:-1, :-1] / point.scale
        forms = whitening.T @ np.tensordot(steps.T, curvature.derivatives, 1) @ whitening
        # The deviance is profiled over the residual variance, which leaves its doubt independent of the rest.
        return cls(root, np.concatenate([forms, math.sqrt(2 / point.model.df) * np.eye(len(root))[None]]))

    def __call__(self, rows: Floats) -> Floats:
        whitened = rows @ self.root.T
        with np.errstate(invalid="ignore"):
            whitened /= np.hypot.reduce(whitened, axis=1, keepdims=True, initial=0.0)
        return np.asarray(2 / sum(np.einsum("ij,ij->i", whitened @ form, whitened) ** 2 for form in self.forms))


def fixed_covariance(minimum: Minimum[Any], basis: MixedBasis) -> tuple[Root, Satterthwaite | None]:
    """A generalised model's comes from the Hessian in all parameters, since its variances move its fixed effects."""
    point, n_columns = minimum.point, len(basis.fixed.kept)
    if minimum.status == "not converged":
        root = np.full((n_columns, n_columns), np.nan)
        df = Satterthwaite(root, root[None]) if isinstance(point, LinearEvaluation) else None
        return Root(root, np.zeros(n_columns)), df
    if isinstance(point, LinearEvaluation):
        root = basis.fixed.to_original(point.scale * point.inverse.T)
        return Root(root, np.zeros(n_columns)), Satterthwaite.of(minimum.curvature, root)
    curvatures, axes = minimum.curvature.standardized()
    of_fixed = axes[len(point.parameters.layout.rows) :][:n_columns].T
    working = of_fixed * np.sqrt(2 / np.maximum(abs(curvatures), LEAST_CURVATURE))[:, None]
    return Root(basis.fixed.to_original(working), np.zeros(n_columns)), None


def undetermined_terms(minimum: Minimum[Any]) -> list[int]:
    """The terms whose covariance can change, perhaps with others', and leave the likelihood as it is."""
    parameters, (curvatures, axes) = minimum.point.parameters, minimum.curvature.standardized()
    moves = abs(axes / parameters.scales[:, None])[:, abs(curvatures) < UNDETERMINED]
    is_moved = (moves[: len(parameters.layout.rows)] > SHARE_OF_A_MOVE * moves.max(axis=0)).any(axis=1)
    rows, blocks = parameters.layout.rows[is_moved], parameters.layout.blocks
    return [place for place, block in enumerate(blocks) if any(block.start <= row < block.stop for row in rows)]


def term_effects(minimum: Minimum[Any], basis: MixedBasis) -> list[TermEffects]:
    """The modes' errors take the fixed effects as known, as lme4's do."""
    point, terms = minimum.point, []
    layout, precision = point.parameters.layout, point.precision
    for place, (root, transform) in enumerate(zip(point.parameters.roots, basis.transforms, strict=True)):
        axes, sizes, turn = np.linalg.svd(root)
        is_zero = sizes < SINGULAR * layout.units[layout.blocks[place]]
        root = axes * np.where(is_zero, 0, sizes) @ turn
        is_aliased = np.count_nonzero(transform, axis=1) == 0
        original = np.where(is_aliased[:, None], np.nan, point.scale * transform @ root)
        modes = original @ precision.design.by_term(point.spherical)[place]
        variances = np.einsum("iig->ig", sandwiched(original.T, precision.covariance.by_level[place]))
        # Each working column is what its own column adds to those before it.
        least = len(root) - 1 - int(np.argmin((root**2).sum(axis=1)[:0:-1])) if len(root) > 1 else 0
        weakest = int(np.flatnonzero(~is_aliased)[least]) if is_zero.any() else None
        terms.append(TermEffects(original @ original.T, modes, np.sqrt(np.maximum(variances, 0)), weakest))
    return terms
