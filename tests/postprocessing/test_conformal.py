import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import salsify as sf

FLOW = sf.workflow("y ~ x + site", sf.linear_reg())


def simulated(n_rows, rng):
    """The model is wrong, and the errors are skewed and grow with x."""
    x = rng.uniform(0, 3, n_rows)
    y = np.sin(x) + (0.1 + x) * (rng.exponential(size=n_rows) - 1)
    return pd.DataFrame({"x": x, "site": rng.choice(["a", "b"], n_rows), "y": y})


def split(training, calibration):
    return sf.int_conformal_split(FLOW.fit(training), calibration)


def cross(training, calibration):
    folds = sf.vfold_cv(pd.concat([training, calibration]), 3, seed=1)
    return sf.int_conformal_cv(sf.fit_resamples(FLOW, folds, sf.rmse, save_pred=True, extract=lambda fitted: fitted))


def quantile(training, calibration):
    return sf.int_conformal_quantile(FLOW.fit(training), training, calibration, 0.9, trees=30, seed=1)


def covers(intervals, rows, level=None):
    ends = intervals.predict(rows, level)
    return rows["y"].between(ends[".pred_lower"], ends[".pred_upper"])


@pytest.mark.parametrize("make", [split, cross, quantile])
def test_intervals_reach_their_coverage(make):
    rng, levels, shares = np.random.default_rng(1), [0.7, 0.9], []
    for _ in range(25):
        intervals, new = make(simulated(200, rng), simulated(399, rng)), simulated(1000, rng)
        shares.append([covers(intervals, new, level).mean() for level in levels])
    # The mean of these runs has a standard error of 0.0055 at most.
    assert_allclose(np.mean(shares, axis=0), levels, atol=0.015)


def test_quantile_intervals_follow_the_spread():
    rng = np.random.default_rng(2)
    training, calibration, new = (simulated(1000, rng) for _ in range(3))
    intervals = sf.int_conformal_quantile(FLOW.fit(training), training, calibration, 0.9, trees=100, seed=1)
    assert covers(intervals, new).groupby(new["x"] // 1).mean().between(0.84, 0.96).all()
    assert covers(split(training, calibration), new, 0.9)[new["x"] > 2].mean() < 0.84


@pytest.mark.parametrize("make", [split, cross, quantile])
def test_new_rows_keep_their_kind_and_their_gaps(make):
    rng = np.random.default_rng(3)
    intervals, new = make(simulated(60, rng), simulated(60, rng)), simulated(3, rng).set_axis([7, 3, 5])
    new.loc[3, "x"] = np.nan
    ends = intervals.predict(new)
    assert ends.isna().sum(axis=1).to_dict() == {7: 0, 3: 3, 5: 0}
    assert_allclose(intervals.predict(pl.from_pandas(new)).to_numpy(), ends)
    assert intervals.predict(new[:0]).columns.equals(ends.columns)


def test_what_cannot_give_the_coverage_is_refused(mroz):
    rng = np.random.default_rng(4)
    training = simulated(40, rng)
    with pytest.raises(sf.DataError, match="at least 19 calibration rows"):
        split(training, simulated(18, rng)).predict(training)
    with pytest.warns(sf.SalsifyWarning, match="fitted to"):
        split(training, training)
    with pytest.raises(sf.ArgumentError, match="extract="):
        sf.int_conformal_cv(sf.fit_resamples(FLOW, sf.vfold_cv(training, 2, seed=1), save_pred=True))
    with pytest.raises(sf.ArgumentError, match="for regression"):
        sf.int_conformal_split(sf.logistic_reg().fit("lfp ~ age", mroz), mroz)
