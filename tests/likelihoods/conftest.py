import numpy as np
import pandas as pd
import pytest


def simulated(seed, n_rows=300):
    rng = np.random.default_rng(seed)
    x, z, group = rng.normal(size=n_rows), rng.uniform(1, 3, n_rows), rng.choice(["a", "b", "c"], n_rows)
    eta = x + (group == "b")
    counts = rng.poisson(np.exp(1 + eta / 2) * rng.gamma(2, 1 / 2, n_rows))
    outcomes = {
        "rank": np.digitize(eta + rng.logistic(size=n_rows), [-1, 0.5, 2]),
        "count": counts * (rng.random(n_rows) > 0.3),
        "event": eta + rng.logistic(size=n_rows) > 0,
    }
    return pd.DataFrame(outcomes | {"x": x, "z": z, "group": group, "w": rng.integers(1, 4, n_rows)})


@pytest.fixture(scope="session")
def simulate():
    return simulated


@pytest.fixture
def data():
    return simulated(0)
