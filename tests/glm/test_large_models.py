"""Models with many levels or classes, which never form the matrix of all coefficients."""

import pickle
import sys
from functools import partial

import numpy as np
import pandas as pd
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import expit

from salsify import (
    DataError,
    SalsifyWarning,
    SeparationWarning,
    linear_reg,
    load_fit,
    logistic_reg,
    multinom_reg,
    poisson_reg,
    save_fit,
)
from salsify.glm.structured import ManyClassInformation
from salsify.optimization.bordered import Bordered
from salsify.optimization.factorization import Elimination


def panel(seed=0, n_rows=3000, n_levels=210):
    rng = np.random.default_rng(seed)
    unit, year, x = rng.permutation(n_rows) % n_levels, rng.integers(0, 4, n_rows), rng.normal(size=n_rows)
    eta = 0.3 * x + 0.1 * year + np.sin(unit) / 4
    columns = {"x": 50 + x, "size": np.cos(unit), "w": rng.uniform(0.5, 2, n_rows), "y": eta + rng.normal(size=n_rows)}
    factors = {"unit": unit, "year": year, "region": unit % 7, "other": rng.permutation(n_rows) % 150}
    data = pd.DataFrame(columns | {name: pd.Categorical(codes) for name, codes in factors.items()})
    return data.assign(n=rng.poisson(np.exp(1 + eta)), share=rng.binomial(20, expit(eta)))


def both_ways(monkeypatch, spec, formula, data, weights=None):
    """The fit with the largest factor eliminated, and the fit on the dense matrix."""
    eliminated = spec.fit(formula, data, weights)
    with monkeypatch.context() as patch:
        patch.setattr("salsify.design.design.MANY_LEVELS", 10**9)
        dense = spec.fit(formula, data, weights)
    assert isinstance(eliminated.estimate.covariance.information, Bordered | Elimination)
    assert not isinstance(dense.estimate.covariance.information, Bordered | Elimination)
    return eliminated, dense


@pytest.mark.parametrize(
    ("spec", "outcome"),
    [
        (linear_reg(), "y"),
        (linear_reg(engine="sklearn"), "y"),
        (poisson_reg(), "n"),
        (logistic_reg(), "cbind(share, 20 - share)"),
        (linear_reg().set_engine("torch", family="gamma", link="log"), "exp(y)"),
    ],
)
def test_eliminating_a_factor_changes_no_table(monkeypatch, tmp_path, spec, outcome):
    data = panel()
    eliminated, dense = both_ways(monkeypatch, spec, f"{outcome} ~ x + unit + year + offset(x / 100)", data, "w")
    save_fit(eliminated, tmp_path / "fit.zip")
    for fitted in (eliminated, load_fit(tmp_path / "fit.zip")):
        for verb in (
            lambda f: f.tidy(),
            lambda f: f.glance(),
            lambda f: f.vcov(),
            lambda f: f.predict(data, "conf_int"),
        ):
            assert_frame_equal(verb(fitted), verb(dense), rtol=1e-6, atol=1e-10)
    assert_allclose(eliminated.diagnostics()[".hat"].sum(), len(eliminated.coef()))


@pytest.mark.parametrize(
    "robust", [{"vcov": "HC1"}, {"vcov": "HC3"}, {"cluster": "other"}, {"cluster": ["other", "region"]}]
)
@pytest.mark.filterwarnings("ignore:Clustering in several ways")
def test_robust_errors_need_no_matrix_of_all_coefficients(monkeypatch, robust):
    data, formula = panel(), "n ~ x + unit + year"
    with monkeypatch.context() as patch:
        patch.delattr("salsify.models.regression.robust._dense_sandwich")
        fitted = poisson_reg().fit(formula, data, "w")
        table, covariance = fitted.tidy(**robust), fitted.vcov(**robust)
    monkeypatch.setattr("salsify.design.design.MANY_LEVELS", 10**9)
    assert_frame_equal(table, fitted.tidy(**robust), rtol=1e-7)
    assert_allclose(covariance, fitted.vcov(**robust), atol=1e-10)


@settings(max_examples=12)
@given(
    terms=st.lists(st.sampled_from(["x", "size", "region", "year", "other", "year:region", "I(2 * x)"]), unique=True),
    large=st.sampled_from(["unit", "unit:x"]),
    place=st.integers(0, 6),
    intercept=st.sampled_from("01"),
)
def test_the_aliased_columns_are_those_of_the_dense_matrix(terms, large, place, intercept):
    formula = "y ~ " + " + ".join([intercept, *terms[:place], large, *terms[place:]])
    with pytest.MonkeyPatch.context() as monkeypatch:
        eliminated, dense = both_ways(monkeypatch, linear_reg(), formula, panel(n_rows=1000, n_levels=220))
    assert_frame_equal(eliminated.tidy(), dense.tidy(), rtol=1e-5, atol=1e-8)


def test_empty_cells_are_aliased_and_a_prediction_in_one_warns(monkeypatch):
    data = panel(n_rows=600, n_levels=100)
    eliminated, dense = both_ways(monkeypatch, linear_reg(), "y ~ x + unit:year", data)
    assert_frame_equal(eliminated.tidy(), dense.tidy(), rtol=1e-6)
    with pytest.warns(SalsifyWarning, match="does not determine"):
        eliminated.predict(data.assign(year=data["year"].sample(frac=1, random_state=0).array))


def test_a_level_with_no_event_separates_as_on_the_dense_matrix(monkeypatch):
    data = panel().assign(n=lambda d: d["n"] * (d["unit"] != 7))
    with pytest.warns(SeparationWarning, match="of unit7 mean"):
        eliminated, dense = both_ways(monkeypatch, poisson_reg(), "n ~ x + unit", data)
    assert_frame_equal(eliminated.tidy(), dense.tidy(), rtol=1e-5)


@pytest.mark.parametrize(("model", "outcome"), [(linear_reg, "y"), (poisson_reg, "n")])
def test_a_factor_is_eliminated_on_dask_too(model, outcome):
    dd, data, formula = pytest.importorskip("dask.dataframe"), panel(), f"{outcome} ~ x + region + unit"
    fitted = model().fit(formula, dd.from_pandas(data, npartitions=2))
    assert isinstance(fitted.estimate.covariance.information, Bordered)
    assert_frame_equal(fitted.tidy(), model().fit(formula, data).tidy(), rtol=1e-6)


def test_thirty_thousand_levels_get_their_means_and_errors():
    data = panel(n_rows=90_000, n_levels=30_000)
    fitted = linear_reg().fit("y ~ 0 + unit", data)
    assert_allclose(fitted.coef(), data.groupby("unit", observed=True)["y"].mean(), atol=1e-12)
    assert_allclose(fitted.tidy()["std.error"], fitted.glance()["sigma"][0] / np.sqrt(3))


def many_classes(n_rows=4000, n_classes=25):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n_rows, 8)) + rng.normal(size=(n_rows, 1))
    scores = x @ rng.normal(size=(8, n_classes)) / 3 + rng.gumbel(size=(n_rows, n_classes))
    return pd.DataFrame(x).add_prefix("x").assign(y=scores.argmax(axis=1), w=rng.uniform(0.5, 2, n_rows))


def test_many_classes_reach_the_optimum_and_have_errors_on_request(monkeypatch, tmp_path):
    data = many_classes()
    fitted = multinom_reg().fit("y ~ .", data, "w")
    assert isinstance(fitted.estimate.covariance.information, ManyClassInformation)
    monkeypatch.setattr("salsify.glm.structured.MANY_COEFFICIENTS", 10**9)
    monkeypatch.setattr("salsify.design.block.MANY_WEIGHTS", 10**9)
    expected = multinom_reg().fit("y ~ .", data, "w").tidy()
    monkeypatch.undo()
    save_fit(fitted, tmp_path / "fit.zip")
    for each in (fitted, pickle.loads(pickle.dumps(fitted)), load_fit(tmp_path / "fit.zip")):
        assert_frame_equal(each.tidy(), expected, rtol=1e-6, atol=1e-8)


def test_one_of_many_classes_that_is_separated_warns():
    data = many_classes(1500).assign(y=lambda d: d["y"].where(d["x0"] < 2.5, 99))
    with pytest.warns(SeparationWarning):
        fitted = multinom_reg().fit("y ~ . - w", data)
    assert (fitted.predict(data)[".pred_class"] == 99).tolist() == (data["y"] == 99).tolist()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces a cap on the address space.")
def test_under_a_cap_on_memory_a_job_fits_or_is_refused_at_once():
    rows = np.arange(45_000)
    data = pd.DataFrame({"y": rows % 7, "a": pd.Categorical(rows % 15_000), "b": pd.Categorical(rows // 3)})
    process, jobs = psutil.Process(), [("statsmodels", "y ~ a"), ("sklearn", "y ~ a"), ("torch", "y ~ a + b")]
    for engine, _ in jobs:
        linear_reg(engine=engine).fit("y ~ 1", data[:9])
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 10**9, before[1]))
    try:
        fitted = linear_reg().fit("y ~ a", data)
        assert fitted.tidy()["std.error"].notna().sum() == 15_000
        for job in [fitted.vcov, *(partial(linear_reg(engine=engine).fit, formula, data) for engine, formula in jobs)]:
            with pytest.raises(DataError, match="GB of memory"):
                job()
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)
