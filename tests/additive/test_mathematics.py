"""The criteria's derivatives, the shortcuts for many rows, and the distribution behind the tests."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from salsify import gen_additive_mod
from salsify.additive import derivatives, solver
from salsify.additive.quadratic_forms import upper_tail
from salsify.additive.search import SmoothnessSearch
from tests.additive.conftest import simulated

FAMILIES = [
    ("y", "gaussian", "identity"),
    ("size", "gaussian", "log"),
    *(("event", "binomial", link) for link in ("logit", "probit", "cloglog", "cauchit")),
    ("count", "quasipoisson", "sqrt"),
    ("size", "gamma", "inverse"),
    ("size", "gamma", "log"),
    ("size", "inverse_gaussian", "log"),
]


def spec_of(family, link, method):
    mode = "classification" if family == "binomial" else "regression"
    return gen_additive_mod(mode, adjust_deg_free=1.3).set_engine("torch", family=family, link=link, method=method)


@pytest.mark.parametrize(
    ("outcome", "family", "link", "method"),
    [(*each, method) for each in FAMILIES for method in ("GCV.Cp", "REML", "ML")]
    + [("count", "negative_binomial", "log", "REML"), ("count", "negative_binomial", "sqrt", "ML")],
)
def test_the_derivatives_are_those_of_the_criterion(monkeypatch, data, outcome, family, link, method):
    starts = []

    def stop_at_once(search, best, max_iter):
        starts.append((search, best))
        return best, True

    monkeypatch.setattr(SmoothnessSearch, "minimize", stop_at_once)
    weighted = data.assign(w=np.resize([1, 2, 3], len(data)))
    spec_of(family, link, method).fit(f"{outcome} ~ s(a, k = 6) + te(b, c, k = 3) + g", weighted, case_weights="w")
    (search, trial), step = starts[0], 1e-4
    for place, move in enumerate(step * np.eye(len(trial.coef))):
        above, below = (search.trial(trial.coef + sign * move, trial.fit.fit.coef) for sign in (1, -1))
        assert (below.deviance - above.deviance) / (4 * step) == pytest.approx(trial.score[place], rel=1e-4, abs=1e-4)
        assert (below.score - above.score) / (2 * step) == pytest.approx(trial.information[place], rel=1e-3, abs=1e-4)


@pytest.mark.parametrize(
    ("outcome", "family", "link", "method"),
    [("event", "binomial", "logit", "REML"), ("event", "binomial", "probit", "GCV.Cp"), ("size", "gamma", "log", "ML")],
)
def test_the_shortcuts_for_many_rows_reach_the_same_fit(monkeypatch, outcome, family, link, method):
    data, formula = simulated(2_500), f"{outcome} ~ s(a) + s(b, bs = 'cr') + g"
    plain = spec_of(family, link, method).fit(formula, data)
    monkeypatch.setattr(solver, "WORTH_APPROXIMATING", 0)
    monkeypatch.setattr(derivatives, "MOST_WORK", 0)
    quick = spec_of(family, link, method).fit(formula, data)
    assert quick.tidy()["edf"].to_numpy() == pytest.approx(plain.tidy()["edf"].to_numpy(), abs=1e-5)


@given(st.integers(1, 300), st.floats(1e-3, 30), st.sampled_from([1, 4, 50, 1e5, math.inf]))
def test_equal_weights_give_the_f_and_chi_squared_distributions(count, ratio, df):
    wanted = stats.chi2.sf(ratio * count, count) if math.isinf(df) else stats.f.sf(ratio, count, df)
    assert upper_tail(3 * ratio * count, np.full(count, 3.0), df) == pytest.approx(wanted, rel=1e-6, abs=1e-290)


@pytest.mark.parametrize("value", [0.01, 1, 6, 40])
@pytest.mark.parametrize("weight", [1e-6, 0.3])
def test_unequal_weights_agree_with_integration(value, weight):
    wanted = integrate.quad(lambda z: 2 * stats.norm.pdf(z) * stats.chi2.sf(value - weight * z**2, 1), 0, 12, epsabs=0)
    assert upper_tail(value, np.array([1, weight])) == pytest.approx(wanted[0], rel=1e-6)
