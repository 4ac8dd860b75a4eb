"""Wide frames, whose neighbouring numeric columns a penalised model reads together."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

from salsify import (
    MissingRowsWarning,
    SalsifyError,
    fit_resamples,
    linear_reg,
    load_fit,
    model_matrix,
    recipe,
    rmse,
    save_fit,
    tune,
    tune_grid,
    vfold_cv,
    workflow,
)

LASSO = linear_reg(penalty=0.03, mixture=0.8)
NAMES = [f"x {place}" for place in range(70)]


@pytest.fixture
def wide():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(90, 70)) * (rng.random((90, 70)) < 0.3), columns=NAMES)
    data.insert(25, "g", rng.choice(list("abc"), 90))
    return data.assign(**{"x 40": rng.poisson(0.5, 90), "y": data["x 3"] - data["x 60"] + rng.normal(size=90)})


def sparse(data):
    return data.astype({name: pd.SparseDtype(data[name].dtype, 0) for name in NAMES})


@pytest.mark.parametrize("store", [lambda data: data, sparse, pl.from_pandas])
@pytest.mark.parametrize("formula", ["y ~ .", "y ~ . - `x 2` + `x 47`:g + exp(`x 60`)", "y ~ 0 + . + offset(`x 5`)"])
def test_the_fit_is_that_of_the_columns_one_by_one(wide, store, formula):
    fitted = LASSO.fit(formula, store(wide))
    assert len(fitted.encoder.parts) < 30
    pd.testing.assert_frame_equal(fitted.model_matrix(store(wide)), model_matrix(formula, wide))
    # Nullable columns are never read together.
    expected = LASSO.fit(formula, wide.astype(dict.fromkeys(NAMES, "Float64")))
    assert len(expected.encoder.parts) > 60
    pd.testing.assert_series_equal(fitted.coef(), expected.coef(), atol=1e-6)


@pytest.mark.parametrize("store", [lambda data: data, sparse])
def test_new_data_is_matched_by_name_however_it_is_stored(wide, store, tmp_path):
    fitted = LASSO.fit("y ~ .", store(wide))
    save_fit(fitted, tmp_path / "fit")
    expected = fitted.predict(wide)
    for new in (wide.iloc[:, ::-1], sparse(wide), wide.astype({"x 3": object, "x 40": "Int64"}), sparse(wide)[:0]):
        pd.testing.assert_frame_equal(load_fit(tmp_path / "fit").predict(new), expected[: len(new)])
    with pytest.raises(SalsifyError, match="lacks the column 'x 7'"):
        fitted.predict(wide.drop(columns="x 7"))
    with pytest.raises(SalsifyError, match="'x 7' must hold numbers"):
        fitted.predict(wide.assign(**{"x 7": "text"}))


@pytest.mark.parametrize("store", [lambda data: data, sparse])
def test_missing_and_infinite_values_are_named_by_their_column(wide, store):
    wide.loc[[1, 2], "x 9"] = np.nan
    with pytest.warns(MissingRowsWarning, match=r"2 rows of 90, for missing values in `x 9` \(2\)"):
        fitted = LASSO.fit("y ~ .", store(wide))
    pd.testing.assert_series_equal(fitted.coef(), LASSO.fit("y ~ .", wide.dropna()).coef(), atol=1e-6)
    assert np.flatnonzero(fitted.predict(store(wide))[".pred"].isna()).tolist() == [1, 2]
    wide.loc[5, "x 50"] = np.inf
    with pytest.raises(SalsifyError, match="`x 50` is infinite in 1 row"):
        fitted.predict(store(wide))


def test_resampling_and_recipes_take_sparse_columns(wide):
    def score(preprocessor, data):
        return fit_resamples(workflow(preprocessor, LASSO), vfold_cv(data, v=3, seed=1), rmse).collect_metrics()["mean"]

    expected = pytest.approx(score("y ~ .", wide)[0], rel=1e-6)
    assert score("y ~ .", sparse(wide))[0] == expected
    assert score(recipe("y ~ .", sparse(wide)).step_dummy("g"), sparse(wide))[0] == expected


def test_a_candidate_with_no_penalty_keeps_a_term_for_each_column(wide):
    flow, grid = workflow("y ~ .", linear_reg(penalty=tune())), pd.DataFrame({"penalty": [0.1, 0]})
    tuned = tune_grid(flow, vfold_cv(wide, v=10, seed=1)[:1], grid, rmse, extract=lambda fitted: fitted)
    plain = tuned.collect_extracts().query("penalty == 0")[".extracts"].item()
    assert len(plain.anova()) == 72


def test_a_sparse_matrix_is_never_spelt_out():
    rng = np.random.default_rng(1)
    x = scipy.sparse.random_array((20_000, 2_000), density=0.002, rng=rng, format="csr")
    y = x @ rng.normal(size=2_000) + rng.normal(size=20_000)
    LASSO.fit_xy(x[:50, :30], y[:50])
    tracemalloc.start()
    fitted = LASSO.fit_xy(x, y)
    predicted = fitted.predict(x)[".pred"].to_numpy()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 20_000 * 2_000 / 10
    assert predicted == pytest.approx(fitted.coef().iloc[0] + x @ fitted.coef().to_numpy()[1:])
