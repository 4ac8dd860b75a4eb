"""Tests of terms, robust errors, diagnostics and their plots. Their agreement with R is in tests/reference."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.discrete.discrete_model import MNLogit

from salsify import (
    ConvergenceWarning,
    DataError,
    MissingRowsWarning,
    SalsifyError,
    SalsifyWarning,
    linear_reg,
    load_fit,
    logistic_reg,
    multinom_reg,
    poisson_reg,
    recipe,
    save_fit,
    workflow,
)


def simulated(seed, n_rows=60):
    rng = np.random.default_rng(seed)
    columns = {"x": rng.normal(size=n_rows), "z": rng.normal(size=n_rows), "g": np.resize(list("abc"), n_rows)}
    return pd.DataFrame(columns | {"y": rng.poisson(4, n_rows), "w": rng.uniform(1, 3, n_rows), "id": range(n_rows)})


@settings(max_examples=10)
@given(seed=st.integers(0, 1000), model=st.sampled_from([linear_reg, poisson_reg]))
def test_the_three_tests_of_a_last_term_agree(seed, model):
    small, large = (model().fit(f, simulated(seed), case_weights="w") for f in ("y ~ x + g", "y ~ x * g"))
    nested = small.anova(large)["p.value"].iloc[-1]
    assert large.anova().set_index("term")["p.value"]["x:g"] == pytest.approx(nested)
    assert large.drop1().set_index("term")["p.value"].dropna().to_dict() == {"x:g": pytest.approx(nested)}


@settings(max_examples=10)
@given(seed=st.integers(0, 1000), type=st.sampled_from(["HC1", "HC2", "HC3"]))
def test_a_cluster_for_each_row_is_no_clustering(seed, type):
    fitted = poisson_reg().fit("y ~ x + g", simulated(seed), case_weights="w")
    pd.testing.assert_frame_equal(fitted.vcov(vcov=type, cluster="id"), fitted.vcov(vcov=type))


def test_a_multinomial_sandwich_is_statsmodels():
    data = simulated(0)
    theirs = MNLogit(np.arange(60) % 3, np.column_stack([np.ones(60), data.x])).fit(cov_type="HC0", disp=False)
    np.testing.assert_allclose(multinom_reg().fit("g ~ x", data).tidy(vcov="HC0")["std.error"], theirs.bse.T.ravel())


def test_diagnostics_keep_the_labels_of_the_rows_that_a_recipe_leaves():
    data = simulated(0).rename(index="row {}".format)
    data.loc[data.index[::7], "z"] = np.nan
    with pytest.warns(MissingRowsWarning):
        fitted = workflow(recipe("y ~ x + z + g", data).step_filter("x > 0").step_dummy("g"), linear_reg()).fit(data)
    direct = linear_reg().fit("y ~ x + z + g", data[data.x > 0].dropna())
    pd.testing.assert_frame_equal(fitted.diagnostics(), direct.diagnostics())
    np.testing.assert_allclose(fitted.vcov(cluster=["id"]), direct.vcov(cluster="id"))


def test_diagnostics_take_memory_in_step_with_the_rows():
    fitted = linear_reg(engine="statsmodels").fit("y ~ x + z + g", simulated(0, 100_000))
    tracemalloc.start()
    leverage = fitted.diagnostics()[".hat"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert leverage.sum() == pytest.approx(5)
    assert peak < 400 * len(leverage)


def test_fits_on_different_rows_cannot_be_compared():
    data = simulated(0).assign(y=np.resize([0, 1], 60))
    first = logistic_reg().fit("y ~ x", data[:40])
    for other in (data[:42], data[20:], data[20:].reset_index(drop=True).set_axis(range(1, 41))):
        with pytest.raises(DataError, match="different rows"):
            first.anova(logistic_reg().fit("y ~ x + z", other))
    with pytest.raises(DataError, match="different case weights"):
        first.anova(logistic_reg().fit("y ~ x + z", data[:40], case_weights="w"))
    assert first.anova(logistic_reg().fit("y ~ x + z", data[:40].set_axis(range(1, 41))))["df"][1] == 1


def test_a_leverage_of_one_leaves_hc3_undefined(mtcars):
    with pytest.warns(SalsifyWarning, match="leverage of 1"):
        assert linear_reg().fit("mpg ~ factor(carb)", mtcars).tidy(vcov="HC3")["std.error"].isna().all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit, data: fit.tidy(vcov="hc3"), "Did you mean 'HC3'"),
        (lambda fit, data: fit.tidy(cluster="idd"), "Did you mean 'id'"),
        (lambda fit, data: fit.vcov(cluster=data.g), "name of a column"),
        (lambda fit, data: fit.vcov(cluster="gaps"), "gaps is missing in 1 row"),
        (lambda fit, data: fit.vcov(cluster="one"), "only one value"),
        (lambda fit, data: fit.tidy(True, vcov="HC0", conf_method="profile"), "profile interval cannot"),
        (lambda fit, data: fit.anova([fit]), "a fitted model or workflow"),
        (lambda fit, data: fit.anova(linear_reg().fit("y ~ x", data)), "one family and link"),
        (lambda fit, data: fit.anova(poisson_reg(penalty=1).fit("y ~ x", data)), "does not apply"),
        (lambda fit, data: fit.drop1(test="F"), "whose dispersion is 1"),
        (lambda fit, data: fit.autoplot(type="diagnostic"), "Did you mean 'diagnostics'"),
        (lambda fit, data: poisson_reg(penalty=1).fit("y ~ x", data).tidy(vcov="HC0"), "no penalty"),
        (lambda fit, data: multinom_reg().fit("g ~ x", data).diagnostics(), "one residual for each row"),
        (lambda fit, data: multinom_reg().fit("g ~ x", data).vcov(vcov="HC3"), "leverage"),
    ],
)
def test_bad_requests_are_refused(call, message):
    data = simulated(0).assign(one=1, gaps=lambda data: data.g.where(data.id > 0))
    with pytest.raises(SalsifyError, match=message):
        call(poisson_reg().fit("y ~ x", data), data)


def test_a_fit_short_of_its_optimum_has_no_tests():
    with pytest.warns(ConvergenceWarning):
        fitted = poisson_reg().set_engine("torch", max_iter=1).fit("y ~ x", simulated(0))
    with pytest.raises(DataError, match="did not converge"):
        fitted.drop1()


def test_the_coefficient_plot_has_tidys_intervals(mroz):
    fitted = logistic_reg().fit("lfp ~ k5 + wc", mroz)
    plot, columns = fitted.autoplot(), ["estimate", "conf.low", "conf.high"]
    pd.testing.assert_frame_equal(plot.data[columns], fitted.tidy(conf_int=True)[columns][1:])
    assert len(plot.draw().axes) == 1


def test_a_loaded_fit_still_has_its_summary_and_its_coefficient_plot(mtcars, tmp_path):
    save_fit(linear_reg().fit("mpg ~ wt", mtcars), tmp_path / "linear.zip")
    save_fit(logistic_reg().fit("am ~ wt", mtcars), tmp_path / "logistic.zip")
    assert "R-squared: 0.7528" in load_fit(tmp_path / "linear.zip").summary()
    assert "Wald" in load_fit(tmp_path / "logistic.zip").autoplot().labels.y


@pytest.mark.parametrize(("model", "formula", "n_rows"), [(linear_reg, "y ~ g", 30), (poisson_reg, "y ~ x", 30_000)])
def test_the_diagnostic_plot_has_four_panels_of_bounded_size(model, formula, n_rows):
    plot = model().fit(formula, simulated(0, n_rows)).autoplot(type="diagnostics")
    assert plot.data["panel"].value_counts().between(30, 4200).all()
    assert len(plot.draw().axes) == 4
