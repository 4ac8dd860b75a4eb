"""Large designs take other paths: blocks of rows, a start from a sample, factors as codes."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit

from salsify import SeparationWarning, linear_reg, logistic_reg, model_matrix, multinom_reg, poisson_reg


@pytest.fixture(scope="module")
def large():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(60_001, 15)) + rng.normal(size=(60_001, 1))
    eta = x @ rng.normal(size=15) / 6
    data = pd.DataFrame(x * 10 ** rng.uniform(-3, 3, 15)).add_prefix("x")
    return data.assign(y=(rng.random(len(x)) < expit(eta)) * 1, n=rng.poisson(np.exp(eta / 2))).sort_values("y")


@pytest.mark.parametrize(
    ("model", "formula", "family"),
    [(logistic_reg, "y ~ . - n", sm.families.Binomial), (poisson_reg, "n ~ . - y", sm.families.Poisson)],
)
def test_a_start_from_a_sample_ends_at_the_optimum(newton_runs, large, model, formula, family):
    expected = sm.GLM(large[formula[0]], model_matrix(formula, large), family()).fit(method="newton", tol=1e-12)
    assert_allclose(
        model().fit(formula, large).tidy()[["estimate", "std.error"]].T, [expected.params, expected.bse], 1e-7
    )
    sample, whole = (likelihood.design.n_rows for likelihood in newton_runs)
    assert 10 * sample < whole


def test_a_large_multinomial_fit_agrees_with_sklearn(large):
    fits = [multinom_reg(engine=e).fit("pmin(n, 2) ~ . - y", large).coef() for e in ("torch", "sklearn")]
    assert_allclose(*fits, rtol=1e-6)


def test_a_column_that_the_sample_misses_is_still_estimated(large):
    rare = np.isin(np.arange(len(large)), [5, 59_000])
    fits = [logistic_reg(engine=e).fit("y ~ . - n", large.assign(rare=rare)).coef() for e in ("torch", "statsmodels")]
    assert_allclose(*fits, rtol=1e-6)
    with pytest.warns(SeparationWarning, match="rareTRUE"):
        logistic_reg().fit("y ~ . - n", large.assign(rare=np.arange(len(large)) < 2))


def test_nested_factors_are_aliased_without_a_dense_matrix():
    rng = np.random.default_rng(2)
    county = rng.integers(0, 400, 200_000)
    data = pd.DataFrame({"y": rng.normal(size=len(county)), "county": county, "state": county // 20})
    linear_reg().fit("y ~ state", data)
    tracemalloc.start()
    fitted = linear_reg().fit("y ~ factor(state) + factor(county)", data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fitted.coef().isna().sum() == 19
    assert peak < 0.1 * 200_000 * 400 * 8
    assert_allclose(fitted.predict(data)[".pred"], data.groupby("county")["y"].transform("mean"), atol=1e-10)


@pytest.mark.parametrize("factor", [1e-170, 1e-12, 1e12, 1e170])
def test_the_scale_of_a_column_only_scales_its_coefficient(mtcars, factor):
    plain, scaled = (
        linear_reg().fit("mpg ~ wt", data).tidy() for data in (mtcars, mtcars.assign(wt=mtcars.wt * factor))
    )
    assert_allclose(scaled["estimate"] * [1, factor], plain["estimate"])
    assert_allclose(scaled["statistic"], plain["statistic"])
