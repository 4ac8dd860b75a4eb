"""The working basis of a penalised fit: glmnet's standardised columns."""

import math
from collections.abc import Sequence

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import ArgumentError, counted, listing
from salsify.design.design import Design
from salsify.design.partwise import Partition, average, over_rows
from salsify.design.scaling import Scaling, standardize
from salsify.glm.problem import Glm


@frozen(eq=False)
class StandardBasis:
    """Columns with a weighted standard deviation of one. Those that are not `kept` have a coefficient of zero.

    `factors` multiply the penalties of the kept columns, if any were given.
    """

    design: Design
    scaling: Scaling
    kept: Ints
    factors: tuple[float, ...] | None = None

    @classmethod
    def of(cls, design: Design, *, lasso: bool, penalty_factor: Sequence[float] | None = None) -> "StandardBasis":
        factors = _column_factors(design, penalty_factor)
        scaled, scaling = standardize(design)
        means, squares = _moments(scaled) / design.total_weight
        spreads = np.sqrt(np.maximum(squares - means**2, 0))
        varies = (spreads > 1e-7 * np.sqrt(squares)) & (spreads * scaling.scale > 1e-14 * np.abs(scaling.center))
        varies &= np.isfinite(factors)
        if design.intercept:
            varies[0], spreads[0] = True, 1
        if lasso:
            varies &= ~_repeats(scaled, np.where(varies, spreads, np.inf), np.where(varies, factors, 0))
        kept = np.flatnonzero(varies)
        chosen = evolve(scaled.columns(kept) if len(kept) < len(varies) else scaled, scale=1 / spreads[kept])
        given = None if penalty_factor is None else tuple(factors[kept].tolist())
        return cls(chosen, Scaling(scaling.center[kept], (scaling.scale * spreads)[kept]), kept, given)

    def to_original(self, coef: Floats, n_columns: int) -> Floats:
        original = np.zeros((len(coef), n_columns))
        original[:, self.kept] = self.scaling.to_original(coef)
        return original


def _column_factors(design: Design, penalty_factor: Sequence[float] | None) -> Floats:
    """They are scaled to a mean of one, as in glmnet. An infinite one leaves its column out, and counts as one."""
    factors = np.ones(design.n_columns)
    if penalty_factor is not None:
        names = design.names[int(design.intercept) :]
        if len(penalty_factor) != len(names):
            raise ArgumentError(
                f"`penalty_factor` has {counted(len(penalty_factor), 'value')}, and the model matrix has "
                f"{counted(len(names), 'column')} apart from any intercept: {listing(names, most=12)}.",
                "Give one for each. A factor has a column for each level but the first.",
            )
        given = np.array(penalty_factor)
        factors[int(design.intercept) :] = given / np.where(np.isinf(given), 1, given).mean()
    factors[: int(design.intercept)] = 0
    return factors


@over_rows()
def _moments(design: Design) -> Floats:
    """The weighted sum of each column, and of its squares."""
    weights = np.ones(design.n_rows) if design.weights is None else design.weights
    return np.array([design.t_dot(weights[None])[0], design.column_squares(weights)])


@over_rows()
def _probed(design: Design) -> Floats:
    """Each column's sum, and its products with two random vectors."""
    probes = np.ones((3, design.n_rows))
    np.random.default_rng(design.number if isinstance(design, Partition) else 0).standard_normal(out=probes[1:])
    return np.asarray(design.t_dot(probes))


@over_rows()
def _squares_about(design: Design, center: float) -> float:
    squares = (np.asarray(design.outcome) - (0 if design.offset is None else design.offset) - center) ** 2
    return float(squares.sum() if design.weights is None else squares @ design.weights)


def _repeats(design: Design, spreads: Floats, factors: Floats) -> np.ndarray:
    """Copies of an earlier column with the same penalty. A lasso leaves their shares open, and glmnet has the first."""
    sums = _probed(design)
    # With an intercept, the first column has the sum of each probe, which is then centred.
    prints = np.abs(sums[1:] - sums[1:, :1] * sums[0] / design.n_rows * design.intercept) / spreads + factors
    order = np.argsort(prints[0])
    is_new = np.append(True, (np.abs(np.diff(prints[:, order])) > 1e-10 * math.sqrt(design.n_rows)).any(axis=0))
    firsts = np.minimum.reduceat(order, np.flatnonzero(is_new)) if len(order) else order
    return ~np.isin(np.arange(len(order)), firsts)


def with_outcome_scale(problem: Glm, design: Design) -> Glm:
    """For a Gaussian outcome glmnet divides the ridge by the outcome's spread, about zero if there is no intercept."""
    if not problem.is_least_squares:
        return problem
    mean = average(design.outcome, design.weights)
    center = mean if design.offset is None else mean - average(design.offset, design.weights)
    variance = _squares_about(design, center * design.intercept) / design.total_weight
    return evolve(problem, outcome_scale=math.sqrt(variance) or 1.0)


def centred_classes(coef: Floats, problem: Glm, intercept: bool) -> Floats:
    """Adding a number to every class's coefficient changes no probability. This picks one, so that engines agree."""
    is_free = np.zeros(coef.shape[1], bool) if problem.penalty_factor is None else np.equal(problem.penalty_factor, 0)
    is_free[:1] |= intercept
    coef = coef.copy()
    if problem.mixture == 1:
        ordered = np.sort(coef, axis=0)
        low, high = ordered[(len(coef) - 1) // 2], ordered[len(coef) // 2]
        coef -= np.where(coef[-1] >= high, high, low)
    coef[:, is_free] -= coef[:, is_free].mean(axis=0)
    return coef
