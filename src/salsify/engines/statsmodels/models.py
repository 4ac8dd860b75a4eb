"""The statsmodels model that stands for a `Glm`."""

import math
from typing import Any

from statsmodels.discrete.discrete_model import MNLogit
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import WLS

from salsify.design.design import Design
from salsify.glm.problem import Glm

# statsmodels holds the matrix, a weighted copy and the factors of its decompositions at once.
COPIES = 6

FAMILIES = {
    "gaussian": families.Gaussian,
    "binomial": families.Binomial,
    "poisson": families.Poisson,
    "gamma": families.Gamma,
    "inverse_gaussian": families.InverseGaussian,
    "negative_binomial": families.NegativeBinomial,
}
LINKS = {
    "identity": families.links.Identity,
    "sqrt": families.links.Sqrt,
    "inverse": families.links.InversePower,
    "1/mu^2": families.links.InverseSquared,
    "log": families.links.Log,
    "logit": families.links.Logit,
    "probit": families.links.Probit,
    "cloglog": families.links.CLogLog,
    "cauchit": families.links.Cauchy,
}


def model_of(design: Design, problem: Glm, x: Any, y: Any) -> Any:
    """`x` and `y` are the design's columns and outcome, as arrays or with pandas' labels."""
    weights, offset = design.weights, design.offset
    if problem.is_least_squares:
        return WLS(
            y if offset is None else y - offset, x, 1.0 if weights is None else weights, hasconst=design.intercept
        )
    if problem.is_multinomial:
        return MNLogit(y, x, check_rank=False, hasconst=design.intercept)
    return GLM(y, x, _family(problem), offset=offset, var_weights=weights, hasconst=design.intercept)


def _family(problem: Glm) -> Any:
    link = LINKS[problem.link]()
    if not problem.distribution.has_theta:
        return FAMILIES[problem.family](link, check_link=False)
    if math.isinf(problem.theta):
        return families.Poisson(link, check_link=False)
    return families.NegativeBinomial(link, alpha=1 / problem.theta, check_link=False)
