"""The unit of work: one split and one setting of the recipe, with every model candidate that shares them."""

import builtins
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import pandas as pd
from attrs import define, evolve, field, frozen

from salsify.core.arrays import Ints
from salsify.core.errors import DataError
from salsify.core.quiet import collecting
from salsify.core.random import task_seed
from salsify.data.frames import as_pandas
from salsify.models.inputs.training import TrainingData
from salsify.models.model_fit import ModelFit
from salsify.models.scores import observations_of
from salsify.models.spec import ModelSpec, train_together
from salsify.resampling.splits import Split
from salsify.scoring.metric import Metric, in_report_order
from salsify.scoring.observations import Observations
from salsify.workflows.workflow import Workflow, WorkflowFit


@frozen(eq=False)
class Job:
    """What all tasks of a call share."""

    workflow: Workflow
    metrics: tuple[Metric, ...]
    save_pred: bool
    extract: Callable[[WorkflowFit], Any] | None
    seed: int


class Task(NamedTuple):
    """`candidates` has each one's values by its number."""

    number: int
    split: Split
    candidates: Mapping[int, Mapping[str, Any]]


class Note(NamedTuple):
    """An error or a warning. `candidates` are those that it is about."""

    split: int
    candidates: tuple[int, ...]
    location: str
    type: str
    category: builtins.type
    text: str


class Score(NamedTuple):
    split: int
    candidate: int
    metric: str
    estimator: str
    estimate: float


class Predicted(NamedTuple):
    split: int
    candidate: int
    rows: Ints
    columns: Mapping[str, Any]
    outcome: Mapping[str, Any]


@define(eq=False)
class Record:
    """What some tasks gave."""

    scores: list[Score] = field(factory=list)
    predictions: list[Predicted] = field(factory=list)
    extracts: list[tuple[int, int, Any]] = field(factory=list)
    notes: list[Note] = field(factory=list)

    def extend(self, other: "Record") -> None:
        self.scores += other.scores
        self.predictions += other.predictions
        self.extracts += other.extracts
        self.notes += other.notes


@contextmanager
def noting(notes: list[Note], split: int, candidates: Sequence[int], location: str) -> Iterator[None]:
    """Note warnings, and an error that ends the block, so that the other candidates and splits go on."""
    about = (split, tuple(candidates), location)
    with collecting() as caught:
        try:
            yield
        except Exception as error:  # noqa: BLE001  A user's step, metric or engine can raise anything.
            notes.append(Note(*about, "error", type(error), str(error)))
    notes += [Note(*about, "warning", each.category, each.text) for each in caught]


def run_task(job: Job, task: Task) -> Record:
    record, data = Record(), as_pandas(task.split.data)
    with task_seed(job.seed, task.number), noting(record.notes, task.number, list(task.candidates), "preprocessor"):
        # The model stays unfilled here, so that a bad value fails its own candidate and no other.
        flow = evolve(job.workflow, spec=None).filled(next(iter(task.candidates.values())))
        training, recipe = flow.preprocess(data.take(task.split.analysis_rows))
        fits = _fit_candidates(job.workflow.extract_spec_parsnip(), training, task, record)
        if fits:
            _assess(job, task, record, WorkflowFit(flow, next(iter(fits.values())), recipe), fits, data)
    return record


def _fit_candidates(spec: ModelSpec, training: TrainingData, task: Task, record: Record) -> dict[int, ModelFit]:
    """Candidates with the same engine arguments go to the engine together. If that fails, each is tried alone."""
    fits: dict[int, ModelFit] = {}
    batches: dict[str, dict[int, ModelSpec]] = {}
    for number, values in task.candidates.items():
        with noting(record.notes, task.number, [number], "model"):
            filled = spec.filled(values)
            batches.setdefault(repr(filled.engine_args), {})[number] = filled
    for batch in batches.values():
        trial = Record()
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
    job: Job, task: Task, record: Record, first: WorkflowFit, fits: Mapping[int, ModelFit], data: pd.DataFrame
) -> None:
    """The assessment rows are baked and encoded once, for all the candidates."""
    model, rows = first.model, task.split.assessment_rows
    if not len(rows):
        raise DataError("The split has no rows to assess on.")
    held_out, _, kept = first.model_input(data.take(rows), with_outcome=True)
    design, incomplete = model.encoder.encode(held_out)
    design, observed = design.packed() if len(fits) > 1 else design, model.observed(held_out)
    metrics, type = in_report_order(job.metrics), "numeric" if model.outcome.form == "numbers" else "prob"
    for number, fit in fits.items():
        with noting(record.notes, task.number, [number], "predictions"):
            predicted = fit.predict_design(design, incomplete, type)
            observations = observations_of(model.outcome, observed, predicted, held_out, model.training.case_weights)
            record.scores += [Score(task.number, number, *_scored(metric, observations)) for metric in metrics]
            if job.save_pred:
                columns = predicted if type == "numeric" else predicted | fit.classes(predicted)
                outcome = model.observed_columns(observed)
                record.predictions.append(
                    Predicted(task.number, number, rows if kept is None else rows[kept], columns, outcome)
                )
        if job.extract is not None:
            with noting(record.notes, task.number, [number], "extract"):
                fitted = evolve(first, workflow=job.workflow.filled(task.candidates[number]), model=fit)
                record.extracts.append((task.number, number, job.extract(fitted)))


def _scored(metric: Metric, observations: Observations) -> tuple[str, str, float]:
    estimator = metric.estimator(observations, None)
    return metric.name, estimator, metric.score(observations, estimator)
