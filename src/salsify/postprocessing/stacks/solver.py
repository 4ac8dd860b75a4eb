"""glmnet's elastic net, with weights that may be held at or above zero.

It is a proximal Newton method on a working set. Within one orthant the penalty is smooth, so each step is a
least-squares problem with bounds, which Lawson and Hanson's method solves exactly however alike the columns are.
"""

from collections.abc import Sequence

import numpy as np
from attrs import frozen
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls
from scipy.special import softmax

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import ConvergenceWarning, warn

# The most by which the optimality conditions may fail, on standardised columns.
TOLERANCE = 1e-9
# Added to the Hessian's diagonal, since columns can be collinear. It shortens a step, and does not move the optimum.
DAMPING = 1e-10
# A column whose spread is below this share of its size is constant.
ROUNDING = 1e-12
FEWEST_ENTERING, MAX_STEPS, MAX_HALVINGS = 8, 200, 40


def blend_mean(linear: Floats, has_classes: bool) -> Floats:
    """From a row of linear predictors for each class, or from one for numbers or the second of two classes."""
    if not has_classes:
        return linear
    return np.asarray(softmax(linear if len(linear) > 1 else np.vstack([np.zeros_like(linear), linear]), axis=0))


@frozen(eq=False)
class _Loss:
    """Half the mean squared error, or the mean negative log-likelihood. `x` has a row for each column."""

    x: Floats
    y: Floats
    weights: Floats
    has_classes: bool

    def at(self, coef: Floats) -> tuple[float, Floats]:
        """Its value, and the fitted means of `y`."""
        used = np.flatnonzero(coef.any(axis=0))
        linear = coef[:, used] @ self.x[used]
        if not self.has_classes:
            return float(((self.y - linear) ** 2)[0] @ self.weights / 2), linear
        totals = np.logaddexp.reduce(linear, axis=0) if len(linear) > 1 else np.logaddexp(0, linear[0])
        return float((totals - (self.y * linear).sum(axis=0)) @ self.weights), np.exp(linear - totals)

    def hessian(self, means: Floats, outputs: Ints, columns: Ints) -> Floats:
        """Among the coefficients of these outputs and columns."""
        x = self.x[columns]
        if not self.has_classes:
            return np.asarray((x * self.weights) @ x.T)
        scaled = x * means[outputs]
        weighted = scaled * self.weights
        return np.asarray((weighted @ x.T) * (outputs[:, None] == outputs) - weighted @ scaled.T)


def solve_blends(
    x: Floats, y: Floats, weights: Floats, nets: Sequence[tuple[float, float]], *, has_classes: bool, non_negative: bool
) -> list[Floats]:
    """For each penalty and mixture, a row of coefficients for each row of `y`, with the intercept first.

    `x` has a row for each column. `y` is one row of numbers, the indicator of the second of two classes, or an
    indicator for each of more.
    """
    weights = weights / weights.sum()
    centres = x @ weights
    spreads = np.sqrt((x - centres[:, None]) ** 2 @ weights)
    spreads[spreads <= ROUNDING * np.abs(centres)] = np.inf
    standard = np.vstack([np.ones(x.shape[1]), (x - centres[:, None]) / spreads[:, None]])
    origin = 0.0 if has_classes else float(y[0] @ weights)
    unit = 1.0 if has_classes else float(np.sqrt((y[0] - origin) ** 2 @ weights)) or 1.0
    loss, coef = _Loss(standard, (y - origin) / unit, weights, has_classes), np.zeros((len(y), len(standard)))
    solutions = {}
    # Each fit starts from that with the next heavier penalty.
    for penalty, mixture in sorted(nets, key=lambda net: (net[1], -net[0])):
        coef = _minimise(loss, coef, penalty * mixture / unit, penalty * (1 - mixture) / unit, non_negative)
        slopes = unit * coef[:, 1:] / spreads
        solutions[penalty, mixture] = np.column_stack([origin + unit * coef[:, 0] - slopes @ centres, slopes])
    return [solutions[net] for net in nets]


def _minimise(loss: _Loss, coef: Floats, l1: float, l2: float, non_negative: bool) -> Floats:
    """The minimum of the loss plus `l1 |b| + l2 b² / 2` for each coefficient but the intercepts, starting at `coef`."""
    is_penalised = np.arange(coef.shape[1]) > 0

    def objective(point: Floats) -> tuple[float, Floats]:
        value, means = loss.at(point)
        return value + l1 * np.abs(point[:, 1:]).sum() + l2 * (point[:, 1:] ** 2).sum() / 2, means

    value, means = objective(coef)
    for _ in range(MAX_STEPS):
        pull = ((loss.y - means) * loss.weights) @ loss.x.T - l2 * is_penalised * coef
        signs = np.where(is_penalised & non_negative, 1, np.where(np.where(coef == 0, pull, coef) < 0, -1, 1))
        # How fast the objective falls as each coefficient moves away from zero.
        gain = signs * pull - l1 * is_penalised
        if np.where(coef == 0, gain, np.abs(gain)).max() <= TOLERANCE:
            return coef
        waiting = np.where(coef == 0, gain, 0).ravel()
        entering = np.argsort(-waiting)[: max(FEWEST_ENTERING, np.count_nonzero(coef))]
        places = np.union1d(np.flatnonzero(coef), entering[waiting[entering] > TOLERANCE])
        working = outputs, columns = np.divmod(places, coef.shape[1])
        hessian = loss.hessian(means, outputs, columns) * np.outer(signs[working], signs[working])
        hessian += np.diag(l2 * is_penalised[columns] + DAMPING)
        root = cholesky(hessian, check_finite=False)
        target = root @ np.abs(coef[working]) + solve_triangular(root, gain[working], trans="T", check_finite=False)
        proposal = coef.copy()
        proposal[working] = signs[working] * nnls(root, target, maxiter=MAX_STEPS * len(places))[0]
        for _ in range(MAX_HALVINGS):
            new_value, means = objective(proposal)
            if new_value <= value + ROUNDING:
                break
            proposal = (coef + proposal) / 2
        coef, value = proposal, new_value
    warn("The blend did not converge. Use a larger penalty.", ConvergenceWarning)
    return coef
