"""Families and links beyond the defaults. Their agreement with R is in tests/reference."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, minimize
from scipy.special import ndtr

from salsify import (
    ConvergenceWarning,
    EdgeWarning,
    EngineError,
    SalsifyError,
    SeparationWarning,
    linear_reg,
    logistic_reg,
    multinom_reg,
    poisson_reg,
)

ENGINES = ["torch", "statsmodels"]


def skewed(seed, n_rows=80):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, n_rows)
    mean = np.exp(1 + x / 2)
    return pd.DataFrame({"x": x, "y": rng.gamma(8, mean / 8), "count": rng.poisson(rng.gamma(1, mean))})


@settings(max_examples=20)
@given(
    seed=st.integers(0, 1000),
    family=st.sampled_from(["gaussian", "gamma", "inverse_gaussian"]),
    link=st.sampled_from(["log", "inverse", "identity", "sqrt"]),
    power=st.integers(-6, 6),
)
def test_neither_the_engine_nor_the_outcomes_unit_changes_the_fit(seed, family, link, power):
    data = skewed(seed)
    plain = linear_reg().set_engine("statsmodels", family=family, link=link).fit("y ~ x", data)
    scaled = (
        linear_reg().set_engine("torch", family=family, link=link).fit("y ~ x", data.assign(y=data.y * 10.0**power))
    )
    np.testing.assert_allclose(scaled.predict(data), plain.predict(data) * 10.0**power, rtol=1e-6)
    np.testing.assert_allclose(scaled.tidy().statistic[1], plain.tidy().statistic[1], rtol=1e-6)


def test_a_large_probit_fit_solves_its_score_equations():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40_000, 16))
    y = rng.random(len(x)) < ndtr(x[:, 0] - x[:, 1] / 2)
    eta = logistic_reg().set_engine("torch", link="probit").fit_xy(x, y).predict(x, type="raw").to_numpy()[:, 0]
    sign = 2 * y - 1
    assert np.abs(sign * np.exp(-(eta**2) / 2) / ndtr(sign * eta) @ x).max() < 1e-6


@pytest.mark.parametrize("engine", ENGINES)
def test_separation_under_another_link_stops_where_r_does(engine, mtcars):
    with pytest.warns(SeparationWarning, match="gear"):
        fitted = logistic_reg().set_engine(engine, link="probit").fit("am ~ factor(gear)", mtcars)
    np.testing.assert_allclose(fitted.coef(), [-5.919006, 6.349733, 11.838011], rtol=1e-6)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_fit_at_the_edge_is_the_best_within_the_range(engine):
    x, y = np.arange(10.0), np.array([0, 0, 0, 0, 1, 1, 4, 6, 9, 15])
    with pytest.warns(EdgeWarning):
        fitted = poisson_reg().set_engine(engine, link="identity").fit("y ~ x", pd.DataFrame({"x": x, "y": y}))
    rows = np.column_stack([np.ones(10), x])
    best = minimize(
        lambda b: (rows @ b).sum() - y[4:] @ np.log(rows[4:] @ b),
        [1, 1],
        constraints=LinearConstraint(rows, 0),
        tol=1e-12,
    )
    np.testing.assert_allclose(fitted.coef(), best.x, atol=1e-5)
    assert "edge" in fitted.summary()


@pytest.mark.parametrize("engine", ENGINES)
def test_counts_with_no_overdispersion_get_the_poisson_fit(engine, mtcars):
    with pytest.warns(ConvergenceWarning, match="theta is infinite"):
        fitted = poisson_reg().set_engine(engine, family="negative_binomial").fit("carb ~ hp", mtcars)
    pd.testing.assert_frame_equal(fitted.tidy(), poisson_reg().fit("carb ~ hp", mtcars).tidy(), rtol=1e-6)


def test_the_summary_has_the_dispersion_and_theta(warpbreaks):
    quasi, negative = (
        poisson_reg().set_engine("torch", family=family).fit("breaks ~ wool + tension", warpbreaks).summary()
        for family in ("quasipoisson", "negative_binomial")
    )
    assert all(text in quasi for text in ("t value", "quasipoisson family taken to be 4.2615", "AIC: NA"))
    assert all(text in negative for text in ("z value", "Theta: 9.944,  Std. Err.: 2.56"))


def test_an_interval_that_reaches_an_inverse_links_pole_is_unbounded():
    fitted = linear_reg().set_engine("torch", family="gamma").fit("y ~ x", skewed(0))
    pole = -fitted.coef().iloc[0] / fitted.coef().iloc[1]
    low, high = fitted.predict(pd.DataFrame({"x": [0.99 * pole]}), type="conf_int").iloc[0]
    assert 0 < low < high == np.inf


def test_gradient_descent_follows_the_link():
    data, probit = skewed(1), {"link": "probit"}
    descended = logistic_reg().set_engine("torch", optimizer="lbfgs", **probit).fit("y > 3 ~ x", data)
    exact = logistic_reg().set_engine("torch", **probit).fit("y > 3 ~ x", data)
    np.testing.assert_allclose(descended.coef(), exact.coef(), rtol=1e-3)


@pytest.mark.parametrize(
    ("spec", "able"),
    [
        (linear_reg().set_engine("sklearn", family="gamma"), "'torch' or 'statsmodels'"),
        (poisson_reg().set_engine("sklearn", family="negative_binomial"), "'torch' or 'statsmodels'"),
        (linear_reg(penalty=0.1).set_engine("statsmodels", link="log"), "'torch'."),
        (linear_reg(penalty=0.1).set_engine("sklearn", family="gamma", link="log"), "'torch'."),
    ],
)
def test_an_engine_that_cannot_reach_the_optimum_names_one_that_can(spec, able):
    with pytest.raises(EngineError, match=f"Use engine={able}"):
        spec.fit("y ~ x", skewed(0))


@pytest.mark.parametrize(
    ("spec", "arguments", "formula", "message"),
    [
        (linear_reg(), {"family": "Gamma"}, "y ~ x", "Did you mean 'gamma'"),
        (linear_reg(), {"family": "binomial"}, "y ~ x", r"Use logistic_reg\(\)"),
        (linear_reg(), {"family": ["gamma"]}, "y ~ x", "`family` must be"),
        (multinom_reg(), {"link": "probit"}, "count ~ x", "`link` must be 'logit'"),
        (poisson_reg(penalty=1), {"family": "negative_binomial"}, "count ~ x", "takes no penalty"),
        (linear_reg(penalty=1), {"family": "gamma"}, "y ~ 0 + x", "needs an intercept"),
        (linear_reg(), {"family": "gamma", "optimizer": "sgd"}, "y ~ x", "starts from coefficients of zero"),
        (linear_reg(), {"family": "inverse_gaussian"}, "count ~ x", "count is zero or negative"),
        (linear_reg(), {"family": "quasipoisson"}, "x ~ y", "x is negative"),
        (linear_reg(), {"family": "gamma", "link": "identity"}, "y ~ 0 + x", "No coefficients were found"),
    ],
)
def test_what_a_family_cannot_take_is_refused(spec, arguments, formula, message):
    with pytest.raises(SalsifyError, match=message):
        spec.set_engine("torch", **arguments).fit(formula, skewed(0))
