"""The deviance and its derivatives, from one sweep over the rows."""

from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
from attrs import frozen

from salsify.core.arrays import Array, zeros
from salsify.design.design import Design
from salsify.design.partwise import over_rows
from salsify.glm.families import Family
from salsify.optimization.newton import ROUNDING
from salsify.optimization.point import Point


@frozen(eq=False)
class Likelihood:
    design: Design
    family: Family

    @property
    def outcome(self) -> Array:
        return self.design.outcome

    @property
    def shape(self) -> tuple[int, int]:
        return self.family.n_predictors, self.design.n_columns

    @cached_property
    @over_rows(of_outcome=True)
    def least_loss(self) -> float:
        return _total(self.family.least_loss(self.outcome), self.design.weights)

    @cached_property
    def unit(self) -> float:
        """A deviance that is small whatever the scale of the weights."""
        return 1.0 if self.design.weights is None else min(float(self.design.weights.mean()), 1.0)

    @cached_property
    def total_weight(self) -> float:
        return float(self.design.n_rows if self.design.weights is None else self.design.weights.sum())

    def rounding(self, deviance: float) -> float:
        """A bound on the rounding error in a deviance."""
        return ROUNDING * (deviance + abs(self.least_loss) + self.unit)

    def linear_predictor(self, coef: Array) -> Array:
        eta = self.design.dot(coef)
        return eta if self.design.offset is None else eta + self.design.offset

    @over_rows()
    def pearson(self, coef: Array) -> float:
        """Pearson's chi-squared statistic, for a family with one linear predictor."""
        with np.errstate(all="ignore"):
            _, residual, curvature = self.family.terms(self.outcome, self.linear_predictor(coef))
            return _total(pearson_residuals(residual[0], curvature(0, 0)) ** 2, self.design.weights)

    @over_rows(Point.added)
    def at(self, coef: Array | None, *, information: bool = True) -> Point:
        """The likelihood at `coef`.

        With None it is taken at the family's starting values, which no coefficients give. The point's coefficients are
        then zero, and its score is such that a Newton step from there is the first step of reweighted least squares.
        """
        runs = self.design.shared_out(lambda run: Likelihood(run, self.family)._sweep(coef, information), self.shape[0])
        point = runs[0] if len(runs) == 1 else Point.added(runs)
        return Point(point.coef, point.deviance - 2 * self.least_loss, point.score, point.information)

    def _sweep(self, coef: Array | None, information: bool) -> Point:
        """The point, with twice the loss in place of the deviance."""
        (n_predictors, n_columns), like = self.shape, self.outcome
        loss, score = 0.0, zeros(self.shape, like)
        curvatures = zeros((n_predictors, n_columns) * 2, like) if information else None
        for rows, block in self.design.blocks(n_predictors):
            y = self.outcome[rows]
            weights = None if self.design.weights is None else self.design.weights[rows]
            offset = None if self.design.offset is None else self.design.offset[rows]
            if coef is None:
                eta = self.family.start(y, 1 if weights is None else weights)
            else:
                eta = block.dot(coef) if offset is None else block.dot(coef) + offset
            with np.errstate(all="ignore"):
                losses, residual, curvature = self.family.terms(y, eta)
                if coef is None:
                    residual = residual + _times(eta if offset is None else eta - offset, curvature(0, 0))
                loss += _total(losses, weights)
                score += block.t_dot(_times(residual, weights))
                for k, j in combinations_with_replacement(range(n_predictors if information else 0), 2):
                    curvatures[k, :, j] += block.gram(_times(curvature(k, j), weights))  # type: ignore[index]
        if curvatures is not None:
            for k, j in combinations_with_replacement(range(n_predictors), 2):
                if k != j:
                    curvatures[j, :, k] = curvatures[k, :, j]
            curvatures = curvatures.reshape(n_predictors * n_columns, n_predictors * n_columns)
        coef = zeros(self.shape, like) if coef is None else coef
        return Point(coef, 2 * loss, score.reshape(-1), curvatures)


def pearson_residuals(residual: Array, curvature: Array | None) -> Array:
    """From a family's terms, before any weights. Their sign is that of the residual on the scale of the link."""
    return residual if curvature is None else residual / curvature.clip(min=1e-300) ** 0.5


def _times(values: Array | None, factor: Array | None) -> Array | None:
    """A product in which None is one."""
    return factor if values is None else values if factor is None else values * factor


def _total(values: Array, weights: Array | None) -> float:
    return float((values if weights is None else values * weights).sum())
