"""Tables of results print readably, and are otherwise plain."""

import pickle

import pandas as pd
import pytest

import salsify as sf


@pytest.fixture
def fitted(mtcars):
    return sf.linear_reg().fit("mpg ~ wt + hp", mtcars)


@pytest.mark.parametrize("show", [repr, str, lambda table: table._repr_html_()])
def test_every_column_is_printed_to_four_digits(show, fitted, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    for table in (fitted.tidy(conf_int=True), fitted.glance()):
        assert all(name in show(table) for name in table.columns)
        assert "..." not in show(table)
    text = show(fitted.tidy(conf_int=True)).replace("&lt;", "<")
    assert all(cell in text for cell in ("37.23", "-0.03177", "<2e-16", "1.1e-06", "0.0015"))
    assert "37.227" not in text


def test_the_values_are_whole_and_what_is_made_from_it_is_plain(fitted):
    table = pickle.loads(pickle.dumps(fitted.tidy()))
    assert table["estimate"][0] == pytest.approx(37.2272701164, abs=1e-9)
    made = [table.head(), table[["term"]], table.copy(), table.assign(one=1), pd.concat([table, table]), table.T]
    assert {type(each) for each in made} == {pd.DataFrame}


def test_the_users_rows_stay_plain(fitted, mtcars):
    made = [fitted.predict(mtcars), fitted.augment(mtcars), sf.model_matrix("~ wt", mtcars)]
    assert {type(each) for each in made} == {pd.DataFrame}


def test_a_long_table_shows_its_ends_and_text_stays_text(mroz):
    text = repr(sf.linear_reg().fit("inc ~ age", mroz).diagnostics())
    assert text.count("\n") < 15
    assert "752" in text
    assert "[753 rows x 6 columns]" in text
    page = sf.linear_reg().fit("inc ~ `<b>`", mroz.rename(columns={"age": "<b>"})).tidy()._repr_html_()
    assert "&lt;b&gt;" in page


def test_a_metrics_table_says_which_level_was_the_event(mroz):
    flow = sf.workflow("lfp ~ k5 + age", sf.logistic_reg())
    rows = flow.fit(mroz).augment(mroz)
    assert repr(sf.sens(rows, "lfp", ".pred_class")).endswith("The event is 'no'.")
    assert repr(sf.roc_auc(rows, "lfp", ".pred_yes")).endswith("The event is 'yes'.")
    results = sf.fit_resamples(flow, sf.vfold_cv(mroz, v=2, seed=1), event_level="second")
    assert repr(results.collect_metrics()).endswith("The event is 'yes'.")
    assert "event" not in repr(sf.rmse(mroz, "inc", "age"))
