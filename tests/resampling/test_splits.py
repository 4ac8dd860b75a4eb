import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from salsify import (
    SalsifyError,
    add_rowindex,
    bootstraps,
    group_vfold_cv,
    initial_split,
    initial_time_split,
    initial_validation_split,
    loo_cv,
    make_splits,
    manual_rset,
    mc_cv,
    rolling_origin,
    sliding_period,
    sliding_window,
    validation_set,
    vfold_cv,
)


def numbered(n_rows):
    return pd.DataFrame({"row": np.arange(n_rows), "group": np.arange(n_rows) % 7, "class": np.arange(n_rows) % 3 == 0})


@given(st.integers(10, 200), st.integers(2, 10), st.integers(-1000, 1000), st.sampled_from([None, "class"]))
def test_folds_assess_each_row_once_and_never_fit_to_it(n_rows, v, seed, strata):
    folds = vfold_cv(numbered(n_rows * 4), v=v, strata=strata, seed=seed)
    assert sorted(row for split in folds for row in split.assessment()["row"]) == list(range(n_rows * 4))
    for split in folds:
        assert sorted([*split.analysis()["row"], *split.assessment()["row"]]) == list(range(n_rows * 4))


@given(st.integers(2, 7), st.integers(0, 1000), st.sampled_from(["groups", "observations"]))
def test_a_group_is_never_on_both_sides(v, seed, balance):
    for split in group_vfold_cv(numbered(60), "group", v=v, balance=balance, seed=seed):
        assert set(split.analysis()["group"]).isdisjoint(split.assessment()["group"])


@given(st.integers(0, 1000))
def test_a_bootstrap_is_assessed_on_the_rows_it_lacks(seed):
    (split,) = bootstraps(numbered(40), times=1, seed=seed)
    assert len(split.analysis()) == 40
    assert set(split.assessment()["row"]) == set(range(40)) - set(split.analysis()["row"])


def test_polars_gets_the_same_rows_and_stays_polars(mtcars):
    ours, theirs = (initial_split(frame, strata="cyl", seed=3).training() for frame in (mtcars, pl.from_pandas(mtcars)))
    assert isinstance(theirs, pl.DataFrame)
    assert theirs["qsec"].to_list() == ours["qsec"].tolist()


def test_a_split_borrows_the_frame_and_outlives_changes_to_it():
    data = numbered(1000)
    folds = vfold_cv(data, seed=1)
    assert all(np.shares_memory(split.data["row"].to_numpy(), data["row"].to_numpy()) for split in folds)
    data["row"] = -1
    assert folds[0].analysis()["row"].min() >= 0


def test_no_seed_is_random_and_leaves_the_global_state():
    state = np.random.get_state()[1].copy()
    assert not initial_split(numbered(100)).training().equals(initial_split(numbered(100)).training())
    assert np.array_equal(state, np.random.get_state()[1])


def test_a_validation_set_has_no_testing_row():
    split = initial_validation_split(numbered(100), seed=1)
    (only,) = validation_set(split)
    assert set(only.data["row"]).isdisjoint(split.testing()["row"])
    assert "60/20/20/100" in str(split)


def test_splits_of_ones_own():
    data = numbered(10)
    by_rows, by_frames = (
        make_splits({"analysis": [3, 1], "assessment": [9]}, data),
        make_splits(data[:7], assessment=data[7:]),
    )
    made = manual_rset([by_rows, by_frames], ["a", "b"])
    assert [(s.id, s.assessment()["row"].tolist()) for s in made] == [("a", [9]), ("b", [7, 8, 9])]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: initial_split(d, prop=1.5), "prop"),
        (lambda d: initial_split(d, strata="klass"), "class"),
        (lambda d: initial_split(d, seed="one"), "seed"),
        (lambda d: initial_split(d[:1]), "too few"),
        (lambda d: initial_time_split(d, prop=0.001), "leaves none"),
        (lambda d: vfold_cv(d, v=500), "too few"),
        (lambda d: mc_cv(d, times=10**9), "limit"),
        (lambda d: loo_cv(d.to_numpy()), "frame"),
        (lambda d: group_vfold_cv(d, "group", v=2, strata="class"), "constant within"),
        (lambda d: rolling_origin(d, initial=500), "too few"),
        (lambda d: sliding_window(d, lookback=-1), "lookback"),
        (lambda d: sliding_period(d, "row", "month"), "date"),
        (lambda d: make_splits({"analysis": [0], "assessment": [50]}, d), "positions"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(SalsifyError, match=message):
        call(numbered(50))


def test_rows_are_numbered_by_position_from_one():
    data = numbered(3).set_axis([2, 2, 0])
    assert add_rowindex(data)[".row"].tolist() == add_rowindex(pl.from_pandas(data))[".row"].to_list() == [1, 2, 3]


def test_strata_with_fewer_groups_than_folds_leave_no_fold_empty():
    data = pd.DataFrame({"group": np.arange(24) // 4, "stratum": np.arange(24) // 8})
    folds = group_vfold_cv(data, "group", v=3, strata="stratum", balance="observations", seed=1)
    assert [split.assessment()["group"].value_counts().tolist() for split in folds] == [[4, 4]] * 3


@pytest.mark.parametrize("strata", [None, "g"])
def test_a_bootstrap_draw_takes_four_bytes(strata):
    data = pd.DataFrame({"g": np.arange(10_000) % 2})
    tracemalloc.start()
    boots = bootstraps(data, times=500, strata=strata, seed=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * len(boots) * len(data)
