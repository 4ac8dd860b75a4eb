"""A regression as the tests and effects see it, and its residuals."""

import math
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve

from salsify.core.arguments import check_choice
from salsify.core.arrays import Floats
from salsify.data.table import Data
from salsify.effects.model import LinearModel, LinearPredictor, Scale
from salsify.formula.encoder import Encoder
from salsify.glm.families import class_probabilities
from salsify.glm.influence import Influence
from salsify.glm.links import LINKS
from salsify.glm.problem import Glm
from salsify.inference.coefficients import Coefficients, Covariance
from salsify.models.regression.linear import LinearEstimate
from salsify.models.regression.revisit import Revisit
from salsify.models.regression.statistics import Statistics

RESIDUALS = ("deviance", "pearson", "working", "response")

# emmeans' name for a family's mean, and the families whose means it tests by t.
MEAN_NAMES = {"binomial": "prob", "poisson": "rate"}
_MEANS_BY_T = ("gaussian", "gamma")


def regression_model(
    estimate: LinearEstimate,
    encoder: Encoder,
    covariance: Covariance,
    dependencies: Floats,
    statistics: Statistics,
    *,
    is_robust: bool,
) -> LinearModel:
    problem, places = estimate.problem, np.arange(estimate.coefficients.size).reshape(estimate.coefficients.shape)
    is_t = problem.is_least_squares if is_robust else problem.has_dispersion
    coefficients = Coefficients(
        names=tuple(estimate.labels()),
        values=estimate.coefficients.ravel(),
        covariance=covariance,
        df=statistics.df_residual if is_t else math.inf,
        dependencies=np.asarray(np.kron(np.eye(len(places)), dependencies), dtype=float),
        chi_squared=not problem.is_least_squares,
    )

    def predictors(data: Data) -> list[LinearPredictor]:
        design, incomplete = encoder.encode(data)
        return [LinearPredictor(design, incomplete, own) for own in places]

    if not problem.is_multinomial:
        response = MEAN_NAMES.get(problem.family, "response")
        model = LinearModel.with_link(coefficients, predictors, problem.link, response)
        return evolve(model, means_df=statistics.df_residual if problem.family in _MEANS_BY_T else math.inf)
    probabilities = Scale(predictors, _probabilities, tuple(estimate.outcome.labels), _probabilities_jacobian)
    scales = {"probs": probabilities, "link": Scale(predictors, groups=tuple(estimate.classes))}
    # emmeans takes the number of coefficients for the degrees of freedom of these means.
    return LinearModel(
        coefficients, scales, probabilities, "identity", "prob", "odds ratio", statistics.rank, term_places=places
    )


def _probabilities(eta: Floats) -> Floats:
    return np.asarray(class_probabilities(eta, "logit"))


def _probabilities_jacobian(eta: Floats) -> Floats:
    """Class i's probability has the derivative `p_i (δ_ik - p_k)` in the log odds of class k."""
    shares = _probabilities(eta)
    return np.asarray(shares[:, None] * (np.eye(len(shares))[:, 1:, None] - shares[1:]))


def regression_residuals(fit: Revisit, type: str | None, labels: "pd.Index[Any]") -> "pd.Series[float] | pd.DataFrame":
    """A multinomial row has a residual for each class."""
    if not fit.problem.is_multinomial:
        return row_residuals(fit.influence, fit.problem, type, labels)
    check_choice("type", type or "response", ("response",))
    classes = fit.prepared.outcome.labels
    observed = fit.likelihood.outcome == np.arange(len(classes))[:, None]
    return pd.DataFrame((observed - _probabilities(fit.influence.eta)).T, index=labels, columns=classes)


def row_residuals(influence: Influence, problem: Glm, type: str | None, labels: "pd.Index[Any]") -> "pd.Series[float]":
    """R's default is the deviance residual of a GLM, and for least squares the outcome less its fitted value."""
    type = type or ("response" if problem.is_least_squares else "deviance")
    check_choice("type", type, RESIDUALS)
    if type in ("deviance", "pearson"):
        values = influence.deviance_residuals if type == "deviance" else influence.pearson_residuals
    else:
        mean = LINKS[problem.link].inverse(influence.eta[0])
        values = (influence.likelihood.outcome - mean.value) / (mean.slope if type == "working" else 1)
    return pd.Series(values, index=labels, name=type)
