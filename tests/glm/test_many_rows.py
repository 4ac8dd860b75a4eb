"""The shortcuts that only a large frame takes."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import torch

from salsify import Design, linear_reg, logistic_reg
from salsify.design.block import Block
from salsify.glm.likelihood import Likelihood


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


@pytest.mark.parametrize(("noise", "sweeps"), [(1, 1), (1e-6, 2)])
def test_least_squares_sweeps_again_only_where_digits_are_at_risk(noise, sweeps):
    with patch.object(Likelihood, "at", autospec=True, side_effect=Likelihood.at) as at:
        linear_reg().fit("y ~ .", large(noise))
    assert sum(call.args[0].design.n_columns > 1 for call in at.call_args_list) == sweeps


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_a_sample_finds_the_rank_and_saves_most_information_matrices(link):
    data = large().assign(y=lambda d: d["y"] > 0)
    with patch.object(Block, "gram", autospec=True, side_effect=Block.gram) as gram:
        logistic_reg().set_engine("torch", link=link).fit("y ~ .", data)
    passes = sum(call.args[0].numeric.shape[1] for call in gram.call_args_list) / len(data)
    assert passes < {"logit": 2, "probit": 6}[link]


def test_a_prediction_reads_a_frames_columns_where_they_lie():
    data = large()
    fitted = linear_reg().fit("y ~ .", data[:100])
    with patch.object(Design, "_dot_by_column", autospec=True, side_effect=Design._dot_by_column) as by_column:
        predicted = fitted.predict(data)
    by_column.assert_called_once()
    pd.testing.assert_frame_equal(predicted[-100:], fitted.predict(data[-100:]))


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
