"""Firth's (1993) penalised likelihood for logistic regression: log L + log det(X'WX) / 2, with W = w p (1 - p).

Its score is X'(w (y - p) + h (1/2 - p)), where h is the diagonal of the hat matrix H. Minus its Hessian is
X' diag((w + h) p (1 - p)) X, less the sum over pairs of rows of H_ij² (c_i - c_j)(c_i - c_j)' / 4 for c = (1 - 2 p) x.
"""

import math
from typing import ClassVar, NamedTuple

import numpy as np
from attrs import evolve, field, frozen
from scipy.special import log_expit

from salsify.core.arrays import Floats
from salsify.design.design import Design
from salsify.glm.influence import row_variances
from salsify.glm.links import LINKS, Mean
from salsify.likelihoods.base import MAX_ITER, WorkingLikelihood, linear_predictor
from salsify.optimization.factorization import Root, factorize
from salsify.optimization.point import Point, Solution

# The sum over pairs is taken over this many rows of most leverage. The rest is too small to slow Newton's method much.
PAIRED_ROWS = 256


@frozen
class Firth:
    """The problem of `firth=True`. The engine's outcome is each row's share of successes."""

    mode: ClassVar[str] = "classification"

    shift: float = field(default=0.0, repr=False)

    def likelihood(self, design: Design) -> "FirthLikelihood":
        return FirthLikelihood(design, self.shift)


class _Hat(NamedTuple):
    """`root` is that of the inverse of X'WX."""

    mean: Mean
    root: Root
    leverage: Floats
    log_determinant: float


@frozen(eq=False)
class FirthLikelihood(WorkingLikelihood):
    """Rescaling the columns moves the penalty by a constant. `shift` is added to the log-likelihood to undo that."""

    shift: float

    def start(self) -> Floats:
        return np.zeros(self.design.n_columns)

    def _hat(self, eta: Floats) -> _Hat | None:
        mean = LINKS["logit"].inverse(eta)
        if (factor := factorize(self.design.gram(working := self.weights * mean.slope))) is None:
            return None
        root = factor.inverse_root()
        return _Hat(mean, root, working * row_variances(self.design, root), float(np.log(factor.pivots).sum()))

    def _residuals(self, hat: _Hat) -> Floats:
        return np.asarray(self.weights * (self.design.outcome - hat.mean.value) + hat.leverage * (0.5 - hat.mean.value))

    def evaluate(self, coef: Floats, information: bool) -> Point:
        eta = linear_predictor(self.design, coef)
        if (hat := self._hat(eta)) is None:
            return Point(coef, math.inf, np.zeros(len(coef)), None)
        plain = float(self.weights @ (np.asarray(self.design.outcome) * eta + log_expit(-eta)))
        deviance = -2 * (plain + self.shift) - hat.log_determinant
        score = self.design.t_dot(self._residuals(hat)[None])[0]
        return Point(coef, deviance, score, self._augmented(hat) - self._pairs(hat) if information else None)

    def _augmented(self, hat: _Hat) -> Floats:
        """The information of an ordinary fit in which each row's weight is raised by its leverage."""
        return np.asarray(self.design.gram((self.weights + hat.leverage) * hat.mean.slope))

    def _pairs(self, hat: _Hat) -> Floats:
        rows = np.argpartition(-hat.leverage, min(PAIRED_ROWS, self.design.n_rows) - 1)[:PAIRED_ROWS]
        x = self.design.rows(rows).dense()
        squares = hat.root.of(x * np.sqrt(self.weights[rows] * hat.mean.slope[rows])[:, None]) ** 2
        c = x * (1 - 2 * hat.mean.value[rows, None])
        return np.asarray(c.T @ (np.diag(squares.sum(axis=1)) - squares) @ c / 2)

    def solve(self, max_iter: int = MAX_ITER) -> Solution:
        """As in logistf, the covariance is to come from the augmented information."""
        solution = WorkingLikelihood.solve(self, max_iter)
        hat = self._hat(linear_predictor(self.design, solution.coef))
        return solution if hat is None else evolve(solution, information=self._augmented(hat))

    def row_scores(self, coef: Floats) -> Floats:
        hat = self._hat(linear_predictor(self.design, coef))
        return np.asarray(self.design.dense().T * (np.nan if hat is None else self._residuals(hat)))
