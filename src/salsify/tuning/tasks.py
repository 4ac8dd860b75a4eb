"""The unit of work: one split and one setting of the recipe, with every model candidate that shares them."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pandas as pd
from attrs import evolve, frozen

from salsify.core.random import task_seed
from salsify.data.frames import as_pandas, take_rows
from salsify.models.inputs.training import TrainingData
from salsify.models.spec import ModelFit, ModelSpec, train_together
from salsify.resampling.splits import Split
from salsify.scoring.metric import event_note
from salsify.tuning.records import Extract, Predicted, RunLog, noting
from salsify.tuning.scoring import Scoring, held_out_rows, places_of
from salsify.workflows.workflow import Workflow, WorkflowFit


@frozen(eq=False)
class Job:
    """What all tasks of a call share."""

    workflow: Workflow
    scoring: Scoring
    save_pred: bool
    extract: Callable[[WorkflowFit], Any] | None
    seed: int


class Task(NamedTuple):
    """`candidates` has each one's values by its number."""

    number: int
    split: Split
    candidates: Mapping[int, Mapping[str, Any]]


def run_task(job: Job, task: Task) -> RunLog:
    record, data = RunLog(), as_pandas(task.split.data)
    with task_seed(job.seed, task.number), noting(record.notes, task.number, list(task.candidates), "preprocessor"):
        # The model stays unfilled here, so that a bad value fails its own candidate and no other.
        flow = evolve(job.workflow, spec=None).filled(next(iter(task.candidates.values())))
        training, recipe = flow.preprocess(take_rows(data, task.split.analysis_rows))
        fits = _fit_candidates(job.workflow.extract_spec_parsnip(), training, task, record)
        if fits:
            _assess(job, task, record, WorkflowFit(flow, next(iter(fits.values())), recipe), fits, data)
    return record


def _fit_candidates(spec: ModelSpec, training: TrainingData, task: Task, record: RunLog) -> dict[int, ModelFit]:
    """Candidates with the same engine arguments go to the engine together. If that fails, each is tried alone."""
    fits: dict[int, ModelFit] = {}
    batches: dict[str, dict[int, ModelSpec]] = {}
    for number, values in task.candidates.items():
        with noting(record.notes, task.number, [number], "model"):
            filled = spec.filled(values)
            batches.setdefault(repr(filled.engine_args), {})[number] = filled
    for batch in batches.values():
        trial = RunLog()
        with noting(trial.notes, task.number, list(batch), "model"):
            fits |= zip(batch, train_together(list(batch.values()), training), strict=True)
        if len(batch) == 1 or batch.keys() <= fits.keys():
            record.extend(trial)
            continue
        for number, alone in batch.items():
            with noting(record.notes, task.number, [number], "model"):
                fits[number] = alone.train(training)
    return fits


def _assess(
    job: Job, task: Task, record: RunLog, first: WorkflowFit, fits: Mapping[int, ModelFit], data: pd.DataFrame
) -> None:
    """The assessment rows are baked and encoded once, for all the candidates."""
    rows, options = evolve(held_out_rows(first, data, task.split), is_shared=len(fits) > 1), job.scoring.options
    # What is wrong with the rows themselves is noted once, and not for each candidate.
    _ = rows.design, rows.observed
    places = places_of(rows, task.split)
    observed = first.model.outcome.observed_columns(rows) if job.save_pred else {}
    for number, model in fits.items():
        fitted = evolve(first, model=model)
        with noting(record.notes, task.number, [number], "predictions"):
            prediction, observations = fitted.assess(rows, options)
            record.scores += job.scoring.scores(task.number, number, observations, data, places)
            record.event = record.event or event_note(job.scoring.metrics, observations)
            if job.save_pred:
                columns = model.outcome.held_out_columns(prediction, rows, options)
                record.predictions.append(Predicted(task.number, number, places, columns, observed, observations))
        if job.extract is not None:
            with noting(record.notes, task.number, [number], "extract"):
                fitted = evolve(fitted, workflow=job.workflow.filled(task.candidates[number]))
                record.extracts.append(Extract(task.number, number, job.extract(fitted)))
