"""What every step promises."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from salsify import ColumnError, Recipe, all_nominal_predictors, all_numeric_predictors, recipe
from tests.recipes.umap_stand_in import quick_umap

X, Z, SHARE, CODE, G, DAY, Y = "size (m²)", "z", "a-share", "2 code", "g 组", "day", "class"
STEPS = {
    "center": ([X, Z], {}),
    "scale": ([X], {}),
    "normalize": ([all_numeric_predictors()], {}),
    "range": ([X], {}),
    "log": ([X], {}),
    "sqrt": ([X], {}),
    "logit": ([SHARE], {}),
    "inverse": ([X], {}),
    "BoxCox": ([X], {}),
    "YeoJohnson": ([X, Z], {}),
    "poly": ([X], {}),
    "ns": ([X], {"deg_free": 3}),
    "bs": ([X], {"deg_free": 5}),
    "interact": ([f"~ `{X}`:z + z:`{G}`"], {}),
    "ratio": ([X], {"denom": Z}),
    "mutate": ([], {"centred": f"`{X}` - mean(`{X}`, na.rm = TRUE)", "twice": lambda d: 2 * d[Z]}),
    "dummy": ([all_nominal_predictors()], {}),
    "other": ([G], {"threshold": 0.3}),
    "novel": ([G], {}),
    "unknown": ([G], {}),
    "relevel": ([G], {"ref_level": "c d"}),
    "integer": ([G], {}),
    "num2factor": ([CODE], {"levels": ["one", "two", "three"]}),
    "string2factor": ([G], {"ordered": True}),
    "cut": ([X], {"breaks": [1, 2], "include_outside_range": True}),
    "discretize": ([X], {}),
    "lencode_glm": ([G], {}),
    "impute_mean": ([X], {}),
    "impute_median": ([X], {}),
    "impute_mode": ([G], {}),
    "impute_knn": ([X, G], {"impute_with": [X, Z, G]}),
    "impute_linear": ([X], {"impute_with": [Z, SHARE]}),
    "impute_bag": ([X, G], {"impute_with": [X, Z, G], "trees": 3, "seed_val": 1}),
    "indicate_na": ([X, G, DAY], {}),
    "naomit": ([X, G], {"skip": False}),
    "rm": ([X], {}),
    "rename": ([], {"new name": X}),
    "zv": ([X, G], {}),
    "nzv": ([X, G], {}),
    "corr": ([X, Z, SHARE], {"threshold": 0.01}),
    "lincomb": ([X, Z], {}),
    "pca": ([Z, SHARE], {}),
    "pls": ([Z, SHARE], {}),
    "date": ([DAY], {"features": ["dow", "month", "decimal", "week"]}),
    "holiday": ([DAY], {}),
    "lag": ([X, G], {"lag": [1, 2]}),
    "filter": (["z > 0"], {"skip": False}),
    "downsample": ([Y], {"seed": 1}),
    "upsample": ([Y], {"seed": 1}),
    "smote": ([Y], {"seed": 1}),
    "percentile": ([X], {"outside": "both"}),
    "spatialsign": ([X, Z], {}),
    "relu": ([X], {"shift": 1, "smooth": True}),
    "spline_natural": ([X], {"deg_free": 4}),
    "spline_b": ([X], {"deg_free": 5}),
    "lencode_mixed": ([G], {}),
    "clean_levels": ([G], {}),
    "impute_roll": ([X], {}),
    "ica": ([Z, SHARE], {"seed": 1}),
    "isomap": ([Z, SHARE], {"neighbors": 10}),
    "umap": ([Z, SHARE], {"seed": 1}),
    "time": ([DAY], {"features": ["am", "hour12", "decimal_day"]}),
    "harmonic": ([X, DAY], {"frequency": [1, 2], "cycle_size": 7}),
    "regex": ([G], {"pattern": "<|d"}),
    "count": ([G], {"pattern": "[[:alpha:]]", "normalize": True}),
    "dummy_extract": ([G], {"sep": " "}),
    "dummy_hash": ([G], {"num_terms": 4}),
    "tokenize": ([G], {}),
    "stopwords": ([G], {}),
    "stem": ([G], {}),
    "ngram": ([G], {"min_num_tokens": 1}),
    "tokenfilter": ([G], {"max_tokens": 2}),
    "tf": ([G], {}),
    "tfidf": ([G], {}),
    "texthash": ([G], {"num_terms": 4}),
}
ON_TOKENS = ("stopwords", "stem", "ngram", "tokenfilter", "tf", "tfidf", "texthash")
pytestmark = pytest.mark.parametrize("name", STEPS)


def simulate(n_rows=120):
    """Missing values in the first rows, and an index that repeats and is out of order."""
    rng = np.random.default_rng(0)
    columns = {
        X: rng.lognormal(size=n_rows),
        Z: rng.normal(size=n_rows),
        SHARE: rng.random(n_rows),
        CODE: rng.integers(1, 4, n_rows),
        G: rng.choice(["a", "<b>", "c d"], n_rows, p=[0.5, 0.3, 0.2]),
        DAY: pd.date_range("2023-12-20", periods=n_rows),
        Y: rng.choice(["no", "yes"], n_rows, p=[0.7, 0.3]),
    }
    data = pd.DataFrame(columns)
    data.loc[[0, 3], X], data.loc[[1, 3], G], data.loc[2, DAY] = np.nan, np.nan, pd.NaT
    return data.set_axis(rng.integers(0, 9, n_rows))


def prepared(name, data):
    terms, args = STEPS[name]
    start = recipe(f"class ~ {f'z + `{SHARE}`' if name == 'smote' else '.'}", data)
    start = start.step_tokenize(G) if name in ON_TOKENS else start
    with quick_umap():
        return getattr(start, f"step_{name}")(*terms, **args).prep()


def test_every_step_is_covered(name):
    assert {method.removeprefix("step_") for method in dir(Recipe) if method.startswith("step_")} == STEPS.keys()


def test_no_rows_give_no_rows_with_every_column(name):
    data = simulate()
    trained = prepared(name, data)
    assert_frame_equal(trained.bake(data.head(0)), trained.bake(data).head(0))


@settings(max_examples=3)
@given(cut=st.integers(2, 110))
def test_baking_in_pieces_is_baking_whole(name, cut):
    data = simulate()
    trained = prepared(name, data)
    pieces = pd.concat([trained.bake(data[:1]), trained.bake(data[1:cut]), trained.bake(data[cut:])])
    whole = trained.bake(data)
    own_rows = [column for column in whole if not column.startswith("lag_") and (name, column) != ("impute_roll", X)]
    assert_frame_equal(pieces[own_rows], whole[own_rows])


def test_training_rows_bake_as_they_were_prepared_and_keep_their_index(name):
    data = simulate()
    trained = prepared(name, data)
    kept = {"naomit": data[[X, G]].notna().all(axis=1), "filter": data[Z] > 0}.get(name, slice(None))
    assert trained.bake(data).index.equals(data[kept].index)
    if name not in ("downsample", "upsample", "smote"):
        assert_frame_equal(trained.bake(None), trained.bake(data))


def test_the_input_is_left_alone_and_shares_nothing_with_the_output(name):
    data = simulate()
    trained = prepared(name, data)
    for baked in (trained.bake(None), trained.bake(data)):
        baked.iloc[0] = baked.iloc[-1]
    assert_frame_equal(data, simulate())
    assert_frame_equal(trained.bake(None), prepared(name, simulate()).bake(None))


@pytest.mark.filterwarnings("ignore:.*stays missing")
def test_a_row_of_missing_values_bakes_without_the_outcome(name):
    data = simulate()
    trained = prepared(name, data)
    baked = trained.bake(pd.DataFrame(None, index=[7], columns=data.columns.drop(Y)))
    assert baked.columns.tolist() == trained.bake(data).columns.drop(Y).tolist()
    assert len(baked) == (name not in ("naomit", "filter"))


@pytest.mark.filterwarnings("ignore:Polars cannot mark")
def test_polars_goes_in_and_comes_out(name):
    data = simulate().reset_index(drop=True)
    baked, expected = prepared(name, pl.from_pandas(data)).bake(None), prepared(name, data).bake(None)
    assert isinstance(baked, pl.DataFrame)
    assert baked.columns == expected.columns.tolist()
    numeric = expected.select_dtypes("number").reset_index(drop=True)
    assert_frame_equal(baked.to_pandas()[numeric.columns], numeric)


def test_it_prints_tidies_and_pickles(name):
    data = simulate()
    trained = prepared(name, data)
    assert f"step_{name}(" in repr(trained)
    assert trained.tidy(len(trained.tidy())).columns[[0, -1]].tolist() == ["terms", "id"]
    if name != "mutate":
        assert_frame_equal(pickle.loads(pickle.dumps(trained)).bake(data), trained.bake(data))


def test_an_unknown_column_names_the_step(name):
    terms, args = {"interact": (["~ z:zz"], {}), "filter": (["zz > 0"], {})}.get(name, (["zz"], STEPS[name][1]))
    terms, args = ([], {"new": "zz"}) if name in ("mutate", "rename") else (terms, args)
    with pytest.raises(ColumnError, match=rf"(?s)step_{name}\(\).*'zz'.*Did you mean 'z'"):
        getattr(recipe("class ~ .", simulate()), f"step_{name}")(*terms, **args).prep()
