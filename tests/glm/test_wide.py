"""Penalised fits on many columns, judged by the optimality conditions on the dense matrix."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.special import expit, softmax

from salsify import (
    all_nominal_predictors,
    all_predictors,
    linear_reg,
    logistic_reg,
    mn_log_loss,
    multinom_reg,
    poisson_reg,
    recipe,
    rmse,
    tune,
    tune_grid,
    vfold_cv,
    workflow,
)

MODELS = {"gaussian": linear_reg, "binomial": logistic_reg, "poisson": poisson_reg, "multinomial": multinom_reg}
MEANS = {"gaussian": lambda eta: eta, "binomial": expit, "poisson": np.exp, "multinomial": lambda e: softmax(e, axis=0)}


def outcome(family, signal, rng):
    if family == "multinomial":
        return (np.outer(signal, [-1, 0, 1, 0.5]) + rng.gumbel(size=(len(signal), 4))).argmax(axis=1)
    draw = {"gaussian": rng.normal, "binomial": lambda p: rng.binomial(1, p), "poisson": rng.poisson}[family]
    return draw(MEANS[family](np.tanh(signal)))


def violation(fitted, family, x, y, penalty, mixture, weights=None, factors=1):
    """The largest failure of the optimality conditions, as a share of the penalty."""
    x, weights = scipy.sparse.csr_array(x), np.ones(len(y)) / len(y) if weights is None else weights / weights.sum()
    coef = fitted.coef().to_numpy().reshape(-1, x.shape[1] + 1)
    means = weights @ x
    spreads = np.sqrt(np.maximum(weights @ (x * x) - means**2, 0))
    observed = y == np.arange(4)[:, None] if family == "multinomial" else y
    residuals = (observed - MEANS[family](coef[:, :1] + coef[:, 1:] @ x.T)) * weights
    scale = np.sqrt(np.cov(y, aweights=weights, ddof=0)) if family == "gaussian" else 1
    slopes, l1, l2 = coef[:, 1:] * spreads, penalty * mixture * factors, penalty * (1 - mixture) * factors / scale
    pull = residuals @ x / np.where(spreads > 0, spreads, np.inf) - l2 * slopes
    failures = np.where(slopes == 0, np.abs(pull) - l1, np.abs(pull - l1 * np.sign(slopes)))
    return max(failures.max(), np.abs(residuals.sum(axis=1)).max()) / penalty


@settings(max_examples=30)
@given(
    family=st.sampled_from(list(MODELS)),
    shape=st.sampled_from([(30, 600), (150, 130)]),
    density=st.sampled_from([1, 0.1]),
    exponent=st.floats(-4, -0.5),
    mixture=st.sampled_from([0, 0.1, 1]),
    seed=st.integers(0, 100),
)
def test_the_optimum_is_reached_with_weights_and_penalty_factors(family, shape, density, exponent, mixture, seed):
    rng = np.random.default_rng(seed)
    x = (rng.normal(size=shape) + rng.normal(size=(shape[0], 1))) * (rng.random(shape) < density)
    y, weights = outcome(family, x[:, 0] - x[:, 1], rng), rng.uniform(0.2, 3, shape[0])
    y[:4] = range(4) if family == "multinomial" else [0, 1, 0, 1]
    factors = rng.uniform(0.5, 2, shape[1])
    spec = MODELS[family](penalty=10**exponent, mixture=mixture).set_engine("torch", penalty_factor=factors)
    fitted = spec.fit_xy(x if density == 1 else scipy.sparse.csr_array(x), y, weights)
    assert violation(fitted, family, x, y, 10**exponent, mixture, weights, factors / factors.mean()) < 1e-3


@pytest.mark.parametrize("mixture", [0, 1])
def test_a_tiny_penalty_on_wide_data_ends_at_the_smallest_exact_fit(mixture):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(25, 300)), rng.normal(size=25)
    fitted = linear_reg(penalty=1e-10, mixture=mixture).fit_xy(x, y)
    standard, slopes = (x - x.mean(axis=0)) / x.std(axis=0), fitted.coef().to_numpy()[1:] * x.std(axis=0)
    if mixture:
        least = linprog(np.ones(600), A_eq=np.hstack([standard, -standard]), b_eq=y - y.mean()).x
        assert slopes == pytest.approx(least[:300] - least[300:], abs=1e-6)
    else:
        assert slopes == pytest.approx(np.linalg.pinv(standard) @ (y - y.mean()), abs=1e-8)


def test_a_column_that_matters_only_beside_another_is_found():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(80, 2000))
    x[:, 1] = x[:, 0] + 0.3 * x[:, 1]
    y = 3 * x[:, 1] - 2.7 * x[:, 0] + 0.01 * rng.normal(size=80)
    assert violation(linear_reg(penalty=0.003).fit_xy(x, y), "gaussian", x, y, 0.003, 1) < 1e-5


@pytest.mark.parametrize("mixture", [0, 0.5])
def test_factors_of_many_levels_need_no_square_matrix(mixture, monkeypatch):
    from salsify.glm import coordinate_descent

    calls, descend = [], coordinate_descent.descend
    monkeypatch.setattr(coordinate_descent, "descend", lambda *args: calls.append(1) or descend(*args))
    rng, n_rows = np.random.default_rng(2), 40_000
    a, b, z = rng.permutation(n_rows) % 4000, rng.permutation(n_rows) % 50, rng.normal(size=n_rows)
    y = outcome("binomial", rng.normal(size=4000)[a] + z, rng)
    data, spec = (
        pd.DataFrame({"a": pd.Categorical(a), "z": z, "b": pd.Categorical(b), "y": y}),
        logistic_reg(penalty=5e-4, mixture=mixture),
    )
    fitted = spec.fit("y ~ .", data)
    indicators = [scipy.sparse.csr_array((np.ones(n_rows), (np.arange(n_rows), codes)))[:, 1:] for codes in (a, b)]
    x = scipy.sparse.hstack([indicators[0], z[:, None], indicators[1]])
    assert violation(fitted, "binomial", x, y, 5e-4, mixture) < 1e-4
    assert bool(calls) == (mixture > 0)
    tracemalloc.start()
    spec.fit("y ~ .", data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 4000**2 / 4


def test_normalised_dummies_give_the_fit_of_the_factor():
    rng = np.random.default_rng(3)
    codes = rng.permutation(60_000) % 300
    data = pd.DataFrame({"g": pd.Categorical(codes), "y": rng.normal(size=300)[codes] + rng.normal(size=60_000)})
    steps = recipe("y ~ g", data).step_dummy(all_nominal_predictors()).step_normalize(all_predictors())
    spec = linear_reg(penalty=0.005)
    expected = spec.fit("y ~ g", data).predict(data[:500])
    assert workflow(steps, spec).fit(data).predict(data[:500]).to_numpy() == pytest.approx(
        expected.to_numpy(), abs=1e-5
    )


@pytest.mark.parametrize("shape", [(50, 400), (120, 2500)])
def test_a_path_on_wide_data_gives_each_penalty_the_score_it_has_alone(shape):
    rng = np.random.default_rng(4)
    data = pd.DataFrame(rng.normal(size=shape)).add_prefix("x").assign(y=lambda d: d["x0"] + rng.normal(size=len(d)))
    grid = pd.DataFrame({"penalty": np.tile(np.geomspace(0.01, 1, 10), 3), "mixture": np.repeat([0, 0.2, 1], 10)})
    folds = vfold_cv(data, v=4, seed=1)[:1]
    scores = tune_grid(
        workflow("y ~ .", linear_reg(penalty=tune(), mixture=tune())), folds, grid, rmse
    ).collect_metrics()
    for row in scores[::4].itertuples():
        alone = linear_reg(penalty=row.penalty, mixture=row.mixture).fit("y ~ .", folds[0].analysis())
        assert row.mean == pytest.approx(alone.metrics(folds[0].assessment(), rmse)[".estimate"][0], rel=1e-5)


def test_a_wide_fit_prints_the_terms_in_use():
    x = np.random.default_rng(5).normal(size=(40, 200))
    assert "V150" in str(linear_reg(penalty=0.5).fit_xy(x, x[:, 149]))


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_a_long_path_on_many_rows_and_levels_predicts_as_each_penalty_does_alone(family):
    rng = np.random.default_rng(3)
    codes = (1200 * rng.random(30_000) ** 1.5).astype(int)
    data = pd.DataFrame({"level": pd.Categorical(codes), "y": outcome(family, rng.normal(size=1200)[codes], rng)})
    flow, folds = workflow("y ~ level", MODELS[family](penalty=tune(), mixture=0.5)), vfold_cv(data, v=4, seed=1)[:1]
    metric, column = (rmse, ".pred") if family == "gaussian" else (mn_log_loss, ".pred_1")
    grid = pd.DataFrame({"penalty": np.geomspace(2e-4, 0.02, 10)})
    whole = tune_grid(flow, folds, grid, metric, save_pred=True)
    for penalty in grid["penalty"][::4]:
        alone = tune_grid(flow, folds, pd.DataFrame({"penalty": [penalty]}), metric, save_pred=True)
        scores, predictions = whole.collect_metrics(), whole.collect_predictions()
        score, predicted = scores["mean"][scores["penalty"] == penalty], predictions[predictions["penalty"] == penalty]
        assert score.item() == pytest.approx(alone.collect_metrics()["mean"].item(), rel=1e-6)
        assert np.abs(predicted[column].to_numpy() - alone.collect_predictions()[column].to_numpy()).max() < 1e-4
