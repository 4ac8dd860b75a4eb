"""A workflow, before and after fitting."""

from typing import Self

import pandas as pd
from attrs import evolve, frozen

from salsify.core.arguments import refuse, verb
from salsify.core.errors import WorkflowError, warn
from salsify.core.frames import Frame, as_pandas
from salsify.core.printing import Printable, heading
from salsify.core.selectors import Selection
from salsify.formula.scope import Formula
from salsify.models.fitted import Fitted, ModelFit
from salsify.models.spec import ModelSpec
from salsify.models.training import Training
from salsify.workflows.variables import Variables, workflow_variables

Preprocessor = Formula | Variables


@frozen(repr=False)
class Workflow(Printable):
    """A preprocessor and a model that have not been fitted. `workflow()` makes one, and each verb returns a new one."""

    preprocessor: Preprocessor | None = None
    spec: ModelSpec | None = None
    case_weights: str | None = None

    @verb
    def add_model(self, spec: ModelSpec) -> Self:
        """Add the model."""
        if not isinstance(spec, ModelSpec):
            raise refuse("spec", spec, "a model that has not been fitted, such as linear_reg()")
        _check_free(self.spec, "model", "model")
        return evolve(self, spec=spec)

    @verb
    def update_model(self, spec: ModelSpec) -> Self:
        """Replace the model."""
        return evolve(self, spec=None).add_model(spec)

    @verb
    def remove_model(self) -> Self:
        """Take out the model."""
        _check_present(self.spec is not None, "model")
        return evolve(self, spec=None)

    @verb
    def add_formula(self, formula: str) -> Self:
        """Add an R formula. Any variables of yours that it names keep the values that they have now."""
        return self._with(Formula.read(formula).with_callers())

    @verb
    def update_formula(self, formula: str) -> Self:
        """Replace the formula."""
        return self._without(Formula).add_formula(formula)

    @verb
    def remove_formula(self) -> Self:
        """Take out the formula."""
        _check_present(isinstance(self.preprocessor, Formula), "formula")
        return self._without(Formula)

    @verb
    def add_variables(self, outcomes: Selection, predictors: Selection) -> Self:
        """Choose the outcome and the predictors by name or by selector, and use them as they are."""
        return self._with(workflow_variables(outcomes, predictors))

    @verb
    def update_variables(self, outcomes: Selection, predictors: Selection) -> Self:
        """Replace the variables."""
        return self._without(Variables).add_variables(outcomes, predictors)

    @verb
    def remove_variables(self) -> Self:
        """Take out the variables."""
        _check_present(isinstance(self.preprocessor, Variables), "variables")
        return self._without(Variables)

    @verb
    def add_case_weights(self, col: str) -> Self:
        """Name the column of case weights. It is never chosen as a predictor by `.` or a selector."""
        if not isinstance(col, str):
            raise refuse("col", col, "a column's name")
        _check_free(self.case_weights, "column of case weights", "case_weights")
        return evolve(self, case_weights=col)

    @verb
    def update_case_weights(self, col: str) -> Self:
        """Replace the column of case weights."""
        return evolve(self, case_weights=None).add_case_weights(col)

    @verb
    def remove_case_weights(self) -> Self:
        """Stop using case weights."""
        _check_present(self.case_weights is not None, "case weights")
        return evolve(self, case_weights=None)

    def _with(self, preprocessor: Preprocessor) -> Self:
        kind = type(self.preprocessor).__name__.lower()
        _check_free(self.preprocessor, f"preprocessor, its {kind}", kind)
        return evolve(self, preprocessor=preprocessor)

    def _without(self, kind: type) -> Self:
        return evolve(self, preprocessor=None) if isinstance(self.preprocessor, kind) else self

    @verb
    def extract_spec_parsnip(self) -> ModelSpec:
        """The model's specification."""
        if self.spec is None:
            raise WorkflowError("The workflow has no model.", "Add one with add_model().")
        return self.spec

    @verb
    def fit(self, data: Frame) -> "WorkflowFit":
        """Fit the preprocessor and then the model."""
        spec = self.extract_spec_parsnip()
        return WorkflowFit(self, spec.train(self._training(as_pandas(data))))

    def _training(self, data: pd.DataFrame) -> Training:
        if self.preprocessor is None:
            raise WorkflowError("The workflow has no preprocessor.", "Add one with add_formula() or add_variables().")
        if isinstance(self.preprocessor, Formula):
            return Training.of_formula(self.preprocessor, data, self.case_weights)
        return Training.of_columns(data, *self.preprocessor.choose(data, self.case_weights), self.case_weights)

    def describe(self, title: str, model: object) -> str:
        kind = type(self.preprocessor).__name__ if self.preprocessor else None
        name = f"{self.spec.model.name}()" if self.spec else None
        parts = {"Preprocessor": self.preprocessor, "Case Weights": self.case_weights, "Model": model}
        sections = [f"{heading(part)}\n{value}" for part, value in parts.items() if value is not None]
        return "\n\n".join([f"{heading(title, '═')}\nPreprocessor: {kind}\nModel: {name}", *sections])

    def __str__(self) -> str:
        return self.describe("Workflow", self.spec)


@frozen(eq=False, repr=False)
class WorkflowFit(Fitted):
    """A fitted workflow. It has the verbs of a fitted model, and applies the preprocessor to new data."""

    workflow: Workflow
    model: ModelFit

    def extract_fit_parsnip(self) -> ModelFit:
        return self.model

    def __str__(self) -> str:
        return self.workflow.describe("Workflow [trained]", self.model)


def _check_free(part: object, words: str, verb_ending: str) -> None:
    if part is not None:
        raise WorkflowError(
            f"The workflow already has a {words}.", f"Use update_{verb_ending}() or remove_{verb_ending}()."
        )


def _check_present(present: bool, words: str) -> None:
    if not present:
        warn(f"The workflow has no {words} to remove.")


@verb
def workflow(preprocessor: str | Variables | None = None, spec: ModelSpec | None = None) -> Workflow:
    """Bundle a preprocessor and a model, so that they are fitted and applied together.

    Args:
        preprocessor: An R formula, or `workflow_variables(...)`.
        spec: A model, such as `logistic_reg()`.
    """
    if not isinstance(preprocessor, str | Variables | None):
        raise refuse("preprocessor", preprocessor, "a formula or workflow_variables()", "The model comes second.")
    flow = Workflow().add_formula(preprocessor) if isinstance(preprocessor, str) else Workflow(preprocessor)
    return flow if spec is None else flow.add_model(spec)
