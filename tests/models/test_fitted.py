import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import logit

from salsify import (
    ArgumentError,
    ColumnError,
    DataError,
    SalsifyWarning,
    accuracy,
    linear_reg,
    logistic_reg,
    metrics,
    rmse,
)


def test_summary_reads_as_in_r(mtcars):
    lines = [line.split() for line in linear_reg().fit("mpg ~ wt + I(2 * wt)", mtcars).summary().splitlines()]
    for expected in (
        "-4.5432 -2.3647 -0.1252 1.4096 6.8727",
        "Coefficients: (1 not defined because of singularities)",
        "wt -5.3445 0.5591 -9.559 1.29e-10 ***",
        "Residual standard error: 3.046 on 30 degrees of freedom",
        "F-statistic: 91.38 on 1 and 30 DF, p-value: 1.29e-10",
    ):
        assert expected.split() in lines
    assert "Null deviance: 43.230  on 31  degrees of freedom" in logistic_reg().fit("am ~ wt", mtcars).summary()


def test_names_stay_text_in_a_notebook(mtcars):
    fitted = linear_reg().fit("mpg ~ .", mtcars.rename(columns={"wt": "<b>"}))
    for shown in (fitted, fitted.summary()):
        assert "&lt;b&gt;" in shown._repr_html_()
        assert "<b>" not in shown._repr_html_()


def test_raw_is_the_linear_predictor(mtcars):
    fitted = logistic_reg().fit("am ~ wt", mtcars)
    assert_allclose(fitted.predict(mtcars, "raw")[".pred_link"], logit(fitted.predict(mtcars, "prob")[".pred_1"]))


@pytest.mark.parametrize("type", ["class", "prob", "conf_int", "raw"])
def test_no_rows_in_gives_no_rows_out(mroz, type):
    fitted = logistic_reg().fit("lfp ~ ns(age, 2) * wc", mroz)
    assert_frame_equal(fitted.predict(mroz.head(0), type), fitted.predict(mroz, type).head(0))


@pytest.mark.parametrize("outcome", ["lfp", "young", "flag"])
def test_metrics_are_those_of_augment(mroz, outcome):
    mroz = mroz.assign(young=mroz["age"] < 40, flag=(mroz["k5"] > 0) * 1.0)
    fitted = logistic_reg().fit(f"{outcome} ~ inc + wc", mroz)
    augmented = fitted.augment(mroz)
    assert_frame_equal(fitted.metrics(mroz), metrics(augmented, outcome, ".pred_class", augmented.columns[2]))


def test_counts_are_scored_as_the_rows_that_they_stand_for(mroz):
    rows = mroz.assign(works=(mroz["lfp"] == "yes") * 1)
    counts = rows.groupby(["wc", "k5"], as_index=False).agg(yes=("works", "sum"), n=("works", "size"))
    expected = logistic_reg().fit("works ~ wc + k5", rows).metrics(rows)
    assert_frame_equal(logistic_reg().fit("cbind(yes, n - yes) ~ wc + k5", counts).metrics(counts), expected)
    assert_frame_equal(logistic_reg().fit("yes / n ~ wc + k5", counts, case_weights="n").metrics(counts), expected)


def test_a_prediction_that_rests_on_an_aliased_term_warns(mtcars):
    fitted = linear_reg().fit("mpg ~ factor(cyl) * factor(gear)", mtcars)
    with pytest.warns(SalsifyWarning, match=r"1 row.*factor\(cyl\)8:factor\(gear\)4"):
        fitted.predict(pd.DataFrame({"cyl": [8, 8], "gear": [4, 3]}))


def test_profiles_notice_data_that_changed_in_place(mtcars):
    x = mtcars[["wt"]].to_numpy(copy=True)
    fitted = logistic_reg().fit_xy(x, mtcars["am"])
    x += 1
    with pytest.raises(DataError, match="changed in place"):
        fitted.tidy(conf_int=True)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda f, d: f.predict(d, type="prob"), ArgumentError, "'numeric', 'conf_int'"),
        (lambda f, d: f.predict(d, level=0.9), ArgumentError, "intervals"),
        (lambda f, d: f.predict(d.assign(wt=np.inf)), DataError, "wt is infinite"),
        (lambda f, d: f.tidy(conf_level=95), ArgumentError, "between 0 and 1"),
        (lambda f, d: f.augment(f.augment(d)), ColumnError, "overwritten"),
        (lambda f, d: f.metrics(d[["wt"]], rmse), ColumnError, "'mpg'"),
        (lambda f, d: f.metrics(d, accuracy), ArgumentError, "predicts numbers"),
    ],
)
def test_mistakes_are_named(mtcars, call, error, message):
    with pytest.raises(error, match=message):
        call(linear_reg().fit("mpg ~ wt", mtcars), mtcars)


@pytest.mark.parametrize(("n_rows", "n_columns"), [(101, 3), (333, 12), (1003, 5), (40_001, 6)])
def test_equal_rows_get_equal_predictions_so_that_an_auc_sees_their_tie(n_rows, n_columns):
    rng = np.random.default_rng(0)
    for _ in range(5):
        data = pd.DataFrame(rng.integers(0, 2, (n_rows, n_columns)) * rng.normal(size=n_columns)).add_prefix("x")
        predicted = logistic_reg().fit_xy(data, rng.integers(0, 2, n_rows)).predict(data, "prob")
        assert len(data.join(predicted).drop_duplicates()) == len(data.drop_duplicates())
