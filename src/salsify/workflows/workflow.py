"""A workflow, before and after fitting."""

from collections.abc import Mapping
from functools import partial

import pandas as pd
from attrs import evolve, field, frozen

from salsify.adjustments.tailor import Tailor, TailorFit
from salsify.core.arguments import refuse, verb
from salsify.core.errors import WorkflowError, listing, warn
from salsify.data.frames import Frame, as_pandas, kind_of_frame
from salsify.data.row_use import RowUse
from salsify.data.table import Data, Table
from salsify.effects.columns import ColumnSummary
from salsify.effects.view import Inputs
from salsify.formula.nodes import Name, Node, names_in
from salsify.formula.parser import Sides
from salsify.formula.scope import Formula
from salsify.hyperparameters.marks import check_no_marks
from salsify.models.fits.fitted import Fitted
from salsify.models.fits.predictor import Abilities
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
from salsify.workflows.tailoring import (
    ModelPredictions,
    fit_tailor,
    predictors_of,
    require_outcome,
    warn_of_shared_rows,
)
from salsify.workflows.variables import Variables


@frozen(repr=False)
class Workflow(WorkflowParts):
    """A preprocessor and a model that have not been fitted. `workflow()` makes one, and each verb returns a new one."""

    def _advice(self, verb: str) -> str | None:
        return "Call fit() first, as in .fit(data)." if hasattr(WorkflowFit, verb) else None

    @verb
    def fit(self, data: Frame, data_calibration: Frame = None) -> "WorkflowFit":
        """Fit the preprocessor, the model and then the tailor.

        Args:
            data: The training rows.
            data_calibration: Other rows, for a tailor that calibrates.
        """
        if self.tailor is not None:
            self.settled_mode()
            check_no_marks([mark.id for mark in self.tailor.marks()], "The tailor")
        if self.calibrates and data_calibration is None:
            raise WorkflowError(
                "The tailor calibrates, which needs rows that the model is not fitted to.",
                "Give them as data_calibration=, such as the validation() rows of initial_validation_split().",
            )
        if self.calibrates:
            calibration = as_pandas(data_calibration, argument="data_calibration")
            warn_of_shared_rows(columns_of(data), calibration, "data_calibration")
            return self._fit_model(data).tailored(calibration)
        if data_calibration is not None:
            warn("The workflow has no tailor that calibrates, so `data_calibration` is not used.")
        return self._fit_model(data).tailored(data)

    def _fit_model(self, data: Frame) -> "WorkflowFit":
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
    postprocessor: TailorFit | None = None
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

    @verb
    def extract_postprocessor(self) -> TailorFit:
        """The fitted tailor."""
        if self.postprocessor is None:
            raise WorkflowError("The workflow has no tailor.", "Add one with add_tailor() before fitting.")
        return self.postprocessor

    def rows_for_tailor(self, data: Frame) -> NewRows | None:
        """The rows that its tailor learns from, or None if that has nothing to learn."""
        if self.workflow.tailor is None or not self.workflow.tailor.learns:
            return None
        return require_outcome(self.read_rows(data, with_outcome=True), "data_calibration")

    def tailored(self, data: Frame) -> "WorkflowFit":
        """With its tailor fitted to these rows."""
        rows = self.rows_for_tailor(data)
        learn_from = None if rows is None else ModelPredictions(self.model, rows)
        return evolve(self, postprocessor=fit_tailor(self.workflow.tailor, self.model, learn_from))

    @property
    def abilities(self) -> Abilities:
        """The model's intervals and draws are not those of adjusted predictions."""
        can = self.model.abilities
        if not self.adjusts_predictions:
            return can
        return can._replace(name=f"With this tailor, {can.name}", types=can.outcome.prediction_types, is_random=False)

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
        return self.postprocessor is not None and self.postprocessor.changes_values

    def without_rows(self) -> "WorkflowFit":
        """As it is saved or sent to a worker, with the means and levels of the columns that go into its recipe."""
        return self if self.recipe is None else evolve(self, summaries=self.inputs().summaries())

    def row_use(self) -> RowUse:
        use = self.model.row_use() if self.recipe is None else self.recipe.row_use().then(self.model.row_use())
        return use if self.postprocessor is None else use.then(self.postprocessor.row_use())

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
        if self.postprocessor is None or request.type not in ("numeric", "prob"):
            return prediction
        return self.postprocessor.adjust(prediction, partial(predictors_of, rows))

    def extract_fit_parsnip(self) -> ModelFit:
        return self.model

    def __str__(self) -> str:
        preprocessor = self.recipe or self.workflow.preprocessor
        return self.workflow.describe("Workflow [trained]", preprocessor, self.model, self.postprocessor)


@verb
def workflow(
    preprocessor: str | Recipe | Variables | None = None,
    spec: ModelSpec | None = None,
    postprocessor: Tailor | None = None,
) -> Workflow:
    """Bundle a preprocessor and a model, so that they are fitted and applied together.

    Args:
        preprocessor: An R formula, a recipe, or `workflow_variables(...)`.
        spec: A model, such as `logistic_reg()`.
        postprocessor: A `tailor()`, as in `add_tailor`.
    """
    if isinstance(preprocessor, Recipe | PreparedRecipe):
        flow = Workflow().add_recipe(preprocessor)
    elif isinstance(preprocessor, str | Variables | None):
        flow = Workflow().add_formula(preprocessor) if isinstance(preprocessor, str) else Workflow(preprocessor)
    else:
        raise refuse(
            "preprocessor", preprocessor, "a formula, a recipe or workflow_variables()", "The model comes second."
        )
    flow = flow if spec is None else flow.add_model(spec)
    return flow if postprocessor is None else flow.add_tailor(postprocessor)
