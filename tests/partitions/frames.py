"""Simulated rows in an awkward order, and ways to put them in partitions."""

from itertools import pairwise

import dask.dataframe as dd
import numpy as np
import pandas as pd


def simulated(n=300):
    rng = np.random.default_rng(1)
    x, z, group = rng.normal(size=n), rng.gamma(2, size=n), np.sort(rng.choice(["b", "D", "c"], n))
    group[-11:] = "a"
    eta = 0.3 + 0.6 * x - 0.2 * z + 0.5 * (group == "c")
    trials = rng.integers(0, 6, n)
    wins = rng.binomial(trials, 1 / (1 + np.exp(-eta)))
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "group": group,
            "k": np.sort(rng.choice([2, 10, 33], n))[::-1][np.roll(np.arange(n), 40)],
            "rank": pd.Categorical(rng.choice(["low", "mid", "top"], n), ["low", "none", "mid", "top"], ordered=True),
            "flag": np.arange(n) > 170,
            "when": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(99, size=n) + (np.arange(n) == 200) / 2, "D"),
            "w": rng.integers(0, 4, n).astype(float),
            "y": eta + rng.normal(size=n),
            "size": rng.gamma(4, np.exp(eta) / 4),
            "count": rng.poisson(np.exp(eta) * rng.gamma(2, 0.5, n)),
            "answer": np.where(rng.random(n) < 1 / (1 + np.exp(-eta)), "yes", "no"),
            "choice": rng.integers(1, 4, n),
            "wins": wins,
            "losses": trials - wins,
        }
    )


DATA = simulated()


def split(data, cuts=(0, 90, 90, 289)):
    """By default the first partition and the third are empty, and the level "a" is only in the last."""
    pieces = [data.iloc[start:stop] for start, stop in pairwise([0, *cuts, len(data)])]
    return dd.from_map(lambda place: pieces[place], range(len(pieces)), meta=data.iloc[:0])


def assert_same(spread, whole):
    for verb in ("tidy", "glance"):
        pd.testing.assert_frame_equal(getattr(spread, verb)(), getattr(whole, verb)(), rtol=1e-8, atol=1e-10)


def unreadable():
    def read(_):
        raise AssertionError("The rows were read.")

    return dd.from_map(read, range(2), meta=DATA.iloc[:0])
