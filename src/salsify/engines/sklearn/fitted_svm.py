"""A fitted support vector machine: libsvm's arrays, the predictions from them, and scikit-learn's object again."""

from itertools import combinations, permutations
from typing import Any, Self

import numpy as np
import pandas as pd
from attrs import frozen
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import counted
from salsify.core.threads import in_threads
from salsify.design.design import Design
from salsify.engines.learnt import Answer, Labels, Learnt
from salsify.engines.matrices import CELLS_IN_CACHE, columns_of, stacked
from salsify.engines.sklearn.estimator import blank, restore

CALIBRATION_FOLDS = 3


@frozen(eq=False)
class FittedSvm(Learnt):
    """A regression has one group of support vectors, and a classifier a group for each class.

    Attributes:
        vectors: The support vectors, group after group.
        counts: The size of each group.
        row_numbers: Where each vector was in the training rows.
        coef: For each vector, its coefficient against each other class in turn.
        intercepts: One for each pair of classes.
        sigmoids: Platt's A and B for each class, or for the second of two. A regression has none.
        parameters: The estimator's arguments, which define the kernel.
    """

    vectors: Floats
    counts: Ints
    row_numbers: Ints
    coef: Floats
    intercepts: Floats
    sigmoids: Floats
    parameters: dict[str, Any]

    @classmethod
    def of(cls, model: Any, parameters: dict[str, Any]) -> Self:
        """From a regression, or from the calibration around a classifier."""
        if hasattr(model, "classes_"):
            calibrated = model.calibrated_classifiers_[0]
            svm, sigmoids = calibrated.estimator, [(each.a_, each.b_) for each in calibrated.calibrators]
        else:
            svm, sigmoids = model, []
        counts = svm._n_support if sigmoids else np.array([len(svm.support_)])
        learnt = (svm.support_vectors_, counts, svm.support_, svm.dual_coef_, svm.intercept_)
        return cls(*learnt, np.reshape(sigmoids, (-1, 2)), parameters)

    def predict(self, design: Design) -> Answer:
        margins, n_classes = self._margins(stacked(columns_of(design), "C")), len(self.counts)
        if n_classes == 1:
            return Answer(margins[:, 0])
        # As in kernlab, the class comes from the machine and not from the probabilities.
        slopes, offsets = self.sigmoids.T
        if n_classes == 2:
            second = expit(-(slopes * margins[:, 0] + offsets))
            return Answer(np.stack([1 - second, second]).T, (margins[:, 0] > 0).astype(np.intp))
        votes, confidence = np.zeros((2, n_classes, len(margins)))
        for (first, second), margin in zip(combinations(range(n_classes), 2), margins.T, strict=True):
            votes[first] += margin > 0
            votes[second] += margin <= 0
            confidence[first] += margin
            confidence[second] -= margin
        # scikit-learn's score of a class: its votes, moved by less than a third of a vote.
        scores = votes + confidence / (3 * (np.abs(confidence) + 1))
        shares = np.maximum(expit(-(slopes * scores.T + offsets)), np.finfo(float).tiny)
        chosen = (scores if self.parameters.get("break_ties") else votes).argmax(axis=0)
        return Answer(shares / shares.sum(axis=1, keepdims=True), chosen)

    def _groups(self) -> list[slice]:
        return [slice(end - count, end) for end, count in zip(np.cumsum(self.counts), self.counts, strict=True)]

    def _margins(self, x: Floats) -> Floats:
        """Each row's decision value for each pair of classes."""
        vectors, groups, (first, second) = self.vectors, self._groups(), np.triu_indices(len(self.counts), 1)
        if self.parameters["kernel"] == "rbf" and len(vectors):
            # Distances are taken from products, which lose digits far from the origin.
            x, vectors = x - vectors[0], vectors - vectors[0]
        squares, size = np.square(vectors).sum(axis=1), max(CELLS_IN_CACHE // (len(vectors) + 1), 16)

        def of_block(start: int) -> Floats:
            kernel = self._kernel(x[start : start + size], vectors, squares)
            if len(groups) <= 2:
                return kernel @ self.coef.T
            sums = np.stack([kernel[:, group] @ self.coef[:, group].T for group in groups], axis=1)
            return np.asarray(sums[:, first, second - 1] + sums[:, second, first])

        blocks = in_threads(of_block, range(0, len(x), size), n_numbers=len(x) * len(vectors))
        return np.concatenate(blocks) + self.intercepts

    def _kernel(self, x: Floats, vectors: Floats, squares: Floats) -> Floats:
        products, parameters = x @ vectors.T, self.parameters
        if parameters["kernel"] == "linear":
            return products
        if parameters["kernel"] == "poly":
            return np.asarray((parameters["gamma"] * products + parameters["coef0"]) ** parameters["degree"])
        products -= squares / 2
        products -= np.square(x).sum(axis=1, keepdims=True) / 2
        products *= 2 * parameters["gamma"]
        return np.exp(products, out=products)

    def report(self) -> str:
        sigma = f", rbf_sigma {self.parameters['gamma']:.4g}" if self.parameters["kernel"] == "rbf" else ""
        return f"{counted(len(self.vectors), 'support vector')}, with cost {self.parameters['C']:.4g}{sigma}"

    def find_fault(self) -> str | None:
        n_groups, n_vectors = len(self.counts), len(self.vectors)
        is_sound = (
            self.counts.min() >= 0
            and self.counts.sum() == len(self.row_numbers) == n_vectors
            and self.coef.shape == (max(n_groups - 1, 1), n_vectors)
            and self.intercepts.shape == (max(n_groups * (n_groups - 1) // 2, 1),)
        )
        return None if is_sound else "the sizes of an SVM's parts disagree"

    def engine_object(self, labels: Labels) -> BaseEstimator:
        """No kernel argument gives each column a scale of its own, so scaling is a first step of a pipeline."""
        model = self._classifier(labels) if labels.classes else self._regressor(labels)
        if not labels.shifts:
            return model
        scaler = StandardScaler().set_output(transform="pandas").fit(pd.DataFrame(0.0, [0], labels.names))
        center, scale = labels.centers_and_scales()
        return make_pipeline(restore(scaler, {}, mean_=center, scale_=scale, var_=scale**2), model)

    def _regressor(self, labels: Labels) -> BaseEstimator:
        """The same problem in the outcome's units has its cost and its margin in them too."""
        scale, intercepts = labels.target.scale, labels.target.undo(self.intercepts)
        parameters = self.parameters | {name: self.parameters[name] * scale for name in ("C", "epsilon")}
        svm = restore(blank(SVR(), labels), parameters, _n_support=np.repeat(self.counts, 2).astype(np.int32))
        return self._filled(svm, np.arange(len(self.vectors)), self.coef * scale, intercepts)

    def _classifier(self, labels: Labels) -> BaseEstimator:
        """The library has its classes in sorted order, and a pair that changes its order changes its sign."""
        order, groups, n_classes = labels.class_order, self._groups(), len(self.counts)
        coef, by_pair = np.empty_like(self.coef), np.zeros((n_classes, n_classes))
        for own, other in permutations(range(n_classes), 2):
            was, other_was = order[own], order[other]
            sign = 1 if (own < other) == (was < other_was) else -1
            coef[other - (other > own), groups[was]] = sign * self.coef[other_was - (other_was > was), groups[was]]
        pairs = np.triu_indices(n_classes, 1)
        by_pair[pairs] = self.intercepts
        intercepts = (by_pair - by_pair.T)[np.ix_(order, order)][pairs]
        sigmoids = self.sigmoids[order] if n_classes > 2 else self.sigmoids * [1, -1 if order[0] else 1]

        model = blank(CalibratedClassifierCV(SVC(), cv=2, ensemble=False), labels)
        calibrated = model.calibrated_classifiers_[0]
        calibrated.classes = model.classes_
        for calibrator, (slope, offset) in zip(calibrated.calibrators, sigmoids, strict=True):
            calibrator.a_, calibrator.b_ = slope, offset
        svm = restore(calibrated.estimator, self.parameters, classes_=model.classes_, _n_support=self.counts[order])
        self._filled(svm, np.r_[tuple(groups[was] for was in order)], coef, intercepts)
        return restore(model, {"cv": CALIBRATION_FOLDS, "estimator": restore(SVC(), self.parameters)})

    def _filled(self, svm: Any, order: Ints, coef: Floats, intercepts: Floats) -> BaseEstimator:
        coef = np.ascontiguousarray(coef[:, order])
        # For two classes, libsvm's own copies have the other sign.
        sign = -1 if len(self.counts) == 2 else 1
        public = {"support_vectors_": self.vectors[order], "support_": self.row_numbers[order]}
        private = {"_dual_coef_": sign * coef, "_intercept_": sign * intercepts}
        if self.parameters["kernel"] != "linear":
            private["_gamma"] = self.parameters["gamma"]
        return restore(svm, {}, dual_coef_=coef, intercept_=intercepts, **public, **private)
