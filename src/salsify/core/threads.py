"""Sharing the cores between NumPy's work and torch's."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

# Matrices of more columns than this gain more from threads than torch loses to them.
SMALL_MATRIX = 1_000
# Work on fewer numbers than this is done before threads would have started. Past a few threads, memory is the limit.
SMALL_WORK, MOST_THREADS = 2_000_000, 8

T = TypeVar("T")
R = TypeVar("R")

_OWNER = threading.Lock()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread(n_columns: int) -> Iterator[None]:
    """After a threaded call, OpenBLAS spins on every core for a tenth of a second, which halves torch's speed."""
    if n_columns > SMALL_MATRIX or not _OWNER.acquire(blocking=False):
        yield
        return
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _OWNER.release()


def in_threads(function: Callable[[T], R], items: Sequence[T], *, n_numbers: int) -> list[R]:
    """`function` of each item, for NumPy work on that many numbers in all. A worker keeps to its share of the cores."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    if n_numbers < SMALL_WORK or (n_threads := int(share) if share.isdecimal() else cpu_count()) < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(min(n_threads, MOST_THREADS)) as pool:
        return list(pool.map(function, items))
