"""The deviance of a linear mixed model, as in Bates, Mächler, Bolker and Walker (2015).

With `A = I + Λ'Z'WZΛ`, the penalised sum of squares `r²` and `M = X'WX - X'WZΛ A⁻¹ Λ'Z'WX`, it is
`log|A| + r²/v + n log(2πv) - log|W|`, where `v` is the residual variance. REML adds `log|M|`, and has `n - p` for `n`.
The fixed effects and `log v` are at their best for the covariances, unless they are given as free parameters.
"""

import math
from functools import cached_property
from typing import Self

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats, cholesky, inverse_upper
from salsify.design.design import Design
from salsify.mixed.deviance import Evaluation
from salsify.mixed.parameters import Layout, MixedParameters
from salsify.mixed.precision import Precision
from salsify.mixed.stacks import product, transposed
from salsify.mixed.structure import RandomDesign
from salsify.optimization.newton import ROUNDING

# Where the effects leave less than this share of a column's squares, what is left is summed over the rows.
CANCELLED = 1e-5


@frozen(eq=False)
class LinearDeviance:
    """The sums over the rows, which are taken once. They are of `[X y]`, where `y` is the least-squares residual.

    Attributes:
        fixed: The fixed columns, with that residual for their outcome.
        shift: The least-squares coefficients.
        squares: `[X y]' W [X y]`.
        products: `[X y]' W Z`.
        gram: `Z'WZ` within the nested terms.
        log_weights: `log|W|`.
    """

    fixed: Design
    random: RandomDesign
    reml: bool
    shift: Floats
    squares: Floats
    products: Floats
    gram: Floats
    log_weights: float

    @classmethod
    def of(cls, fixed: Design, random: RandomDesign, reml: bool) -> Self:
        weights, outcome = fixed.weights, fixed.outcome if fixed.offset is None else fixed.outcome - fixed.offset
        assert outcome is not None
        among_fixed = fixed.gram(weights)
        shift = np.linalg.solve(among_fixed, fixed.t_dot(_weighted(outcome, weights)[None])[0])
        residual = outcome - fixed.dot(shift[None])[0]
        weighted = _weighted(residual, weights)[None]
        squares = np.empty((fixed.n_columns + 1,) * 2)
        squares[:-1, :-1] = among_fixed
        squares[-1] = squares[:, -1] = np.append(fixed.t_dot(weighted), weighted @ residual)
        products = np.concatenate([random.cross(fixed, weights), random.t_dot(weighted)])
        log_weights = 0.0 if weights is None else float(np.log(weights).sum())
        fixed = evolve(fixed, outcome=residual, offset=None)
        return cls(fixed, random, reml, shift, squares, products, random.nested_gram(weights), log_weights)

    @property
    def df(self) -> int:
        return self.fixed.n_rows - self.fixed.n_columns if self.reml else self.fixed.n_rows

    @property
    def varies(self) -> bool:
        """Whether the fixed effects leave more of the outcome than its rounding error."""
        return bool(self.squares[-1, -1] > ROUNDING**2 * self.shift @ self.squares[:-1, :-1] @ self.shift)

    @cached_property
    def layout(self) -> Layout:
        weights = self.fixed.weights
        return Layout.of(self.random.terms, self.fixed.n_rows if weights is None else weights.sum(), np.empty(0))

    def __call__(
        self, parameters: MixedParameters, near: "LinearEvaluation | None" = None
    ) -> "LinearEvaluation | None":
        precision = Precision.of(self.random, parameters.roots, self.fixed.weights, self.gram)
        half = precision.forward(self.random.transformed([root.T for root in parameters.roots], self.products))
        left = self.squares - half @ half.T
        cancelled = float((left.diagonal() / self.squares.diagonal()).min())
        if cancelled < CANCELLED:
            left = self._summed_over_rows(precision, half)
        if (lower := cholesky(left)) is None or not math.isfinite(precision.log_det):
            return None
        inverse = inverse_upper(lower[:-1, :-1].T)
        coef = parameters.free[:-1] - self.shift if parameters.free.size else inverse @ lower[-1, :-1]
        misfit = lower.T @ np.append(-coef, 1)
        variance = math.exp(parameters.free[-1]) if parameters.free.size else misfit @ misfit / self.df
        log_det = precision.log_det + (2 * np.log(lower.diagonal()[:-1]).sum() if self.reml else 0)
        spread = self.df * math.log(2 * math.pi * variance)
        deviance = log_det + misfit @ misfit / variance + spread - self.log_weights
        rounding = ROUNDING * (abs(log_det) + abs(spread) + self.df / math.sqrt(max(cancelled, CANCELLED**2)))
        return LinearEvaluation(parameters, precision, deviance, rounding, self, half, lower, inverse, coef, variance)

    def _summed_over_rows(self, precision: Precision, half: Floats) -> Floats:
        """What the effects leave of `[X y]' W [X y]`, as the residuals' squares and the penalty."""
        spherical, outcome = precision.backward(half.copy()), np.asarray(self.fixed.outcome)
        effects, left = self.random.transformed(precision.roots, spherical), spherical @ spherical.T
        for rows, block in self.fixed.blocks(len(half)):
            residuals = np.concatenate([block.dense(), outcome[None, rows]]) - self.random.dot(effects, rows)
            left += _weighted(residuals, None if self.fixed.weights is None else self.fixed.weights[rows]) @ residuals.T
        return np.asarray(left)


@frozen(eq=False)
class LinearEvaluation(Evaluation):
    """`half` is `L⁻¹Λ'Z'W[X y]`, `lower` the factor of what that leaves of `[X y]`, and `inverse` a root of `M⁻¹`."""

    model: LinearDeviance
    half: Floats
    lower: Floats
    inverse: Floats
    residual_coef: Floats
    variance: float

    @property
    def coef(self) -> Floats:
        return self.model.shift + self.residual_coef

    @property
    def dispersion(self) -> float:
        return self.variance

    @property
    def scale(self) -> float:
        return math.sqrt(self.variance)

    @property
    def tracked(self) -> Floats:
        """The covariance of the fixed effects, for Satterthwaite's degrees of freedom."""
        return self.variance * self.inverse @ self.inverse.T

    @cached_property
    def _solved(self) -> Floats:
        """The modes, and rows `Q` such that not knowing the fixed effects adds `Q'Q` to the modes' covariance."""
        combinations = np.zeros((len(self.half), len(self.half)))
        combinations[0] = np.append(-self.residual_coef, 1) / self.scale
        combinations[1:, :-1] = self.inverse.T
        return self.precision.backward(combinations @ self.half)

    @property
    def spherical(self) -> Floats:
        return np.asarray(self._solved[0])

    @property
    def _squared(self) -> Floats:
        """The vectors whose squares come off the log-determinant's slope."""
        return self._solved if self.model.reml else self._solved[:1]

    @cached_property
    def slopes(self) -> tuple[list[Floats], Floats]:
        squares = [(part @ part.swapaxes(1, 2)).sum(axis=0) for part in self.model.random.by_term(self._squared)]
        in_terms = [own - other for own, other in zip(self.precision.shrinkage(), squares, strict=True)]
        if not self.parameters.free.size:
            return in_terms, np.empty(0)
        misfit = self.lower.T @ np.append(-self.residual_coef, 1)
        in_free = -2 * self.lower @ misfit / self.variance
        in_free[-1] = self.model.df - misfit @ misfit / self.variance
        return in_terms, in_free

    def average_information(self, changes: Floats) -> Floats:
        """Gilmour, Thompson and Cullis's `y'P V_i P V_j P y`, less what the residual variance takes from it."""
        along_modes, information = changes @ self.spherical, changes @ changes.T
        half = self.precision.forward(changes)
        along_fixed = half @ self.half[:-1].T @ self.inverse
        information -= half @ half.T + along_fixed @ along_fixed.T + np.outer(along_modes, along_modes) / self.model.df
        return np.asarray(information)

    def exact_hessian(self) -> tuple[Floats, Floats] | None:
        """`2 u'Δ_i P Δ_j u - tr(P Δ_i P Δ_j) - (u'Δ_i u)(u'Δ_j u) / df`, where `P = I - A⁻¹ - Q'Q`.

        With one grouping factor `A⁻¹` is block diagonal, so that these are sums over its levels. Without REML the trace
        has no `Q`.
        """
        random, reml, directions = self.model.random, self.model.reml, self.parameters.directions()
        if not random.has_one_factor or self.parameters.free.size:
            return None
        width, n_solved = len(directions[0]), len(self._solved)
        squared = self._squared.reshape(len(self._squared), width, -1)
        own = np.eye(width)[:, :, None] - self.precision.covariance.nested
        others = 2 * product(transposed(squared), squared) - own
        moments = (own.reshape(width**2, -1) @ others.reshape(width**2, -1).T).reshape((width,) * 4)
        hessian = np.einsum("ail,bli->ab", np.einsum("ijkl,ajk->ail", moments, directions), directions)
        rows = self._solved.reshape(n_solved * width, -1)
        forms = np.einsum("ajk,rjsk->ars", directions, (rows @ rows.T).reshape((n_solved, width) * 2))
        of_modes, between, of_fixed = forms[:, 0, 0], forms[:, 0, 1:], forms[:, 1:, 1:]
        hessian -= 2 * between @ between.T + np.outer(of_modes, of_modes) / self.model.df
        if reml:
            hessian -= np.einsum("ars,brs->ab", of_fixed, of_fixed)
        relative = of_fixed - of_modes[:, None, None] / self.model.df * np.eye(n_solved - 1)
        return hessian + self.parameters.bend(self.slopes[0]), self.variance * self.inverse @ relative @ self.inverse.T


def _weighted(values: Floats, weights: Floats | None) -> Floats:
    return values if weights is None else values * weights
