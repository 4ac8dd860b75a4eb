"""What is true of code that runs on a worker of a `dask.distributed` cluster."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from joblib import parallel_config

from salsify.core.quiet import collecting


def without_nested_jobs() -> AbstractContextManager[object]:
    """Keep a library's own use of joblib in this task, so that it does not go back to the cluster."""
    sequential: AbstractContextManager[object] = parallel_config(backend="sequential")
    return sequential


@contextmanager
def warning_the_client() -> Iterator[None]:
    """On a cluster, pass warnings on to the user's process. Dask's other schedulers need no help."""
    if not _is_on_worker():
        yield
        return
    from distributed import warn

    with without_nested_jobs(), collecting() as caught:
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
