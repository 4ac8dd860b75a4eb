"""A workflow, before and after fitting."""

from collections.abc import Mapping
from typing import Protocol

import pandas as pd
from attrs import evolve, field, frozen

from salsify.core.arguments import refuse, verb
from salsify.core.errors import WorkflowError, listing
from salsify.data.frames import Frame, as_pandas, kind_of_frame
from salsify.data.row_use import RowUse
from salsify.data.table import Data, Table
from salsify.effects.columns import ColumnSummary
from salsify.effects.view import Inputs
from salsify.formula.nodes import Name, Node, names_in
from salsify.formula.parser import Sides
from salsify.formula.scope import Formula
from salsify.models.fits.fitted import Fitted
from salsify.models.inputs.new_rows import NewRows
from salsify.models.inputs.partitioned import columns_of, refuse_partitions, with_partitions
from salsify.models.inputs.source import SourcedTable
from salsify.models.inputs.training import TrainingData
from salsify.models.prediction import Prediction, Request
from salsify.models.spec import ModelFit, ModelSpec
from salsify.recipes.prepared import PreparedRecipe, prepare
from salsify.recipes.recipe import Recipe
from salsify.workflows.inputs import recipe_inputs
from salsify.workflows.parts import WorkflowParts
from salsify.workflows.variables import Variables


class Postprocessor(Protocol):
    """What changes a model's prediction before it is shown or scored, such as a calibration or a threshold."""

    def adjust(self, prediction: Prediction, request: Request) -> Prediction: ...


@frozen(repr=False)
class Workflow(WorkflowParts):
    """A preprocessor and a model that have not been fitted. `workflow()` makes one, and each verb returns a new one."""

    def _advice(self, verb: str) -> str | None:
        return "Call fit() first, as in .fit(data)." if hasattr(WorkflowFit, verb) else None

    @verb
    def fit(self, data: Frame) -> "WorkflowFit":
        """Fit the preprocessor and then the model."""
        spec = self.extract_spec_parsnip()
        if isinstance(self.preprocessor, Recipe):
            refuse_partitions(data)
        training, prepared = self.preprocess(columns_of(data), kind_of_frame(data))
        return WorkflowFit(self, spec.train(with_partitions(training, data, spec.for_terms(training.terms))), prepared)

    def preprocess(self, data: pd.DataFrame, kind: Frame = None) -> tuple[TrainingData, PreparedRecipe | None]:
        """What the model is fitted to, and the trained recipe if there is one."""
        preprocessor, weights = self.preprocessor, self.case_weights
        if preprocessor is None:
            raise WorkflowError(
                "The workflow has no preprocessor.", "Use add_formula(), add_recipe() or add_variables()."
            )
        if isinstance(preprocessor, Formula):
            if self.model_formula is not None:
                raise WorkflowError("The workflow has two formulas.", "Keep either add_formula() or the model's own.")
            return TrainingData.of_formula(preprocessor, data, weights), None
        if isinstance(preprocessor, Variables):
            return self._training_on(data, data, *preprocessor.choose(data, weights)), None
        prepared = prepare(preprocessor.roles, preprocessor.steps, data, kind, weights, preprocessor.outcome)
        roles = prepared.with_role("outcome"), prepared.with_role("predictor")
        return self._training_on(
            SourcedTable.joining(prepared.training, data), data, *roles, prepared.outcome
        ), prepared

    def _training_on(
        self, columns: Data, source: pd.DataFrame, outcomes: list[str], predictors: list[str], left: Node | None = None
    ) -> TrainingData:
        """`left` is a recipe's expression that makes one outcome of several columns."""
        formula = self.model_formula
        if formula is None:
            if len(outcomes) != (1 if left is None else len(names_in(left))) or not predictors:
                raise WorkflowError(
                    f"The model needs one outcome and some predictors. The outcomes are {listing(outcomes) or 'none'}, "
                    f"and the predictors {listing(predictors) or 'none'}.",
                    "Check the selection, or the recipe's roles and steps.",
                )
            if left is None:
                return TrainingData.of_columns(columns, outcomes[0], predictors, self.case_weights)
            formula = Formula(Sides(left, Name(".")))
        table = columns if isinstance(columns, Table) else Table.of(columns)
        table = table.without(table.stored.keys() - {*outcomes, *predictors, self.case_weights})
        return TrainingData.of_formula(formula, SourcedTable.joining(table, source), self.case_weights)


@frozen(eq=False, repr=False)
class WorkflowFit(Fitted):
    """A fitted workflow. It has the verbs of a fitted model, and applies the preprocessor to new data."""

    workflow: Workflow
    model: ModelFit
    recipe: PreparedRecipe | None = None
    postprocessor: Postprocessor | None = None
    summaries: Mapping[str, ColumnSummary] | None = field(default=None, kw_only=True)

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

    def inputs(self) -> Inputs:
        if self.recipe is None:
            return self.model.inputs()
        return recipe_inputs(self.input_columns, self.recipe, self.model, self.summaries)

    @property
    def adjusts_predictions(self) -> bool:
        return self.postprocessor is not None

    def without_rows(self) -> "WorkflowFit":
        """As it is saved or sent to a worker, with the means and levels of the columns that go into its recipe."""
        return self if self.recipe is None else evolve(self, summaries=self.inputs().summaries())

    def row_use(self) -> RowUse:
        return self.model.row_use() if self.recipe is None else self.recipe.row_use().then(self.model.row_use())

    def polynomial_factors(self) -> list[str]:
        made = [] if self.recipe is None else self.recipe.polynomial_factors(set(self.model.input_columns))
        return list(dict.fromkeys([*made, *self.model.polynomial_factors()]))

    def read_rows(self, new_data: Frame, *, with_outcome: bool) -> NewRows:
        if self.recipe is None:
            return self.model.read_rows(new_data, with_outcome=with_outcome)
        data = as_pandas(new_data, argument="new_data")
        table = self.recipe.apply(data, scoring=True) if with_outcome else self.recipe.apply_to_predict(data)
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
