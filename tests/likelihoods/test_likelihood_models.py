"""Ordinal, zero-inflated, hurdle and Firth's regressions, through the public names."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import salsify as sf
from salsify.core.errors import ConvergenceWarning, EdgeWarning, SeparationWarning


def counts(zeros, engine="torch", **engine_args):
    return sf.poisson_reg().set_engine(engine, zeros=zeros, **engine_args)


NUMBERS = ["estimate", "std.error"]
FIRTH = sf.logistic_reg().set_engine("torch", firth=True)
MODELS = {
    "ordinal": (sf.ordinal_reg(), "rank"),
    "inflated": (counts("inflated", family="negative_binomial"), "count"),
    "hurdle": (counts("hurdle", family="negative_binomial"), "count"),
    "firth": (FIRTH, "event"),
}
each_model = pytest.mark.parametrize(("spec", "outcome"), MODELS.values(), ids=MODELS)
# The zero part of an inflated model of few rows often has no maximum.
quietly = pytest.mark.filterwarnings("ignore::salsify.SalsifyWarning")


@each_model
@quietly
@settings(max_examples=5)
@given(seed=st.integers(0, 999), unit=st.sampled_from([1e-6, 1, 1e5]))
def test_weights_are_repeated_rows_and_units_do_not_matter(simulate, spec, outcome, seed, unit):
    data, formula = simulate(seed), f"{outcome} ~ x + z"
    weighted = spec.fit(formula, data, case_weights="w").augment(data).filter(like=".pred").select_dtypes(float)
    moved = data.assign(x=(data["x"] + 50) * unit)
    repeated = spec.fit(formula, moved.loc[data.index.repeat(data["w"])]).augment(moved)
    np.testing.assert_allclose(repeated[weighted.columns], weighted, rtol=1e-5)


@each_model
def test_an_aliased_column_is_missing_and_changes_nothing(data, spec, outcome):
    data["twice"] = 2 * data["x"] + 1
    plain, aliased = (spec.fit(f"{outcome} ~ x{more} + z", data) for more in ("", " + twice"))
    table = aliased.tidy(conf_int=True).set_index("term")
    assert table.loc["twice", ["estimate", "std.error", "conf.low"]].isna().all()
    pd.testing.assert_frame_equal(table.drop("twice"), plain.tidy(conf_int=True).set_index("term"), rtol=1e-5)
    pd.testing.assert_frame_equal(aliased.predict(data), plain.predict(data))
    with pytest.warns(sf.SalsifyWarning, match="aliased twice"):
        aliased.predict(data.assign(twice=0))


@each_model
def test_it_is_a_whole_model(data, spec, outcome):
    steps = sf.recipe(f"{outcome} ~ x + z", data).step_normalize("x")
    flow = sf.workflow(steps).add_model(spec, formula=f"{outcome} ~ x")
    fitted = flow.fit(data)
    assert (fitted.avg_slopes(variables="x")["std.error"] > 0).all()
    assert sf.fit_resamples(flow, sf.vfold_cv(data, v=2, seed=1)).collect_metrics()["mean"].notna().all()
    assert "x" in sf.model_table({"fit": fitted}).to_markdown()
    assert fitted.vi()["Variable"].tolist() == ["x"]
    assert set(fitted.autoplot().data["term"]) == {"x"}
    assert "Std. Error" in fitted.summary()
    assert "Estimate" in str(fitted)
    assert "max_iter=100" in spec.translate()
    assert fitted.anova()["statistic" if outcome != "rank" else "deviance"].iloc[-1] == pytest.approx(
        fitted.drop1()["LRT"].iloc[-1]
    )
    assert fitted.predict(data[:0]).empty


@each_model
def test_a_fit_that_is_cut_short_says_so(data, spec, outcome):
    with pytest.warns(ConvergenceWarning):
        fitted = spec.set_engine("torch", max_iter=1, **spec.engine_args).fit(f"{outcome} ~ x", data)
    assert fitted.tidy(conf_int=True)[["std.error", "conf.low"]].isna().all(axis=None)


@pytest.mark.parametrize("link", ["logistic", "probit", "cloglog", "loglog", "cauchit"])
def test_reversing_the_classes_mirrors_the_link(data, link):
    mirrored = {"cloglog": "loglog", "loglog": "cloglog"}.get(link, link)
    fitted = sf.ordinal_reg(ordinal_link=link).fit("rank ~ x + offset(z / 4)", data)
    other = sf.ordinal_reg(ordinal_link=mirrored).fit("I(-rank) ~ x + offset(-z / 4)", data)
    far = data.assign(x=data["x"] * 3)
    np.testing.assert_allclose(
        fitted.predict(far, "prob"), other.predict(far, "prob").iloc[:, ::-1], rtol=1e-5, atol=1e-99
    )
    np.testing.assert_allclose(fitted.predict(far, "prob").sum(axis=1), 1)


@pytest.mark.parametrize("engine", ["torch", "statsmodels"])
def test_ordinal_separation_names_the_term(data, engine):
    data["top"] = (data["rank"] == 3) & (data["z"] > 2.5)
    with pytest.warns(SeparationWarning, match="estimates of topTRUE run"):
        sf.ordinal_reg(engine=engine).fit("rank ~ x + top", data)


@pytest.mark.parametrize("zeros", ["inflated", "hurdle"])
def test_counts_that_vary_little_have_an_infinite_theta(data, zeros):
    data["count"] = np.random.default_rng(1).binomial(8, 0.4, len(data)) * (data["count"] > 0)
    with pytest.warns(EdgeWarning, match="theta is infinite"):
        table = counts(zeros, family="negative_binomial").fit("count ~ x", data).tidy()
    assert table["estimate"].iloc[-1] == np.inf
    np.testing.assert_allclose(table[NUMBERS][:-1], counts(zeros).fit("count ~ x", data).tidy()[NUMBERS], rtol=1e-5)


@pytest.mark.parametrize("zeros", ["inflated", "hurdle"])
def test_a_level_of_nothing_but_zeros_leaves_the_others_their_errors(data, zeros):
    data.loc[data["group"] == "c", "count"] = 0
    with pytest.warns(SeparationWarning, match="zero_groupc"):
        table = counts(zeros).fit("count ~ group", data).tidy(type="all")
    others = counts(zeros).fit("count ~ group", data[data["group"] != "c"]).tidy(type="all")
    np.testing.assert_allclose(table.loc[table["term"] != "groupc", NUMBERS], others[NUMBERS], rtol=1e-4)


def test_a_missing_value_in_the_zero_part_alone_counts(data):
    data.loc[0, "z"] = np.nan
    with pytest.warns(sf.SalsifyWarning, match="z"):
        fitted = counts("hurdle").fit("count ~ x | z", data)
    assert fitted.glance()["nobs"].item() == len(data) - 1
    assert fitted.predict(data)[".pred"].isna().tolist() == (data.index == 0).tolist()


def test_engines_agree_in_their_report(data):
    for spec, formula in ((sf.ordinal_reg(), "rank ~ x"), (counts("inflated"), "count ~ x")):
        assert "agree" in str(sf.compare_engines(sf.workflow(formula, spec), sf.vfold_cv(data, v=2, seed=1)))


def test_the_engines_objects_are_in_the_users_units(data):
    data["x"] = data["x"] * 100 + 7
    x = torch.tensor(data[["x"]].to_numpy())
    fitted = sf.ordinal_reg().fit("rank ~ x", data)
    layer = fitted.extract_fit_engine()
    np.testing.assert_allclose(
        (layer.thresholds - layer(x))[:, 0].sigmoid().detach(), fitted.predict(data, "prob")[".pred_0"]
    )
    theirs = sf.ordinal_reg(engine="statsmodels").fit("rank ~ x", data).extract_fit_engine()
    np.testing.assert_allclose(theirs.predict(data[["x"]]), fitted.predict(data, "prob"), rtol=1e-6)
    for zeros in ("inflated", "hurdle"):
        fitted = counts(zeros, family="negative_binomial").fit("count ~ x | 1", data)
        means = fitted.extract_fit_engine()["count"](x).exp().detach()
        np.testing.assert_allclose(means, fitted.predict(data, "count"))
        theirs = (
            counts(zeros, "statsmodels", family="negative_binomial").fit("count ~ x | 1", data).extract_fit_engine()
        )
        parts = theirs.values() if zeros == "hurdle" else [theirs]
        assert sum(part.llf for part in parts) == pytest.approx(fitted.glance()["logLik"].item())


def test_firth_adds_a_half_to_each_cell_of_a_table():
    cells = pd.DataFrame({"x": [0, 1], "yes": [0, 7], "no": [9, 3]})
    expected = np.log([0.5 / 9.5, (7.5 / 3.5) / (0.5 / 9.5)])
    np.testing.assert_allclose(FIRTH.fit("cbind(yes, no) ~ x", cells).coef(), expected)


def test_separation_points_to_firth_which_is_finite(data):
    with pytest.warns(SeparationWarning, match="firth=True"):
        FIRTH.set_args(firth=False).fit("I(x > 0) ~ x", data)
    fitted = FIRTH.fit("I(x > 0) ~ x", data)
    assert np.isfinite(fitted.tidy(conf_int=True).iloc[:, 1:]).all(axis=None)


def test_firths_interval_holds_its_probability(data):
    fitted = FIRTH.fit("event ~ x", data)
    interval, share = fitted.predict(data, "conf_int"), fitted.predict(data, "prob")[".pred_TRUE"]
    assert share.between(interval[".pred_lower_TRUE"], interval[".pred_upper_TRUE"]).all()


def test_a_multinomial_summary_mentions_the_order(data):
    assert "ordinal_reg" in sf.multinom_reg().fit("ordered(rank) ~ x", data).summary()
    assert "ordinal_reg" not in sf.multinom_reg().fit("group ~ x", data).summary()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: sf.ordinal_reg(ordinal_link="probitt"), "Did you mean 'probit'"),
        (lambda data: sf.ordinal_reg().fit("rank ~ 0 + x", data), "thresholds"),
        (lambda data: sf.workflow(sf.recipe("group ~ x", data), sf.ordinal_reg()).fit(data), "order is unknown"),
        (lambda data: sf.ordinal_reg(engine="statsmodels").fit("rank ~ x", data, "w"), "case weights"),
        (lambda data: counts("inflatd"), "Did you mean 'inflated'"),
        (lambda data: counts("hurdle", family="quasipoisson"), "negative_binomial"),
        (lambda data: counts("hurdle").set_args(penalty=0.1), "no penalty"),
        (lambda data: counts("hurdle").fit("I(count / 2) ~ x", data), "whole number"),
        (lambda data: counts("hurdle").fit("I(count * 0) ~ x", data), "zero in every row"),
        (lambda data: counts("hurdle").fit("count ~ x | z | w", data), "more than one bar"),
        (lambda data: counts("inflated", "statsmodels").fit("count ~ offset(z)", data), "offset in the zero part"),
        (lambda data: counts("hurdle").fit("count ~ x", data).tidy(type="zeros"), "Did you mean 'zero'"),
        (lambda data: sf.logistic_reg().set_engine("torch", firth="yes"), "True or False"),
        (lambda data: sf.logistic_reg().set_engine("torch", firth=True, link="probit"), "'logit' with firth"),
        (lambda data: FIRTH.fit("event ~ x", data).anova(FIRTH.fit("event ~ z + w", data)), "share a penalty"),
    ],
)
def test_bad_input_is_named(data, call, message):
    with pytest.raises(sf.SalsifyError, match=message):
        call(data)


@each_model
@quietly
def test_equal_rows_get_equal_predictions(data, spec, outcome):
    fitted = spec.fit(f"{outcome} ~ poly(x, 4) + poly(z, 3)", data)
    for row in range(5):
        assert fitted.augment(data.iloc[[row] * 39]).filter(like=".pred").nunique().max() == 1


@each_model
@quietly
def test_a_fit_by_newtons_method_has_no_epochs(data, spec, outcome):
    with pytest.raises(sf.ArgumentError, match="ran in epochs"):
        spec.fit(f"{outcome} ~ x", data).coef(epoch=1)
