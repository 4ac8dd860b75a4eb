"""The statistics of a mixed model at its minimum deviance, with every constant that R includes."""

import math
from typing import Any

import numpy as np
from attrs import evolve

from salsify.core.arrays import Floats
from salsify.design.design import Design
from salsify.glm.families import family_of
from salsify.glm.inference import log_likelihood
from salsify.glm.likelihood import Likelihood
from salsify.glm.problem import Glm
from salsify.mixed.linear import LinearEvaluation
from salsify.mixed.optimizer import Minimum
from salsify.models.mixed.layout import MixedRows
from salsify.models.mixed.parts import MixedStatistics


def statistics_of(glm: Glm, rows: MixedRows, minimum: Minimum[Any]) -> MixedStatistics:
    point, basis, prepared = minimum.point, rows.basis.fixed, rows.prepared
    glm = with_fitted_theta(glm, minimum)
    n_fixed, log_lik = len(point.coef), -point.deviance / 2
    if isinstance(point, LinearEvaluation):
        deviance = point.variance * (point.model.df - float(point.spherical @ point.spherical))
        if point.model.reml:
            # The restricted likelihood depends on the units of the fixed columns.
            log_lik += np.linalg.slogdet(basis.to_original(np.eye(n_fixed)))[1]
    else:
        likelihood = given_predictor(prepared.design, glm, point.modes.eta)
        given = likelihood.at(np.zeros((1, 0)), information=False).solution("converged", 0)
        deviance = given.deviance
        if math.isnan(point.dispersion):
            # With no dispersion to estimate, the search left out the constants.
            log_lik += log_likelihood(glm, likelihood, given, prepared.trials) + point.modes.terms.loss.sum()
    sigma = math.sqrt(point.dispersion) if glm.has_dispersion else 1.0
    n_parameters = n_fixed + len(point.parameters.layout.rows) + (glm.has_dispersion or glm.distribution.has_theta)
    return MixedStatistics(
        float(log_lik), float(deviance), sigma, prepared.design.n_rows, prepared.n_incomplete, n_parameters
    )


def with_fitted_theta(glm: Glm, minimum: Minimum[Any]) -> Glm:
    if not glm.distribution.has_theta:
        return glm
    return evolve(glm, theta=math.inf if math.isnan(minimum.point.dispersion) else 1 / minimum.point.dispersion)


def given_predictor(design: Design, glm: Glm, eta: Floats) -> Likelihood:
    """The likelihood of the rows at a known linear predictor, as that of a model with only an offset."""
    columns = np.empty((0, design.n_rows))
    only_offset = Design(design.n_rows, (), columns, outcome=design.outcome, weights=design.weights, offset=eta)
    return Likelihood(only_offset, family_of(glm))
