"""The working basis of a penalised fit: glmnet's standardised columns."""

import math

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats, Ints
from salsify.design.design import Design
from salsify.design.partwise import Part, average, over_rows
from salsify.design.scaling import Scaling, standardize
from salsify.glm.problem import Glm


@frozen(eq=False)
class StandardBasis:
    """Columns with a weighted standard deviation of one. Those that are not `kept` have a coefficient of zero."""

    design: Design
    scaling: Scaling
    kept: Ints

    @classmethod
    def of(cls, design: Design, *, lasso: bool) -> "StandardBasis":
        scaled, scaling = standardize(design)
        means, squares = _moments(scaled) / design.total_weight
        spreads = np.sqrt(np.maximum(squares - means**2, 0))
        varies = (spreads > 1e-7 * np.sqrt(squares)) & (spreads * scaling.scale > 1e-14 * np.abs(scaling.center))
        if design.intercept:
            varies[0], spreads[0] = True, 1
        if lasso:
            varies &= ~_repeats(scaled, np.where(varies, spreads, np.inf))
        kept = np.flatnonzero(varies)
        chosen = evolve(scaled.columns(kept) if len(kept) < len(varies) else scaled, scale=1 / spreads[kept])
        return cls(chosen, Scaling(scaling.center[kept], (scaling.scale * spreads)[kept]), kept)

    def to_original(self, coef: Floats, n_columns: int) -> Floats:
        original = np.zeros((len(coef), n_columns))
        original[:, self.kept] = self.scaling.to_original(coef)
        return original


@over_rows()
def _moments(design: Design) -> Floats:
    """The weighted sum of each column, and of its squares."""
    weights = np.ones(design.n_rows) if design.weights is None else design.weights
    return np.array([design.t_dot(weights[None])[0], design.column_squares(weights)])


@over_rows()
def _probed(design: Design) -> Floats:
    """Each column's sum, and its products with two random vectors."""
    probes = np.ones((3, design.n_rows))
    np.random.default_rng(design.number if isinstance(design, Part) else 0).standard_normal(out=probes[1:])
    return np.asarray(design.t_dot(probes))


@over_rows()
def _squares_about(design: Design, center: float) -> float:
    squares = (np.asarray(design.outcome) - (0 if design.offset is None else design.offset) - center) ** 2
    return float(squares.sum() if design.weights is None else squares @ design.weights)


def _repeats(design: Design, spreads: Floats) -> np.ndarray:
    """Copies of an earlier column. A lasso could share their effect any way, and glmnet gives it to the first."""
    sums = _probed(design)
    # With an intercept, the first column has the sum of each probe, which is then centred.
    prints = np.abs(sums[1:] - sums[1:, :1] * sums[0] / design.n_rows * design.intercept) / spreads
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
    coef = coef.copy()
    if problem.mixture == 1:
        ordered = np.sort(coef, axis=0)
        low, high = ordered[(len(coef) - 1) // 2], ordered[len(coef) // 2]
        coef -= np.where(coef[-1] >= high, high, low)
    if intercept:
        coef[:, 0] -= coef[:, 0].mean()
    return coef
