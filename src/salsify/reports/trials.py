"""The unit of a comparison's work: one split, prepared once, and every engine on it."""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from attrs import evolve, frozen

from salsify.core.random import task_seed
from salsify.data.frames import as_pandas
from salsify.models.inputs.new_rows import NewRows
from salsify.models.prediction import Options
from salsify.models.spec import ModelFit, ModelSpec
from salsify.scoring.observations import Observations
from salsify.tuning.records import Extract, RunLog, noting
from salsify.tuning.scoring import Scoring, held_out_rows, places_of
from salsify.tuning.tasks import Task, rows_to_fit
from salsify.workflows.workflow import Workflow, WorkflowFit

WHOLE = 0
MOST_REPEATS = 7
ENOUGH_SECONDS = 0.1


@frozen(eq=False)
class Contest:
    """What all tasks share. A task's candidates are places in `specs`, and the task numbered `WHOLE` is timed."""

    workflow: Workflow
    specs: tuple[ModelSpec, ...]
    scoring: Scoring
    scored: range
    seed: int


class Trial(NamedTuple):
    """One engine on one split. Only the timed task keeps its model."""

    observations: Observations
    model: ModelFit | None = None
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0


def run_trials(contest: Contest, task: Task) -> RunLog:
    record, data, flow = RunLog(), as_pandas(task.split.data), evolve(contest.workflow, spec=None)
    with task_seed(contest.seed, task.number), noting(record.notes, task.number, list(task.candidates), "preprocessor"):
        for_model, for_tailor = rows_to_fit(flow, task.split, data)
        training, recipe = flow.preprocess(for_model)
        baked, options = None, contest.scoring.options
        for place in task.candidates:
            with noting(record.notes, task.number, [place], "model"):
                fitted = WorkflowFit(flow, contest.specs[place].train(training), recipe).tailored(for_tailor)
                if baked is None or recipe is None:
                    baked = held_out_rows(fitted, data, task.split)
                # The engines share the recipe's work, and each reads the columns in its own way.
                rows = evolve(baked, encoder=fitted.model.encoder)
                trial = Trial(fitted.assess(rows, options).observations)
                if task.number in contest.scored:
                    record.scores += contest.scoring.scores(
                        task.number, place, trial.observations, data, places_of(rows, task.split)
                    )
                trial = _timed(trial, fitted.model, rows, options) if task.number == WHOLE else trial
                record.extracts.append(Extract(task.number, place, trial))
    return record


def _timed(trial: Trial, model: ModelFit, rows: NewRows, options: Options) -> Trial:
    """The fit and the prediction that made the trial were the warm-up, and imported the library."""
    fit = _best_time(partial(model.spec.train, model.training))
    # A copy of the rows has not been encoded yet, so that is timed too.
    predict = _best_time(lambda: model.predict_for_scoring(evolve(rows), options))
    return trial._replace(model=model, fit_seconds=fit, predict_seconds=predict)


def _best_time(work: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < MOST_REPEATS and sum(times) < ENOUGH_SECONDS:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
