"""Resampling a workflow, tuning it over a grid, and finishing it."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
import pandas as pd
from attrs import asdict

from salsify.core.arguments import check_flag, refuse, verb
from salsify.core.errors import ArgumentError, did_you_mean, listing
from salsify.core.random import Seed
from salsify.data.frames import Frame, as_pandas
from salsify.hyperparameters.marks import check_no_marks
from salsify.hyperparameters.parameters import ParameterSet
from salsify.models.fits.predictor import given_options
from salsify.models.outcomes.base import MODES
from salsify.models.spec import ModelSpec
from salsify.recipes.recipe import Recipe
from salsify.resampling.splits import Resamples, Split, ValidationSplit
from salsify.scoring.metric import Metric
from salsify.scoring.sets import MetricSet
from salsify.tuning.candidates import Grid, candidates_of, values_of
from salsify.tuning.results import LastFit, TuneResults
from salsify.tuning.search import Control, Search, check_workflow
from salsify.workflows.workflow import Workflow, WorkflowFit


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


def _itself(fitted: WorkflowFit) -> WorkflowFit:
    return fitted


@verb
def last_fit(
    workflow: Workflow,
    split: Split | ValidationSplit,
    metrics: MetricSet | Metric | None = None,
    add_validation_set: bool = False,
    seed: Seed = None,
    **options: Any,
) -> LastFit:
    """Fit a finished workflow to the training rows, and assess it once on the testing rows.

    Args:
        workflow: A workflow with nothing left to tune.
        split: From `initial_split` or its kin.
        metrics: As in `fit_resamples`.
        add_validation_set: Whether the validation rows of a three-way split join the training rows.
        seed: Decides every model and step that has no seed of its own.
        options: `event_level` or `eval_time`, as in `fit_resamples`.
    """
    check_flag("add_validation_set", add_validation_set)
    if isinstance(split, ValidationSplit):
        rows = np.append(split.training_rows, split.validation_rows) if add_validation_set else split.training_rows
        split = Split(split.data, rows, split.testing_rows)
    elif not isinstance(split, Split) or add_validation_set:
        raise refuse("split", split, "an initial_validation_split()" if add_validation_set else "an initial_split()")
    once = Resamples("The testing rows", (Split(split.data, split.fitted_to, split.held_out),))
    known = MODES[check_workflow(workflow).extract_spec_parsnip().settled_mode()].options
    options = given_options(options, known, "last_fit", ("metrics", "add_validation_set", "seed"))
    results = fit_resamples(workflow, once, metrics, save_pred=True, extract=_itself, seed=seed, **options)
    return LastFit(**asdict(results, recurse=False))


def _values(parameters: Frame | Mapping[str, Any], ids: ParameterSet) -> dict[str, Any]:
    if not isinstance(parameters, Mapping | pd.Series):
        table = as_pandas(parameters, argument="parameters")
        if len(table) != 1:
            raise ArgumentError(f"`parameters` must have one row, and has {len(table)}.", "Use select_best().")
        parameters = table.to_dict("records")[0]
    values = values_of(dict(parameters))
    if ids and values.keys().isdisjoint(ids):
        fix = did_you_mean(next(iter(values), ""), ids)
        raise ArgumentError(f"`parameters` has no value for {listing(ids, last='or')}, which is what is marked.", fix)
    return values


@verb
def finalize_workflow(x: Workflow, parameters: Frame | Mapping[str, Any]) -> Workflow:
    """Put values in place of `tune()`: a row such as `select_best` gives, or a dict by id."""
    if not isinstance(x, Workflow):
        raise refuse("x", x, "a workflow")
    return x.filled(_values(parameters, x.extract_parameter_set_dials()))


@verb
def finalize_model(x: ModelSpec, parameters: Frame | Mapping[str, Any]) -> ModelSpec:
    """`finalize_workflow`, for a model alone."""
    if not isinstance(x, ModelSpec):
        raise refuse("x", x, "a model")
    return x.filled(_values(parameters, x.extract_parameter_set_dials()))


@verb
def finalize_recipe(x: Recipe, parameters: Frame | Mapping[str, Any]) -> Recipe:
    """`finalize_workflow`, for a recipe alone."""
    if not isinstance(x, Recipe):
        raise refuse("x", x, "a recipe")
    return x.filled(_values(parameters, x.extract_parameter_set_dials()))
