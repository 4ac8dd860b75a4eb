"""A workflow, before and after fitting."""

from collections.abc import Mapping
from typing import Any, Protocol, Self

import pandas as pd
from attrs import evolve, frozen

from salsify.core.arguments import refuse, verb
from salsify.core.errors import WorkflowError, listing, warn
from salsify.core.printing import heading
from salsify.core.stages import Staged
from salsify.data.frames import Frame, as_pandas, kind_of_frame
from salsify.data.selectors import Selection
from salsify.data.table import Table
from salsify.formula.scope import Formula
from salsify.hyperparameters.marks import Mark
from salsify.hyperparameters.tunable import Tunable
from salsify.models.fits.fitted import Fitted
from salsify.models.inputs.new_rows import NewRows
from salsify.models.inputs.partitioned import columns_of, with_partitions
from salsify.models.inputs.source import SourcedTable
from salsify.models.inputs.training import TrainingData
from salsify.models.prediction import Prediction, Request
from salsify.models.spec import ModelFit, ModelSpec
from salsify.partitions.passes import is_dask
from salsify.recipes.prepared import PreparedRecipe, prepare
from salsify.recipes.recipe import Recipe
from salsify.workflows.variables import Variables, workflow_variables

Preprocessor = Formula | Variables | Recipe


class Postprocessor(Protocol):
    """What changes a model's prediction before it is shown or scored, such as a calibration or a threshold."""

    def adjust(self, prediction: Prediction, request: Request) -> Prediction: ...


@frozen(repr=False)
class Workflow(Staged, Tunable):
    """A preprocessor and a model that have not been fitted. `workflow()` makes one, and each verb returns a new one."""

    preprocessor: Preprocessor | None = None
    spec: ModelSpec | None = None
    case_weights: str | None = None
    model_formula: Formula | None = None

    def _advice(self, verb: str) -> str | None:
        return "Call fit() first, as in .fit(data)." if hasattr(WorkflowFit, verb) else None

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

    def marks(self) -> list[Mark]:
        parts = [part for part in (self.spec, self.preprocessor) if isinstance(part, ModelSpec | Recipe)]
        return [mark for part in parts for mark in part.marks()]

    def filled(self, values: Mapping[str, Any]) -> Self:
        recipe = self.preprocessor.filled(values) if isinstance(self.preprocessor, Recipe) else self.preprocessor
        return evolve(self, preprocessor=recipe, spec=self.spec and self.spec.filled(values))

    @verb
    def fit(self, data: Frame) -> "WorkflowFit":
        """Fit the preprocessor and then the model."""
        spec = self.extract_spec_parsnip()
        if is_dask(data) and not isinstance(self.preprocessor, Recipe):
            training = self.preprocess(columns_of(data))[0]
            return WorkflowFit(self, spec.train(with_partitions(training, data, spec.for_terms(training.terms))))
        if is_dask(data):
            raise WorkflowError(
                "A recipe needs all its training rows in memory, and the data is a Dask DataFrame.",
                "prep() it on a sample, such as data.sample(frac=0.01).compute(), then bake() the Dask DataFrame and "
                "fit the model to that. Or use a formula, or call .compute() if the rows fit.",
            )
        training, prepared = self.preprocess(as_pandas(data), kind_of_frame(data))
        return WorkflowFit(self, spec.train(training), prepared)

    def preprocess(self, data: pd.DataFrame, kind: Frame = None) -> tuple[TrainingData, PreparedRecipe | None]:
        """What the model is fitted to, and the trained recipe if there is one."""
        preprocessor, weights, prepared = self.preprocessor, self.case_weights, None
        if preprocessor is None:
            raise WorkflowError(
                "The workflow has no preprocessor.", "Use add_formula(), add_recipe() or add_variables()."
            )
        if isinstance(preprocessor, Formula):
            if self.model_formula is not None:
                raise WorkflowError("The workflow has two formulas.", "Keep either add_formula() or the model's own.")
            return TrainingData.of_formula(preprocessor, data, weights), None
        if isinstance(preprocessor, Recipe):
            prepared = prepare(preprocessor.roles, preprocessor.steps, data, kind, weights)
            table, outcomes, predictors = (
                prepared.training,
                prepared.with_role("outcome"),
                prepared.with_role("predictor"),
            )
        else:
            table, (outcomes, predictors) = Table.of(data), preprocessor.choose(data, weights)
        if self.model_formula is not None:
            unused = table.stored.keys() - {*outcomes, *predictors, weights}
            table = SourcedTable.joining(table.without(unused), data)
            return TrainingData.of_formula(self.model_formula, table, weights), prepared
        if len(outcomes) != 1 or not predictors:
            raise WorkflowError(
                f"The model needs one outcome and some predictors. The outcomes are {listing(outcomes) or 'none'}, "
                f"and the predictors {listing(predictors) or 'none'}.",
                "Check the selection, or the recipe's roles and steps.",
            )
        columns = SourcedTable.joining(table, data) if prepared else data
        return TrainingData.of_columns(columns, outcomes[0], predictors, weights), prepared

    def describe(self, title: str, preprocessor: object, model: object) -> str:
        kind = type(self.preprocessor).__name__ if self.preprocessor else None
        name = f"{self.spec.model.name}()" if self.spec else None
        parts = {
            "Preprocessor": preprocessor,
            "Case Weights": self.case_weights,
            "Model Formula": self.model_formula,
            "Model": model,
        }
        sections = [
            str(value) if isinstance(value, Recipe | PreparedRecipe) else f"{heading(part)}\n{value}"
            for part, value in parts.items()
            if value is not None
        ]
        return "\n\n".join([f"{heading(title, '═')}\nPreprocessor: {kind}\nModel: {name}", *sections])

    def __str__(self) -> str:
        return self.describe("Workflow", self.preprocessor, self.spec)


@frozen(eq=False, repr=False)
class WorkflowFit(Fitted):
    """A fitted workflow. It has the verbs of a fitted model, and applies the preprocessor to new data."""

    workflow: Workflow
    model: ModelFit
    recipe: PreparedRecipe | None = None
    postprocessor: Postprocessor | None = None

    @verb
    def extract_recipe(self) -> PreparedRecipe:
        """The trained recipe."""
        if self.recipe is None:
            raise WorkflowError("The workflow has no recipe.", "Its preprocessor is a formula or variables.")
        return self.recipe

    @verb
    def extract_preprocessor(self) -> str | Variables | Recipe:
        """The formula, the variables or the recipe, as it was before fitting."""
        return self.workflow.extract_preprocessor()

    @verb
    def extract_spec_parsnip(self) -> ModelSpec:
        """The specification that was fitted."""
        return self.model.spec

    @property
    def input_columns(self) -> tuple[str, ...]:
        if self.recipe is None:
            return self.model.input_columns
        return tuple(name for name, roles in self.recipe.input_roles.items() if "predictor" in roles)

    def read_rows(self, new_data: Frame, *, with_outcome: bool) -> NewRows:
        if self.recipe is None:
            return self.model.read_rows(new_data, with_outcome=with_outcome)
        data = as_pandas(new_data, argument="new_data")
        table = self.recipe.apply(data, scoring=with_outcome)
        rows = NewRows(table, data.index, self.model.encoder, self.model.training.case_weights)
        if table.positions.equals(pd.RangeIndex(len(data))):
            return rows
        return evolve(rows, labels=table.labels(data.index), places=table.positions.to_numpy())

    def predict_rows(self, rows: NewRows, request: Request) -> Prediction:
        prediction = self.model.predict_rows(rows, request)
        return prediction if self.postprocessor is None else self.postprocessor.adjust(prediction, request)

    def extract_fit_parsnip(self) -> ModelFit:
        return self.model

    def __str__(self) -> str:
        return self.workflow.describe("Workflow [trained]", self.recipe or self.workflow.preprocessor, self.model)


def _check_free(part: object, words: str, verb_ending: str) -> None:
    if part is not None:
        raise WorkflowError(
            f"The workflow already has a {words}.", f"Use update_{verb_ending}() or remove_{verb_ending}()."
        )


def _check_present(present: bool, words: str) -> None:
    if not present:
        warn(f"The workflow has no {words} to remove.")


@verb
def workflow(preprocessor: str | Recipe | Variables | None = None, spec: ModelSpec | None = None) -> Workflow:
    """Bundle a preprocessor and a model, so that they are fitted and applied together.

    Args:
        preprocessor: An R formula, a recipe, or `workflow_variables(...)`.
        spec: A model, such as `logistic_reg()`.
    """
    if isinstance(preprocessor, Recipe | PreparedRecipe):
        flow = Workflow().add_recipe(preprocessor)
    elif isinstance(preprocessor, str | Variables | None):
        flow = Workflow().add_formula(preprocessor) if isinstance(preprocessor, str) else Workflow(preprocessor)
    else:
        raise refuse(
            "preprocessor", preprocessor, "a formula, a recipe or workflow_variables()", "The model comes second."
        )
    return flow if spec is None else flow.add_model(spec)
