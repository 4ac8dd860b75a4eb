"""A workflow as a regressor or a classifier."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets

from salsify.core.arrays import Floats
from salsify.core.quiet import quietly
from salsify.formula.nodes import Name, names_in
from salsify.formula.scope import Formula
from salsify.interop.base import EstimatorError, Wrapper, add_column, inside_sklearn
from salsify.recipes.recipe import Recipe
from salsify.workflows.workflow import Workflow, WorkflowFit

WEIGHTS = ".sample_weight"


def _named_columns(flow: Workflow) -> tuple[list[str], list[str]]:
    """The columns of the outcome, and those of the predictors if the workflow gives them an order."""
    match flow.preprocessor:
        case Formula(sides) if sides.left is not None:
            return names_in(sides.left), []
        case Recipe(roles=roles):
            outcomes, predictors = ([n for n, own in roles.items() if role in own] for role in ("outcome", "predictor"))
            return outcomes, predictors
    return [each for each in getattr(flow.preprocessor, "outcomes", ()) if isinstance(each, str)], []


class WorkflowEstimator(Wrapper):
    """`fit_` is the fitted workflow, with all its own verbs."""

    holds = "workflow"

    def __init__(self, workflow: Workflow, **marks: Any) -> None:
        self.workflow = workflow
        self.set_marks(marks)

    def holding(self, fitted: WorkflowFit) -> Self:
        self.remember_columns(fitted.input_columns)
        self.fit_ = fitted
        return self

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """`y` becomes the workflow's outcome. It may be left out if `X` is a frame that has that column."""
        with inside_sklearn():
            flow: Workflow = self.settled()
            outcomes, predictors = _named_columns(flow)
            data = self.training_frame(X, predictors)
            if y is not None and len(outcomes) != 1:
                raise EstimatorError(
                    "The workflow does not name one column as its outcome, so `y` has no place.",
                    "Put the outcome's columns in X, and leave out y.",
                )
            if y is not None:
                add_column(data, outcomes[0], y, "y")
            elif not set(outcomes) <= set(data.columns):
                raise EstimatorError("The workflow requires y to be passed, but the target y is None.")
            if sample_weight is not None:
                if flow.case_weights is not None:
                    raise EstimatorError("The workflow has case weights of its own.", "Leave out sample_weight.")
                add_column(data, WEIGHTS, sample_weight, "sample_weight")
                flow = flow.add_case_weights(WEIGHTS)
            self.fit_ = self._fit(flow, data, None if y is None else data[outcomes[0]])
        return self

    def _fit(self, flow: Workflow, data: pd.DataFrame, y: "pd.Series[Any] | None") -> WorkflowFit:
        return flow.fit(data)

    def _predicted(self, x: Any, type: str) -> pd.DataFrame:
        data = self.new_frame(x)
        with inside_sklearn():
            predicted: pd.DataFrame = self.fit_.predict(data, type)
        if len(predicted) != len(data):
            raise EstimatorError(
                "The recipe drops new rows, and scikit-learn needs them all.", "Give that step skip=True."
            )
        return predicted


class WorkflowRegressor(RegressorMixin, WorkflowEstimator):  # type: ignore[misc]
    def _fit(self, flow: Workflow, data: pd.DataFrame, y: "pd.Series[Any] | None") -> WorkflowFit:
        fitted = flow.fit(data)
        _check_same_scale(fitted)
        return fitted

    def predict(self, X: Any) -> Floats:
        return np.array(self._predicted(X, "numeric")[".pred"], dtype=np.float64)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² of the predictions."""
        score = float(super().score(X, y, sample_weight))
        _check_same_scale(self.fit_)
        return score


def _check_same_scale(fitted: WorkflowFit) -> None:
    terms, steps = fitted.model.encoder.terms, () if fitted.recipe is None else fitted.recipe.steps
    if not isinstance(terms.variables[terms.outcome or 0], Name) or any(step.outcomes for step in steps):
        raise EstimatorError(
            "The workflow transforms its outcome, so scikit-learn would score predictions against y on another scale.",
            "Transform y beforehand, or wrap the estimator in TransformedTargetRegressor.",
        )


class WorkflowClassifier(ClassifierMixin, WorkflowEstimator):  # type: ignore[misc]
    """`classes_` are in scikit-learn's order, which need not be that of the outcome's levels."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.workflow.extract_spec_parsnip().model.name != "logistic_reg"
        return tags

    def holding(self, fitted: WorkflowFit) -> Self:
        self.classes_ = np.unique(np.array(fitted.abilities.outcome.levels))
        return super().holding(fitted)

    def _fit(self, flow: Workflow, data: pd.DataFrame, y: "pd.Series[Any] | None") -> WorkflowFit:
        if y is not None:
            with quietly():
                check_classification_targets(np.asarray(y.dropna()))
        fitted = flow.fit(data)
        levels = fitted.abilities.outcome.levels
        self.classes_ = np.unique(np.array(levels) if y is None else np.asarray(y.dropna()))
        if not set(levels) <= set(self.classes_.tolist()):
            raise EstimatorError(
                "The workflow recodes its outcome, so its classes are not y's.", "Recode y beforehand."
            )
        return fitted

    def _places(self) -> list[int]:
        """Each level's place among `classes_`."""
        return [self.classes_.tolist().index(level) for level in self.fit_.abilities.outcome.levels]

    def predict(self, X: Any) -> Any:
        codes = self._predicted(X, "class")[".pred_class"].cat.codes.to_numpy()
        classes = self.classes_[self._places()][codes]
        if (codes >= 0).all():
            return classes
        return np.where(codes < 0, np.nan, classes if classes.dtype.kind in "iuf" else classes.astype(object))

    def predict_proba(self, X: Any) -> Floats:
        """A class whose rows were all left out of the fit has a probability of zero."""
        by_level = self._predicted(X, "prob").to_numpy()
        probabilities = np.zeros((len(by_level), len(self.classes_)))
        probabilities[:, self._places()] = by_level
        return probabilities
