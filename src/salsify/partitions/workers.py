"""What is true of code that runs on a worker of a `dask.distributed` cluster."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from joblib import parallel_config

from salsify.core.quiet import collecting

_TURN = threading.RLock()


@contextmanager
def alone() -> Iterator[None]:
    """Python's warning filters belong to the process, so threads that record warnings take turns.

    A library's own use of joblib stays in this task, and does not go back to the cluster.
    """
    with _TURN, parallel_config(backend="sequential"):
        yield


@contextmanager
def warning_the_client() -> Iterator[None]:
    """On a cluster, pass warnings on to the user's process. Dask's other schedulers need no help."""
    if not _is_on_worker():
        yield
        return
    from distributed import warn

    with alone(), collecting() as caught:
        yield
    for each in caught:
        warn(each.text, each.category)


def _is_on_worker() -> bool:
    if "distributed" not in sys.modules:
        return False
    try:
        sys.modules["distributed"].get_worker()
    except ValueError:
        return False
    return True
