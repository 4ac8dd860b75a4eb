"""Running tasks, here or on workers, and telling the user once what went wrong."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeAlias

from attrs import evolve
from joblib import Parallel, delayed
from tqdm import tqdm

from salsify.core.arguments import refuse
from salsify.core.errors import IncompleteWarning, SalsifyError, SalsifyWarning, TrainingError, counted, warn
from salsify.data.frames import Frame
from salsify.partitions.cluster import Cluster
from salsify.partitions.luggage import without_rows
from salsify.tuning.tasks import Note, Record, Task, run_task

PROGRESS_AFTER_SECONDS = 3
MOST_WARNINGS = 10


Run: TypeAlias = Callable[[Any, Task], Record]


def run_tasks(
    job: object, tasks: Sequence[Task], n_jobs: int | None, verbose: bool | None, run: Run = run_task
) -> tuple[Record, bool]:
    """What `run` gave for the job's tasks, and whether all ran. Ctrl-C keeps those that had finished."""
    if n_jobs is not None and (not isinstance(n_jobs, int) or isinstance(n_jobs, bool) or n_jobs == 0):
        raise refuse("n_jobs", n_jobs, "a number of workers, or -1 for one on each core")
    record, total = Record(), sum(len(task.candidates) for task in tasks)
    delay = 0 if verbose else PROGRESS_AFTER_SECONDS
    with tqdm(total=total, unit="fit", delay=delay, disable=verbose is False, leave=bool(verbose)) as progress:
        try:
            for done, task in zip(_results(run, job, tasks, n_jobs), tasks, strict=True):
                record.extend(done)
                progress.update(len(task.candidates))
        except KeyboardInterrupt:
            return record, False
    return record, True


def _results(run: Run, job: object, tasks: Sequence[Task], n_jobs: int | None) -> Iterable[Record]:
    if (cluster := Cluster.active()) is None:
        # joblib gives each worker its share of the cores' threads.
        finished: Iterable[Record] = Parallel(n_jobs, return_as="generator")(delayed(run)(job, task) for task in tasks)
        return finished
    # A recipe refers to the frame that it was made with, which only an `extract` function could read.
    shared = cluster.send(job if getattr(job, "extract", None) else without_rows(job))
    frames = {id(task.split.data): task.split.data for task in tasks}
    sent = {place: cluster.send_frame(data) for place, data in frames.items()}
    calls = ((partial(_run_with, run, _with_data(task, None)), (shared, sent[id(task.split.data)])) for task in tasks)
    return cluster.run(calls, n_jobs)


def _with_data(task: Task, data: Frame) -> Task:
    return task._replace(split=evolve(task.split, data=data))


def _run_with(run: Run, task: Task, job: object, data: Frame) -> Record:
    return run(job, _with_data(task, data))


def report(notes: Sequence[Note], *, succeeded: bool, complete: bool) -> None:
    """Raise if nothing was scored. Otherwise warn once of each kind of note, with its count."""
    errors = [note for note in notes if note.type == "error"]
    if not succeeded and not complete:
        raise KeyboardInterrupt
    if not succeeded:
        first = errors[0]
        if issubclass(first.category, SalsifyError):
            raise first.category(f"Every fit failed. The first cause: {first.text}")
        raise TrainingError(f"Every fit failed. The first cause: {first.category.__name__}: {first.text}")
    counts, examples = Counter(map(_kind, notes)), {_kind(note): note for note in reversed(notes)}
    for kind, count in counts.most_common(MOST_WARNINGS):
        note, times = examples[kind], "once" if count == 1 else f"{count:,} times"
        if note.type == "error":
            warn(f"A fit failed and was left out ({times}): {note.text}")
        else:
            warn(
                f"{note.text} ({times})", note.category if issubclass(note.category, SalsifyWarning) else SalsifyWarning
            )
    if len(counts) > MOST_WARNINGS:
        warn(f"There were {counted(len(counts) - MOST_WARNINGS, 'more kind')} of problem.")
    if not complete:
        warn("The run was interrupted, so these results are incomplete.", IncompleteWarning)


def _kind(note: Note) -> tuple[type, str]:
    """Notes that differ only in their numbers are of one kind."""
    return note.category, re.sub(r"\b\d[\d,.e+-]*", "#", note.text)
