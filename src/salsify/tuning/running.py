"""Running tasks, here or on workers."""

import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

from attrs import evolve
from joblib import Parallel, delayed, wrap_non_picklable_objects
from joblib.parallel import get_active_backend
from tqdm import tqdm

from salsify.core.arguments import refuse
from salsify.core.errors import (
    ArgumentError,
    TrainingError,
)
from salsify.core.no_rows import without_rows
from salsify.data.frames import Frame
from salsify.partitions.cluster import Cluster
from salsify.tuning.records import Note, RunLog, noting
from salsify.tuning.tasks import Task, run_task

PROGRESS_AFTER_SECONDS = 3

Run: TypeAlias = Callable[[Any, Task], RunLog]


def run_tasks(
    job: object, tasks: Sequence[Task], n_jobs: int | None, verbose: bool | None, run: Run = run_task
) -> tuple[RunLog, bool]:
    """What `run` gave for the job's tasks, and whether all ran. Ctrl-C keeps those that had finished."""
    if n_jobs is not None and (not isinstance(n_jobs, int) or isinstance(n_jobs, bool) or n_jobs == 0):
        raise refuse("n_jobs", n_jobs, "a number of workers, or -1 for one on each core")
    done: dict[int, RunLog] = {}
    total, delay = sum(len(task.candidates) for task in tasks), 0 if verbose else PROGRESS_AFTER_SECONDS
    with (
        tqdm(total=total, unit="fit", delay=delay, disable=verbose is False, leave=bool(verbose)) as progress,
        suppress(KeyboardInterrupt),
    ):
        cluster, sendable = Cluster.active(), partial(_run_sendable, run, os.getpid())
        finished = (
            _on_this_machine(sendable, job, tasks, n_jobs)
            if cluster is None
            else _on_cluster(cluster, sendable, job, tasks, n_jobs)
        )
        for place, done[place] in finished:
            progress.update(len(tasks[place].candidates))
    record = RunLog()
    for place in sorted(done):
        record.extend(done[place])
    return record, len(done) == len(tasks)


def _run_sendable(run: Run, home: int, job: object, task: Task) -> RunLog:
    """In another process than `home`, an extract that cannot be sent back becomes a note, and the scores go on."""
    record = run(job, task)
    if os.getpid() != home and getattr(job, "extract", None):
        extracts, record.extracts = record.extracts, []
        for extract in extracts:
            with noting(record.notes, task.number, [extract.candidate], "extract"):
                _check_sendable(extract.value)
                record.extracts.append(extract)
    return record


def _check_sendable(value: object) -> None:
    try:
        pickle.loads(pickle.dumps(wrap_non_picklable_objects([value])))
    except Exception as error:
        raise ArgumentError(
            f"What `extract` returned cannot be sent back from a worker: {error}.",
            "Return plain data, such as a table, or leave out n_jobs.",
        ) from error


def _numbered(place: int, run: Run, job: object, task: Task) -> tuple[int, RunLog]:
    return place, run(job, task)


def _on_this_machine(run: Run, job: object, tasks: Sequence[Task], n_jobs: int | None) -> Iterator[tuple[int, RunLog]]:
    """Each task's place and result, as it finishes. joblib gives each worker its share of the cores' threads."""
    backend, configured = get_active_backend()
    # joblib's "multiprocessing" cannot hand results over one by one, and waits for ever on a worker that has died.
    instead = None if backend.supports_return_generator else "loky"
    n_jobs = configured if n_jobs is None else n_jobs

    def attempt(places: Sequence[int]) -> Iterator[tuple[int, RunLog]]:
        workers = Parallel(n_jobs, instead, return_as="generator_unordered")
        yield from workers(delayed(_numbered)(place, run, job, tasks[place]) for place in places)

    waiting = dict.fromkeys(range(len(tasks)))
    while waiting:
        try:
            for place, record in attempt(list(waiting)):
                del waiting[place]
                yield place, record
        except BrokenExecutor:
            # A death stops every running task. The first that is left runs alone, to learn whether it was the cause.
            del waiting[first := next(iter(waiting))]
            try:
                yield from attempt([first])
            except BrokenExecutor:
                yield first, _lost(tasks[first])


def _lost(task: Task) -> RunLog:
    text = "The worker process died, perhaps for lack of memory. Use fewer workers, or leave out n_jobs."
    return RunLog(notes=[Note(task.number, tuple(task.candidates), "worker", "error", TrainingError, text)])


def _on_cluster(
    cluster: Cluster, run: Run, job: object, tasks: Sequence[Task], n_jobs: int | None
) -> Iterator[tuple[int, RunLog]]:
    from distributed import KilledWorker

    # A recipe refers to the frame that it was made with, which only an `extract` function could read.
    shared = cluster.send(job if getattr(job, "extract", None) else without_rows(job))
    frames = {id(task.split.data): task.split.data for task in tasks}
    sent = {place: cluster.send_frame(data) for place, data in frames.items()}
    place = 0
    while place < len(tasks):
        calls = [
            (partial(_run_with, run, _with_data(task, None)), (shared, sent[id(task.split.data)]))
            for task in tasks[place:]
        ]
        try:
            for record in cluster.run(iter(calls), n_jobs):
                yield place, record
                place += 1
        except KilledWorker:
            yield place, _lost(tasks[place])
            place += 1


def _with_data(task: Task, data: Frame) -> Task:
    return task._replace(split=evolve(task.split, data=data))


def _run_with(run: Run, task: Task, job: object, data: Frame) -> RunLog:
    return run(job, _with_data(task, data))
