"""Running many tasks on the cluster that `joblib.parallel_config(backend="dask")` names."""

import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, Self, TypeVar
from uuid import uuid4

from attrs import frozen
from joblib.parallel import get_active_backend

from salsify.core.quiet import quietly
from salsify.data.frames import Frame
from salsify.partitions.workers import without_nested_jobs

T = TypeVar("T")

# By the ids of a client and of an object: a hash of what was sent, and the future that keeps it on the cluster.
_SENT: dict[tuple[str, int], tuple[str, Any]] = {}


@frozen(eq=False)
class Cluster:
    """A Dask client, and the options for its tasks that the user gave to joblib."""

    client: Any
    options: dict[str, Any]

    @classmethod
    def active(cls) -> Self | None:
        backend = get_active_backend()[0]
        if type(backend).__name__ != "DaskDistributedBackend":
            return None
        # This waits for a first worker, for as long as the user allowed.
        backend.effective_n_jobs(-1)
        return cls(backend.client, backend.submit_kwargs)

    def send(self, value: object) -> Any:
        """A future of the value. The scheduler keeps a copy, so unlike scattered data it outlives any worker."""
        return self._submit(partial(_same, value), name="salsify-input")

    def send_frame(self, data: Frame) -> Any:
        """A future of the frame, which stays on the cluster for later calls as long as the frame lives here."""
        from dask.tokenize import tokenize

        place, token = (self.client.id, id(data)), tokenize(data)
        if place not in _SENT:
            weakref.finalize(data, _SENT.pop, place, None)
        sent, future = _SENT.get(place, ("", None))
        if sent != token or future.status in ("cancelled", "error"):
            _SENT[place] = token, (future := self.send(data))
        return future

    def run(self, calls: Iterable[tuple[Callable[..., T], tuple[Any, ...]]], n_jobs: int | None) -> Iterator[T]:
        """The result of each function of its futures, in order, with at most `n_jobs` under way."""
        if n_jobs is not None and n_jobs < 0:
            n_jobs = None if n_jobs == -1 else max(len(self.client.nthreads()) + 1 + n_jobs, 1)
        pending: deque[Any] = deque()
        try:
            for function, futures in calls:
                if len(pending) == n_jobs:
                    yield pending.popleft().result()
                pending.append(self._submit(partial(_run_on_worker, function), *futures, name="salsify-fit"))
            while pending:
                yield pending.popleft().result()
        finally:
            # Dask cancels a task that nothing refers to.
            pending.clear()

    def _submit(self, function: Callable[..., Any], *futures: Any, name: str) -> Any:
        # Dask warns of a large graph, which the user can do nothing about.
        with quietly():
            return self.client.submit(function, *futures, key=f"{name}-{uuid4().hex}", **self.options)


def _same(value: T) -> T:
    return value


def _run_on_worker(function: Callable[..., T], *inputs: Any) -> T:
    with without_nested_jobs():
        return function(*inputs)
