"""The unit of a comparison's work: one split, prepared once, and every engine on it."""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pandas as pd
from attrs import evolve, frozen

from salsify.core.errors import DataError
from salsify.core.random import task_seed
from salsify.data.frames import as_pandas
from salsify.data.table import Data
from salsify.models.model_fit import ModelFit
from salsify.models.scores import observations_of
from salsify.models.spec import ModelSpec
from salsify.scoring.metric import Metric, in_report_order
from salsify.scoring.observations import Observations
from salsify.tuning.tasks import Record, Score, Task, noting
from salsify.workflows.workflow import Workflow, WorkflowFit

WHOLE = 0
MOST_REPEATS = 7
ENOUGH_SECONDS = 0.1


@frozen(eq=False)
class Contest:
    """What all tasks share. A task's candidates are places in `specs`, and the task numbered `WHOLE` is timed."""

    workflow: Workflow
    specs: tuple[ModelSpec, ...]
    metrics: tuple[Metric, ...]
    scored: range
    seed: int


class Trial(NamedTuple):
    """One engine on one split. Only the timed task keeps its model."""

    observations: Observations
    model: ModelFit | None = None
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0


def run_trials(contest: Contest, task: Task) -> Record:
    record, data, flow = Record(), as_pandas(task.split.data), evolve(contest.workflow, spec=None)
    with task_seed(contest.seed, task.number), noting(record.notes, task.number, list(task.candidates), "preprocessor"):
        training, recipe = flow.preprocess(data.take(task.split.analysis_rows))
        held_out: Data | None = None
        for place in task.candidates:
            with noting(record.notes, task.number, [place], "model"):
                model = contest.specs[place].train(training)
                if held_out is None or recipe is None:
                    held_out = _held_out(WorkflowFit(flow, model, recipe), data, task)
                trial = Trial(_observations(model, held_out))
                if task.number in contest.scored:
                    record.scores += _scores(contest, task, place, trial.observations)
                trial = _timed(trial, model, held_out) if task.number == WHOLE else trial
                record.extracts.append((task.number, place, trial))
    return record


def _held_out(fitted: WorkflowFit, data: pd.DataFrame, task: Task) -> Data:
    if not len(rows := task.split.assessment_rows):
        raise DataError("The split has no rows to assess on.")
    return fitted.model_input(data.take(rows), with_outcome=True).data


def _prediction_type(model: ModelFit) -> str:
    return "numeric" if model.outcome.form == "numbers" else "prob"


def _observations(model: ModelFit, held_out: Data) -> Observations:
    predicted = model.prediction(held_out, _prediction_type(model))
    return observations_of(model.outcome, model.observed(held_out), predicted, held_out, model.training.case_weights)


def _scores(contest: Contest, task: Task, place: int, observations: Observations) -> list[Score]:
    estimators = [(metric, metric.estimator(observations, None)) for metric in in_report_order(contest.metrics)]
    return [Score(task.number, place, m.name, kind, m.score(observations, kind)) for m, kind in estimators]


def _timed(trial: Trial, model: ModelFit, held_out: Data) -> Trial:
    """The fit and the prediction that made the trial were the warm-up, and imported the library."""
    fit = _best_time(partial(model.spec.train, model.training))
    predict = _best_time(partial(model.prediction, held_out, _prediction_type(model)))
    return trial._replace(model=model, fit_seconds=fit, predict_seconds=predict)


def _best_time(work: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < MOST_REPEATS and sum(times) < ENOUGH_SECONDS:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
