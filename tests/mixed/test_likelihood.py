"""The likelihood and its maximum, against lme4 and against dense matrices."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import logsumexp
from scipy.stats import gamma, multivariate_normal, nbinom, norm, poisson

from salsify import linear_reg, model_matrix
from tests.mixed.simulated import RANDOM_PARTS, excess_over_lme4, our_deviance

pytestmark = pytest.mark.filterwarnings("ignore::salsify.EdgeWarning")

# lme4 loses this much of its own deviance to rounding where a predictor is 2000 ± 0.002.
LME4_ROUNDING = 1e-3


@pytest.mark.parametrize("first", range(len(RANDOM_PARTS)), ids=RANDOM_PARTS)
def test_the_likelihood_is_never_worse_than_lme4s(first):
    excess = excess_over_lme4(range(first, 100, len(RANDOM_PARTS)))
    assert len(excess) >= 8
    assert {seed: value for seed, value in excess.items() if not value < LME4_ROUNDING} == {}


@pytest.mark.parametrize(("seed", "lower_maximum"), [(533, 756.448), (691, -908.772)])
def test_a_flat_likelihood_with_two_maxima_ends_at_the_higher(seed, lower_maximum):
    assert our_deviance(seed) < lower_maximum - 0.02


def many_levels(seed, n_rows=420):
    """Pupils in classes in schools, crossed with enough items that their block is stored as a sparse one."""
    rng = np.random.default_rng(seed)
    pupil, item, x = rng.integers(130, size=n_rows), rng.integers(70, size=n_rows), rng.normal(size=n_rows)
    data = pd.DataFrame({"pupil": pupil, "room": pupil // 4, "school": pupil // 20, "item": item, "x": x})
    data["year"], data["w"] = rng.integers(4, size=n_rows), rng.uniform(0.5, 2, n_rows)
    effects = sum(rng.normal(size=200)[data[name]] for name in ("pupil", "room", "school", "item", "year"))
    slopes = sum(rng.normal(size=200)[data[name]] for name in ("pupil", "room", "item")) / 2
    return data.assign(y=effects + (1 + slopes) * x + rng.normal(size=n_rows))


@settings(max_examples=10)
@given(
    st.integers(0, 1000),
    st.dictionaries(
        st.sampled_from(["pupil", "room", "school", "item", "year"]), st.sampled_from(["1", "x", "0 + x"]), min_size=1
    ),
)
def test_any_nesting_and_crossing_agrees_with_the_dense_normal_distribution(seed, terms):
    data = many_levels(seed)
    formula = "y ~ x + " + " + ".join(f"({effects} | {group})" for group, effects in terms.items())
    fitted = linear_reg().set_engine("torch", REML=False).fit(formula, data, case_weights="w")
    spreads = fitted.tidy(effects="ran_pars").fillna(0).groupby("group")["estimate"].agg(list)
    blocks = {}
    for group, effects in terms.items():
        columns = model_matrix(f"~ {effects}", data).to_numpy()
        sizes, correlation = np.array(spreads[group][: columns.shape[1]]), spreads[group][-1]
        covariance = np.outer(sizes, sizes) * np.where(np.eye(len(sizes)), 1, correlation)
        indicators = pd.get_dummies(data[group]).to_numpy(float)
        z = np.hstack([indicators * column[:, None] for column in columns.T])
        blocks[group] = z, np.kron(covariance, np.eye(indicators.shape[1]))
    total = np.diag(spreads["Residual"][0] ** 2 / data["w"]) + sum(z @ g @ z.T for z, g in blocks.values())
    x, inverse = model_matrix("~ x", data).to_numpy(), np.linalg.inv(total)
    residual = data["y"].to_numpy() - x @ fitted.coef().to_numpy()

    assert fitted.glance()["logLik"].item() == pytest.approx(multivariate_normal(cov=total).logpdf(residual), abs=1e-5)
    assert fitted.vcov().to_numpy() == pytest.approx(np.linalg.inv(x.T @ inverse @ x), rel=1e-5)
    modes = fitted.tidy(effects="ran_vals")
    for group, (z, g) in blocks.items():
        own, gain = modes[modes["group"] == group], g @ z.T @ inverse
        assert own["estimate"].to_numpy() == pytest.approx(gain @ residual, abs=1e-5)
        assert own["std.error"].to_numpy() ** 2 == pytest.approx((g - gain @ z @ g).diagonal(), abs=1e-6)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([1e-6, 1, 1e6]), st.sampled_from([0, 1990]))
def test_the_units_and_the_origin_of_a_slope_change_nothing(seed, unit, origin):
    data, formula = many_levels(seed), "y ~ x + (x | room) + (1 | year)"
    moved = data.assign(x=(data["x"] + origin) * unit)
    plain, other = linear_reg().fit(formula, data), linear_reg().fit(formula, moved)
    assert other.predict(moved)[".pred"].to_numpy() == pytest.approx(plain.predict(data)[".pred"].to_numpy(), abs=1e-5)
    tests = ["statistic", "df"]
    assert other.tidy().loc[1, tests].tolist() == pytest.approx(plain.tidy().loc[1, tests].tolist(), rel=1e-4)


def test_a_residual_a_millionth_of_the_groups_spread_keeps_its_digits():
    data = many_levels(0).assign(room=np.arange(420) // 14)
    small = data["x"] - data.groupby("room")["x"].transform("mean")
    spreads = linear_reg().fit("y ~ (1 | room)", data.assign(y=data["room"] + 1e-6 * small)).tidy(effects="ran_pars")
    expected = [np.arange(30).std(ddof=1), 1e-6 * np.sqrt((small**2).sum() / 390)]
    assert spreads["estimate"].tolist() == pytest.approx(expected, rel=1e-5)


def test_a_large_balanced_crossing_gives_the_analysis_of_variances_estimates():
    rng = np.random.default_rng(0)
    y = rng.normal(size=(320, 1)) + rng.normal(0, 0.3, 310) + rng.normal(size=(320, 310))
    a, b = np.indices(y.shape).reshape(2, -1)
    fitted = linear_reg().fit("y ~ (1 | a) + (1 | b)", pd.DataFrame({"y": y.ravel(), "a": a, "b": b}))
    residual = ((y - y.mean(axis=0) - y.mean(axis=1)[:, None] + y.mean()) ** 2).sum() / (319 * 309)
    variances = [y.mean(axis=1).var(ddof=1) - residual / 310, y.mean(axis=0).var(ddof=1) - residual / 320, residual]
    assert fitted.tidy(effects="ran_pars")["estimate"].tolist() == pytest.approx(np.sqrt(variances), rel=1e-6)


def test_nested_factors_of_100_000_levels_need_no_dense_matrix():
    rng, row = np.random.default_rng(0), np.arange(400_000)
    y = rng.normal(0, 2, 100_000)[row // 4] + rng.normal(size=200_000)[row // 2] + rng.normal(0, 0.5, len(row))
    fitted = linear_reg().fit("y ~ (1 | a/b)", pd.DataFrame({"y": y, "a": row // 4, "b": row // 2 % 2}))
    assert fitted.tidy(effects="ran_pars")["estimate"].tolist() == pytest.approx([1, 2, 0.5], rel=0.01)


@pytest.mark.parametrize(("family", "link"), [("poisson", "log"), ("negative_binomial", "log"), ("gamma", "log")])
def test_quadrature_ends_at_the_maximum_of_the_integral(family, link):
    rng, g = np.random.default_rng(1), np.arange(90) // 3
    y = rng.gamma(3, np.exp(1 + rng.normal(size=30)[g]) / 3)
    y = y if family == "gamma" else rng.poisson(y)
    nodes = np.linspace(-6, 6, 241)[:, None]

    def log_likelihood(values):
        mean, shape = np.exp(values[0] + values[1] * nodes), np.exp(values[2])
        if family == "gamma":
            rows = gamma.logpdf(y, shape, scale=mean / shape)
        else:
            rows = poisson.logpmf(y, mean) if family == "poisson" else nbinom.logpmf(y, shape, shape / (shape + mean))
        return logsumexp(rows.reshape(-1, 30, 3).sum(axis=2) + norm.logpdf(nodes), b=0.05, axis=0).sum()

    best = minimize(lambda values: -log_likelihood(values), [1, 1, 1])
    spec = linear_reg().set_engine("torch", family=family, link=link, nAGQ=30)
    fitted = spec.fit("y ~ (1 | g)", pd.DataFrame({"y": y, "g": g}))
    assert fitted.glance()["logLik"].item() == pytest.approx(-best.fun, abs=1e-5)
    assert fitted.tidy()["estimate"].tolist() == pytest.approx(best.x[:2], rel=1e-4)
