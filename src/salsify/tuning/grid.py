"""Resampling a workflow, tuning it over a grid, and finishing it."""

from collections.abc import Mapping
from typing import Any, Unpack

from salsify.core.arguments import refuse, verb
from salsify.data.frames import Frame
from salsify.hyperparameters.marks import check_no_marks
from salsify.hyperparameters.parameters import ParameterSet
from salsify.models.spec import ModelSpec
from salsify.recipes.recipe import Recipe
from salsify.resampling.splits import Resamples
from salsify.scoring.metric import Metric
from salsify.scoring.sets import MetricSet
from salsify.tuning.candidates import Grid, candidates_of, final_values
from salsify.tuning.results import TuneResults
from salsify.tuning.search import Control, Search
from salsify.workflows.workflow import Workflow


def _over_grid(search: Search, grid: Grid) -> TuneResults:
    candidates = candidates_of(grid, search.ranges, search.job.workflow, search.resamples)
    search.run(candidates)
    return search.finish(candidates)


@verb
def fit_resamples(
    workflow: Workflow, resamples: Resamples, metrics: MetricSet | Metric | None = None, **control: Unpack[Control]
) -> TuneResults:
    """Fit a workflow to each analysis set, preprocessing and all, and score it on the assessment set.

    Args:
        workflow: A workflow with nothing left to tune.
        resamples: From `vfold_cv` or its kin.
        metrics: A metric or a set. By default rmse and rsq, or roc_auc, accuracy and brier_class.
        control: `save_pred`, `extract`, `n_jobs`, `seed`, `verbose`, and `event_level` or `eval_time`.
    """
    search = Search.start("fit_resamples", workflow, resamples, metrics, None, control)
    check_no_marks(search.ranges, "The workflow")
    return _over_grid(search, 1)


@verb
def tune_grid(
    workflow: Workflow,
    resamples: Resamples,
    grid: Grid = 10,
    metrics: MetricSet | Metric | None = None,
    param_info: ParameterSet | None = None,
    **control: Unpack[Control],
) -> TuneResults:
    """Resample each candidate for the arguments marked with `tune()`. The rest is as in `fit_resamples`.

    Args:
        grid: A frame with a column for each parameter, or a number of candidates to spread over their ranges.
        param_info: Other ranges, from `extract_parameter_set_dials().update(...)`.
    """
    return _over_grid(Search.start("tune_grid", workflow, resamples, metrics, param_info, control), grid)


@verb
def finalize_workflow(x: Workflow, parameters: Frame | Mapping[str, Any]) -> Workflow:
    """Put values in place of `tune()`: a row such as `select_best` gives, or a dict by id."""
    if not isinstance(x, Workflow):
        raise refuse("x", x, "a workflow")
    return x.filled(final_values(parameters, x.extract_parameter_set_dials()))


@verb
def finalize_model(x: ModelSpec, parameters: Frame | Mapping[str, Any]) -> ModelSpec:
    """`finalize_workflow`, for a model alone."""
    if not isinstance(x, ModelSpec):
        raise refuse("x", x, "a model")
    return x.filled(final_values(parameters, x.extract_parameter_set_dials()))


@verb
def finalize_recipe(x: Recipe, parameters: Frame | Mapping[str, Any]) -> Recipe:
    """`finalize_workflow`, for a recipe alone."""
    if not isinstance(x, Recipe):
        raise refuse("x", x, "a recipe")
    return x.filled(final_values(parameters, x.extract_parameter_set_dials()))
