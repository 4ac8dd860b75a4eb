"""Fitted discriminants: their arrays, the predictions from them, and scikit-learn's objects again."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from attrs import frozen
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

from salsify.core.arrays import Floats
from salsify.core.threads import in_threads
from salsify.design.design import Design
from salsify.engines.learnt import Answer, Labels, Learnt
from salsify.engines.matrices import CELLS_IN_CACHE, columns_of
from salsify.engines.sklearn.estimator import restore

_OF_LDA = ("priors_", "means_", "xbar_", "scalings_", "covariance_", "explained_variance_ratio_")


def _probabilities(design: Design, log_densities: Callable[[Floats], Floats]) -> Answer:
    """`log_densities` takes a block with a row for each column, and gives a row for each class."""
    columns, size = columns_of(design), max(CELLS_IN_CACHE // design.n_columns, 256)

    def of_block(start: int) -> Floats:
        return softmax(log_densities(np.array([column[start : start + size] for column in columns])), axis=0)

    blocks = in_threads(of_block, range(0, design.n_rows, size), n_numbers=design.n_rows * design.n_columns)
    return Answer(np.concatenate(blocks, axis=1).T)


def _labelled(model: Any, parameters: dict[str, Any], labels: Labels, learnt: dict[str, Any]) -> BaseEstimator:
    names = {"feature_names_in_": np.array(labels.names, dtype=object), "n_features_in_": len(labels.names)}
    if parameters.get("priors") is not None:
        parameters = parameters | {"priors": learnt["priors_"]}
    return restore(model, parameters, classes_=labels.sorted_classes, **names, **learnt)


@frozen(eq=False)
class FittedLda(Learnt):
    """`coef` and `intercept` give each class's log odds, up to a constant. `attributes` are the library's others."""

    coef: Floats
    intercept: Floats
    attributes: dict[str, Floats]
    parameters: dict[str, Any]

    @classmethod
    def of(cls, model: Any, parameters: dict[str, Any]) -> Self:
        coef, intercept = model.coef_, model.intercept_
        if len(model.classes_) == 2:
            coef, intercept = np.vstack([np.zeros_like(coef), coef]), np.append(0, intercept)
        return cls(
            coef, intercept, {name: getattr(model, name) for name in _OF_LDA if hasattr(model, name)}, parameters
        )

    def printout(self, labels: Labels) -> str:
        return f"Prior probabilities: {labels.by_class(self.attributes['priors_'])}"

    def predict(self, design: Design) -> Answer:
        return _probabilities(design, lambda x: self.coef @ x + self.intercept[:, None])

    def engine_object(self, labels: Labels) -> BaseEstimator:
        order, (center, scale) = labels.class_order, labels.centers_and_scales()
        coef = self.coef[order] / scale
        intercept = self.intercept[order] - coef @ center
        if len(order) == 2:
            coef, intercept = np.diff(coef, axis=0), np.diff(intercept)
        in_users_units: dict[str, Callable[[Floats], Floats]] = {
            "priors_": lambda priors: priors[order],
            "means_": lambda means: means[order] * scale + center,
            "xbar_": lambda mean: mean * scale + center,
            "scalings_": lambda directions: directions / scale[:, None],
            "covariance_": lambda covariance: covariance * np.outer(scale, scale),
        }
        learnt = {name: in_users_units.get(name, np.copy)(value) for name, value in self.attributes.items()}
        n_directions = min(len(order) - 1, len(scale))
        sizes = {"_max_components": n_directions, "_n_features_out": n_directions}
        learnt |= {"coef_": coef, "intercept_": intercept}
        return _labelled(LinearDiscriminantAnalysis(), self.parameters, labels, {**learnt, **sizes})


@frozen(eq=False)
class FittedQda(Learnt):
    """A class's covariance has the columns of its `rotations` for eigenvectors, and its `variances` for eigenvalues."""

    priors: Floats
    means: Floats
    rotations: tuple[Floats, ...]
    variances: tuple[Floats, ...]
    parameters: dict[str, Any]

    @classmethod
    def of(cls, model: Any, parameters: dict[str, Any]) -> Self:
        return cls(model.priors_, model.means_, tuple(model.rotations_), tuple(model.scalings_), parameters)

    def printout(self, labels: Labels) -> str:
        return f"Prior probabilities: {labels.by_class(self.priors)}"

    def predict(self, design: Design) -> Answer:
        whiteners = [(axes / np.sqrt(each)).T for axes, each in zip(self.rotations, self.variances, strict=True)]
        constants = np.log(self.priors) - [np.log(each).sum() / 2 for each in self.variances]

        def log_densities(x: Floats) -> Floats:
            whitened = (whitener @ (x - mean[:, None]) for whitener, mean in zip(whiteners, self.means, strict=True))
            return np.asarray(constants[:, None] - np.array([np.einsum("ij,ij->j", z, z) for z in whitened]) / 2)

        return _probabilities(design, log_densities)

    def engine_object(self, labels: Labels) -> BaseEstimator:
        order, (center, scale) = labels.class_order, labels.centers_and_scales()
        roots = [scale[:, None] * self.rotations[code] * np.sqrt(self.variances[code]) for code in order]
        # With the largest rows first, the small singular values keep their digits.
        by_size = np.argsort(-scale)
        axes = [np.linalg.svd(root[by_size], full_matrices=False) for root in roots]
        learnt = {
            "priors_": self.priors[order],
            "means_": self.means[order] * scale + center,
            "rotations_": [each.U[np.argsort(by_size)] for each in axes],
            "scalings_": [each.S**2 for each in axes],
        }
        if self.parameters.get("store_covariance"):
            learnt["covariance_"] = [root @ root.T for root in roots]
        return _labelled(QuadraticDiscriminantAnalysis(), self.parameters, labels, learnt)
