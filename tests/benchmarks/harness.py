"""Timing one job in salsify and in its peers, in one process, and checking that they agree."""

import time
import warnings
from itertools import chain

import numpy as np

BENCHMARKS = {}
# For each race: its title, our time, and for each peer its label, time and gap.
RACES = []


def benchmark(function):
    BENCHMARKS[function.__name__] = function
    return function


def timed(job, repeats=3):
    """The best time of a few warm runs, and the job's answer. A slow job runs only twice, and a very slow one once."""
    times = []
    with warnings.catch_warnings(action="ignore"):
        for _ in range(repeats + 1):
            start = time.perf_counter()
            answer = job()
            times.append(time.perf_counter() - start)
            if min(times) > (3 if len(times) > 1 else 20):
                break
    return min(times[1:] or times), answer


def race(title, ours, peers, repeats=3, compare=True, measured=None):
    """Print each time, and for each peer its ratio to our first job and the largest gap between the answers.

    `measured` has the time and answer of peers that ran in another process, or None for one that is not installed.
    """
    print(f"\n{title}")
    base, expected, rivals = None, None, []
    jobs = {f"salsify {name}".strip(): job for name, job in ours.items()} | peers
    results = chain(((label, timed(job, repeats)) for label, job in jobs.items()), (measured or {}).items())
    for label, result in results:
        if result is None:
            print(f"  {label:<42}not installed")
            continue
        seconds, answer = result
        if base is None:
            base, expected = seconds, answer
        line = f"  {label:<42}{seconds * 1000:>11.2f} ms{seconds / base:>8.2f}x"
        gap = np.nan
        if compare:
            got, wanted = (np.asarray(values, dtype=float).ravel() for values in (answer, expected))
            gap = np.abs(got - wanted).max() / np.abs(wanted).max()
            line += f"   gap {gap:.0e}"
        if not label.startswith("salsify"):
            rivals.append((seconds, label, gap))
        print(line, flush=True)
    RACES.append((title, base, rivals))
