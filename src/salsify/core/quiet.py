"""Keeping a library's warnings from the user."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


@contextmanager
def quietly() -> Iterator[None]:
    """Convergence and separation are judged afterwards, by one rule for every engine."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield
