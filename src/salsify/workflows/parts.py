"""What a workflow is made of, and the verbs that add, replace and remove each part."""

from abc import ABC
from collections.abc import Mapping
from typing import Any, Self

from attrs import evolve, frozen

from salsify.adjustments.tailor import Tailor, TailorFit
from salsify.core.arguments import refuse, verb
from salsify.core.errors import WorkflowError, warn
from salsify.core.printing import Printable, heading
from salsify.data.selectors import Selection
from salsify.formula.scope import Formula
from salsify.hyperparameters.marks import Mark
from salsify.hyperparameters.tunable import Tunable
from salsify.models.spec import ModelSpec
from salsify.recipes.prepared import PreparedRecipe
from salsify.recipes.recipe import Recipe
from salsify.workflows.variables import Variables, workflow_variables

Preprocessor = Formula | Variables | Recipe


@frozen(repr=False)
class WorkflowParts(Printable, Tunable, ABC):
    """Each part is None until it is added."""

    preprocessor: Preprocessor | None = None
    spec: ModelSpec | None = None
    case_weights: str | None = None
    model_formula: Formula | None = None
    tailor: Tailor | None = None

    @verb
    def add_model(self, spec: ModelSpec, formula: str | None = None) -> Self:
        """Add the model. `formula` is the model's own, on the columns that a recipe or the variables give."""
        if not isinstance(spec, ModelSpec):
            raise refuse("spec", spec, "a model that has not been fitted, such as linear_reg()")
        _check_free(self.spec, "model", "model")
        return evolve(self, spec=spec, model_formula=None if formula is None else Formula.read(formula).with_callers())

    @verb
    def update_model(self, spec: ModelSpec, formula: str | None = None) -> Self:
        """Replace the model, and its formula."""
        return evolve(self, spec=None).add_model(spec, formula)

    @verb
    def remove_model(self) -> Self:
        """Take out the model."""
        _check_present(self.spec is not None, "model")
        return evolve(self, spec=None, model_formula=None)

    @verb
    def add_recipe(self, recipe: Recipe) -> Self:
        """Add a recipe. It is trained on the rows that the workflow is fitted to."""
        if isinstance(recipe, PreparedRecipe):
            raise WorkflowError(
                "The recipe is already trained, so what it learnt would leak into every fit.",
                "Give the workflow the recipe as it was before prep().",
            )
        if not isinstance(recipe, Recipe):
            raise refuse("recipe", recipe, "a recipe()")
        return self._with(recipe)

    @verb
    def update_recipe(self, recipe: Recipe) -> Self:
        """Replace the recipe."""
        return self._without(Recipe).add_recipe(recipe)

    @verb
    def remove_recipe(self) -> Self:
        """Take out the recipe."""
        _check_present(isinstance(self.preprocessor, Recipe), "recipe")
        return self._without(Recipe)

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

    @verb
    def add_tailor(self, tailor: Tailor) -> Self:
        """Add adjustments to the model's predictions. They are fitted, tuned and saved with it."""
        if not isinstance(tailor, Tailor):
            raise refuse("tailor", tailor, "a tailor() that has not been fitted")
        _check_free(self.tailor, "tailor", "tailor")
        return evolve(self, tailor=tailor)

    @verb
    def update_tailor(self, tailor: Tailor) -> Self:
        """Replace the tailor."""
        return evolve(self, tailor=None).add_tailor(tailor)

    @verb
    def remove_tailor(self) -> Self:
        """Take out the tailor."""
        _check_present(self.tailor is not None, "tailor")
        return evolve(self, tailor=None)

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
    def extract_preprocessor(self) -> str | Variables | Recipe:
        """The formula, the variables or the recipe."""
        if self.preprocessor is None:
            raise WorkflowError("The workflow has no preprocessor.", "Add one with add_formula() or add_recipe().")
        return str(self.preprocessor) if isinstance(self.preprocessor, Formula) else self.preprocessor

    @verb
    def extract_postprocessor(self) -> Tailor:
        """The tailor."""
        if self.tailor is None:
            raise WorkflowError("The workflow has no tailor.", "Add one with add_tailor().")
        return self.tailor

    @property
    def calibrates(self) -> bool:
        """Whether fitting it needs rows that the model does not see."""
        return self.tailor is not None and self.tailor.calibrates

    def settled_mode(self) -> str:
        """The model's mode, which the tailor must suit."""
        mode = self.extract_spec_parsnip().settled_mode()
        if self.tailor is not None:
            self.tailor.check_mode(mode)
        return mode

    def marks(self) -> list[Mark]:
        parts = [part for part in (self.spec, self.preprocessor, self.tailor) if isinstance(part, Tunable)]
        return [mark for part in parts for mark in part.marks()]

    def filled(self, values: Mapping[str, Any]) -> Self:
        recipe = self.preprocessor.filled(values) if isinstance(self.preprocessor, Recipe) else self.preprocessor
        spec, tailor = self.spec and self.spec.filled(values), self.tailor and self.tailor.filled(values)
        return evolve(self, preprocessor=recipe, spec=spec, tailor=tailor)

    def describe(self, title: str, preprocessor: object, model: object, tailor: Tailor | TailorFit | None) -> str:
        kind = type(self.preprocessor).__name__ if self.preprocessor else None
        name = f"{self.spec.model.name}()" if self.spec else None
        parts = {
            "Preprocessor": preprocessor,
            "Case Weights": self.case_weights,
            "Model Formula": self.model_formula,
            "Model": model,
            "Tailor": tailor,
        }
        sections = [
            str(value)
            if isinstance(value, Recipe | PreparedRecipe | Tailor | TailorFit)
            else f"{heading(part)}\n{value}"
            for part, value in parts.items()
            if value is not None
        ]
        return "\n\n".join([f"{heading(title, '═')}\nPreprocessor: {kind}\nModel: {name}", *sections])

    def __str__(self) -> str:
        return self.describe("Workflow", self.preprocessor, self.spec, self.tailor)


def _check_free(part: object, words: str, verb_ending: str) -> None:
    if part is not None:
        raise WorkflowError(
            f"The workflow already has a {words}.", f"Use update_{verb_ending}() or remove_{verb_ending}()."
        )


def _check_present(present: bool, words: str) -> None:
    if not present:
        warn(f"The workflow has no {words} to remove.")
