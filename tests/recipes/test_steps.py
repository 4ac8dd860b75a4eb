"""What single steps do at their edges."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from salsify import ArgumentError, ColumnError, DataError, FormulaError, SalsifyWarning, all_predictors, recipe


@pytest.fixture
def mixed():
    columns = {
        "x": [1.0, 2, np.nan, 4],
        "g": ["a", "b", "a", "b"],
        "flag": [True, False, True, True],
        "t": pd.date_range("2024-01-01", periods=4, tz="Europe/Oslo"),
        "lists": [[1], [2], [1], [3]],
    }
    return pd.DataFrame(columns)


@pytest.mark.parametrize("index", [range(32), range(31, -1, -1), [f"car {k}" for k in range(32)]])
def test_a_returned_series_is_matched_by_its_index(mtcars, index):
    cars = mtcars.set_axis(index)
    by_weight = cars.sort_values("wt")
    for data in (cars, by_weight, cars.sample(9, replace=True, random_state=0)):
        rec = recipe("mpg ~ wt", data).step_filter("wt > 2")
        rec = rec.step_mutate(a=lambda d: by_weight["wt"], b=lambda d: d["wt"].sort_values())
        for baked in (rec.prep().bake(None), rec.prep().bake(data)):
            assert baked["a"].tolist() == baked["b"].tolist() == baked["wt"].tolist()


def test_a_function_sees_the_index(mtcars):
    cars = mtcars.set_axis(pd.date_range("2024-01-20", periods=32))
    rec = recipe("mpg ~ wt", cars).step_filter(lambda d: d.index.day > 5).step_mutate(month=lambda d: d.index.month)
    for baked in (rec.prep().bake(None), rec.prep().bake(cars[10:])):
        assert baked["month"].tolist() == baked.index.month.tolist()


def test_a_constant_fills_a_column(mtcars):
    baked = recipe("mpg ~ wt", mtcars).step_mutate(one=1, yes=True).prep().bake(mtcars[:2])
    assert baked[["one", "yes"]].to_numpy().tolist() == [[1, True]] * 2


@pytest.mark.parametrize("make", [Decimal, lambda days: pd.Timedelta(days=float(days))])
def test_step_integer_ranks_by_size(make):
    data = pd.DataFrame({"x": [make(text) for text in ("10", "9.50", "2")]})
    trained = recipe("~ x", data).step_integer("x").prep()
    assert trained.bake(None)["x"].tolist() == trained.bake(data)["x"].tolist() == [3, 2, 1]


@pytest.mark.parametrize("name", ["log", "sqrt", "BoxCox", "logit"])
def test_a_value_that_becomes_missing_warns(mtcars, name):
    trained = getattr(recipe("~ wt", mtcars[["wt"]] / 10), f"step_{name}")("wt").prep()
    with pytest.warns(SalsifyWarning, match=f"step_{name}.*'wt'.*1 row"):
        assert trained.bake(pd.DataFrame({"wt": [-1, np.nan, 0.5]}))["wt"].isna().tolist() == [True, True, False]


def test_a_b_spline_warns_beyond_its_knots(mtcars):
    with pytest.warns(SalsifyWarning, match="wt lies beyond.*1 row"):
        recipe("~ wt", mtcars).step_bs("wt").prep().bake(pd.DataFrame({"wt": [3, 9]}))


@pytest.mark.parametrize(
    ("name", "default", "first"),
    [
        ("x", 0, 0),
        ("g", "none", "none"),
        ("flag", 0, False),
        ("t", "2020-01-01", pd.Timestamp("2020", tz="Europe/Oslo")),
    ],
)
def test_a_lag_starts_with_its_default(mixed, name, default, first):
    baked = recipe(f"~ {name}", mixed).step_lag(name, default=default).prep().bake(mixed)
    assert baked[f"lag_1_{name}"][0] == first
    assert baked.dtypes.iloc[0].kind == baked.dtypes.iloc[1].kind


def test_dates_help_to_impute(mixed):
    rec = recipe("~ x + t", mixed)
    assert_allclose(rec.step_impute_knn("x", neighbors=2).prep().bake(mixed)["x"], [1, 2, 3, 4])
    assert rec.step_impute_bag("x", trees=2).prep().bake(mixed)["x"].between(1, 4).all()


@pytest.mark.parametrize(
    ("add", "error", "message"),
    [
        (lambda r: r.step_log("x", role="id"), ArgumentError, "update_role"),
        (lambda r: r.step_zv("x", role="id"), ArgumentError, "update_role"),
        (lambda r: r.step_mutate(x="2 * x", role="id"), ArgumentError, "update_role"),
        (lambda r: r.step_rename(a="x", b="x"), ArgumentError, "both 'a' and 'b'"),
        (lambda r: r.step_rm("-x"), ColumnError, r"-all_of\('x'\)"),
        (lambda r: r.step_lag("x", default="NA"), ArgumentError, "`default`.*'x'.*numbers"),
        (lambda r: r.step_lag("t", default=0), ArgumentError, "`default`.*'t'.*dates"),
        (lambda r: r.step_lag("g", default=0), ArgumentError, "`default`.*'g'.*text"),
        (lambda r: r.step_dummy("g", naming=lambda var, lvl, ordinal: var), DataError, "`naming`.*name and one level"),
        (lambda r: r.step_dummy("g", naming="x"), ArgumentError, "`naming` must be a function"),
        (lambda r: r.step_dummy("g", naming=lambda var, lvl: 1), ArgumentError, "a string"),
        (lambda r: r.step_mutate(z=1).step_ratio("x", denom="z", naming=len), DataError, "`naming`"),
        (lambda r: r.step_num2factor("x", levels=["a"], transform=int), DataError, "`transform`.*Series"),
        (lambda r: r.step_num2factor("x", levels=["a"], transform=lambda x: 1), ArgumentError, "`transform`"),
        (
            lambda r: r.step_mutate(z=lambda d: d.groupby("g", observed=True)["x"].mean()),
            DataError,
            "index does not match",
        ),
        (lambda r: r.step_mutate(z="case_when(x > 1, 2)"), FormulaError, "test ~ value"),
        (lambda r: r.step_zv(all_predictors()), ColumnError, r"step_zv.*'lists'"),
        (lambda r: r.step_zv("lists", group="g"), ColumnError, r"step_zv.*'lists'"),
        (lambda r: r.step_impute_knn("x"), ColumnError, "'lists'.*impute_with"),
        (lambda r: r.step_impute_bag("t", impute_with="x"), ColumnError, "'t'.*dates"),
    ],
)
def test_mistakes_are_named(mixed, add, error, message):
    with pytest.raises(error, match=f"(?s){message}"):
        add(recipe("~ .", mixed)).prep()
