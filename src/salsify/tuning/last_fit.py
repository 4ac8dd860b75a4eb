"""The last fit: to the training rows, assessed once on the testing rows."""

from typing import Any

import numpy as np
import pandas as pd
from attrs import asdict, frozen

from salsify.core.arguments import check_flag, refuse, verb
from salsify.core.errors import ArgumentError
from salsify.core.random import Seed, check_seed
from salsify.core.results import as_results
from salsify.models.fits.predictor import given_options
from salsify.models.outcomes.base import MODES
from salsify.models.spec import ModelFit
from salsify.recipes.prepared import PreparedRecipe
from salsify.resampling.calibration import FINAL_SHARE, CalibrationSplit, with_calibration_rows
from salsify.resampling.splits import Resamples, Split, ValidationSplit
from salsify.scoring.metric import Metric
from salsify.scoring.sets import MetricSet
from salsify.tuning.grid import fit_resamples
from salsify.tuning.results import TuneResults
from salsify.tuning.search import check_workflow
from salsify.workflows.workflow import Workflow, WorkflowFit


@frozen(eq=False, repr=False)
class LastFit(TuneResults):
    """A workflow fitted to the training rows, with its metrics and predictions on the testing rows."""

    @verb
    def collect_metrics(self, summarize: bool = True, all_configs: bool = False, type: str = "long") -> pd.DataFrame:
        """The metrics on the testing rows."""
        table = TuneResults.collect_metrics(self, summarize=False, type=type)
        return as_results(table.drop(columns="id"), self.record.event)

    @verb
    def extract_workflow(self) -> WorkflowFit:
        """The fitted workflow."""
        fitted: WorkflowFit = self.record.extracts[0].value
        return fitted

    @verb
    def fit_best(self, *_: Any, **__: Any) -> WorkflowFit:
        """It would fit to the testing rows too, so it is refused."""
        raise ArgumentError("A last fit is fitted already.", "Use extract_workflow().")

    @verb
    def extract_fit_parsnip(self) -> ModelFit:
        """The fitted model, without the workflow's preprocessing."""
        return self.extract_workflow().extract_fit_parsnip()

    @verb
    def extract_fit_engine(self) -> Any:
        """The library's own fitted object."""
        return self.extract_workflow().extract_fit_engine()

    @verb
    def extract_recipe(self) -> PreparedRecipe:
        """The trained recipe."""
        return self.extract_workflow().extract_recipe()


def _itself(fitted: WorkflowFit) -> WorkflowFit:
    return fitted


def _final_split(split: Split | ValidationSplit, add_validation_set: bool, calibrates: bool) -> Split:
    if isinstance(split, Split) and not add_validation_set:
        return Split(split.data, split.fitted_to, split.held_out, group=split.group, is_ordered=split.is_ordered)
    if not isinstance(split, ValidationSplit):
        raise refuse("split", split, "an initial_validation_split()" if add_validation_set else "an initial_split()")
    training, validation = split.training_rows, split.validation_rows
    if calibrates and not add_validation_set:
        return CalibrationSplit(split.data, training, split.testing_rows, calibration_rows=validation)
    rows = np.append(training, validation) if add_validation_set else training
    return Split(split.data, rows, split.testing_rows, group=split.group)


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

    A tailor that calibrates gets the validation rows if the model does not, or else a quarter of the training rows.

    Args:
        workflow: A workflow with nothing left to tune.
        split: From `initial_split` or its kin.
        metrics: As in `fit_resamples`.
        add_validation_set: Whether the validation rows of a three-way split join the training rows.
        seed: Decides every model and step that has no seed of its own, and the rows for calibration.
        options: `event_level` or `eval_time`, as in `fit_resamples`.
    """
    check_flag("add_validation_set", add_validation_set)
    check_seed(seed)
    known = MODES[check_workflow(workflow).settled_mode()].options
    final = _final_split(split, add_validation_set, workflow.calibrates)
    once = Resamples(
        "The testing rows", (with_calibration_rows(final, seed, FINAL_SHARE) if workflow.calibrates else final,)
    )
    options = given_options(options, known, "last_fit", ("metrics", "add_validation_set", "seed"))
    results = fit_resamples(workflow, once, metrics, save_pred=True, extract=_itself, seed=seed, **options)
    return LastFit(**asdict(results, recurse=False))
