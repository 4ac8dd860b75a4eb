import numpy as np
import pandas as pd
import pytest


def simulated(n_rows=200, seed=1):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({name: rng.random(n_rows) for name in "abc"})
    data["g"], data["h"] = rng.choice(list("pqr"), n_rows), rng.choice(list("stuvwxyz"), n_rows)
    eta = 0.8 * np.sin(6 * data.a) + data.b**2 + 0.5 * (data.g == "p")
    return data.assign(
        y=eta + rng.normal(scale=0.3, size=n_rows),
        event=rng.binomial(1, 1 / (1 + np.exp(-eta))),
        count=rng.poisson(rng.gamma(4, np.exp(eta + 1) / 4)),
        size=rng.gamma(20, np.exp(eta / 2) / 20),
    )


@pytest.fixture
def data():
    return simulated()
