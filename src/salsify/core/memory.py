"""Refusing, before it starts, work that needs more memory than this process can have."""

import sys
from contextlib import suppress
from pathlib import Path

import psutil

from salsify.core.errors import DataError

BYTES_PER_NUMBER = 8
# Less than this is never refused, so small work does not pay for asking the system.
SMALL = 2**26


def memory_limit() -> int:
    """The bytes that are left to this process: of the machine's memory, of its container's, and under its own cap."""
    process = psutil.Process()
    used = process.memory_info()
    limits = [psutil.virtual_memory().total - used.rss]
    if sys.platform == "linux":
        if (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            limits.append(cap - used.vms)
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text(encoding="ascii")) - used.rss)
    return max(min(limits), 0)


def require_memory(n_numbers: float, what: str, fix: str) -> None:
    """Refuse `what`, the subject of a sentence, if that many numbers of double precision would not fit."""
    if (needed := n_numbers * BYTES_PER_NUMBER) > SMALL and needed > (limit := memory_limit()):
        raise DataError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, past the limit of {limit / 1e9:,.1f} GB that this "
            "process has left.",
            fix,
        )
