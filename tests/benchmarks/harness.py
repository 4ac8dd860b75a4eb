"""Timing one job in salsify and in its peers, in one process, and checking that they agree."""

import time
import warnings

import numpy as np

BENCHMARKS = {}


def benchmark(function):
    BENCHMARKS[function.__name__] = function
    return function


def timed(job, repeats=3):
    """The best time of a few warm runs, and the job's answer. A slow job runs only twice."""
    times = []
    with warnings.catch_warnings(action="ignore"):
        for _ in range(repeats + 1):
            start = time.perf_counter()
            answer = job()
            times.append(time.perf_counter() - start)
            if len(times) > 1 and min(times) > 3:
                break
    return min(times[1:]), answer


def race(title, ours, peers, repeats=3, compare=True):
    """Print each time, and for each peer its ratio to our first job and the largest gap between the answers."""
    print(f"\n{title}")
    base = expected = None
    for label, job in [*((f"salsify {name}".strip(), job) for name, job in ours.items()), *peers.items()]:
        seconds, answer = timed(job, repeats)
        if base is None:
            base, expected = seconds, answer
        line = f"  {label:<42}{seconds * 1000:>11.2f} ms{seconds / base:>8.2f}x"
        if compare:
            got, wanted = (np.asarray(values, dtype=float).ravel() for values in (answer, expected))
            line += f"   gap {np.abs(got - wanted).max() / np.abs(wanted).max():.0e}"
        print(line, flush=True)
