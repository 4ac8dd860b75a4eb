"""McCullagh's cumulative link model: P(class <= k) = F(threshold_k - x'b - offset).

A row's likelihood is F(upper) - F(lower), where `upper` and `lower` are the thresholds on each side of its class, less
its linear predictor. The log-likelihood is concave for every link but the Cauchy.
"""

from functools import cached_property
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
from attrs import frozen

from salsify.core.arrays import Array, Floats, Ints
from salsify.design.design import Design
from salsify.glm.links import LINKS, Mean
from salsify.likelihoods.base import WorkingLikelihood, linear_predictor
from salsify.optimization.point import Point

# Stands in for the infinite outer thresholds. Every link's density is as good as zero there, and none is NaN.
FAR = 1e100


class OrdinalLink(Protocol):
    """The quantile function of the latent errors, with their distribution function as its inverse."""

    def __call__(self, mean: Array) -> Array: ...

    def inverse(self, eta: Array) -> Mean: ...


@frozen
class Loglog:
    """The mirror image of the complementary log-log link."""

    def __call__(self, mean: Array) -> Array:
        return -np.log(-np.log(mean))

    def inverse(self, eta: Array) -> Mean:
        mirrored = LINKS["cloglog"].inverse(-eta)
        return Mean(mirrored.complement, mirrored.value, mirrored.slope, -mirrored.bend)


ORDINAL_LINKS: dict[str, OrdinalLink] = {
    "logistic": LINKS["logit"],
    "probit": LINKS["probit"],
    "cloglog": LINKS["cloglog"],
    "loglog": Loglog(),
    "cauchit": LINKS["cauchit"],
}


@frozen
class CumulativeLink:
    """The problem that `ordinal_reg` poses.

    The engine's design begins with the intercept, and its outcome is the classes' codes from zero. The answer's
    coefficients are those of the other columns, and then the thresholds.
    """

    mode: ClassVar[str] = "classification"

    link: str = "logistic"

    def likelihood(self, design: Design) -> "OrdinalLikelihood":
        return OrdinalLikelihood(design, ORDINAL_LINKS[self.link])


def class_shares(link: OrdinalLink, eta: Floats, thresholds: Floats) -> Floats:
    """Each class's probability, from the linear predictors and the thresholds, which have a row for each."""
    at = link.inverse(thresholds - eta)
    between = _between(Mean(*(part[:-1] for part in at)), Mean(*(part[1:] for part in at)))
    return np.concatenate([at.value[:1], between, at.complement[-1:]])


def _between(lower: Mean, upper: Mean) -> Floats:
    """In the upper tail the complements have the digits."""
    is_low = lower.value < lower.complement
    return np.asarray(np.where(is_low, upper.value - lower.value, lower.complement - upper.complement))


class _Ends(NamedTuple):
    """Each row's probability, and the distribution at the two ends of its class."""

    share: Floats
    lower: Mean
    upper: Mean


@frozen(eq=False)
class OrdinalLikelihood(WorkingLikelihood):
    link: OrdinalLink

    @cached_property
    def classes(self) -> Ints:
        return np.asarray(self.design.outcome).astype(np.intp)

    def start(self) -> Floats:
        """No slopes, and the thresholds that give each class its share."""
        totals, offset = np.cumsum(np.bincount(self.classes, self.weights)), self.design.offset
        thresholds = self.link(totals[:-1] / totals[-1]) + (0 if offset is None else offset.mean())
        return np.append(np.zeros(self.design.n_columns - 1), thresholds)

    def _ends(self, coef: Floats) -> _Ends:
        slopes, thresholds = np.split(coef, [self.design.n_columns - 1])
        eta, cuts = linear_predictor(self.design, np.append(0, slopes)), np.concatenate([[-FAR], thresholds, [FAR]])
        lower, upper = (self.link.inverse(ends[self.classes] - eta) for ends in (cuts[:-1], cuts[1:]))
        return _Ends(_between(lower, upper), lower, upper)

    def _by_threshold(self, as_lower: Floats, as_upper: Floats) -> Floats:
        """A threshold is the upper end of the class below it, and the lower end of the class above."""
        return np.asarray(np.bincount(self.classes, as_upper)[:-1] + np.bincount(self.classes, as_lower)[1:], float)

    def evaluate(self, coef: Floats, information: bool) -> Point:
        (share, lower, upper), design, weights = self._ends(coef), self.design, self.weights
        deviance = -2 * float(weights @ np.log(share))
        by_lower, by_upper = -lower.slope / share, upper.slope / share
        slopes = -design.t_dot(((by_lower + by_upper) * weights)[None])[0, 1:]
        score = np.append(slopes, self._by_threshold(by_lower * weights, by_upper * weights))
        if not information:
            return Point(coef, deviance, score, None)

        # Minus the second derivatives of a row's log-likelihood in its two ends.
        in_lower, in_upper = (by_lower**2 + lower.bend / share) * weights, (by_upper**2 - upper.bend / share) * weights
        across, n_classes = by_lower * by_upper * weights, len(coef) - len(slopes) + 1
        with_lower, with_upper = (design.sums_by(self.classes, n_classes, own + across) for own in (in_lower, in_upper))
        border = -(with_upper[1:, :-1] + with_lower[1:, 1:])
        neighbours = np.diag(np.bincount(self.classes, across)[1:-1], 1)
        among_thresholds = np.diag(self._by_threshold(in_lower, in_upper)) + neighbours + neighbours.T
        among_slopes = design.gram(in_lower + in_upper + 2 * across)[1:, 1:]
        return Point(coef, deviance, score, np.block([[among_slopes, border], [border.T, among_thresholds]]))

    def row_scores(self, coef: Floats) -> Floats:
        share, lower, upper = self._ends(coef)
        below = np.arange(self.classes.max())[:, None]
        thresholds = upper.slope * (self.classes == below) - lower.slope * (self.classes == below + 1)
        slopes = self.design.dense().T[1:] * (lower.slope - upper.slope)
        return np.asarray(np.concatenate([slopes, thresholds]) * (self.weights / share))
