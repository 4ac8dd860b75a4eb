"""Sharing the cores between NumPy's work and torch's."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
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
_IN_POOL = ContextVar("in_pool", default=False)


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread(n_columns: int = 0) -> Iterator[None]:
    """After a threaded call, OpenBLAS spins on every core for a tenth of a second, which halves torch's speed.

    Given the work's `n_columns`, a wide matrix keeps its threads.
    """
    if n_columns > SMALL_MATRIX or not _OWNER.acquire(blocking=False):
        yield
        return
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _OWNER.release()


@contextmanager
def one_torch_thread() -> Iterator[None]:
    torch = sys.modules.get("torch")
    if torch is None or (before := torch.get_num_threads()) == 1:
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def threads_if_large(n_numbers: float) -> Iterator[None]:
    """Small work keeps BLAS to one thread. Its threads would spend longer waiting for each other than working."""
    if n_numbers >= SMALL_WORK:
        yield
        return
    # Where NumPy and torch share MKL, torch's setting overrides the limit on BLAS.
    with one_blas_thread(), one_torch_thread():
        yield


def in_threads(function: Callable[[T], R], items: Sequence[T], *, n_numbers: int) -> list[R]:
    """`function` of each item, for array work on that many numbers in all. A worker keeps to its share of the cores.

    Each item runs on one thread from end to end. Threads that meet after every small operation, as torch's own do,
    gain less, and become ten times slower when another program takes a core.
    """
    if n_numbers < SMALL_WORK or len(items) < 2 or _IN_POOL.get():
        return [function(item) for item in items]
    share, torch = os.environ.get("OMP_NUM_THREADS", ""), sys.modules.get("torch")
    n_threads = torch.get_num_threads() if torch else int(share) if share.isdecimal() else cpu_count()
    if n_threads < 2:
        return [function(item) for item in items]

    def start() -> None:
        _IN_POOL.set(True)
        if torch:
            torch.get_num_threads()  # A thread's first call sets it up, which would undo the next.
            torch.set_num_threads(1)

    try:
        with one_blas_thread(), ThreadPoolExecutor(min(n_threads, MOST_THREADS), initializer=start) as pool:
            return list(pool.map(function, items))
    finally:
        # The setting is each thread's own, but the last one made is also what new threads start with.
        if torch:
            torch.set_num_threads(n_threads)
