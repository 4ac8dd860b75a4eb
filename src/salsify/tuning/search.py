"""What every way of resampling a workflow shares: checking the call, running candidates, and making the results."""

from collections.abc import Callable, Iterable
from typing import Any, TypedDict

import pandas as pd
from attrs import define, field

from salsify.core.arguments import check_flag, check_names, refuse
from salsify.core.errors import ArgumentError
from salsify.core.random import Seed, settled_seed
from salsify.hyperparameters.parameters import ParameterSet
from salsify.models.scores import as_metrics
from salsify.resampling.splits import Resamples, Split
from salsify.scoring.classes import accuracy
from salsify.scoring.metric import Metric
from salsify.scoring.numeric import rmse, rsq
from salsify.scoring.probabilities import brier_class, roc_auc
from salsify.scoring.sets import MetricSet
from salsify.tuning.candidates import ranges_of, tasks_of
from salsify.tuning.results import TuneResults
from salsify.tuning.running import report, run_tasks
from salsify.tuning.tasks import Job, Record
from salsify.workflows.workflow import Workflow, WorkflowFit

DEFAULT_METRICS: dict[str, tuple[Metric, ...]] = {
    "regression": (rmse, rsq),
    "classification": (roc_auc, accuracy, brier_class),
}


class Control(TypedDict, total=False):
    """R's `control_*()` options, which are keywords here.

    Attributes:
        save_pred: Whether to keep the held-out predictions.
        extract: A function of each fitted workflow, whose results `collect_extracts` gives.
        n_jobs: How many processes to use, or -1 for one on each core. The results do not depend on it.
        seed: Decides every model and step that has no seed of its own, and the search. It is random if not given.
        verbose: Whether to show a progress bar. By default, only a long run does.
    """

    save_pred: bool
    extract: Callable[[WorkflowFit], Any] | None
    n_jobs: int | None
    seed: Seed
    verbose: bool | None


@define(eq=False)
class Search:
    """One call's work so far."""

    job: Job
    resamples: Resamples
    ranges: ParameterSet
    control: Control
    record: Record = field(factory=Record)
    complete: bool = True

    @classmethod
    def start(
        cls,
        caller: str,
        workflow: Workflow,
        resamples: Resamples,
        metrics: MetricSet | Metric | None,
        param_info: ParameterSet | None,
        control: Control,
    ) -> "Search":
        if not isinstance(workflow, Workflow):
            raise refuse(
                "workflow",
                workflow,
                "a workflow that has not been fitted",
                "Make one with workflow(preprocessor, model).",
            )
        if not isinstance(resamples, Resamples):
            fix = (
                "For one split, use last_fit()."
                if isinstance(resamples, Split)
                else "Make them with vfold_cv() or its kin."
            )
            raise refuse("resamples", resamples, "resamples", fix)
        check_names(
            control,
            [*Control.__annotations__, "metrics", *["grid", "param_info"] * caller.startswith("tune")],
            owner=f"{caller}()",
        )
        check_flag("save_pred", control.get("save_pred", False))
        if not callable(extract := control.get("extract")) and extract is not None:
            raise refuse("extract", extract, "a function of the fitted workflow")
        mode, ranges = workflow.extract_spec_parsnip().settled_mode(), ranges_of(workflow, param_info)
        if not ranges and caller.startswith("tune"):
            raise ArgumentError(
                f"{caller}() found no argument marked with tune().", "Mark one, or use fit_resamples()."
            )
        chosen = DEFAULT_METRICS[mode] if metrics is None else as_metrics(metrics, numeric=mode == "regression")
        job = Job(workflow, chosen, control.get("save_pred", False), extract, settled_seed(control.get("seed")))
        return cls(job, resamples, ranges, control)

    def run(self, candidates: pd.DataFrame, splits: Iterable[int] | None = None) -> None:
        """Fit and score some candidates on some splits, which by default are all."""
        tasks = tasks_of(
            candidates, self.job.workflow, self.resamples, range(len(self.resamples)) if splits is None else splits
        )
        if self.complete:
            record, self.complete = run_tasks(self.job, tasks, self.control.get("n_jobs"), self.control.get("verbose"))
            self.record.extend(record)

    def so_far(self, candidates: pd.DataFrame, finishers: tuple[int, ...] | None = None) -> TuneResults:
        job = self.job
        return TuneResults(
            job.workflow, self.resamples, job.metrics, self.ranges, candidates, self.record, self.complete, finishers
        )

    def finish(self, candidates: pd.DataFrame, finishers: tuple[int, ...] | None = None) -> TuneResults:
        report(self.record.notes, succeeded=bool(self.record.scores), complete=self.complete)
        return self.so_far(candidates, finishers)
