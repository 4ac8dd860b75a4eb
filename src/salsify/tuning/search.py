"""What every way of resampling a workflow shares: checking the call, running candidates, and making the results."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypedDict

import pandas as pd
from attrs import define, field

from salsify.core.arguments import check_flag, refuse
from salsify.core.errors import ArgumentError
from salsify.core.random import Seed, settled_seed
from salsify.hyperparameters.parameters import ParameterSet
from salsify.resampling.splits import Resamples, Split
from salsify.scoring.metric import Metric
from salsify.scoring.sets import MetricSet
from salsify.tuning.candidates import ranges_of, tasks_of
from salsify.tuning.records import RunLog
from salsify.tuning.reporting import report
from salsify.tuning.results import TuneResults
from salsify.tuning.running import run_tasks
from salsify.tuning.scoring import Scoring
from salsify.tuning.tasks import Job
from salsify.workflows.workflow import Workflow, WorkflowFit


class Control(TypedDict, total=False):
    """R's `control_*()` options, which are keywords here.

    Attributes:
        save_pred: Whether to keep the held-out predictions.
        extract: A function of each fitted workflow, whose results `collect_extracts` gives.
        n_jobs: How many processes to use, or -1 for one on each core. The results do not depend on it.
        seed: Decides every model and step that has no seed of its own, and the search. It is random if not given.
        verbose: Whether to show a progress bar. By default, only a long run does.
        event_level: Which of two classes is the event for the metrics: "first" or "second".
        eval_time: The times at which to score a censored outcome.
    """

    save_pred: bool
    extract: Callable[[WorkflowFit], Any] | None
    n_jobs: int | None
    seed: Seed
    verbose: bool | None
    event_level: str | None
    eval_time: float | Sequence[float] | None


# Any other keyword is an option of the outcome's.
_OF_THE_RUN = ("save_pred", "extract", "n_jobs", "seed", "verbose")


def check_workflow(workflow: Workflow) -> Workflow:
    if not isinstance(workflow, Workflow):
        fix = "Make one with workflow(preprocessor, model)."
        raise refuse("workflow", workflow, "a workflow that has not been fitted", fix)
    return workflow


@define(eq=False)
class Search:
    """One call's work so far."""

    job: Job
    resamples: Resamples
    ranges: ParameterSet
    control: Control
    record: RunLog = field(factory=RunLog)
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
        check_workflow(workflow)
        if not isinstance(resamples, Resamples):
            fix = (
                "For one split, use last_fit()."
                if isinstance(resamples, Split)
                else "Make them with vfold_cv() or its kin."
            )
            raise refuse("resamples", resamples, "resamples", fix)
        arguments = [*_OF_THE_RUN, "metrics", *(("grid", "param_info") if caller.startswith("tune") else ())]
        options = {name: value for name, value in control.items() if name not in _OF_THE_RUN}
        scoring = Scoring.of(workflow.settled_mode(), metrics, options, caller, arguments)
        check_flag("save_pred", control.get("save_pred", False))
        if not callable(extract := control.get("extract")) and extract is not None:
            raise refuse("extract", extract, "a function of the fitted workflow")
        ranges = ranges_of(workflow, param_info)
        if not ranges and caller.startswith("tune"):
            raise ArgumentError(
                f"{caller}() found no argument marked with tune().", "Mark one, or use fit_resamples()."
            )
        job = Job(workflow, scoring, control.get("save_pred", False), extract, settled_seed(control.get("seed")))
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
        parts = (job.workflow, self.resamples, job.scoring, self.ranges, candidates, self.record)
        return TuneResults(*parts, self.complete, finishers, job.seed)

    def finish(self, candidates: pd.DataFrame, finishers: tuple[int, ...] | None = None) -> TuneResults:
        report(self.record.notes, succeeded=bool(self.record.scores), complete=self.complete)
        return self.so_far(candidates, finishers)
