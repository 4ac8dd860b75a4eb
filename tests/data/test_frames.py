"""How a value is stored never matters, and the kind of frame that goes in comes out."""

import io
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal as assert_polars_equal

from salsify import (
    ArgumentError,
    ColumnError,
    SalsifyWarning,
    group_vfold_cv,
    linear_reg,
    logistic_reg,
    mae,
    model_matrix,
    recipe,
)

NUMBERS = ["int8", "uint16", "float32", "Int64", "Float64", "int32[pyarrow]", "double[pyarrow]", object, "Sparse[int]"]
TEXTS = [object, "string[python]", "string[pyarrow]", pd.ArrowDtype(pa.large_string()), "category"]


@pytest.mark.parametrize(
    ("column", "dtype"),
    [("x", t) for t in NUMBERS] + [("g", t) for t in TEXTS] + [("b", t) for t in (object, "boolean", "bool[pyarrow]")],
)
def test_storage_changes_nothing(column, dtype):
    data = pd.DataFrame({"x": [100, 120, 3, 7], "g": ["b", "c", "a", "b"], "b": [True, False, True, True]})
    formula = "~ I(x * x) + g + b + factor(x)"
    assert model_matrix(formula, data.astype({column: dtype})).equals(model_matrix(formula, data))


def test_decimals_and_python_dates_are_numbers():
    days = pd.to_datetime(["1970-01-03", None, "2000-01-01"])
    data = pd.DataFrame({"cost": [Decimal("1.5"), Decimal(2), Decimal(4)], "day": days.date})
    assert model_matrix("~ 0 + cost + day", data).to_numpy().tolist() == [[1.5, 2], [4, 10957]]


def test_a_time_of_day_makes_seconds_and_local_midnight_makes_days():
    moments = pd.to_datetime(["1970-01-02 00:00", "1970-01-02 00:01"])
    days = pd.to_datetime(["1970-01-02", "1970-01-05"]).tz_localize("Asia/Tokyo")
    assert model_matrix("~ 0 + t + d", pd.DataFrame({"t": moments, "d": days})).values.tolist() == [
        [86400, 1],
        [86460, 4],
    ]


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("formula", ["lfp ~ age + wc", "k5 > 0 ~ age + wc", "pmin(k5, 1) ~ age"])
def test_foreign_frames_come_back_as_they_came(mroz, convert, formula):
    foreign, expected = convert(mroz), logistic_reg().fit(formula, mroz).augment(mroz)
    fitted = logistic_reg().fit(formula, foreign)
    augmented = fitted.augment(foreign)
    assert type(augmented) is type(fitted.predict(foreign[:0])) is type(foreign)
    assert augmented.to_pandas()[".pred_class"].tolist() == expected[".pred_class"].tolist()
    assert_allclose(augmented.to_pandas().iloc[:, 1], expected.iloc[:, 1])


def test_integer_column_names_are_matched_as_text():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 3)))
    assert linear_reg().fit("`0` ~ .", data).augment(data).columns.tolist() == [".pred", ".resid", 0, 1, 2]


def test_mixed_objects_are_refused():
    with pytest.raises(ColumnError, match=r"'x'.*mixed.*1 and 'n/a'"):
        model_matrix("~ x", pd.DataFrame({"x": [1, "n/a", 3]}))


def test_a_lazy_frame_is_refused(mtcars):
    with pytest.raises(ArgumentError, match="collect"):
        linear_reg().fit("mpg ~ wt", pl.from_pandas(mtcars).lazy())


@pytest.mark.parametrize(("text", "fix"), [("y;x\n1;2\n", "sep=';'"), ("Sales,,\ny,x,z\n1,2,3\n", "skiprows")])
def test_a_misread_file_is_diagnosed(text, fix):
    with pytest.raises(ColumnError, match=fix):
        linear_reg().fit("y ~ x", pd.read_csv(io.StringIO(text)))


@pytest.mark.parametrize("spell", ["{:,.2f}".format, lambda x: f"{x:.1f}".replace(".", ","), lambda x: f" {x:.0f}"])
def test_numbers_read_as_text_do_not_become_a_factor(mtcars, spell):
    data = mtcars.assign(size=(mtcars["disp"] * 10).map(spell))
    with pytest.raises(ColumnError, match=r"'size' looks like numbers.*not plain numbers"):
        linear_reg().fit("mpg ~ size", data)
    assert len(linear_reg().fit("mpg ~ factor(size)", data).coef()) == data["size"].nunique()


def test_levels_spelt_two_ways_warn(warpbreaks):
    warpbreaks.loc[0, "wool"] = "a "
    with pytest.warns(SalsifyWarning, match="'A' and 'a '"):
        linear_reg().fit("breaks ~ wool", warpbreaks)


def test_a_frame_of_one_column_is_not_taken_for_a_misread_file(mtcars):
    with pytest.raises(ColumnError, match=r"The columns are 'hp'\.$"):
        linear_reg().fit("mpg ~ wt", mtcars).predict(mtcars[["hp"]])


@pytest.mark.parametrize(
    "convert",
    [
        pa.Table.from_pandas,
        lambda d: pa.Table.from_pandas(d.rename_axis("car")),
        lambda d: pl.from_arrow(pa.Table.from_pandas(d)),
    ],
)
def test_a_stored_pandas_index_is_no_predictor(mtcars, convert):
    data = mtcars.sort_values("wt")[["mpg", "wt"]]
    fitted = linear_reg().fit("mpg ~ .", foreign := convert(data))
    assert fitted.coef().index.tolist() == ["(Intercept)", "wt"]
    assert fitted.augment(foreign).shape == (32, 5)
    assert recipe("mpg ~ .", foreign).prep().bake(foreign).shape == (32, 2)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("then", ["step_zv", "step_unknown", "step_novel", "step_other"])
def test_a_baked_factor_of_numbers_stays_a_factor(mtcars, convert, then):
    def baked(data):
        return getattr(recipe("mpg ~ carb", data).step_mutate(carb="factor(carb)"), then)("carb").prep().bake(data)

    assert model_matrix("~ carb", baked(convert(mtcars))).equals(model_matrix("~ carb", baked(mtcars)))


def test_arrow_keeps_an_order_and_polars_says_that_it_cannot(mtcars):
    trained = recipe("mpg ~ cyl", mtcars).step_mutate(cyl="ordered(cyl)").prep()
    assert model_matrix("~ 0 + mpg + cyl", trained.bake(pa.Table.from_pandas(mtcars))).shape == (32, 4)
    assert "cyl.Q" in model_matrix("~ cyl", trained.bake(pa.Table.from_pandas(mtcars)))
    with pytest.warns(SalsifyWarning, match="'cyl' as ordered"):
        assert trained.bake(pl.from_pandas(mtcars))["cyl"].dtype == pl.Enum(["4", "6", "8"])


def test_moments_in_a_time_zone_count_utc_seconds():
    moments = pd.to_datetime(["1970-01-01 09:01", "1970-01-01 10:00"]).tz_localize("Asia/Tokyo")
    assert model_matrix("~ 0 + t", pd.DataFrame({"t": moments}))["t"].tolist() == [60, 3600]


def test_an_arrow_dictionary_keeps_its_order_across_chunks_and_gaps():
    def chunk(indices, values):
        return pa.DictionaryArray.from_arrays(pa.array(indices, pa.uint8()), values, ordered=True)

    column = pa.chunked_array([chunk([0, 1, None], ["low", "mid"]), chunk([1, 0], ["mid", "high"])])
    declared = pd.Categorical(["low", "mid", None, "high", "mid"], ["low", "mid", "high"], ordered=True)
    expected = model_matrix("~ g", pd.DataFrame({"g": declared}))
    assert model_matrix("~ g", pa.table({"g": column})).equals(expected)
    assert model_matrix("~ g", pd.DataFrame({"g": pd.arrays.ArrowExtensionArray(column)})).equals(expected)


@pytest.mark.parametrize(
    "x",
    [
        pd.arrays.ArrowExtensionArray(pa.array([1, np.nan, 3], pa.float32())),
        pd.arrays.FloatingArray(np.array([1, np.nan, 3]), np.zeros(3, dtype=bool)),
        pd.arrays.ArrowExtensionArray(pa.array([1, np.nan, 3]).dictionary_encode()),
    ],
)
def test_nan_is_missing_however_it_is_stored(x):
    data = pd.DataFrame({"x": x})
    assert recipe(data).step_indicate_na("x").prep().bake(data)["na_ind_x"].tolist() == [0, 1, 0]
    assert data["x"].dtype == x.dtype


@pytest.mark.parametrize(
    "cut",
    [
        lambda x: pd.qcut(x, 3),
        lambda x: pd.cut(x, [0, 3, 4]).cat.add_categories("heavy").fillna("heavy"),
    ],
)
def test_intervals_get_indicators_as_those_of_rs_cut_do(mtcars, cut):
    data = mtcars.assign(g=cut(mtcars["wt"]))
    assert model_matrix("~ g", data).isin([0, 1]).all(axis=None)
    assert recipe("mpg ~ g", data).step_dummy("g").prep().bake(None).drop(columns="mpg").isin([0, 1]).all(axis=None)


@pytest.mark.parametrize("convert", [lambda d: d, pl.DataFrame.to_arrow])
def test_bake_gives_back_untouched_columns_as_they_came(convert):
    columns = {
        "id": [2**60 + 1, None, 2**60 + 2],
        "small": pl.Series([1, None, 3], dtype=pl.Int8),
        "day": [date(2024, 1, 1), None, date(2024, 1, 3)],
        "gaps": [np.nan, None, 1.0],
        "cost": [Decimal("1.50"), None, Decimal("12.25")],
        "flag": [True, None, False],
        "parts": [[1], [], None],
        "label": pl.Series(["b", "a", None], dtype=pl.Categorical),
    }
    data = pl.DataFrame(columns | {"x": [1, 2, 3]})
    steps = recipe(convert(data)).step_filter("x < 3", skip=False).step_rename(key="id").step_center("x").prep()
    expected = data[:2].rename({"id": "key"}).with_columns(x=pl.Series([-0.5, 0.5]))
    for baked in (steps.bake(None), steps.bake(convert(data))):
        assert type(baked) is type(convert(data))
        assert_polars_equal(pl.DataFrame(baked), expected)


def test_identifiers_too_large_for_floats_stay_distinct():
    data = pl.DataFrame({"id": [2**60 + 1, 2**60 + 2, 2**60 + 3, None]})
    assert len(group_vfold_cv(data, "id")) == 4


def test_times_with_their_own_offsets_are_those_of_their_zone():
    zoned = pd.DataFrame({"t": pd.date_range("2024-03-30 00:30", periods=60, freq="h", tz="Europe/Paris")})
    offsets = pd.DataFrame({"t": [datetime.fromisoformat(t.isoformat()) for t in zoned["t"]]})
    assert model_matrix("~ t + cut(t, 'day')", offsets).equals(model_matrix("~ t + cut(t, 'day')", zoned))

    def baked(data):
        steps = recipe(data).step_lag("t", default="2024-03-29").step_date("t", "lag_1_t", features="doy")
        return steps.prep().bake(data)[["t_doy", "lag_1_t_doy"]]

    assert baked(offsets).equals(baked(zoned))


def test_times_with_and_without_a_zone_are_refused():
    data = pd.DataFrame({"t": [datetime.fromisoformat(t) for t in ("2024-01-01T10:00", "2024-01-01T10:00+01:00")]})
    with pytest.raises(ColumnError, match="some times with a time zone and some without"):
        model_matrix("~ t", data)


@pytest.mark.parametrize("options", [{"observed": False}, {"observed": False, "dropna": False}, {"observed": True}])
@pytest.mark.parametrize("keys", [["g", "h"], ["h", "g"], ["g", pd.Grouper(key="t", freq="YS")]])
def test_each_group_gets_its_own_keys(keys, options):
    g = pd.Categorical(["c", "a", None, "c", "b", "c", "a"], ["a", "z", "b", "c"])
    t = pd.to_datetime(["2021", "2020", "2021", "2020", "2021", "2021", "2020"])
    data = pd.DataFrame({"g": g, "h": list("yxyxyyx"), "t": t, "y": [1.0, 2, 3, 4, 5, 1, 2], "zero": 0.0})
    scored = mae(data.groupby(keys, sort=False, **options), "y", "zero")
    joined = data.merge(scored, on=list(scored.columns[:2]))
    assert len(joined) >= 6
    assert joined[".estimate"].equals(joined["y"])
