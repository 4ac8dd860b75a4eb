"""Each row's working weight, and how it changes with the linear predictor."""

from typing import NamedTuple

import numpy as np

from salsify.core.arrays import Floats
from salsify.design.design import Design
from salsify.glm.distributions import Univariate
from salsify.glm.links import LINKS
from salsify.glm.problem import Glm


class Weights(NamedTuple):
    """The weights of `X' W X`, with their first and second derivatives in the linear predictor."""

    value: Floats
    slope: Floats
    bend: Floats


def working_weights(glm: Glm, design: Design, eta: Floats) -> tuple[Weights, Weights]:
    """Newton's weights `μ' r - (y - μ) r'` and Fisher's `μ' r`, where `r = μ' / V` is one under a canonical link."""
    link, distribution = LINKS[glm.link], glm.distribution
    assert isinstance(distribution, Univariate)
    prior, mean = np.ones(len(eta)) if design.weights is None else design.weights, link.inverse(eta)
    m1, m2, (m3, m4) = mean.slope, mean.bend, link.higher_derivatives(eta, mean)
    if glm.is_plain:
        weights = Weights(prior * m1, prior * m2, prior * m3)
        return weights, weights
    (v0, by_mean), (by_mean_2, by_mean_3) = distribution.variance(mean), distribution.higher_variance_derivatives(mean)
    # The chain rule gives the variance's derivatives in the linear predictor, and Leibniz's rule those of r.
    v1, v2 = by_mean * m1, by_mean_2 * m1**2 + by_mean * m2
    v3 = by_mean_3 * m1 * m1**2 + 3 * by_mean_2 * m1 * m2 + by_mean * m3
    r0 = m1 / v0
    r1 = (m2 - r0 * v1) / v0
    r2 = (m3 - 2 * r1 * v1 - r0 * v2) / v0
    r3 = (m4 - 3 * r2 * v1 - 3 * r1 * v2 - r0 * v3) / v0
    fisher = m1 * r0, m2 * r0 + m1 * r1, m3 * r0 + 2 * m2 * r1 + m1 * r2
    error = distribution.deviation(design.outcome, mean)
    newton = fisher[0] - error * r1, fisher[1] + m1 * r1 - error * r2, fisher[2] + m2 * r1 + 2 * m1 * r2 - error * r3
    return Weights(*(prior * each for each in newton)), Weights(*(prior * each for each in fisher))


def theta_slopes(glm: Glm, design: Design, eta: Floats, newton: Weights) -> tuple[Floats, Floats]:
    """The derivatives in a negative binomial's `log θ` of each row's score and of its weight."""
    mean = LINKS[glm.link].inverse(eta)
    share = mean.value / (glm.theta + mean.value)
    scores = (design.outcome - mean.value) * mean.slope * (1 - share) / mean.value
    scores = scores if design.weights is None else scores * design.weights
    return scores * share, newton.value * share - scores * mean.slope * (1 - share) / (glm.theta + mean.value)
