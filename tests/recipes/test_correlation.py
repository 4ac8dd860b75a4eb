"""step_corr removes the columns that the whole matrix of correlations points to."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from salsify import all_predictors, recipe


def removed(data, **args):
    return set(recipe("~ .", data).step_corr(all_predictors(), **args).prep().tidy(1)["terms"])


def by_the_matrix(data, threshold, method="pearson"):
    sizes = data.corr(method).abs().fillna(0).to_numpy(copy=True)
    np.fill_diagonal(sizes, 1)
    means = sizes.mean(axis=0).round(12)
    pairs = np.argwhere(np.tril(sizes, -1) > threshold)
    return {data.columns[later if means[later] > means[earlier] else earlier] for later, earlier in pairs}


def correlated(n_rows, n_columns, missing, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1)) * rng.uniform(0, 2, n_columns)
    return pd.DataFrame(x).add_prefix("x").mask(rng.random(x.shape) < missing)


@settings(max_examples=30)
@given(st.sampled_from([0, 0.1, 0.4]), st.sampled_from(["pearson", "spearman"]), st.integers(0, 99))
def test_any_pattern_of_missing_values(missing, method, seed):
    data = correlated(60, 8, missing, seed).assign(flat=0.1, rare=np.arange(60) == 3).astype(float)
    assert removed(data, threshold=0.55, method=method) == by_the_matrix(data, 0.55, method)


@pytest.mark.parametrize("missing", [0, 0.1])
def test_more_columns_than_one_block_holds(missing):
    data = correlated(30, 200, missing, 1)
    assert set() < removed(data) == by_the_matrix(data, 0.9)


@pytest.mark.parametrize(("spread", "n_removed"), [(1, 1), (0, 0)])
def test_shared_rows_far_from_a_columns_other_values_lose_no_digits(spread, n_removed):
    shared = np.random.default_rng(0).normal(size=20)
    data = pd.DataFrame({"a": [*np.zeros(50), *(1e9 + 0.1 + spread * shared)], "b": [*np.full(50, np.nan), *shared]})
    assert len(removed(data, threshold=0.999)) == n_removed
