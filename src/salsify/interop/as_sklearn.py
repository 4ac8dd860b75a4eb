"""`as_sklearn`. It loads scikit-learn only when it is called."""

from typing import Any

from salsify.core.arguments import refuse, verb
from salsify.core.errors import ArgumentError
from salsify.formula.parser import parse_formula
from salsify.formula.scope import Formula
from salsify.models.inputs.training import TrainingData
from salsify.models.spec import ModelFit, ModelSpec
from salsify.recipes.prepared import PreparedRecipe
from salsify.recipes.recipe import Recipe
from salsify.workflows.workflow import Workflow, WorkflowFit


@verb
def as_sklearn(x: Workflow | WorkflowFit | ModelFit | Recipe | PreparedRecipe) -> Any:
    """A workflow as a scikit-learn regressor or classifier, or a recipe as a transformer.

    The estimator of a fitted one is fitted already. Each `tune()` mark is a parameter, for `set_params` and
    `GridSearchCV`. The formula's variables are those where it was written.
    """
    from salsify.interop.estimators import WorkflowClassifier, WorkflowRegressor
    from salsify.interop.transformer import RecipeTransformer

    if isinstance(x, Recipe):
        return RecipeTransformer(x)
    if isinstance(x, PreparedRecipe):
        return RecipeTransformer.of_prepared(x)
    if isinstance(x, ModelFit):
        x = WorkflowFit(Workflow(_formula_of(x.training), x.spec, x.training.case_weights), x)
    if not isinstance(x, Workflow | WorkflowFit):
        fix = 'Give it a formula, as in workflow("y ~ .", model).' if isinstance(x, ModelSpec) else ""
        raise refuse("x", x, "a workflow or a recipe", fix)
    flow = x.workflow if isinstance(x, WorkflowFit) else x
    kinds = {"regression": WorkflowRegressor, "classification": WorkflowClassifier}
    if (mode := flow.extract_spec_parsnip().settled_mode()) not in kinds:
        raise ArgumentError(f"scikit-learn has no kind of estimator for {mode}.", "Use salsify's own tuners.")
    estimator = kinds[mode](flow)
    return estimator.holding(x) if isinstance(x, WorkflowFit) else estimator


def _formula_of(training: TrainingData) -> Formula:
    """The formula of a bare fit, for a clone to fit again. A long `fit_xy` has only a shortened label."""
    left, _, right = training.label.partition(" ~ ")
    return Formula(parse_formula(f"{left} ~ ." if right.endswith("...") else training.label), training.scope)
