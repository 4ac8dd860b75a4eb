"""Predictions, comparisons and slopes."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import salsify as sf
from salsify.effects import averages

LINEAR, LOGISTIC = sf.linear_reg(engine="statsmodels"), sf.logistic_reg(engine="statsmodels")


def study(seed=0, n_rows=150):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {"x": rng.normal(size=n_rows), "z": rng.lognormal(0, 3, n_rows), "k": rng.integers(1, 4, n_rows)}
    )
    data["g"] = rng.choice(["a", "b", "c"], n_rows)
    data["y"] = data.x * (data.g == "b") + np.log(data.z) / 3 + rng.normal(size=n_rows)
    return data.assign(event=np.where(data.y > 0, "yes", "no"))


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_the_effect_of_a_linear_term_is_its_coefficient(seed):
    fitted = LINEAR.fit("y ~ g + x", study(seed))
    expected = fitted.tidy(vcov="HC1")[["estimate", "std.error"]].to_numpy()[1:]
    for table in (fitted.avg_slopes(vcov="HC1"), fitted.avg_comparisons(vcov="HC1")):
        assert table[["estimate", "std.error"]].to_numpy() == pytest.approx(expected, rel=1e-7)


def test_the_slope_of_a_log_holds_over_many_orders_of_magnitude():
    data = study()
    fitted = LINEAR.fit("y ~ log(z)", data)
    assert fitted.slopes()["estimate"].tolist() == pytest.approx((fitted.coef().iloc[1] / data.z).tolist(), rel=1e-3)


def test_a_date_rises_by_a_day():
    data = study().assign(day=pd.date_range("2024-01-01", periods=150))
    fitted = LINEAR.fit("y ~ day + g", data)
    assert fitted.avg_slopes(variables="day")["estimate"][0] == pytest.approx(fitted.coef()["day"])
    assert fitted.datagrid()["day"][0] == pd.Timestamp("2024-03-16")


def test_chunks_do_not_change_the_results(monkeypatch):
    fitted = LOGISTIC.fit("event ~ x * g", study())

    def tables():
        return [fitted.slopes(), fitted.avg_slopes(by="k"), fitted.avg_predictions(variables=["g", "x"])]

    whole = tables()
    monkeypatch.setattr(averages, "CHUNK_ROWS", (40, 40))
    for table, expected in zip(tables(), whole, strict=True):
        pd.testing.assert_frame_equal(table, expected)


@pytest.mark.parametrize(
    "spec", [sf.rand_forest(mode="classification", trees=10), sf.logistic_reg(penalty=0.01)], ids=["forest", "lasso"]
)
def test_a_model_with_no_covariance_gives_partial_dependence(spec):
    data = study()
    fitted = sf.workflow(sf.recipe("event ~ x + g", data).step_dummy("g"), spec).fit(data)
    table = fitted.avg_predictions(variables={"x": [-1, 1]})
    expected = [fitted.predict(data.assign(x=x), type="prob")[".pred_yes"].mean() for x in (-1, 1)]
    assert table.columns.tolist() == ["x", "estimate"]
    assert table["estimate"].tolist() == pytest.approx(expected)
    with pytest.raises(sf.SalsifyError, match="covariance"):
        fitted.emmeans("~ g")


def test_a_bayesian_network_has_intervals_from_its_draws():
    data, arch = study(), sf.nn_arch(layer=sf.BayesLinear)
    spec = sf.train_nn(mode="regression", arch=arch, hidden_neurons=[4], loss="elbo", epochs=2, seed=1)
    fitted = spec.fit("y ~ x + g", data)
    draws = [fitted.predict(data.assign(g=level), type="draws").mean().to_numpy() for level in "ab"]
    row = fitted.avg_comparisons(variables="g", conf_level=0.8).iloc[0]
    expected = [np.mean(draws[1] - draws[0]), *np.quantile(draws[1] - draws[0], [0.1, 0.9])]
    assert row[["estimate", "conf.low", "conf.high"]].tolist() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("with_recipe", [False, True])
def test_a_loaded_fit_keeps_its_grid_and_no_rows(with_recipe, tmp_path):
    data = study()
    steps = sf.recipe("event ~ x + k + g", data).step_num2factor("k", levels=["p", "q", "r"]).step_dummy("k", "g")
    fitted = sf.workflow(steps if with_recipe else "event ~ x + factor(k) + g", LOGISTIC).fit(data)
    sf.save_fit(fitted, tmp_path / "fit")
    loaded = sf.load_fit(tmp_path / "fit")
    for call in (
        lambda f: f.emmeans("~ k").pairs().tidy(),
        lambda f: f.avg_comparisons(data.head(3), variables={"x": "sd", "k": "sequential"}),
        lambda f: f.predictions(f.datagrid(g="b")),
        lambda f: f.hypotheses("x = 0"),
    ):
        pd.testing.assert_frame_equal(call(loaded), call(fitted))
    for call in (loaded.avg_slopes, loaded.augment, lambda: loaded.datagrid(x="minmax")):
        with pytest.raises(sf.SalsifyError, match="training rows"):
            call()


def test_an_average_leaves_out_rows_with_no_prediction():
    data = study()
    fitted = LINEAR.fit("y ~ x * g", data)
    with pytest.warns(sf.MissingRowsWarning, match="2 rows of 150"):
        table = fitted.avg_slopes(data.assign(x=data.x.mask(data.index < 2)))
    pd.testing.assert_frame_equal(table, fitted.avg_slopes(pl.from_pandas(data.iloc[2:])))


def test_an_effect_of_an_empty_cell_is_missing():
    data = study().query("g != 'c' or k != 1")
    with pytest.warns(sf.SalsifyWarning, match="aliased"):
        table = LINEAR.fit("y ~ g * factor(k)", data).avg_comparisons(variables="g")
    assert table["estimate"].isna().tolist() == [False, True]


def test_a_column_with_a_name_of_the_result_is_kept_apart():
    data = study().rename(columns={"g": "term"})
    table = LINEAR.fit("y ~ x * term", data).avg_slopes(variables="x", by="term")
    assert (table["term"].tolist(), table["term_"].tolist()) == (["x"] * 3, ["a", "b", "c"])


def test_no_rows_give_every_column():
    data = study()
    fitted = LOGISTIC.fit("event ~ x * g", data)
    for call in (fitted.predictions, fitted.slopes):
        assert call(data.head(0)).columns.tolist() == call(data.head(1)).columns.tolist()


def test_augment_and_model_matrix_default_to_the_rows_of_the_fit():
    data = study().set_axis(range(300, 0, -2))
    data.loc[300, "x"] = np.nan
    with pytest.warns(sf.MissingRowsWarning):
        fitted = LINEAR.fit("y ~ ns(x, df = 3) + g", data)
    assert fitted.augment().index.tolist() == data.index[1:].tolist()
    assert fitted.augment()[".resid"].tolist() == pytest.approx(fitted.residuals().tolist())
    assert (fitted.model_matrix() @ fitted.coef()).tolist() == pytest.approx(fitted.augment()[".pred"].tolist())
    assert fitted.model_matrix(data).iloc[0].isna().all()


def test_plots_draw_their_tables():
    fitted = LOGISTIC.fit("event ~ x * g + factor(k)", study().replace({"g": {"a": "$a_{"}}))
    table = fitted.plot_predictions(["x", "g", "k"], draw=False)
    assert len(table) == 50 * 3 * 3
    assert fitted.plot_predictions(["x", "g", "k"]).data["y"].tolist() == table["estimate"].tolist()
    assert (
        fitted.plot_comparisons("x", by="g").data["y"].tolist()
        == fitted.comparisons(variables="x", by="g")["estimate"].tolist()
    )
    fitted.plot_slopes("x", condition=["k", "g"]).draw()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: f.avg_slopes(variables="xx"), "Did you mean 'x'"),
        (lambda f: f.avg_slopes(varables="x"), "Did you mean 'variables'"),
        (lambda f: f.avg_slopes("x"), "variables="),
        (lambda f: f.avg_slopes(by="evnt"), "Did you mean 'event'"),
        (lambda f: f.slopes(wts="z"), "avg_"),
        (lambda f: f.avg_slopes(type="lnk"), "Did you mean 'link'"),
        (lambda f: f.avg_comparisons(variables={"g": ["a", "d"]}), "no level 'd'"),
        (lambda f: f.avg_comparisons(variables={"x": [1, 2, 3]}), "two different values"),
        (lambda f: f.avg_comparisons(comparison="ratios"), "Did you mean 'ratio'"),
        (lambda f: f.avg_predictions(hypothesis="~ pairwise"), "at least two rows"),
        (lambda f: f.avg_predictions(by="g", hypothesis="pairwise"), "lacks its ~"),
        (lambda f: f.datagrid(x="high"), "'sd'"),
        (lambda f: f.datagrid(x=range(2000), z=range(2000)), "past the limit"),
        (lambda f: f.predictions(f.datagrid(x=range(2000)), hypothesis="~ pairwise"), "past the limit"),
        (lambda f: f.plot_predictions(), "condition"),
    ],
)
def test_a_bad_request_is_refused(call, message):
    with pytest.raises(sf.SalsifyError, match=message):
        call(LINEAR.fit("y ~ x + z + g", study()))
