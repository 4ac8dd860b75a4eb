import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from salsify import SalsifyWarning, linear_reg
from salsify.inference.studentized_range import range_tail


def one_way(seed, n_levels, spread=0.5):
    rng = np.random.default_rng(seed)
    codes = np.repeat(np.arange(n_levels), rng.integers(3, 9, n_levels))
    data = pd.DataFrame({"g": [f"g{code:02}" for code in codes], "y": rng.normal(spread * codes)})
    return data, linear_reg(engine="statsmodels").fit("y ~ g", data).emmeans("~ g")


@pytest.mark.parametrize(("n_means", "df"), [(3, 1), (3, 2.5), (5, 12), (30, 200), (200, 7), (500, 5000), (8, np.inf)])
def test_the_studentised_range_is_scipys(n_means, df):
    q = np.array([0.5, 3.0, 5.5, 8.0])
    expected = stats.studentized_range.sf(q, n_means, df)
    assert range_tail(q, n_means, np.full(4, df)) == pytest.approx(expected, abs=2e-8)


@given(st.floats(0, 40), st.floats(1, 1e6))
def test_the_range_of_two_means_is_a_t_test_far_into_the_tail(t, df):
    tail = range_tail(np.array([t * np.sqrt(2)]), 2, np.array([df]))
    assert tail[0] == pytest.approx(2 * stats.t.sf(t, df), rel=1e-6, abs=1e-290)


def test_the_multivariate_t_is_dunnetts_test():
    data, means = one_way(1, 5)
    control, *others = (own.to_numpy() for _, own in data.groupby("g")["y"])
    expected = stats.dunnett(*others, control=control, random_state=0).pvalue
    table = means.contrast("trt.vs.ctrl", adjust="mvt").tidy()
    assert table["adj.p.value"].tolist() == pytest.approx(expected, abs=1e-3)


def test_the_multivariate_t_of_balanced_pairs_is_tukeys(warpbreaks):
    means = linear_reg(engine="statsmodels").fit("breaks ~ wool * tension", warpbreaks).emmeans("~ wool * tension")
    exact, tukey = (means.pairs(adjust).tidy(conf_int=True) for adjust in ("mvt", "tukey"))
    assert exact["adj.p.value"].tolist() == pytest.approx(tukey["adj.p.value"].tolist(), abs=1e-3)
    assert exact["conf.low"].tolist() == pytest.approx(tukey["conf.low"].tolist(), abs=0.02)


@settings(max_examples=12)
@given(st.integers(0, 1000), st.integers(3, 7), st.sampled_from(["tukey", "sidak", "scheffe", "bonferroni", "mvt"]))
def test_an_adjusted_interval_leaves_out_zero_just_when_its_test_rejects(seed, n_levels, adjust):
    pairs = one_way(seed, n_levels)[1].pairs(adjust)
    table = pairs.tidy(conf_int=True, conf_level=0.9)
    assert ((table["conf.low"] * table["conf.high"] > 0) == (table["adj.p.value"] < 0.1)).all()
    assert (table["adj.p.value"] >= pairs.tidy(adjust="none")["p.value"] * (1 - 1e-6)).all()


def test_tukey_is_only_for_pairs():
    means = one_way(0, 4)[1]
    with pytest.warns(SalsifyWarning, match="sidak"):
        changed = means.contrast("consec", adjust="tukey")
    pd.testing.assert_frame_equal(changed.tidy(), means.contrast("consec", adjust="sidak").tidy())
