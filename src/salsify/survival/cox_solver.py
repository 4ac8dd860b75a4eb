"""Fitting a Cox model with no penalty: its working basis, and Newton's method."""

import math
from functools import partial
from itertools import islice
from typing import Self

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats
from salsify.core.errors import DataError
from salsify.design.design import Design
from salsify.design.scaling import Scaling, standardize
from salsify.glm.basis import ALIASED_IN_GLM, Basis
from salsify.glm.newton import sample_of
from salsify.glm.rank import Rank, clearly_independent, find_rank
from salsify.optimization.newton import TOLERANCE, iterate, maximize
from salsify.optimization.point import Point, Solution
from salsify.survival.cox import CoxPoint
from salsify.survival.partial import LARGEST_LOG_RISK, PartialLikelihood

# The share of a column's spread below which its spread within risk sets counts as nothing, as in R's coxph.
ALIASED = np.finfo(float).eps ** 0.375
# A start is given up after this many steps on the sample, or on the scores of all rows.
MOST_ROUGH_STEPS = 15
# Each step on the scores is about a tenth of the one before, so the one after this size passes Newton's test.
LAST_ROUGH_STEP = 5 * TOLERANCE


@frozen(eq=False)
class CoxLikelihood:
    """The objective of Newton's method. The design has no intercept, and its outcome is `Times`."""

    design: Design
    partial: PartialLikelihood

    @classmethod
    def of(cls, design: Design, ties: str) -> Self:
        return cls(design, PartialLikelihood.of_design(design, ties))

    @property
    def n_events(self) -> float:
        return float(self.partial.sets.n_event.sum())

    def __call__(self, coef: Floats, *, information: bool = True) -> Point:
        with np.errstate(all="ignore"):
            point = CoxPoint.at(self.design, self.partial, coef)
            if not math.isfinite(deviance := -2 * point.hazards.log_likelihood):
                return Point(coef, math.inf, np.zeros(len(coef)), None)
            return Point(coef, deviance, point.score(), point.information() if information else None)

    def null_information(self) -> Floats:
        information = self(np.zeros(self.design.n_columns)).information
        if information is None or not np.isfinite(information).all():
            raise DataError("The offset varies too much to compute with.", "It is a log hazard ratio: check its scale.")
        return np.asarray(information)

    def sampled(self) -> "CoxLikelihood | None":
        """The same on a sample of the rows, if there are enough to gain from one."""
        sample = sample_of(self.design, self.design.n_columns)
        return None if sample is None else CoxLikelihood.of(sample, "efron")

    def solve(self, max_iter: int = 100) -> Solution:
        """Newton's method. Where a predictor puts the events in perfect order, the risks overflow before it ends."""
        start = self._start_from_sample()
        if start is not None and (solution := maximize(self, start, max_iter=max_iter)).status == "converged":
            return solution
        solution = maximize(self, np.zeros(self.design.n_columns), max_iter=max_iter)
        if solution.status == "not converged" and np.ptp(self.design.dot(solution.coef[None])) > LARGEST_LOG_RISK:
            return evolve(solution, status="separated")
        return solution

    def _start_from_sample(self) -> Floats | None:
        """A sample's optimum and information, then BFGS steps on the exact score, each a fifth of Newton's cost."""
        if (sample := self.sampled()) is None:
            return None
        rough = maximize(sample, np.zeros(self.design.n_columns), max_iter=MOST_ROUGH_STEPS)
        if rough.status != "converged":
            return None
        scores_only = partial(self, information=False)
        first = evolve(scores_only(rough.coef), information=rough.information * self.n_events / sample.n_events)
        for point, step in islice(iterate(scores_only, first), MOST_ROUGH_STEPS):
            if step is not None and np.abs(step).max() < LAST_ROUGH_STEP:
                return np.asarray(point.coef + step)
        return np.asarray(point.coef)


def cox_basis(design: Design, partial: PartialLikelihood) -> Basis:
    """The working basis of a design with an intercept, which it leaves out."""
    scaled, scaling = standardize(design)
    slopes = np.arange(1, design.n_columns)
    likelihood, scaling = CoxLikelihood(scaled.columns(slopes), partial), scaling.columns(slopes)
    floors = math.sqrt(likelihood.n_events) * (ALIASED + ALIASED_IN_GLM * np.abs(scaling.center / scaling.scale))
    rank = _rank(likelihood, floors)
    independent = evolve(likelihood.design.columns(rank.kept), rotation=rank.rotation)
    return Basis(independent, Scaling(np.zeros(len(slopes)), scaling.scale), rank)


def _rank(likelihood: CoxLikelihood, floors: Floats) -> Rank:
    """A column is aliased if it is constant within every risk set, given those before it.

    That shows in the information and not in the rows, so this is the rank of a small design whose Gram matrix is the
    information at zero. Columns that differ within a sample's risk sets also do within the whole ones.
    """
    size = len(floors)
    if (sample := likelihood.sampled()) is not None:
        information = sample.null_information()
        if clearly_independent(information, information.diagonal(), floors):
            return Rank(np.arange(size), np.zeros((0, size)))
    information = likelihood.null_information()
    variances, axes = np.linalg.eigh(information)
    weights = np.full(size, likelihood.n_events / max(size, 1))
    root = Design(size, likelihood.design.names, axes * np.sqrt(np.maximum(variances, 0) / weights), weights=weights)
    return find_rank(root, information, floors)
