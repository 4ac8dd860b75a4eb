"""`gen_additive_mod` as a user meets it. R's own numbers are in the reference cases."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import salsify as sf
from salsify import gen_additive_mod
from salsify.core.errors import ConvergenceWarning, EdgeWarning, NewLevelWarning, SalsifyError, SeparationWarning
from tests.additive.conftest import simulated

GCV = gen_additive_mod("regression")
REML = GCV.set_engine("torch", method="REML")
LOGISTIC = gen_additive_mod("classification").set_engine("torch", method="REML")
EVERY_KIND = "y ~ g + s(a) + s(b, by = g, k = 4) + s(h, bs = 're') + ti(a, c, k = 3)"


def predicted(fitted, data, **arguments):
    return fitted.predict(data, **arguments).to_numpy(float)


@settings(max_examples=12)
@given(st.sampled_from(["tp", "cr", "cc", "ps"]), st.integers(-9, 9), st.integers(-9, 9), st.integers(0, 99))
def test_units_and_the_order_of_rows_change_nothing(basis, x_power, y_power, seed):
    data, formula = simulated(80, seed), f"y ~ s(a, bs = '{basis}', k = 6) + b"
    moved = data.assign(a=(data.a + 100) * 10.0**x_power, y=data.y * 10.0**y_power)
    wanted, got = predicted(REML.fit(formula, data), data), predicted(REML.fit(formula, moved[::-1]), moved)
    assert got / 10.0**y_power == pytest.approx(wanted, abs=1e-6)


def test_a_fixed_cubic_smooth_is_a_natural_spline(data):
    knots = np.linspace(data.a.min(), data.a.max(), 5)
    inner, new = knots[1:-1], pd.DataFrame({"a": [-1, 0.3, 2]})  # noqa: F841
    fitted = GCV.set_engine("torch", knots={"a": knots}).fit("y ~ s(a, bs = 'cr', k = 5, fx = TRUE)", data)
    wanted = sf.linear_reg().fit("y ~ ns(a, knots = inner)", data)
    assert predicted(fitted, new, type="conf_int") == pytest.approx(predicted(wanted, new, type="conf_int"))


def test_terms_and_the_model_matrix_add_up_to_the_prediction(data):
    fitted = REML.fit(EVERY_KIND, data)
    wanted = predicted(fitted, data)[:, 0]
    assert predicted(fitted, data, type="terms").sum(axis=1) + fitted.coef().iloc[0] == pytest.approx(wanted)
    assert (fitted.model_matrix(data) @ fitted.coef()).to_numpy() == pytest.approx(wanted)
    assert fitted.residuals("response").to_numpy() == pytest.approx(data.y - wanted)
    assert fitted.diagnostics()[".hat"].sum() == pytest.approx(fitted.glance()["df"].item())


def test_missing_values_and_new_levels_in_new_rows(data):
    fitted = REML.fit("y ~ s(a, by = g, k = 5) + s(h, bs = 're')", data)
    new = pd.DataFrame(
        {"a": [0.5, np.nan, 0.5, 0.5, 0.5], "g": ["p", "p", "p", "new", "p"], "h": ["new", "s", None, "s", "s"]}
    )
    with pytest.warns(NewLevelWarning, match="'new'"):
        terms = fitted.predict(new, type="terms")
    assert terms.isna().all(axis=1).tolist() == [False, True, True, True, False]
    assert terms[".pred_s(h)"][0] == 0
    assert fitted.predict(data[:0], type="conf_int").shape == (0, 2)


def test_a_line_that_a_plain_term_holds_is_aliased_in_the_smooth(data):
    both, alone = REML.fit("y ~ a + s(a)", data), REML.fit("y ~ s(a)", data)
    assert both.coef().isna().tolist() == [False] * 10 + [True]
    assert predicted(both, data, type="conf_int") == pytest.approx(predicted(alone, data, type="conf_int"))


def test_rows_of_no_weight_are_left_out(data):
    weighted = data.assign(w=np.resize([1, 0, 2], len(data)))
    fits = [REML.fit("y ~ s(a)", rows, case_weights="w") for rows in (weighted, weighted[weighted.w > 0])]
    pd.testing.assert_frame_equal(fits[0].glance(), fits[1].glance())


def test_settings_may_be_the_callers_variables(data):
    width, basis = 5, "cr"  # noqa: F841
    assert REML.fit("y ~ s(a, k = width, bs = basis)", data).coef().size == 5


def test_a_perfect_fit_is_no_trouble(data):
    assert predicted(GCV.fit("y ~ s(a) + s(b)", data.assign(y=2 * data.a)), data)[:, 0] == pytest.approx(2 * data.a)


def test_trouble_is_reported(data):
    with pytest.warns(SeparationWarning, match="gq"):
        LOGISTIC.fit("event ~ s(a) + g", data.assign(event=data.event * (data.g != "q")))
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        stopped = GCV.set_engine("torch", max_iter=1).fit("y ~ s(a) + s(c)", data)
    assert stopped.tidy(parametric=True)["std.error"].isna().all()
    with pytest.warns(EdgeWarning):
        LOGISTIC.set_engine("torch", link="log").fit(
            "event ~ s(a, k = 4)", data.assign(event=data.event | (data.a > 0.6))
        )
    with pytest.warns(sf.SalsifyWarning, match="no smooth"):
        assert GCV.fit("y ~ a", data).tidy().empty


def test_k_check_and_the_summary_find_a_basis_that_is_too_small(data):
    wiggly = data.assign(y=data.y + np.sin(25 * data.a))
    small, large = (REML.fit(f"y ~ s(a, k = {k}) + s(b) + g + s(h, bs = 're')", wiggly) for k in (4, 25))
    assert small.k_check(seed=1)["p.value"][0] == 0
    assert large.k_check(seed=1)["p.value"][0] > 0.05
    assert np.isnan(large.k_check(seed=1)["k-index"][2])
    assert "limit that k sets for s(a)" in REML.fit("y ~ s(a, k = 4)", data).summary()
    assert "limit" not in large.summary()


def test_a_regression_can_be_compared_with_it(data):
    line, curve = sf.linear_reg().fit("y ~ a", data), REML.fit("y ~ s(a)", data)
    table = line.anova(curve)
    assert table["term"].tolist() == ["y ~ a", "y ~ s(a)"]
    assert table["p.value"][1] < 1e-6
    assert REML.fit("y ~ s(a) + g", data).anova(type=3)["term"].tolist() == ["g", "s(a)"]


def test_the_plot_has_a_panel_for_each_smooth_also_after_loading(data, tmp_path):
    fitted = REML.fit(EVERY_KIND, data)
    sf.save_fit(fitted, tmp_path / "fit")
    loaded = sf.load_fit(tmp_path / "fit")
    assert len(fitted.autoplot().draw().axes) == 6
    pd.testing.assert_frame_equal(loaded.autoplot().data, fitted.autoplot().data)
    curve = fitted.autoplot().data.iloc[:200]
    terms = fitted.predict(data.assign(a=curve["x"]), type="terms")
    assert curve["y"].to_numpy() == pytest.approx(terms[".pred_s(a)"].to_numpy())
    assert len(fitted.autoplot("diagnostics").data) == 4 * len(data)


def test_it_is_a_whole_model(data):
    flow, folds = sf.workflow("y ~ s(a, k = 5) + g", GCV), sf.vfold_cv(data, v=2, seed=1)
    assert "g: q" in sf.model_table({"smooth": flow.fit(data)}).to_markdown()
    assert flow.fit(data).vi()["Variable"][0] == "s(a)"
    assert "torch" in str(sf.compare_engines(flow, folds))
    marked = sf.workflow("y ~ s(a, k = 5) + s(c, k = 4)", gen_additive_mod("regression", sf.tune(), sf.tune()))
    assert sf.tune_grid(marked, folds, grid=3, metrics=sf.rmse).collect_metrics()["mean"].nunique() == 3


def test_other_models_point_to_it_unless_s_is_the_users_own(data):
    with pytest.raises(SalsifyError, match="gen_additive_mod"):
        sf.linear_reg().fit("y ~ s(a)", data)

    def fit_with_own_function():
        s = np.square  # noqa: F841
        return sf.linear_reg().fit("y ~ s(a)", data)

    assert fit_with_own_function().coef().tolist() == sf.linear_reg().fit("y ~ I(a^2)", data).coef().tolist()


@pytest.mark.parametrize(
    ("right", "engine_args", "message"),
    [
        ("s(a, k = 2)", {}, "at least 3"),
        ("s(a, k = 4.5)", {}, "whole number"),
        ("s(a, k = '5')", {}, "`k` cannot be text"),
        ("s(a, k = 300, bs = 'ps')", {}, "k is 300, and a has only 200 distinct"),
        ("s(a, kk = 5)", {}, "Did you mean 'k'"),
        ("s(a, 5)", {}, "a name on each other argument"),
        ("s(a, a)", {}, "twice"),
        ("s(a, b, bs = 'cr')", {}, "for one variable"),
        ("s(a, bs = 'cr', m = 3)", {}, "`m` takes"),
        ("s(a, b, m = 1)", {}, "at least 2"),
        ("s(a):g", {}, "interaction"),
        ("te(a, b, k = c(3, 4, 5))", {}, "each of the 2 margins"),
        ("te(a, b, d = c(2, 1))", {}, "add up to 2"),
        ("te(a, g)", {}, "g holds text"),
        ("te(a, g, bs = c('cr', 're'))", {}, r"only for s\(\)"),
        ("te(a, b, c, k = 3000)", {}, "memory"),
        ("s(a, k = 150, fx = TRUE) + s(b, k = 150, fx = TRUE)", {}, "as many unpenalised columns"),
        ("s(a)", {"knots": {"aa": [0, 1]}}, "Did you mean 'a'"),
        ("s(a)", {"knots": [0, 1]}, "dict"),
        ("s(a, bs = 'cr')", {"knots": {"a": [0, 0.5, 1]}}, "10 different values"),
        ("s(a, bs = 'cc')", {"knots": {"a": [0, 0.5]}}, "cover"),
        ("s(a)", {"method": "reml"}, "Did you mean 'REML'"),
        ("s(a)", {"family": "binomial"}, "classification"),
        ("s(a)", {"family": "negative_binomial", "method": "GCV.Cp"}, "theta"),
    ],
)
def test_bad_input_names_its_cause(data, right, engine_args, message):
    with pytest.raises(SalsifyError, match=message):
        GCV.set_engine("torch", **engine_args).fit(f"y ~ {right}", data)


def test_arguments_that_would_be_ignored_are_refused(data):
    with pytest.raises(SalsifyError, match="parametric=True"):
        GCV.fit("y ~ s(a)", data).tidy(conf_int=True)
    with pytest.raises(SalsifyError, match="adjust_deg_free=500"):
        GCV.set_args(adjust_deg_free=500).fit("y ~ s(a)", data)


@pytest.mark.parametrize("right", ["s(a) + s(b) - s(b)", "s(a) - te(a, b)"])
def test_a_smooth_can_be_taken_out_with_a_minus(data, right):
    fitted, alone = REML.fit(f"y ~ {right}", data), REML.fit("y ~ s(a)", data)
    pd.testing.assert_series_equal(fitted.residuals(), alone.residuals())
    pd.testing.assert_frame_equal(fitted.predict(data[["a"]]), alone.predict(data))
