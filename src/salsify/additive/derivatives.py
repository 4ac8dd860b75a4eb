"""The parts of the criteria, with their exact derivatives in the log smoothing parameters (Wood 2011).

Throughout, `S = Σ S_j` is the penalty, `H = X' W X + S`, and a subscript `j` is a derivative in `log λ_j`.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from attrs import frozen

from salsify.additive.penalized import Deviance, Inverse, PenalizedFit, QuadraticDeviance
from salsify.additive.weights import Weights, theta_slopes, working_weights
from salsify.core.arrays import Floats
from salsify.design.design import Design
from salsify.glm.influence import row_variances
from salsify.optimization.factorization import Root

# The Hessian's terms in `X' W_j X` cost a sweep for each parameter, and fade as the rows grow in number. Past this many
# multiplications they are left out, which lengthens the search a little and leaves its end where it is.
MOST_WORK = 2e8


class Expansion(NamedTuple):
    value: float
    gradient: Floats
    hessian: Floats


@frozen(eq=False)
class MovingRows:
    """The rows of a fit whose weights depend on it. `slopes` has `η_j` for each `j`."""

    design: Design
    eta: Floats
    slopes: Floats
    newton: Weights
    fisher: Weights

    def gram_slopes(self, weights: Weights) -> Floats | None:
        """`X' W_j X` for each `j`, where they are worth their cost."""
        if not 0 < self.slopes.size * self.design.n_columns**2 < MOST_WORK:
            return None
        return np.asarray(sum(block.grams(weights.slope[i] * self.slopes[:, i]) for i, block in self.design.blocks()))


@frozen(eq=False)
class Sensitivity:
    """How a fit moves with its smoothing parameters. `penalties` has the diagonal of each `S_j`."""

    source: Deviance | QuadraticDeviance
    fit: PenalizedFit
    penalties: Floats

    @cached_property
    def _pulls(self) -> Floats:
        return self.penalties * self.fit.coef

    @cached_property
    def slopes(self) -> Floats:
        """`b_j = -H⁻¹ S_j b`."""
        return -self._pulls @ self.fit.inverse.matrix

    @cached_property
    def rows(self) -> MovingRows | None:
        if isinstance(self.source, QuadraticDeviance):
            return None
        design, eta = self.source.design, self.source.expected.linear_predictor(self.fit.coef[None])[0]
        return MovingRows(design, eta, design.dot(self.slopes), *working_weights(self.source.glm, design, eta))

    def _bends(self, vector: Floats) -> Floats:
        """`v' b_jk`, where `b_jk = δ_jk b_j - H⁻¹ (X' W_j η_k + S_j b_k + S_k b_j)`."""
        solved = self.fit.inverse.matrix @ vector
        crossed = (self.penalties * solved) @ self.slopes.T
        bends: Floats = np.diag(self.slopes @ vector) - crossed - crossed.T
        if (rows := self.rows) is not None:
            bends -= (rows.slopes * (rows.newton.slope * rows.design.dot(solved[None])[0])) @ rows.slopes.T
        return bends

    def deviance(self) -> Expansion:
        point, pull = self.fit.point, self.fit.penalty * self.fit.coef
        hessian = 2 * (self.slopes @ self.fit.information @ self.slopes.T - self._bends(pull))
        return Expansion(point.deviance, -2 * self.slopes @ pull, hessian)

    def penalized_deviance(self) -> Expansion:
        sizes, value = self._pulls @ self.fit.coef, self.fit.point.deviance + self.fit.penalty @ self.fit.coef**2
        return Expansion(float(value), sizes, np.diag(sizes) + 2 * self._pulls @ self.slopes.T)

    def penalty_log_determinant(self) -> Expansion:
        """That of the penalised columns."""
        penalties = self.penalties[:, self.penalties.any(axis=0)]
        total = penalties.sum(axis=0)
        shares = penalties / total
        return Expansion(
            float(np.log(total).sum()), shares.sum(axis=1), np.diag(shares.sum(axis=1)) - shares @ shares.T
        )

    def log_determinant(self, inverse: Inverse, leverages: Floats | None) -> Expansion:
        """That of `H`, or of its block that `inverse` inverts. `leverages` has each row's `x' H⁻¹ x`."""
        weights = self.rows.newton if self.rows else None
        gradient, hessian = self._traces(inverse.matrix, leverages, weights)
        grams = self.rows.gram_slopes(self.rows.newton) if self.rows else None
        return Expansion(
            inverse.log_determinant, gradient, hessian - self._pairs(inverse.matrix, inverse.matrix, grams)
        )

    def degrees_of_freedom(self) -> Expansion | None:
        """`τ = tr(K X' W X) = p - tr(K S)`, where `K = H⁻¹` under Fisher's weights. With `B = K S K`:

        `τ_j = tr(B H_j) - tr(K S_j)`, and
        `τ_jk = tr(B H_jk) - 2 tr(K H_j B H_k) + tr(K H_j K S_k) + tr(K H_k K S_j) - δ_jk tr(K S_j)`.
        """
        rows, penalty, inverse = self.rows, self.fit.penalty, self.fit.inverse
        if rows and rows.fisher is not rows.newton:
            if (expected := Inverse.of(rows.design.gram(rows.fisher.value) + np.diag(penalty))) is None:
                return None
            inverse = expected
        plain = inverse.matrix
        root = np.sqrt(penalty)[:, None] * plain
        sandwich, own = root.T @ root, self.penalties @ plain.diagonal()
        leverages = self.leverages(Root(root, np.zeros(len(root))))
        gradient, hessian = self._traces(sandwich, leverages, rows.fisher if rows else None)
        grams = rows.gram_slopes(rows.fisher) if rows else None
        crossed = self._pairs(plain, plain, None) + (0 if grams is None else self._with_penalties(plain, plain, grams))
        hessian += crossed + crossed.T - 2 * self._pairs(plain, sandwich, grams) - np.diag(own)
        return Expansion(float(len(plain) - penalty @ plain.diagonal()), gradient - own, hessian)

    def leverages(self, root: Root) -> Floats | None:
        return None if self.rows is None else row_variances(self.rows.design, root)

    def log_determinant_by_theta(self, leverages: Floats | None) -> float:
        """The derivative of `log_determinant` in a negative binomial's `log θ`."""
        rows = self.rows
        assert rows is not None
        assert isinstance(self.source, Deviance)
        scores, weights = theta_slopes(self.source.glm, rows.design, rows.eta, rows.newton)
        moves = rows.design.dot(rows.design.t_dot(scores[None]) @ self.fit.inverse.matrix)[0]
        return float(leverages @ (rows.newton.slope * moves + weights))

    def _traces(self, matrix: Floats, leverages: Floats | None, weights: Weights | None) -> tuple[Floats, Floats]:
        """`tr(A H_j)` and `tr(A H_jk)`, where `leverages` has each row's `x' A x`."""
        own = self.penalties @ matrix.diagonal()
        if (rows := self.rows) is None or leverages is None or weights is None:
            return own, np.diag(own)
        sums = rows.design.t_dot((leverages * weights.slope)[None])[0]
        bends = (rows.slopes * (leverages * weights.bend)) @ rows.slopes.T
        return own + self.slopes @ sums, np.diag(own) + bends + self._bends(sums)

    def _pairs(self, first: Floats, second: Floats, grams: Floats | None) -> Floats:
        """`tr(A H_j B H_k)`, where `H_j` is `S_j` plus any of `grams`."""
        pairs: Floats = self.penalties @ (first * second) @ self.penalties.T
        if grams is not None:
            crossed = self._with_penalties(first, second, grams)
            pairs += crossed + crossed.T + np.einsum("jab,kba->jk", first @ grams, second @ grams)
        return pairs

    def _with_penalties(self, first: Floats, second: Floats, grams: Floats) -> Floats:
        """`tr(A G_j B S_k)`."""
        return np.asarray(((first @ grams) * second).sum(axis=2) @ self.penalties.T)
