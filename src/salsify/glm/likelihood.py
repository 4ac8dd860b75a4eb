"""The deviance and its derivatives, from one sweep over the rows."""

from collections.abc import Callable
from functools import cached_property
from typing import cast

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Array, Floats, like_array, to_numpy, zeros
from salsify.design.block import Block
from salsify.design.design import Design
from salsify.design.partwise import over_rows
from salsify.glm.families import Family
from salsify.optimization.newton import ROUNDING
from salsify.optimization.point import Point

# A family makes about this many temporaries for each linear predictor, and all should stay in the cache.
TEMPORARIES = 4


@frozen(eq=False)
class Likelihood:
    """With `eliminate`, the information is a `Bordered` matrix wherever the design has a `largest_factor`."""

    design: Design
    family: Family
    eliminate: bool = False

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

    @property
    def total_weight(self) -> float:
        return self.design.total_weight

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
        runs = self.design.shared_out(lambda run: evolve(self, design=run)._sweep(coef, information), self.shape[0])
        point = runs[0] if len(runs) == 1 else Point.added(runs)
        return Point(point.coef, point.deviance - 2 * self.least_loss, point.score, point.information)

    def _sweep(self, coef: Array | None, information: bool) -> Point:
        """The point, with twice the loss in place of the deviance."""
        loss, score, total = 0.0, zeros(self.shape, self.outcome), None
        for rows, block in self.design.blocks(self.shape[0]):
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
                if information:
                    share = self._information(block, curvature, weights)
                    total = share if total is None else total + share
        return Point(zeros(self.shape, self.outcome) if coef is None else coef, 2 * loss, score.reshape(-1), total)

    def _information(
        self, block: Block, curvature: Callable[[int, int | slice], Array], weights: Array | None
    ) -> Array:
        n_predictors, n_columns = self.shape
        if n_predictors == 1:
            working = _times(curvature(0, 0), weights)
            eliminated = self.design.largest_factor if self.eliminate else None
            return block.gram(working) if eliminated is None else block.bordered_gram(working, eliminated)
        whole = zeros(self.shape * 2, self.outcome)
        for first in range(n_predictors):
            grams = block.grams(_times(curvature(first, slice(first, None)), weights))
            whole[first:, :, first] = grams
            whole[first, :, first:] = grams.swapaxes(0, 1)
        return whole.reshape(n_predictors * n_columns, n_predictors * n_columns)

    def at_each(self, coefs: Floats) -> tuple[Floats, Floats]:
        """The deviance and the score at each row of `coefs`, from one sweep. The family has one linear predictor."""
        sums = self._sums_at_each(coefs, with_loss=True)
        return 2 * (sums[:, 0] - self.least_loss), sums[:, 1:]

    def canonical_scores(self, coefs: Floats) -> Floats:
        """The scores of `at_each` alone, for a canonical link. They need only the means, which cost less."""
        return self._sums_at_each(coefs, with_loss=False)[:, 1:]

    @over_rows()
    def _sums_at_each(self, coefs: Floats, *, with_loss: bool) -> Floats:
        """For each row of `coefs`, the loss and then the score."""
        width, shaped = TEMPORARIES * len(coefs), like_array(coefs, self.outcome)

        def of_run(run: Design) -> Floats:
            sums, outcome = np.zeros((len(coefs), 1 + coefs.shape[1])), cast(Array, run.outcome)
            for rows, block in run.blocks(width):
                eta, weights = block.dot(shaped), None if run.weights is None else run.weights[rows]
                if run.offset is not None:
                    eta += run.offset[rows]
                with np.errstate(all="ignore"):
                    if with_loss:
                        losses, (residual,), _ = self.family.terms(outcome[rows], eta[None])
                        sums[:, 0] += to_numpy(losses.sum(-1) if weights is None else losses @ weights)
                    else:
                        residual = outcome[rows] - self.family.mean(eta)
                    sums[:, 1:] += to_numpy(block.t_dot(_times(residual, weights)))
            return sums

        return np.asarray(sum(self.design.shared_out(of_run, width)))


def pearson_residuals(residual: Array, curvature: Array | None) -> Array:
    """From a family's terms, before any weights. Their sign is that of the residual on the scale of the link."""
    return residual if curvature is None else residual / curvature.clip(min=1e-300) ** 0.5


def _times(values: Array | None, factor: Array | None) -> Array | None:
    """A product in which None is one."""
    return factor if values is None else values if factor is None else values * factor


def _total(values: Array, weights: Array | None) -> float:
    return float((values if weights is None else values * weights).sum())
