"""The shortcuts that only a large frame takes."""

import numpy as np
import pandas as pd
import pytest
import torch

from salsify import linear_reg, logistic_reg


def large(noise=1.0, apart=1.0):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150_000, 14)) * apart + rng.normal(size=(150_000, 1))
    return pd.DataFrame(x).add_prefix("x").assign(y=x @ np.arange(1, 15) / 50 + noise * rng.normal(size=len(x)))


@pytest.mark.parametrize(("noise", "apart"), [(1, 1), (1e-6, 1), (1, 1e-3)])
def test_least_squares_keeps_its_digits(noise, apart):
    data = large(noise, apart)
    expected, (squares,), *_ = np.linalg.lstsq(np.column_stack([np.ones(len(data)), data.iloc[:, :-1]]), data["y"])
    fitted = linear_reg().fit("y ~ .", data)
    assert fitted.coef().to_numpy() == pytest.approx(expected, rel=1e-9, abs=1e-12)
    assert fitted.glance()["deviance"][0] == pytest.approx(squares, rel=1e-9)


def test_threads_change_no_result_and_are_left_as_found():
    data, before = large().assign(y=lambda d: d["y"] > 0), torch.get_num_threads()
    threaded = logistic_reg().fit("y ~ .", data).tidy()
    assert torch.get_num_threads() == before
    torch.set_num_threads(1)
    try:
        pd.testing.assert_frame_equal(logistic_reg().fit("y ~ .", data).tidy(), threaded, rtol=1e-9)
    finally:
        torch.set_num_threads(before)


def test_intervals_on_many_rows_equal_those_of_the_same_rows_counted_by_weights():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=400), "rare": np.arange(400) < 6, "y": np.arange(400) % 2, "w": 30})
    repeated = logistic_reg().fit("y ~ x + rare", data.loc[data.index.repeat(30)]).tidy(conf_int=True)
    weighted = logistic_reg().fit("y ~ x + rare", data, case_weights="w").tidy(conf_int=True)
    for bound in ("conf.low", "conf.high"):
        assert repeated[bound].to_numpy() == pytest.approx(weighted[bound].to_numpy(), abs=1e-7)
