import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import salsify as sf


def simulate(rng, n_rows, spread=1):
    data = pd.DataFrame(
        {
            "skewed": rng.lognormal(sigma=2, size=n_rows) * spread,
            "whole": rng.integers(0, 3, n_rows) + 1e9,
            "rare": (np.arange(n_rows) == 0) * 1.0,
            "normal": rng.normal(size=n_rows) * spread,
            "group": pd.Categorical(rng.choice(list("abc"), n_rows), list("abc")),
        }
    )
    return data.mask(rng.random(data.shape) < 0.25)


def by_definition(training, row, name, neighbors):
    donors = training[training[name].notna()]
    numbers = donors.drop(columns="group")
    ranges = numbers.max() - numbers.min()
    gaps = (numbers - row[numbers.columns].astype(float)).abs() / ranges.where(ranges > 0)
    gaps["group"] = (
        (donors["group"] != row["group"]).where(donors["group"].notna() & pd.notna(row["group"])).astype(float)
    )
    near = donors[name].iloc[
        np.argsort(gaps.mean(axis=1).fillna(np.inf).round(11).to_numpy(), kind="stable")[:neighbors]
    ]
    return near.mode()[0] if name == "group" else near.mean()


@pytest.mark.filterwarnings("ignore:.*stays missing")
@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([1, 3, 100]), st.sampled_from([1, 1e8]))
def test_each_gap_gets_the_nearest_donors_of_its_own_column(seed, neighbors, spread):
    rng = np.random.default_rng(seed)
    training, new = simulate(rng, 60), simulate(rng, 12, spread).dropna(subset=["skewed", "normal"], how="all")
    baked = sf.recipe("~ .", training).step_impute_knn(sf.all_predictors(), neighbors=neighbors).prep().bake(new)
    for row, column in np.argwhere(new.isna().to_numpy()):
        expected = by_definition(training, new.iloc[row], new.columns[column], neighbors)
        assert baked.iloc[row, column] == (
            expected if isinstance(expected, str) else pytest.approx(expected, rel=1e-12)
        )


def test_the_donors_are_saved_once(tmp_path):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(500, 30))).add_prefix("x").mask(rng.random((500, 30)) < 0.1)
    prepared = sf.recipe("~ .", data).step_impute_knn(sf.all_predictors()).prep()
    sf.save_fit(prepared, tmp_path / "knn.zip")
    assert (tmp_path / "knn.zip").stat().st_size < 1.2 * data.size * 8
    assert_allclose(sf.load_fit(tmp_path / "knn.zip").bake(data), prepared.bake(None))
