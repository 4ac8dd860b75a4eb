import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

from salsify import (
    ArgumentError,
    ColumnError,
    DataError,
    UndefinedMetricWarning,
    accuracy,
    brier_class,
    metric_set,
    metrics,
    mn_log_loss,
    numeric_metric,
    rmse,
    roc_auc,
    roc_curve,
)


def value(table):
    return table[".estimate"].item()


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5), st.integers(1, 4)), max_size=30))
def test_roc_auc_agrees_with_sklearn_under_ties_and_weights(rows):
    data = pd.DataFrame([(True, 1, 1), (False, 2, 1), *rows], columns=["y", "score", "w"])
    expected = roc_auc_score(data["y"], data["score"], sample_weight=data["w"])
    assert value(roc_auc(data, "y", "score", case_weights="w")) == pytest.approx(expected)


def test_columns_named_for_levels_are_matched_by_name():
    data = pd.DataFrame({"y": ["a", "b"], ".pred_c": [0.1, 0.1], ".pred_b": [0.2, 0.8], ".pred_a": [0.7, 0.1]})
    with pytest.warns(UndefinedMetricWarning, match="'c'"):
        assert value(roc_auc(data, "y", [".pred_c", ".pred_b", ".pred_a"])) == 1
    assert value(roc_auc(data, "y", ".pred_b")) == value(roc_auc(data, "y", ".pred_a")) == 1


def test_an_undefined_metric_is_missing_and_says_why():
    with pytest.warns(UndefinedMetricWarning, match="no event"):
        assert np.isnan(value(roc_auc(pd.DataFrame({"y": [0, 0], "p": [0.1, 0.2]}), "y", "p")))
    with pytest.warns(UndefinedMetricWarning, match="no complete rows"):
        assert np.isnan(value(rmse(pd.DataFrame({"y": [], "p": []}), "y", "p")))


@pytest.mark.parametrize("options", [{}, {"sort": False}, {"as_index": False}])
def test_each_group_is_scored_on_its_own_rows(mtcars, options):
    grouped = rmse(mtcars.groupby(["cyl", "am"], **options), "mpg", "qsec").set_index(["cyl", "am"])[".estimate"]
    for key, rows in mtcars.groupby(["cyl", "am"]):
        assert grouped[key] == pytest.approx(value(rmse(rows, "mpg", "qsec")))


def test_polars_groups_are_pandas_groups(mtcars):
    assert_frame_equal(
        *(metrics(g, "mpg", "qsec") for g in (pl.from_pandas(mtcars).group_by("cyl"), mtcars.groupby("cyl")))
    )


def test_an_own_metric_gets_the_frame_and_its_options(mtcars):
    @numeric_metric(direction="zero")
    def bias(truth, estimate, weights, *, times=1):
        return times * np.average(estimate - truth, weights=weights, axis=-1)

    table = mtcars.pipe(bias, truth="mpg", estimate="qsec", times=2)
    assert table.iloc[0].tolist() == ["bias", "standard", pytest.approx(2 * (mtcars["qsec"] - mtcars["mpg"]).mean())]
    with pytest.raises(ArgumentError, match="Did you mean 'times'"):
        bias(mtcars, "mpg", "qsec", time=2)


@pytest.mark.parametrize(
    ("estimate", "message"), [([0, 1], "same values"), (["Y", "N"], "same values"), ([0.2, 0.9], "roc_auc")]
)
def test_an_estimate_that_cannot_match_the_truth_is_refused(estimate, message):
    with pytest.raises(ColumnError, match=message):
        accuracy(pd.DataFrame({"y": ["yes", "no"], "guess": estimate}), "y", "guess")


SCORED = pd.DataFrame({"t": ["no", "yes", "no", "yes"], "p": [0.9, 0.2, 0.4, 0.5]})


@pytest.mark.parametrize("score", [roc_auc, brier_class, roc_curve])
def test_a_column_named_for_no_class_is_refused(score):
    data = SCORED.assign(**{".pred_Yes": 1 - SCORED["p"], ".pred_no": SCORED["p"]})
    for columns in (".pred_Yes", [".pred_Yes", ".pred_no"]):
        with pytest.raises(ColumnError, match=r"'Yes'.*'no' and 'yes'"):
            score(data, "t", columns)


@pytest.mark.parametrize("name", [".pred_FALSE", ".pred_False", ".pred_0", ".pred_0.0"])
def test_a_boolean_class_has_several_spellings(name):
    assert value(roc_auc(pd.DataFrame({"t": SCORED["t"] == "yes", name: SCORED["p"]}), "t", name)) == 0.75


@pytest.mark.parametrize("metric", [brier_class, mn_log_loss])
def test_only_ranking_metrics_take_scores_that_are_not_probabilities(metric):
    percent = SCORED.assign(p=100 * SCORED["p"])
    with pytest.raises(DataError, match=r"from 0 to 1.*4 rows"):
        metric(percent, "t", "p")
    assert value(roc_auc(percent, "t", "p")) == 0.75


def test_a_set_of_probability_metrics_takes_them_as_its_estimate():
    both = metric_set(roc_auc, mn_log_loss)
    assert_frame_equal(both(SCORED, "t", "p"), both(SCORED, "t", probabilities="p"))
    with pytest.raises(ArgumentError, match="probabilities="):
        metric_set(accuracy, roc_auc)(SCORED, "t", "t")


def test_polars_groups_by_expressions_and_keywords(mtcars):
    grouped = pl.from_pandas(mtcars).group_by(pl.col("wt") > 3, gears="gear")
    expected = rmse(mtcars.groupby([mtcars["wt"] > 3, mtcars["gear"].rename("gears")]), "mpg", "wt")
    assert_frame_equal(rmse(grouped, "mpg", "wt"), expected)
