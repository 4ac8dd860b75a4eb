import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import salsify as sf


@given(st.lists(st.integers(1, 6), min_size=8, max_size=20), st.integers(0, 1000))
def test_no_group_is_on_both_sides_or_cut_in_two(sizes, seed):
    data = pd.DataFrame({"g": np.random.default_rng(seed).permutation(np.repeat(range(len(sizes)), sizes))})
    for split in [*sf.group_mc_cv(data, "g", 0.5, 2, seed=seed), *sf.group_bootstraps(data, "g", 2, seed=seed)]:
        counts = split.analysis()["g"].value_counts()
        assert not set(counts.index) & set(split.assessment()["g"])
        assert not (counts % np.take(sizes, counts.index)).any()


def test_a_share_that_takes_every_group_is_refused():
    with pytest.raises(sf.DataError, match="takes all 2 groups"):
        sf.group_initial_split(pd.DataFrame({"g": [1, 1, 2, 2]}), "g", prop=0.9)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas])
def test_a_permutation_shuffles_only_its_columns(kind, mtcars):
    data = mtcars[["mpg", "wt"]].set_axis(range(100, 132))
    (split,) = sf.permutations(kind(data), "mpg", times=1, seed=1)
    shuffled = split.analysis()
    assert type(shuffled) is type(kind(data))
    assert list(shuffled["wt"]) == list(data["wt"])
    assert sorted(shuffled["mpg"]) == sorted(data["mpg"]) != list(shuffled["mpg"]) != list(data["mpg"])
    with pytest.raises(sf.ArgumentError, match="no assessment set"):
        split.assessment()


def test_nested_resamples_tune_inside_and_assess_outside(mtcars):
    nested = sf.nested_cv(mtcars, sf.vfold_cv(mtcars, v=2, seed=1), lambda rows: sf.vfold_cv(rows, v=2, seed=1))
    flow = sf.workflow("mpg ~ wt + hp", sf.linear_reg(penalty=sf.tune()))
    for split in nested:
        assert sf.tune_grid(flow, split.inner_resamples, grid=2).fit_best().glance()["nobs"].item() == 16
        assert set(split.inner_resamples[0].data.index).isdisjoint(split.assessment().index)
    with pytest.warns(sf.SalsifyWarning, match="both sides"):
        sf.nested_cv(mtcars, sf.bootstraps(mtcars, 2), sf.loo_cv)
