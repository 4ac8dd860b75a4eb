"""The unit of a comparison's work: one split, prepared once, and every engine on it."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from attrs import evolve, frozen

from salsify.core.arrays import Ints
from salsify.core.errors import SalsifyError
from salsify.core.quiet import quietly
from salsify.core.random import task_seed
from salsify.data.frames import Frame, as_pandas
from salsify.models.inputs.new_rows import NewRows
from salsify.models.prediction import Options
from salsify.models.spec import ModelSpec
from salsify.reports.contenders import changed_arguments, is_random
from salsify.reports.independence import assistance_in
from salsify.scoring.metric import with_groups
from salsify.scoring.observations import Observations
from salsify.tuning.records import Extract, RunLog, noting
from salsify.tuning.scoring import Scoring, held_out_rows, places_of
from salsify.tuning.tasks import Task, rows_to_fit
from salsify.workflows.workflow import Workflow, WorkflowFit

WHOLE = 0
# With this as a third key, a seed is that of no task.
ANOTHER_SEED = 1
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

    def needs_another_seed(self, place: int) -> bool:
        """Whether chance could be why this engine differs from another that fits the same model."""
        own, others = self.specs[place], self.specs[:place] + self.specs[place + 1 :]
        return is_random(own) and any(not changed_arguments(own, other) for other in others)


class EngineRun(NamedTuple):
    """One engine on one split. Only the timed task keeps its fit.

    Attributes:
        places: Where the held-out rows are in the split's data.
        assistance: What part salsify had in the library's estimates.
        reseeded: On the first scored split, the predictions of a second fit with another seed.
    """

    observations: Observations
    places: Ints
    assistance: str
    reseeded: Observations | None = None
    fitted: WorkflowFit | None = None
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
                observations, places = fitted.assess(rows, options).observations, places_of(rows, task.split)
                observations = with_groups(observations, contest.scoring.metrics, data, places)
                if task.number in contest.scored:
                    record.scores += contest.scoring.scores(task.number, place, observations, data, places)
                run = EngineRun(observations, places, assistance_in(fitted.model))
                if task.number == contest.scored[0] and contest.needs_another_seed(place):
                    run = run._replace(reseeded=_reseeded(fitted, rows, for_tailor, contest))
                run = _timed(run, fitted, rows, options) if task.number == WHOLE else run
                record.extracts.append(Extract(task.number, place, run))
    return record


def _reseeded(fitted: WorkflowFit, rows: NewRows, for_tailor: Frame, contest: Contest) -> Observations | None:
    """This fit only tests a cause, so its warnings and its failure are not the engine's."""
    spec = fitted.model.spec
    if "seed" in {**spec.args, **spec.engine_args}:
        spec = spec.set_args(seed=None)
    with task_seed(contest.seed, WHOLE, ANOTHER_SEED), quietly(), suppress(SalsifyError):
        again = evolve(fitted, model=spec.train(fitted.model.training)).tailored(for_tailor)
        return again.assess(rows, contest.scoring.options).observations
    return None


def _timed(run: EngineRun, fitted: WorkflowFit, rows: NewRows, options: Options) -> EngineRun:
    """The fit and the prediction that made the run were the warm-up, and imported the library."""
    model = fitted.model
    fit = _best_time(partial(model.spec.train, model.training))
    # A copy of the rows has not been encoded yet, so that is timed too.
    predict = _best_time(lambda: model.predict_for_scoring(evolve(rows), options))
    return run._replace(fitted=fitted, fit_seconds=fit, predict_seconds=predict)


def _best_time(work: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < MOST_REPEATS and sum(times) < ENOUGH_SECONDS:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
