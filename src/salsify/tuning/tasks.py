"""The unit of work: one split and one setting of the recipe, with every model candidate that shares them."""

from collections.abc import Callable, Mapping
from itertools import chain
from typing import Any, NamedTuple

import pandas as pd
from attrs import evolve, frozen

from salsify.core.random import task_seed
from salsify.data.frames import as_pandas
from salsify.models.inputs.new_rows import NewRows
from salsify.models.inputs.training import TrainingData
from salsify.models.spec import ModelFit, ModelSpec, train_together
from salsify.resampling.calibration import with_calibration_rows
from salsify.resampling.splits import Split
from salsify.scoring.metric import event_note
from salsify.tuning.records import Extract, Predicted, RunLog, noting
from salsify.tuning.scoring import Scoring, held_out_rows, places_of
from salsify.workflows.tailoring import ModelPredictions, fit_tailor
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
        # The model and the tailor stay unfilled here, so that a bad value fails its own candidate and no other.
        flow = evolve(job.workflow, spec=None, tailor=None).filled(next(iter(task.candidates.values())))
        flow = evolve(flow, tailor=job.workflow.tailor)
        for_model, for_tailor = rows_to_fit(flow, task.split, data)
        training, recipe = flow.preprocess(for_model)
        fits = _fit_candidates(job.workflow.extract_spec_parsnip(), training, task, record)
        if fits:
            first = WorkflowFit(flow, next(iter(fits.values())), recipe)
            _assess(job, task, record, first, fits, data, first.rows_for_tailor(for_tailor))
    return record


def rows_to_fit(flow: Workflow, split: Split, data: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The analysis rows that the model gets, and those that the tailor gets. If it calibrates, they share none."""
    if not flow.calibrates:
        rows = data.take(split.analysis_rows)
        return rows, rows
    inner = with_calibration_rows(split)
    return data.take(inner.analysis_rows), data.take(inner.calibration_rows)


def _fit_candidates(
    spec: ModelSpec, training: TrainingData, task: Task, record: RunLog
) -> dict[tuple[int, ...], ModelFit]:
    """Each model, by the candidates that share it because they differ only in the tailor.

    Models with the same engine arguments go to the engine together. If that fails, each is tried alone.
    """
    ids, sharing = [mark.id for mark in spec.marks()], dict[str, list[int]]()
    for number, values in task.candidates.items():
        sharing.setdefault(repr([values[id] for id in ids]), []).append(number)
    fits: dict[tuple[int, ...], ModelFit] = {}
    batches: dict[str, dict[tuple[int, ...], ModelSpec]] = {}
    for numbers in map(tuple, sharing.values()):
        with noting(record.notes, task.number, numbers, "model"):
            filled = spec.filled(task.candidates[numbers[0]])
            batches.setdefault(repr(filled.engine_args), {})[numbers] = filled
    for batch in batches.values():
        trial = RunLog()
        with noting(trial.notes, task.number, list(chain(*batch)), "model"):
            fits |= zip(batch, train_together(list(batch.values()), training), strict=True)
        if len(batch) == 1 or batch.keys() <= fits.keys():
            record.extend(trial)
            continue
        for numbers, alone in batch.items():
            with noting(record.notes, task.number, numbers, "model"):
                fits[numbers] = alone.train(training)
    return fits


def _assess(
    job: Job,
    task: Task,
    record: RunLog,
    first: WorkflowFit,
    fits: Mapping[tuple[int, ...], ModelFit],
    data: pd.DataFrame,
    for_tailor: NewRows | None,
) -> None:
    """The assessment rows are baked and encoded once for all the candidates, and predicted once by each model."""
    rows, options = evolve(held_out_rows(first, data, task.split), is_shared=len(fits) > 1), job.scoring.options
    # What is wrong with the rows themselves is noted once, and not for each candidate.
    _ = rows.design, rows.observed
    places, tailor = places_of(rows, task.split), job.workflow.tailor
    observed = first.model.outcome.observed_columns(rows) if job.save_pred else {}
    for numbers, model in fits.items():
        held_out = ModelPredictions(model, rows, options)
        learn_from = None if for_tailor is None else ModelPredictions(model, for_tailor)
        for number in numbers:
            values, fitted = task.candidates[number], None
            with noting(record.notes, task.number, [number], "postprocessor"):
                postprocessor = fit_tailor(tailor and tailor.filled(values), model, learn_from)
                fitted = evolve(first, model=model, postprocessor=postprocessor)
            if fitted is None:
                continue
            with noting(record.notes, task.number, [number], "predictions"):
                prediction, observations = held_out.assess(fitted.postprocessor)
                record.scores += job.scoring.scores(task.number, number, observations, data, places)
                record.event = record.event or event_note(job.scoring.metrics, observations)
                if job.save_pred:
                    columns = model.outcome.held_out_columns(prediction, rows, options)
                    record.predictions.append(Predicted(task.number, number, places, columns, observed, observations))
            if job.extract is not None:
                with noting(record.notes, task.number, [number], "extract"):
                    fitted = evolve(fitted, workflow=job.workflow.filled(values))
                    record.extracts.append(Extract(task.number, number, job.extract(fitted)))
