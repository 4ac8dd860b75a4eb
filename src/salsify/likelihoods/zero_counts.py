"""Counts with a second model for their zeros. The count's distribution f has log(mean) = x'b, and p = F(z'g).

Lambert's (1992) zero-inflated model gives a zero the probability p + (1 - p) f(0), and any other count (1 - p) f(y).
Mullahy's (1986) hurdle model gives a zero 1 - p, and any other count p f(y) / (1 - f(0)).
"""

import math
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from attrs import asdict, evolve, field, frozen

from salsify.core.arrays import Floats, Mask
from salsify.design.design import Design
from salsify.glm.links import LINKS, Mean
from salsify.glm.newton import solve
from salsify.glm.problem import Glm
from salsify.glm.structured import likelihood_of
from salsify.glm.theta import AS_GOOD_AS_POISSON
from salsify.likelihoods.base import WorkingLikelihood, linear_predictor
from salsify.likelihoods.counts import DistinctCounts, LogMass
from salsify.optimization.point import Point

# A start needs only a few of Newton's steps on each part alone, and more would follow a separation too far.
STEPS_TO_START = 4


@frozen(eq=False)
class TwoPartDesign(Design):
    """The design of the count part, which has the outcome and the weights, with that of the `zero` part."""

    zero: Design = field(kw_only=True)

    @classmethod
    def joining(cls, count: Design, zero: Design) -> Self:
        return cls(**asdict(count, recurse=False), zero=zero)

    def split(self, coef: Floats) -> list[Floats]:
        """The coefficients of the count part, those of the zero part, and any log(theta), along the last axis."""
        return np.split(coef, np.cumsum([self.n_columns, self.zero.n_columns]), axis=-1)


def largest_log_theta(design: Design) -> float:
    """From here on, theta counts as infinite."""
    return math.log(AS_GOOD_AS_POISSON * max(float(np.average(np.asarray(design.outcome), weights=design.weights)), 1))


@frozen
class ZeroCounts:
    """The problem of `zeros=`. The engine gets a `TwoPartDesign`.

    The answer's coefficients are those of the count part, then those of the zero part, and then any log(theta).

    Attributes:
        zeros: "inflated" or "hurdle".
        family: "poisson" or "negative_binomial".
        link: That of the zero part.
    """

    mode: ClassVar[str] = "regression"

    zeros: str
    family: str = "poisson"
    link: str = "logit"

    @property
    def has_theta(self) -> bool:
        return self.family == "negative_binomial"

    @property
    def is_hurdle(self) -> bool:
        return self.zeros == "hurdle"

    def likelihood(self, design: TwoPartDesign) -> "ZeroCountLikelihood":
        return ZeroCountLikelihood(design, self)

    def multiplier(self, mean: Floats, zero_eta: Floats, theta: float) -> Floats:
        """The probability of each count above zero, and so the outcome's mean, over that of the count part alone."""
        share = LINKS[self.link].inverse(zero_eta)
        if not self.is_hurdle:
            return np.asarray(share.complement)
        return np.asarray(share.value / -np.expm1(-mean if math.isinf(theta) else -theta * np.log1p(mean / theta)))


class _RowTerms(NamedTuple):
    """Each row's log-likelihood, with its derivatives in the count part, in the zero part's predictor, and in both."""

    of_count: LogMass
    by_zero: Floats
    in_zero: Floats
    across: Floats


def _outer(gradient: Floats) -> Floats:
    return gradient[:, None] * gradient


def _inflated(mass: LogMass, share: Mean, is_zero: Mask) -> _RowTerms:
    # Only a zero's mass is needed as a number. Any other stays a logarithm, which cannot underflow.
    at_zero = np.exp(np.where(is_zero, mass.value, 0))
    total = share.value * is_zero + share.complement * at_zero
    from_count, gain = share.complement * at_zero / total, (is_zero - at_zero) / total
    hessian = from_count * (mass.hessian + (1 - from_count) * _outer(mass.gradient))
    count = LogMass(np.log(total) + np.where(is_zero, 0, mass.value), from_count * mass.gradient, hessian)
    by_zero, across = share.slope * gain, np.where(is_zero, -share.slope / total * (at_zero / total), 0)
    return _RowTerms(count, by_zero, share.bend * gain - by_zero**2, across * mass.gradient)


def _hurdle(mass: LogMass, at_zero: LogMass, share: Mean, is_zero: Mask) -> _RowTerms:
    odds = 1 / np.expm1(-at_zero.value)
    value = mass.value + np.log1p(odds) + np.log(share.value)
    gradient = mass.gradient + odds * at_zero.gradient
    hessian = mass.hessian + odds * (at_zero.hessian + (1 + odds) * _outer(at_zero.gradient))
    value = np.where(is_zero, np.log(share.complement), value)
    count = LogMass(value, np.where(is_zero, 0, gradient), np.where(is_zero, 0, hessian))
    gain = np.where(is_zero, -1 / share.complement, 1 / share.value)
    return _RowTerms(count, share.slope * gain, share.bend * gain - (share.slope * gain) ** 2, np.zeros_like(gradient))


@frozen(eq=False)
class ZeroCountLikelihood(WorkingLikelihood):
    """Past `largest_log_theta` the counts are Poisson's, and the likelihood no longer depends on theta."""

    design: TwoPartDesign
    problem: ZeroCounts

    @cached_property
    def _counts(self) -> DistinctCounts:
        return DistinctCounts.of(np.asarray(self.design.outcome))

    @cached_property
    def _zeros(self) -> DistinctCounts:
        return DistinctCounts.of(np.zeros(self.design.n_rows))

    @cached_property
    def _largest_log_theta(self) -> float:
        return largest_log_theta(self.design)

    def _rows(self, coef: Floats) -> _RowTerms:
        design, is_zero = self.design, self._counts.y == 0
        of_count, of_zero, log_theta = design.split(coef)
        theta = np.exp(log_theta[0]) if len(log_theta) and log_theta[0] < self._largest_log_theta else math.inf
        eta = linear_predictor(design, of_count)
        mass = self._counts.log_mass(eta, theta)
        share = LINKS[self.problem.link].inverse(linear_predictor(design.zero, of_zero))
        if self.problem.is_hurdle:
            return _hurdle(mass, self._zeros.log_mass(eta, theta), share, is_zero)
        return _inflated(mass, share, is_zero)

    def evaluate(self, coef: Floats, information: bool) -> Point:
        (count, by_zero, in_zero, across), weights = self._rows(coef), self.weights
        design, zero, size = self.design, self.design.zero, len(coef)
        of_count, of_zero = slice(design.n_columns), slice(design.n_columns, design.n_columns + zero.n_columns)
        has_theta, score = len(count.gradient) > 1, np.zeros(size)
        score[of_count] = design.t_dot(count.gradient[:1] * weights)[0]
        score[of_zero] = zero.t_dot((by_zero * weights)[None])[0]
        if has_theta:
            score[-1] = count.gradient[1] @ weights
        deviance = -2 * float(count.value @ weights)
        if not information:
            return Point(coef, deviance, score, None)

        # The blocks on and above the diagonal. The one for an infinite theta stays 1, which keeps it where it is.
        hessian = -np.eye(size)
        hessian[of_count, of_count] = design.gram(count.hessian[0, 0] * weights)
        hessian[of_zero, of_zero] = zero.gram(in_zero * weights)
        if not self.problem.is_hurdle:
            hessian[of_count, of_zero] = self._across_parts(across[0] * weights)
        if has_theta:
            hessian[of_count, -1] = design.t_dot(count.hessian[0, 1:] * weights)[0]
            hessian[of_zero, -1] = zero.t_dot(across[1:] * weights)[0]
            hessian[-1, -1] = count.hessian[1, 1] @ weights
        return Point(coef, deviance, score, -(np.triu(hessian) + np.triu(hessian, 1).T))

    def _across_parts(self, weights: Floats) -> Floats:
        """`X' W Z`."""
        zero, total = self.design.zero, np.zeros((self.design.n_columns, self.design.zero.n_columns))
        for rows, block in self.design.blocks(max(zero.n_columns, 1)):
            total += block.t_dot(zero.rows(rows).dense().T * weights[rows]).T
        return total

    def row_scores(self, coef: Floats) -> Floats:
        with np.errstate(all="ignore"):
            count, by_zero, *_ = self._rows(coef)
        parts = [self.design.dense().T * count.gradient[0], self.design.zero.dense().T * by_zero, count.gradient[1:]]
        scores = np.concatenate(parts) * self.weights
        return np.pad(scores, ((0, len(coef) - len(scores)), (0, 0)))

    def start(self) -> Floats:
        """As in pscl: a Poisson regression of the counts, a binary one of the zeros, and a theta of one."""
        y = self._counts.y
        is_event = y > 0 if self.problem.is_hurdle else y == 0
        zero = evolve(self.design.zero, outcome=is_event.astype(np.float64), weights=self.design.weights)
        parts = _rough_fit(self.design, Glm("poisson", "log")), _rough_fit(zero, Glm("binomial", self.problem.link))
        return np.concatenate([*parts, np.zeros(int(self.problem.has_theta))])


def _rough_fit(design: Design, problem: Glm) -> Floats:
    if not design.n_columns:
        return np.zeros(0)
    return np.asarray(solve(likelihood_of(design, problem), max_iter=STEPS_TO_START).coef[0])
