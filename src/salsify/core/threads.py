"""Keeping NumPy's threads out of torch's way."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

# Matrices of more columns than this gain more from threads than torch loses to them.
SMALL_MATRIX = 1_000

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
