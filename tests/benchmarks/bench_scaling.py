"""A logistic regression on Parquet files that are three times the memory of the workers. It needs Linux."""

import re
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

import salsify as sf
from tests.benchmarks.harness import benchmark

N_WORKERS, N_THREADS, WORKER_BYTES = 1, 2, 600_000_000
ROWS_IN_A_FILE, N_PREDICTORS = 80_000, 20


def write_files(folder):
    rng, written, n_files = np.random.default_rng(0), 0, 0
    coef = rng.normal(size=N_PREDICTORS) / 4
    while written < 3 * N_WORKERS * WORKER_BYTES:
        x, path = rng.normal(size=(N_PREDICTORS, ROWS_IN_A_FILE)), folder / f"part.{n_files}.parquet"
        y = (rng.logistic(size=ROWS_IN_A_FILE) < coef @ x - 0.5).astype(np.int8)
        columns = {f"x{place}": column for place, column in enumerate(x)}
        pd.DataFrame(columns | {"y": y}).to_parquet(path, use_dictionary=False, compression=None)
        written, n_files = written + path.stat().st_size, n_files + 1
    return written, n_files


def with_salsify(data):
    return sf.logistic_reg().fit("y ~ .", data).coef().to_numpy()


def with_dask_glm(data):
    from dask_glm.algorithms import newton

    # One array, so that each file is read once for both the predictors and the outcome.
    table = data.assign(one=1.0)[["one", *data.columns]].to_dask_array(lengths=[ROWS_IN_A_FILE] * data.npartitions)
    return newton(table[:, :-1], table[:, -1])


def usage():
    """This process's CPU seconds, and the most bytes that it has held."""
    return time.process_time(), 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measured(fit, folder):
    import dask
    import dask.dataframe as dd

    from tests.partitions.clusters import local_client

    with local_client(n_workers=N_WORKERS, threads_per_worker=N_THREADS, memory_limit=WORKER_BYTES) as client:
        passes = []

        def counting(*args, **options):
            passes.append(None)
            return client.get(*args, **options)

        data, before = dd.read_parquet(folder), client.run(usage)
        start, own = time.perf_counter(), time.process_time()
        with dask.config.set(scheduler=counting):
            coef = fit(data)
        seconds, after = time.perf_counter() - start, client.run(usage)
        cpu = time.process_time() - own + sum(after[w][0] - before.get(w, [0])[0] for w in after)
        note = "" if after.keys() == before.keys() else "   a worker ran out of memory and was restarted"
        peak = max(held for _, held in after.values())
        return coef, f"{seconds:>7.1f} s{cpu:>7.1f} s of CPU{len(passes):>4} passes{peak / 1e6:>6.0f} MB a worker{note}"


@benchmark
def parquet_larger_than_memory():
    with tempfile.TemporaryDirectory() as folder:
        written, n_files = write_files(Path(folder))
        print(
            f"\nLogistic regression on {n_files * ROWS_IN_A_FILE:,} rows by {N_PREDICTORS}: {written / 1e9:.2f} GB in "
            f"{n_files} files, with a limit of {N_WORKERS} x {WORKER_BYTES / 1e6:.0f} MB"
        )
        expected, line = measured(with_salsify, folder)
        print(f"  {'salsify':<18}{line}", flush=True)
        if find_spec("dask_glm"):
            coef, line = measured(with_dask_glm, folder)
            print(
                f"  {'dask-glm, newton':<18}{line}   gap {np.abs(coef - expected).max() / np.abs(expected).max():.0e}"
            )
